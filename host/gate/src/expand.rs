//! The paths that a word of a shell line stands for, as far as that can be told before the line runs.

use std::path::{Path, PathBuf};

use brant_sdk::path::expand_home;
use glob::{MatchOptions, Pattern};

use crate::places::Place;
use crate::shell::{Kind, Line, Word, is_name};
use crate::spelling;

/// A word that stands for more texts than this, or for more paths, counts as unknown.
const MAX_TEXTS: usize = 1000;
const MAX_PATHS: usize = 20_000;
/// So does one with a text that is longer than any path.
const MAX_TEXT_BYTES: usize = 4096;
/// How many variables may lead one to the next.
const MAX_DEPTH: usize = 4;
const WILDCARDS: [char; 3] = ['*', '?', '['];

pub struct Expander<'a> {
    pub line: &'a Line,
    /// The line as it was written.
    pub text: &'a str,
}

impl Expander<'_> {
    /// What `word` names in `folder`, each with any slash at its end. None if only running the line would tell.
    pub fn paths(&self, word: &Word, folder: &Place) -> Option<Vec<PathBuf>> {
        if word.is_plain() {
            return Some(if word.text.is_empty() { Vec::new() } else { vec![word.text.clone().into()] });
        }
        let mut paths = Vec::new();
        for text in self.texts(word, folder, 0)? {
            paths.extend(matches(&text, folder, !self.line.windows_scripts.is_empty())?);
            if paths.len() > MAX_PATHS {
                return None;
            }
        }
        Some(paths)
    }

    /// The word with its variables and braces filled in, and its wildcards still in it.
    fn texts(&self, word: &Word, folder: &Place, depth: usize) -> Option<Vec<String>> {
        if word.kind <= Kind::FileNames {
            // `find -exec` puts a name in place of these.
            return (!word.text.contains("{}")).then(|| vec![word.text.clone()]);
        }
        let is_other_home = word.text.starts_with('~') && word.text != "~" && !word.text.starts_with("~/");
        if depth > MAX_DEPTH || is_other_home || word.text.contains(['`', '(']) || word.text.contains("{}") {
            return None;
        }
        let mut texts = vec![String::new()];
        let mut rest = word.text.as_str();
        while let Some(at) = rest.find(['$', '{']) {
            let (choices, after) = match rest[at..].strip_prefix('$') {
                Some(reference) => {
                    let (name, after) = variable_name(reference)?;
                    (self.values(name, folder, depth)?, after)
                }
                None => {
                    let (list, after) = rest[at + 1..].split_once('}')?;
                    if !list.contains(',') || list.contains(['{', '$']) {
                        return None;
                    }
                    (list.split(',').map(String::from).collect(), after)
                }
            };
            let longest = |texts: &[String]| texts.iter().map(String::len).max().unwrap_or_default();
            let length = longest(&texts) + longest(&choices) + rest.len();
            if texts.len() * choices.len() > MAX_TEXTS || length > MAX_TEXT_BYTES {
                return None;
            }
            let literal = &rest[..at];
            texts =
                texts.iter().flat_map(|start| choices.iter().map(move |it| format!("{start}{literal}{it}"))).collect();
            rest = after;
        }
        let mut all = Vec::new();
        for text in texts.into_iter().map(|start| start + rest) {
            // A variable without quotes is split, which is how `rm $file` comes to remove something else.
            if word.kind == Kind::AnyWords && text.contains(' ') {
                all.extend(text.split_whitespace().map(String::from));
            }
            all.push(text);
        }
        all.retain(|text| !text.is_empty());
        Some(all)
    }

    /// Each value that a variable may have.
    fn values(&self, name: &str, folder: &Place, depth: usize) -> Option<Vec<String>> {
        if self.line.sets_environment {
            return None;
        }
        let mut given = Vec::new();
        let mut places_set = 0;
        for (_, words) in self.line.loops.iter().filter(|(variable, _)| variable == name) {
            given.extend(words.iter().cloned());
            places_set += 1;
        }
        for command in self.line.all_commands() {
            if matches!(command.program(), Some("source" | ".")) {
                return None;
            }
            let exported = if command.program() == Some("export") { command.arguments() } else { &[] };
            for word in command.variables.iter().chain(exported) {
                if let Some(value) = word.text.strip_prefix(name).and_then(|rest| rest.strip_prefix('=')) {
                    given.push(Word { text: value.into(), kind: word.kind });
                    places_set += 1;
                }
            }
        }
        // Anywhere else that the name stands alone, as after `read`, it may be set to anything.
        let stands_alone = |(at, _): &(usize, &str)| {
            let before = &self.text[..*at];
            !before.ends_with(|c| is_name(c) || "${-./:%".contains(c))
                && !self.text[at + name.len()..].starts_with(is_name)
        };
        if self.text.match_indices(name).filter(stands_alone).count() > places_set {
            return None;
        }
        if places_set == 0 {
            return match name {
                "PWD" => Some(vec![folder.written.to_str()?.into()]),
                // Git's bash and PowerShell have it, though Windows does not.
                "HOME" if cfg!(windows) => Some(vec![expand_home("~").to_str()?.into()]),
                "OLDPWD" | "RANDOM" | "_" => None,
                _ => Some(vec![std::env::var(name).unwrap_or_default()]),
            };
        }
        let mut values = Vec::new();
        for word in given {
            values.extend(self.texts(&word, folder, depth + 1)?);
            if values.len() > MAX_TEXTS {
                return None;
            }
        }
        Some(values)
    }
}

