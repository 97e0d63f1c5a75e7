//! One file's definitions, calls and imports, from its syntax tree.

use brant_sdk::{Call, Error, Result};
use tree_sitter::Node;

use crate::languages::{FUNCTION, Language};

/// The most that is kept of a name, an import or a list of parameters.
const MAX_EXCERPT_BYTES: usize = 120;

#[derive(Default)]
pub struct Outline {
    /// In the order in which they start, so each comes after the one that holds it.
    pub definitions: Vec<Definition>,
    pub calls: Vec<Site>,
    pub imports: Vec<(usize, String)>,
    pub has_errors: bool,
}

pub struct Definition {
    pub label: &'static str,
    pub name: String,
    pub parameters: String,
    /// The type, module or function that it belongs to.
    pub owner: Option<String>,
    /// How many definitions it lies in.
    pub depth: usize,
    pub lines: (usize, usize),
}

/// A place where something is called.
pub struct Site {
    pub name: String,
    pub line: usize,
    /// The innermost definition around it.
    pub within: Option<usize>,
}

impl Definition {
    pub fn full_name(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }
}

impl Outline {
    pub fn parse(language: &'static Language, text: &[u8], call: &Call) -> Result<Self> {
        let tree = language.parse(text, || call.check_cancelled().is_ok()).ok_or_else(Error::cancelled)?;
        let outline = Self { has_errors: tree.root_node().has_error(), ..Self::default() };
        let mut reader = Reader { language, text, outline };

        // A loop, as a tree can be deeper than a thread's stack. Each ancestor comes with the definition in force.
        let (mut cursor, mut ancestors) = (tree.walk(), Vec::new());
        loop {
            let node = cursor.node();
            let (parent, within) = ancestors.last().copied().unwrap_or(("", None));
            let within = if node.is_named() { reader.visit(node, parent, within) } else { within };
            if cursor.goto_first_child() {
                ancestors.push((node.kind(), within));
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Ok(reader.outline);
                }
                ancestors.pop();
            }
        }
    }
}

struct Reader<'a> {
    language: &'static Language,
    text: &'a [u8],
    outline: Outline,
}

