//! Finding the values that a text gives to secret-looking names.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use super::found::{Found, Origin};
use super::secrecy::{SHORTEST_ANYWHERE, looks_generated, looks_random, suggests_secret, surely_names_secret};

const LONGEST_NAME: usize = 100;
/// What starts a value of several lines in YAML.
const BLOCK_STARTS: [&str; 6] = ["|", "|-", "|+", ">", ">-", ">+"];

/// `NAME=value`, `NAME: value` or `"name": "value"`.
struct Assignment<'a> {
    name: &'a str,
    /// What stands between the name and the value, with any quotes.
    sign: &'a str,
    value: &'a str,
    /// Where in the line the name and the value are.
    place: Range<usize>,
}

pub fn secrets(text: &str, origin: Origin) -> Vec<Found<'_>> {
    let lines: Vec<_> = text.split(['\n', '\r']).collect();
    let mut found = Vec::new();
    let mut plain_values = HashSet::new();
    for (index, line) in lines.iter().enumerate() {
        // `grep` puts the file's name first.
        let file = line.split_once(':').map(|(start, _)| start).filter(|start| !start.contains(' '));
        let is_from_secrets = file.is_some_and(|file| Origin::of_file(Path::new(file)) == Origin::SecretsFile);
        let line_origin = if is_from_secrets { Origin::SecretsFile } else { origin };
        for assignment in in_line(line, line_origin) {
            let Assignment { name, value, .. } = assignment;
            if origin == Origin::SecretsFile {
                let further = further_lines(&assignment, line, &lines[index + 1..]);
                found.extend(further.into_iter().map(|line| Found::alone(name, line)));
            }
            // The lines of a key are masked one by one.
            if !value.starts_with("-----") && (line_origin == Origin::SecretsFile || is_believed(&assignment)) {
                let place = &line[assignment.place];
                found.push(Found { name, place, value: place.len() - value.len()..place.len(), is_common: false });
            }
        }
        if origin == Origin::SecretsFile
            && let Some((_, value)) = line.split_once('=').filter(|(name, _)| !suggests_secret(name))
        {
            plain_values.insert(value.trim().trim_matches(['"', '\'']));
        }
    }
    // In development, the password is often the name of the database, and of the project.
    for secret in &mut found {
        let value = &secret.place[secret.value.clone()];
        secret.is_common = plain_values.contains(value) && !looks_random(value);
    }
    found
}

/// Those to a name that suggests a secret. Outside a file of secrets, the name must be in capitals.
fn in_line(line: &str, origin: Origin) -> Vec<Assignment<'_>> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut all = Vec::new();
    let mut taken = 0;
    for (at, _) in line.match_indices(['=', ':']) {
        if at < taken {
            continue;
        }
        let before = line[taken..at].trim_end().trim_end_matches(['"', '\'']);
        let name = before[before.trim_end_matches(is_name).len()..].trim_start_matches('-');
        let name_end = taken + before.len();
        taken = at + 1;
        let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
        if name.len() > LONGEST_NAME || !(is_variable || origin == Origin::SecretsFile) || !suggests_secret(name) {
            continue;
        }
        let is_json = line[name_end..].starts_with('"');
        let value = value_in(line, at + 1, origin == Origin::SecretsFile && !is_json);
        taken = value.end;
        let sign = &line[name_end..value.start];
        all.push(Assignment { name, sign, value: &line[value.clone()], place: name_end - name.len()..value.end });
    }
    all
}

/// Where the value is that starts at or after `from`, without its quotes or a comment.
fn value_in(line: &str, from: usize, may_have_spaces: bool) -> Range<usize> {
    let rest = line[from..].trim_start();
    let start = line.len() - rest.len();
    if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let value = until_quote(&rest[1..], quote).unwrap_or(rest[1..].trim_end());
        return start + 1..start + 1 + value.len();
    }
    let value =
        if may_have_spaces { rest.split(" #").next() } else { rest.split([' ', '\t', '"', '\'', ',', ';']).next() };
    start..start + value.unwrap_or_default().trim_end().len()
}

fn until_quote(text: &str, quote: char) -> Option<&str> {
    text.match_indices(quote).map(|(at, _)| &text[..at]).find(|before| !before.ends_with('\\'))
}

/// Most such lines in a tool's output are code, or a test's `PASS: name`.
fn is_believed(&Assignment { name, sign, value, .. }: &Assignment<'_>) -> bool {
    let is_quoted = sign.ends_with(['"', '\'']);
    let is_as_in_env_file = sign.trim_end_matches(['"', '\'']) == "=";
    let has_brackets = value.contains(['(', '[', '{', '<', '$']);
    if name == "PASS" || value.contains(' ') || (has_brackets && !(is_as_in_env_file && is_quoted)) {
        return false;
    }
    let may_be_a_field = value.contains('.') && !is_quoted;
    looks_random(value)
        || (surely_names_secret(name) && !may_be_a_field && (is_as_in_env_file || looks_generated(value)))
}

/// The rest of a value that goes on: to its closing quote, or for as long as YAML indents it.
fn further_lines<'a>(assignment: &Assignment<'_>, line: &str, later: &[&'a str]) -> Vec<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let quote = assignment.sign.chars().next_back().filter(|c| matches!(c, '"' | '\''));
    let mut further = Vec::new();
    if BLOCK_STARTS.contains(&assignment.value) {
        further.extend(later.iter().take_while(|next| next.is_empty() || indent(next) > indent(line)));
    } else if let Some(quote) = quote.filter(|quote| !line[assignment.place.end..].starts_with(*quote)) {
        let closing = later.iter().enumerate().find_map(|(at, next)| Some((at, until_quote(next, quote)?)));
        let Some((at, last)) = closing else { return Vec::new() };
        further.extend(&later[..at]);
        further.push(last);
    }
    let trimmed = further.into_iter().map(str::trim);
    trimmed.filter(|line| line.len() >= SHORTEST_ANYWHERE && !line.starts_with("-----")).collect()
}