/// The name after a `$`, and what follows it.
fn variable_name(text: &str) -> Option<(&str, &str)> {
    let (name, after) = match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => text.split_at(text.len() - text.trim_start_matches(is_name).len()),
    };
    let is_variable = name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_name);
    is_variable.then_some((name, after))
}

/// The files that fit a pattern or, as in the shell, the pattern itself if none does.
/// To PowerShell and cmd, letter case and a leading dot make no difference.
fn matches(pattern: &str, folder: &Place, is_of_windows: bool) -> Option<Vec<PathBuf>> {
    let literal = vec![PathBuf::from(pattern)];
    if !pattern.contains(WILDCARDS) {
        return Some(literal);
    }
    // The library knows neither `[[:digit:]]` nor `[^a]`.
    if pattern.contains("[:") || pattern.contains("[^") {
        return None;
    }
    let mut paths = vec![folder.written.clone()];
    for name in &expand_home(spelling::plain(Path::new(pattern))) {
        match name.to_str().filter(|name| name.contains(WILDCARDS)) {
            Some(wanted) => paths = entries_that_fit(&paths, wanted, is_of_windows)?,
            None => {
                for path in &mut paths {
                    path.push(name);
                }
            }
        }
    }
    if pattern.ends_with('/') {
        for path in &mut paths {
            path.push("");
        }
    }
    paths.retain(|path| path.symlink_metadata().is_ok());
    Some(if paths.is_empty() { literal } else { paths })
}

/// The library's own walk is not used, as it skips names that are not UTF-8.
fn entries_that_fit(folders: &[PathBuf], wanted: &str, is_of_windows: bool) -> Option<Vec<PathBuf>> {
    // To the shell, two stars are one.
    let mut wanted = wanted.to_owned();
    while wanted.contains("**") {
        wanted = wanted.replace("**", "*");
    }
    // Brackets may have been in quotes, as in `"[id]"/*`, so they count both ways.
    let readings = [Pattern::new(&wanted), Pattern::new(&wanted.replace('[', "[[]"))];
    let options = MatchOptions { case_sensitive: !is_of_windows, ..MatchOptions::new() };
    let mut found = Vec::new();
    for entry in folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with('.') && !wanted.starts_with('.') && !is_of_windows;
        if !is_hidden && readings.iter().flatten().any(|pattern| pattern.matches_with(&name, options)) {
            found.push(entry.path());
        }
        if found.len() > MAX_PATHS {
            return None;
        }
    }
    found.sort();
    Some(found)
}