impl Reader<'_> {
    /// Notes what `node` is, and gives the definition that its children lie in.
    fn visit(&mut self, node: Node<'_>, parent: &str, within: Option<usize>) -> Option<usize> {
        if let Some(definition) = self.definition(node, within) {
            self.outline.definitions.push(definition);
            return Some(self.outline.definitions.len() - 1);
        }
        let callee = self.callee(node, parent).map(|name| (self.excerpt(name), line(name)));
        let is_require = callee.as_ref().is_some_and(|(name, _)| ["require", "require_relative"].contains(&&**name));
        if self.language.imports.contains(&node.kind()) || (is_require && within.is_none()) {
            self.outline.imports.push((line(node), self.excerpt(node)));
        } else if let Some((name, line)) = callee {
            self.outline.calls.push(Site { name, line, within });
        }
        within
    }

    fn definition(&self, node: Node<'_>, within: Option<usize>) -> Option<Definition> {
        let label = look_up(self.language.definitions, node)?;
        let outer = within.map(|index| &self.outline.definitions[index]);
        let field = |name| node.child_by_field_name(name);
        let is_function = |value: &Node<'_>| ["arrow_function", "function_expression"].contains(&value.kind());
        // The node with the name, and the one with the parameters.
        let (named, callable) = match node.kind() {
            "variable_declarator" | "public_field_definition" => (field("name")?, field("value").filter(is_function)?),
            "pair" => (field("key")?, field("value").filter(is_function)?),
            "assignment_expression" => (field("left")?, field("right").filter(is_function)?),
            "impl_item" => (field("type")?, node),
            "type_definition" => (field("declarator")?, node),
            // In a function, `Thing thing(a);` makes a variable.
            "declaration" if outer.is_some_and(|outer| outer.label == FUNCTION) => return None,
            // Without a body, these only mention a name.
            kind if kind == "mod_item" || kind.ends_with("_specifier") => (field("body").and(field("name"))?, node),
            _ => match field("declarator") {
                Some(declarator) => function_declarator(declarator)?,
                None => (field("name")?, node),
            },
        };
        // Go's methods, and those of C++ outside their class, name their owner.
        let receiver = field("receiver").and_then(|list| list.named_child(0)?.child_by_field_name("type"));
        let owner = receiver.or(named.child_by_field_name("scope")).and_then(last_name);
        let parameters = ["parameters", "parameter"].iter().find_map(|name| callable.child_by_field_name(name));
        Some(Definition {
            label,
            name: self.excerpt(last_name(named)?),
            parameters: parameters.map(|list| self.excerpt(list)).unwrap_or_default(),
            owner: owner.map(|owner| self.excerpt(owner)).or_else(|| Some(outer?.name.clone())),
            depth: outer.map_or(0, |outer| outer.depth + 1),
            lines: (line(node), (node.end_position().row + usize::from(node.end_position().column > 0))),
        })
    }

    fn callee<'t>(&self, node: Node<'t>, parent: &str) -> Option<Node<'t>> {
        if let Some(field) = look_up(self.language.calls, node) {
            let name = last_name(node.child_by_field_name(field)?)?;
            let is_html = node.kind().starts_with("jsx") && !self.text.get(name.start_byte())?.is_ascii_uppercase();
            return (!is_html).then_some(name);
        }
        let is_call = match (self.language.name, parent) {
            // A macro's arguments are not parsed.
            ("Rust", "token_tree") => self.text.get(node.end_byte()) == Some(&b'('),
            // A name that makes up a whole statement is hardly a variable.
            ("Ruby", "program" | "body_statement" | "block_body" | "then" | "else" | "do") => true,
            _ => false,
        };
        (is_call && node.kind() == "identifier").then_some(node)
    }

    /// The start of a node's text, on one line.
    fn excerpt(&self, node: Node<'_>) -> String {
        let text = self.text.get(node.byte_range()).unwrap_or_default();
        let start = String::from_utf8_lossy(&text[..text.len().min(MAX_EXCERPT_BYTES)]);
        let words: Vec<_> = start.split_whitespace().chain((text.len() > MAX_EXCERPT_BYTES).then_some("...")).collect();
        words.join(" ")
    }
}

fn look_up(table: &[(&str, &'static str)], node: Node<'_>) -> Option<&'static str> {
    let kind = node.kind();
    table.iter().find(|(known, _)| *known == kind).map(|(_, value)| *value)
}

fn line(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

/// The name in a C declarator, and the part with the parameters; none if it declares a variable.
fn function_declarator(mut node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    while node.kind() != "function_declarator" {
        node = match node.kind() {
            "pointer_declarator" => node.child_by_field_name("declarator")?,
            "reference_declarator" => node.named_child(0)?,
            _ => return None,
        };
    }
    let named = node.child_by_field_name("declarator").filter(|named| named.kind() != "parenthesized_declarator")?;
    Some((named, node))
}

/// The `c` of `a.b.c`, `a::c<T>` or `*c`; none if the expression does not end in a name.
fn last_name(mut node: Node<'_>) -> Option<Node<'_>> {
    const FIELDS: [&str; 7] = ["name", "field", "property", "attribute", "declarator", "function", "type"];
    loop {
        node = match node.kind() {
            "destructor_name" | "operator_name" | "operator" | "setter" | "primitive_type" => return Some(node),
            "call_expression" | "call" | "function_expression" => return None,
            kind if node.named_child_count() == 0 => {
                return (kind.ends_with("identifier") || kind == "constant").then_some(node);
            }
            "generic_type"
            | "pointer_type"
            | "parenthesized_declarator"
            | "await_expression"
            | "non_null_expression" => node.named_child(0)?,
            "scoped_type_identifier" => node.named_child(node.named_child_count() as u32 - 1)?,
            _ => FIELDS.iter().find_map(|field| node.child_by_field_name(field))?,
        };
    }
}
