//! Finding secrets in text that nobody has told us about.

use super::assignments;
pub use super::found::{Found, Origin};
use super::secrecy::{is_issued_token, looks_generated};

const KEY_BEGINS: [&str; 2] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];
/// A full line of a key has 64 characters or more.
const KEY_LINE: usize = 40;
/// How many lines, such as `Proc-Type:`, may come between a key's first line and its data.
const KEY_HEADERS: usize = 5;
/// A user's name in an address is shorter than a token in its place.
const SHORTEST_TOKEN_AS_USER: usize = 20;

pub fn secrets(text: &str, origin: Origin) -> Vec<Found<'_>> {
    let mut found = Vec::new();
    if origin != Origin::Message {
        found.extend(assignments::secrets(text, origin));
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
    pub fn alone(name: &'a str, value: &'a str) -> Self {
        Self { name, place: value, value: 0..value.len(), is_common: false }
    }
}

/// The password in what follows `://`, or a token that stands in the user's place.
fn in_address(text: &str) -> Option<Found<'_>> {
    let authority = text.split(|c: char| c.is_whitespace() || "/\"'`<>".contains(c)).next()?;
    let at = authority.rfind('@')?;
    let user = &authority[..at];
    // As in `host:8080?to=a@b`, and `image:3.18@sha256:…`.
    let is_port = |text: &str| text.split_once('?').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    match user.find(':') {
        Some(colon) if is_port(&user[colon + 1..]) || authority[at..].starts_with("@sha256:") => None,
        Some(colon) => {
            Some(Found { name: "password", place: &authority[colon..=at], value: 1..at - colon, is_common: false })
        }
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
