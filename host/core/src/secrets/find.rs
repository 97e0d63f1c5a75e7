//! Finding secrets in text that nobody has told us about.

use std::ops::Range;
use std::path::Path;

use super::secrecy::{is_issued_token, looks_generated, suggests_secret};

const KEY_BEGINS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];
/// A full line of a key has 64 characters or more.
const KEY_LINE: usize = 40;
/// How many lines, such as `Proc-Type:`, may come between a key's first line and its data.
const KEY_HEADERS: usize = 5;
/// A user's name in an address is shorter than a token in its place.
const SHORTEST_TOKEN_AS_USER: usize = 20;
const LONGEST_NAME: usize = 100;

/// A likely secret in a piece of text.
pub struct Found<'a> {
    pub name: &'a str,
    /// The value, with what shows it to be a secret: `NAME=value`, or `:value@`.
    pub place: &'a str,
    /// Where in `place` the value is.
    pub value: Range<usize>,
}

/// How far a line that gives a value to a name is believed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Not at all: people type a key in order to have it used.
    Message,
    /// Only a variable's name with a value that looks generated, as most such lines are code.
    Output,
    /// Wholly.
    SecretsFile,
}

impl Origin {
    pub fn of_file(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
        let is_template = ["example", "sample", "template", "dist"].iter().any(|word| name.contains(word));
        let is_env = name.starts_with(".env") || matches!(ending, "env" | "tfvars" | "npmrc" | "pypirc");
        let is_data = matches!(ending, "" | "ini" | "json" | "properties" | "toml" | "yaml" | "yml");
        let is_named_so = name == ".dev.vars" || (is_data && matches!(stem, "credentials" | "secrets" | ".secrets"));
        if (is_env || is_named_so) && !is_template { Self::SecretsFile } else { Self::Output }
    }
}

pub fn secrets(text: &str, origin: Origin) -> Vec<Found<'_>> {
    let mut found = Vec::new();
    if origin != Origin::Message {
        found.extend(text.lines().filter_map(|line| assignment(line, origin)));
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
        found.extend(words.filter(|word| is_issued_token(word)).map(|word| Found::alone("token", word)));
    }
    found.extend(text.match_indices("://").filter_map(|(at, _)| in_address(&text[at + 3..])));
    for begins in KEY_BEGINS {
        for (at, _) in text.match_indices(begins) {
            found.extend(key_lines(&text[at + begins.len()..]).into_iter().map(|it| Found::alone("private-key", it)));
        }
    }
    found
}

impl<'a> Found<'a> {
    fn alone(name: &'a str, value: &'a str) -> Self {
        Self { name, place: value, value: 0..value.len() }
    }
}

/// `NAME=value`, `NAME: value` or `"name": "value"`, perhaps after `export`, a comment sign, a patch's sign, or the
/// file's name as `grep` gives it.
fn assignment(line: &str, mut origin: Origin) -> Option<Found<'_>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    // A name that a `:` follows may be a file's, so the next ones are tried too.
    for (sign, _) in line.match_indices(['=', ':']).take(4) {
        let before = line[..sign].trim_end().trim_end_matches(['"', '\'']);
        let name = before[before.trim_end_matches(is_name).len()..].trim_start_matches('-');
        let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
        let is_believed = origin == Origin::SecretsFile || is_variable;
        if is_believed && name.len() <= LONGEST_NAME && suggests_secret(name) {
            let start = before.len() - name.len();
            let value = value_in(line, sign + 1, origin)?;
            return Some(Found { name, place: &line[start..value.end], value: value.start - start..value.end - start });
        }
        if origin == Origin::Output && !before.contains(' ') {
            origin = Origin::of_file(Path::new(before));
        }
    }
    None
}

/// Where the value is that starts at or after `from`, without its quotes or a comment.
fn value_in(line: &str, from: usize, origin: Origin) -> Option<Range<usize>> {
    let rest = line[from..].trim_start();
    let mut start = line.len() - rest.len();
    let value = match rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        Some(quote) => {
            start += 1;
            until_quote(&rest[1..], quote)
        }
        None if origin == Origin::SecretsFile => rest.split(" #").next()?.trim_end(),
        None => rest.split([' ', '\t', '"', '\'', ',', ';']).next()?,
    };
    let is_code = value.contains(['(', '[', '{', '$', '<', ' ']);
    let is_believed = origin == Origin::SecretsFile || (looks_generated(value) && !is_code);
    // The lines of a key are masked one by one.
    (is_believed && !value.starts_with("-----")).then_some(start..start + value.len())
}

fn until_quote(text: &str, quote: char) -> &str {
    let end = text.match_indices(quote).find(|(at, _)| !text[..*at].ends_with('\\'));
    end.map_or(text.trim_end(), |(at, _)| &text[..at])
}

/// The password in what follows `://`, or a token that stands in the user's place.
fn in_address(text: &str) -> Option<Found<'_>> {
    let authority = text.split(|c: char| c.is_whitespace() || "/\"'`<>".contains(c)).next()?;
    let at = authority.rfind('@')?;
    let user = &authority[..at];
    match user.find(':') {
        Some(colon) => Some(Found { name: "password", place: &authority[colon..=at], value: 1..at - colon }),
        None if user.len() >= SHORTEST_TOKEN_AS_USER && looks_generated(user) => Some(Found::alone("token", user)),
        None => None,
    }
}

/// The data of the key whose first line ends where `text` starts. Its lines may be indented, numbered or in a
/// patch, or in a string of JSON.
fn key_lines(text: &str) -> Vec<&str> {
    let body = text.split("-----").next().unwrap_or_default();
    let mut lines = Vec::new();
    for (index, line) in body.split('\n').flat_map(|line| line.split("\\n")).enumerate() {
        let runs = line.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '+' | '/' | '='));
        let runs: Vec<_> = runs.map(|run| run.trim_start_matches('+')).collect();
        let full: Vec<_> = runs.iter().filter(|run| run.len() >= KEY_LINE).collect();
        if !full.is_empty() {
            lines.extend(full);
        } else if !lines.is_empty() {
            // The last line is shorter.
            lines.extend(runs.into_iter().rfind(|run| looks_generated(run)));
            break;
        } else if index > KEY_HEADERS {
            break;
        }
    }
    lines
}
