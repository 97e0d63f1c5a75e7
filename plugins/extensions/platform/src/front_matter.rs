//! The head of a `SKILL.md`, or of an agent's file.
//!
//! It is meant as YAML but often is not: `description: Use when: ...` is common. So the few fields that matter are cut
//! out by their indentation, and only quoted and block text goes to the YAML parser. Nesting and aliases never do.

use std::collections::BTreeMap;

use brant_sdk::front_matter::{self, FrontMatter};
use brant_sdk::{Error, Result, text};

/// Limit: a skill's front matter, in bytes. Past it: skipped, with a warning.
pub const MAX_BYTES: usize = 16 << 10;
/// Limit: a skill's name, in characters. Past it: skipped, with a warning.
/// This and the next are from the Agent Skills specification.
const MAX_NAME_CHARS: usize = 64;
/// Limit: a skill's description, in characters. Past it: cut.
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// A file, or its start, as the text that the other functions take: with `\n` for each kind of line end.
pub fn decode(bytes: &[u8]) -> String {
    let text = if bytes.len() == MAX_BYTES { text::decode_start(bytes) } else { text::decode(bytes) };
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The front matter and the body.
pub fn split(file: &str) -> Result<(&str, &str)> {
    match front_matter::split(file) {
        FrontMatter::Found { head, body } => Ok((head, body)),
        FrontMatter::Absent => Err(Error::invalid("it must start with `name` and `description` between `---` lines")),
        FrontMatter::Unclosed => Err(Error::invalid("no `---` line closes its front matter within 16 KiB")),
    }
}

/// The name, which defaults to the folder's, and the description.
pub fn describe(file: &str, folder: &str) -> Result<(String, String)> {
    let (head, _) = split(file)?;
    let name = name(head, folder)?;
    Ok((name, description(head).ok_or_else(|| Error::invalid("add a `description` that says when to use it"))?))
}

pub fn name(head: &str, default: &str) -> Result<String> {
    let name = word(head, "name").unwrap_or_else(|| default.into());
    if name.chars().count() > MAX_NAME_CHARS || name.contains(|c: char| c == '/' || c.is_control()) {
        return Err(Error::invalid(format_args!("`name` must have at most {MAX_NAME_CHARS} characters, and no `/`")));
    }
    Ok(name)
}

pub fn description(head: &str) -> Option<String> {
    Some(field(head, "description")?.chars().take(MAX_DESCRIPTION_CHARS).collect())
}

/// A field that can have a comment after it. In a description, `#` is more likely meant as text.
pub fn word(head: &str, key: &str) -> Option<String> {
    Some(field(head, key)?.split(" #").next()?.into())
}

/// What follows the colon of a top-level field, and the further lines that belong to it.
pub fn lines_of<'a>(head: &'a str, key: &str) -> Option<Vec<&'a str>> {
    let mut lines = head.lines();
    let first = lines.find_map(|line| {
        let (found, value) = line.split_once(':')?;
        found.trim_end().trim_matches(['"', '\'']).eq_ignore_ascii_case(key).then_some(value)
    })?;
    let further = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', '#']));
    Some([first].into_iter().chain(further).collect())
}

/// A top-level field's text on one line; none if it is absent or empty.
fn field(head: &str, key: &str) -> Option<String> {
    let mut lines = lines_of(head, key)?;
    lines.retain(|line| !line.starts_with('#'));
    let raw = lines.join("\n ");
    let text = yaml_text(&raw).unwrap_or(raw);
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

fn yaml_text(raw: &str) -> Option<String> {
    if !raw.trim_start().starts_with(['"', '\'', '|', '>']) {
        return None;
    }
    serde_yaml::from_str::<BTreeMap<String, String>>(&format!("text: {raw}")).ok()?.remove("text")
}
