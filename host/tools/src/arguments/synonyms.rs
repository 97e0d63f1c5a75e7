//! What other agents call our tools and their arguments. Models that were trained there bring those names along.

use brant_sdk::guard::own_tool_names;
use brant_sdk::mcp::CallTool;
use serde_json::{Map, Value};

use super::shape::Shape;

/// Each row has names that mean the same, in their [`plain`] form.
const SAME_MEANING: [&str; 18] = [
    "path filepath file filename absolutepath targetfile dir dirpath directory folder targetdirectory",
    "source path filepath file filename url",
    "source subagenttype",
    "instructions prompt",
    "command cmd commandline",
    "cwd workdir workingdir workingdirectory dir dirpath directory",
    "content contents text filetext filecontent",
    "before oldstring oldstr oldtext old oldcontent search find",
    "after newstring newstr newtext new newcontent replace replacement",
    "edits changes replacements",
    "replaceall allowmultiple",
    "pattern query regex",
    "glob include filepattern",
    "ignorecase i caseinsensitive",
    "context c contextlines",
    "offset startline",
    "id jobid sessionid bashid shellid",
    "input chars stdin patch patchtext",
];
/// A model's words about its call, which change nothing of what the call does.
const COMMENTARY: &str = "comment description explanation instruction justification reason reasoning thought";
/// Some agents count a `timeout` in seconds, and some in milliseconds. Nobody asks for fewer milliseconds than this.
const LEAST_MILLISECONDS: f64 = 1000.0;

/// A name without its letter case and its separators.
pub fn plain(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// Whether the field at `place` only explains the call.
pub fn is_commentary(place: &str) -> bool {
    has_word(COMMENTARY, &plain(place.rsplit('.').next().unwrap_or(place)))
}

fn has_word(row: &str, word: &str) -> bool {
    row.split(' ').any(|name| name == word)
}

/// Gives each field that `shape` lacks the name of the one free field that means the same.
pub fn rename(fields: &mut Map<String, Value>, shape: Shape<'_>) {
    let foreign: Vec<_> = fields.keys().filter(|name| shape.field(name).is_none()).cloned().collect();
    for name in foreign {
        let is_free = |own: &&str| !fields.contains_key(*own);
        let word = plain(&name);
        let meant = match reworded(&word, &fields[&name]) {
            Some((own, value)) if shape.field(own).is_some() && is_free(&own) => Some((own, value)),
            _ => {
                same_field(&word, shape.field_names().filter(is_free).collect()).map(|own| (own, fields[&name].clone()))
            }
        };
        if let Some((own, value)) = meant {
            fields.shift_remove(&name);
            if !value.is_null() {
                fields.insert(own.into(), value);
            }
        }
    }
    for (name, value) in fields.iter_mut() {
        if shape.field(name).is_some_and(|field| field.types() == ["string"])
            && let Some(text) = as_text(name, value)
        {
            *value = text.into();
        }
    }
}

fn same_field<'a>(word: &str, free: Vec<&'a str>) -> Option<&'a str> {
    if let Some(own) = free.iter().find(|own| plain(own) == word) {
        return Some(own);
    }
    let means_the_same = |own: &&str| SAME_MEANING.iter().any(|row| has_word(row, word) && has_word(row, &plain(own)));
    match free.into_iter().filter(means_the_same).collect::<Vec<_>>()[..] {
        [own] => Some(own),
        _ => None,
    }
}

/// Our field for one whose value needs translating too. A null says that it asks for what happens anyway.
fn reworded(word: &str, value: &Value) -> Option<(&'static str, Value)> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let seconds = |count: f64| ("timeout_secs", Value::from(count.ceil() as i64));
    Some(match (word, value) {
        ("timeout", _) if number? >= LEAST_MILLISECONDS => seconds(number? / 1000.0),
        ("timeout" | "timeoutseconds", _) => seconds(number?),
        ("timeoutms" | "yieldtimems", _) => seconds(number? / 1000.0),
        ("runinbackground" | "isbackground" | "background", Value::Bool(true)) => seconds(0.0),
        ("runinbackground" | "isbackground" | "background", Value::Bool(false)) => ("timeout_secs", Value::Null),
        ("casesensitive", Value::Bool(is_so)) => ("ignore_case", (!is_so).into()),
        ("outputmode", _) if value == "files_with_matches" => ("names_only", true.into()),
        ("outputmode", _) if value == "content" => ("names_only", Value::Null),
        _ => return None,
    })
}

/// The text that a list or an object plainly stands for.
fn as_text(name: &str, value: &Value) -> Option<String> {
    match (name, value) {
        ("command", Value::Array(words)) => {
            let words: Vec<_> = words.iter().map(Value::as_str).collect::<Option<_>>()?;
            match words[..] {
                [line] | ["bash" | "sh" | "zsh", "-c" | "-lc", line] => Some(line.into()),
                // With a space in the first, these are several lines, and not one program with its arguments.
                [program, ..] if !program.contains(' ') => shlex::try_join(words).ok(),
                _ => None,
            }
        }
        ("content", Value::Object(_)) => Some(format!("{value:#}\n")),
        _ => None,
    }
}

/// The call in terms of the builtin tool that does the work of another agent's.
pub fn tool_meant_by(CallTool { name, arguments }: &CallTool) -> Option<CallTool> {
    let mut arguments = arguments.clone();
    let own = match name.to_ascii_lowercase().as_str() {
        "glob" => {
            let pattern = arguments.shift_remove("pattern");
            arguments.extend(pattern.map(|pattern| ("glob".into(), pattern)));
            "search"
        }
        "killbash" | "killshell" => {
            arguments.insert("action".into(), "stop".into());
            "job"
        }
        "patch" => "apply_patch",
        "apply_patch" => return None,
        other => own_tool_names(other).first()?,
    };
    Some(CallTool { name: own.into(), arguments })
}
