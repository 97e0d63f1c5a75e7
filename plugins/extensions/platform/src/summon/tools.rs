//! The tools that an agent's file grants and withholds, as Claude Code and opencode write them.

use crate::front_matter;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tools {
    /// None for all.
    pub allowed: Option<Vec<String>>,
    pub disallowed: Vec<String>,
}

/// One item of a list, or one entry of a map.
struct Item {
    name: String,
    value: Option<String>,
}

impl Tools {
    pub fn of(head: &str) -> Self {
        let mut tools = Self::default();
        if let Some(items) = items(head, "tools") {
            if items.iter().any(|item| item.value.is_some()) {
                tools.add_switches(items, "true");
            } else {
                tools.allowed = Some(items.into_iter().map(|item| item.name).collect());
            }
        }
        for key in ["disallowedTools", "disallowed_tools", "disallowed-tools"] {
            tools.disallowed.extend(items(head, key).into_iter().flatten().map(|item| item.name));
        }
        let mut permissions = items(head, "permission").unwrap_or_default();
        // There `edit` stands for every way to change a file.
        if let Some(edit) = permissions.iter().find(|item| item.name == "edit") {
            permissions.push(Item { name: "write".into(), value: edit.value.clone() });
        }
        tools.add_switches(permissions, "allow");
        tools
    }

    /// A map leaves on what it does not name, unless it turns `*` off. Any value but `on` turns a tool off.
    fn add_switches(&mut self, items: Vec<Item>, on: &str) {
        let mut turned_on = Vec::new();
        let mut turns_all_off = false;
        for Item { name, value } in items {
            if value.is_some_and(|value| value.eq_ignore_ascii_case(on)) {
                turned_on.push(name);
            } else if name == "*" {
                turns_all_off = true;
            } else {
                self.disallowed.push(name);
            }
        }
        if turns_all_off {
            self.allowed.get_or_insert(turned_on);
        }
    }
}

/// The items under `key`, on one line or several; none if it is absent or has no value.
fn items(head: &str, key: &str) -> Option<Vec<Item>> {
    let lines = front_matter::lines_of(head, key)?;
    let mut text = String::new();
    let mut item_indent = None;
    for (index, line) in lines.into_iter().enumerate() {
        let content = line.split(" #").next().unwrap_or_default().trim();
        if content.is_empty() || content.starts_with('#') || (index == 0 && content.starts_with(['|', '>'])) {
            continue;
        }
        // What is indented below an entry of a map is its value, which is then neither on nor off.
        let indent = line.len() - line.trim_start().len();
        if index == 0 || indent <= *item_indent.get_or_insert(indent) {
            text += content.strip_prefix("- ").unwrap_or(content);
            text.push(',');
        }
    }
    if text.is_empty() {
        return None;
    }
    let unquote = |word: &str| word.trim_matches([' ', '\t', '"', '\'', '[', ']', '{', '}']).to_owned();
    let mut items = Vec::new();
    for piece in split_outside_parentheses(&text, ',') {
        match split_outside_parentheses(piece, ':').as_slice() {
            [name, value, ..] => items.push(Item { name: unquote(name), value: Some(unquote(value)) }),
            _ => {
                let words = split_outside_parentheses(piece, ' ').into_iter().map(unquote);
                items.extend(words.filter(|name| !name.is_empty()).map(|name| Item { name, value: None }));
            }
        }
    }
    Some(items)
}

/// `Bash(git diff:*)` stays in one piece.
fn split_outside_parentheses(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == separator && depth <= 0
    };
    text.split(is_separator).collect()
}

#[test]
fn lists_and_maps_are_read_as_people_write_them() {
    let names = |names: &str| Vec::from_iter(names.split_terminator('|').map(String::from));
    for (head, allowed, disallowed) in [
        ("tools:\nmodel: a", None, ""),
        ("tools: []", Some(""), ""),
        ("tools: Read, Bash(git diff:*) Grep # safe", Some("Read|Bash(git diff:*)|Grep"), ""),
        ("Tools: [\"Read\",\n  'Grep']", Some("Read|Grep"), ""),
        ("tools:\n- Read\n# - Bash\n- Grep\nmodel: a", Some("Read|Grep"), ""),
        ("tools: >\n  Read,\n  Grep\ndisallowedTools:\n  - Grep", Some("Read|Grep"), "Grep"),
        ("tools:\n  write: false\n  read: true\n  db_*: no", None, "write|db_*"),
        ("tools: {\"*\": false, read: true}", Some("read"), ""),
        ("permission:\n  edit: deny\n  bash:\n    \"git *\": allow\n  read: allow", None, "edit|bash|write"),
    ] {
        assert_eq!(Tools::of(head), Tools { allowed: allowed.map(names), disallowed: names(disallowed) }, "{head}");
    }
}
