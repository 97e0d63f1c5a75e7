//! What PowerShell and cmd have in common: how a program gets its arguments, and how paths are written.

use super::{Command, Kind, Word, is_name};

/// The arguments that a Windows program finds in its command line.
pub fn split(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        if matches!(c, ' ' | '\t') && !is_quoted {
            words.extend(word.take());
            continue;
        }
        let text = word.get_or_insert_default();
        match c {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&'\\')).count();
                let precedes_quote = chars.peek() == Some(&'"');
                text.push_str(&"\\".repeat(if precedes_quote { count / 2 } else { count }));
                text.extend(chars.next_if(|_| precedes_quote && count % 2 == 1));
            }
            '"' if is_quoted && chars.next_if_eq(&'"').is_some() => text.push('"'),
            '"' => is_quoted = !is_quoted,
            other => text.push(other),
        }
    }
    words.extend(word);
    words
}

pub fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// A command line with quotes around each word that has a space, and `quote` for each quote within a word.
pub fn joined_in_quotes(words: &[Word], quote: &str) -> String {
    let quoted = |word: &Word| {
        let text = word.text.replace('"', quote);
        if text.contains([' ', '\t']) { format!("\"{text}\"") } else { text }
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// The name in `$env:NAME` or `${env:NAME}`, if `text` is just that.
pub fn environment_variable(text: &str) -> Option<&str> {
    variable_at_start(text).filter(|(_, rest)| rest.is_empty()).map(|(name, _)| name)
}

/// The name of the environment's variable that `text` starts with, in either shell's spelling, and what follows it.
fn variable_at_start(text: &str) -> Option<(&str, &str)> {
    let (inside, rest) = if let Some(rest) = text.strip_prefix('%') {
        return rest.split_once('%').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name));
    } else if let Some(rest) = text.strip_prefix("${") {
        rest.split_once('}')?
    } else {
        let rest = text.strip_prefix('$')?;
        rest.split_at(rest.find(|c| !is_name(c) && c != ':').unwrap_or(rest.len()))
    };
    match inside.split_once(':') {
        Some((scope, name)) if scope.eq_ignore_ascii_case("env") && name.chars().all(is_name) => Some((name, rest)),
        None if ["home", "pwd"].contains(&inside.to_lowercase().as_str()) => Some((inside, rest)),
        _ => None,
    }
}

/// A word of PowerShell's or cmd's as bash would have it. Programs on Windows fill in wildcards by themselves.
pub fn posix_word(word: &Word) -> Word {
    let mut text = String::new();
    let mut rest = word.text.as_str();
    while let Some(at) = rest.find(['$', '%', '(', '@', '{', '!']).filter(|_| word.kind >= Kind::AnyWord) {
        text += &rest[..at];
        match variable_at_start(&rest[at..]) {
            Some((name, after)) => {
                let name = name.to_uppercase();
                text += &format!("${{{}}}", if name == "CD" { "PWD" } else { &name });
                rest = after;
            }
            None => {
                // Its brackets keep it from being taken for a variable of bash's.
                text += "$()";
                rest = &rest[at + 1..];
            }
        }
    }
    text += rest;
    // Git's bash would take `/c/x` for `C:\x`, and `/tmp` for the user's.
    let has_root = text.starts_with(['/', '\\']) && !text[1..].starts_with(['/', '\\', '?']);
    if cfg!(windows) && has_root && (text.starts_with('\\') || text[1..].contains(['/', '\\'])) {
        text.insert_str(0, "/.");
    }
    let text = text.replace('\\', "/").replace("*.*", "*");
    let has_wildcard = text.trim_start_matches("//?/").trim_start_matches("/??/").contains(['*', '?']);
    Word { text, kind: word.kind.max(if has_wildcard { Kind::FileNames } else { Kind::Plain }) }
}

pub fn folder_and_name(path: &Word) -> (Word, Word) {
    let (folder, name) = path.text.split_at(path.text.rfind('/').map_or(0, |slash| slash + 1));
    let folder = if folder.is_empty() { "." } else { folder };
    (Word { text: folder.into(), kind: path.kind }, Word { text: name.into(), kind: path.kind })
}

pub fn within(folder: &Word, name: &Word) -> Word {
    Word { text: format!("{}/{}", folder.text.trim_end_matches('/'), name.text), kind: folder.kind.max(name.kind) }
}

/// What `path` becomes when it is given a new `name`.
pub fn beside(path: &Word, name: &Word) -> Word {
    within(&folder_and_name(path).0, &folder_and_name(name).1)
}

/// `start` is the program and its options.
pub fn unix_command(start: &str, operands: &[Word]) -> Command {
    let is_option = |word: &Word| word.is_option() && word.text.len() > 2;
    let operand = |word: &Word| if is_option(word) { within(&Word::plain("."), word) } else { word.clone() };
    Command::of(start.split_whitespace().map(Word::plain).chain(operands.iter().map(operand)).collect())
}

/// A `grep` through `paths`, and beneath them only through what has one of `names`, if there are any.
pub fn unix_search(flags: &str, names: &[Word], paths: &[Word]) -> Command {
    let mut command = unix_command(&format!("grep {flags}"), paths);
    command.words.extend([Word::plain("-e"), Word::plain("")]);
    if names.iter().all(|name| name.kind <= Kind::FileNames) {
        command.words.extend(names.iter().map(|name| Word::plain(format!("--include={}", name.text))));
    }
    command
}
