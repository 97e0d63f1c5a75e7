//! Reading the comments of definitions. It goes by lines and their indentation, which rustfmt keeps regular.

use std::path::{Path, PathBuf};

use crate::support::plugins::repository;

pub struct Source {
    pub path: PathBuf,
    /// Without the file's tests.
    pub lines: Vec<String>,
}

impl Source {
    /// `path` starts at the repository.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = repository().join(path);
        let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Self { path, lines: text.lines().take_while(|line| *line != "#[cfg(test)]").map(String::from).collect() }
    }

    /// The files in a folder and below it, by name.
    pub fn all_in(folder: impl AsRef<Path>) -> Vec<Self> {
        let entries = std::fs::read_dir(repository().join(folder)).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
            .into_iter()
            .flat_map(|path| if path.is_dir() { Self::all_in(path) } else { vec![Self::read(path)] })
            .collect()
    }

    /// The first line that starts with `start`, once its indentation and visibility are taken off.
    pub fn find(&self, start: &str) -> usize {
        let found = self.lines.iter().position(|line| bare(line).starts_with(start));
        found.unwrap_or_else(|| panic!("{} has no `{start}`", self.path.display()))
    }

    /// The first paragraph of the comment above a line. Later ones are for those who work on the code.
    pub fn summary(&self, line: usize) -> String {
        let comment = self.lines[..line].iter().rev().skip_while(|line| is_attribute(line));
        let mut comment: Vec<_> = comment.map_while(|line| comment_text(line)).collect();
        comment.reverse();
        paragraphs(&comment.join("\n")).into_iter().next().unwrap_or_default()
    }

    /// The first paragraph of the file's own comment.
    pub fn module_summary(&self) -> String {
        let comment: Vec<_> = self.lines.iter().map_while(|line| line.strip_prefix("//!")).map(str::trim).collect();
        paragraphs(&comment.join("\n")).into_iter().next().unwrap_or_default()
    }

    /// The lines one level inside the block that `start` opens, but for comments, attributes and closing brackets.
    pub fn members(&self, start: &str) -> Vec<usize> {
        let opening = self.find(start);
        let outer = indentation(&self.lines[opening]);
        let is_inside = |at: &usize| self.lines[*at].is_empty() || indentation(&self.lines[*at]) > outer;
        let is_member = |at: &usize| {
            let line = &self.lines[*at];
            indentation(line) == outer + 4 && !line.trim_start().starts_with(['/', '#', '}', ']', ')'])
        };
        (opening + 1..self.lines.len()).take_while(is_inside).filter(is_member).collect()
    }

    /// The names and summaries of the fields that serde reads or writes, in the struct or variant that `start` opens.
    pub fn fields(&self, start: &str) -> Vec<(String, String)> {
        let is_key = |at: &usize| !["#[serde(skip)]", "#[serde(flatten)]"].contains(&self.lines[at - 1].trim());
        self.members(start).into_iter().filter(is_key).map(|at| (self.name(at).into(), self.summary(at))).collect()
    }

    /// The first string and the summary of each entry of the list or JSON object that `start` opens.
    pub fn entries(&self, start: &str) -> Vec<(String, String)> {
        self.members(start).into_iter().map(|at| (self.strings(at)[0].into(), self.summary(at))).collect()
    }

    /// Of each paragraph of the form "LABEL SUBJECT: TEXT" in the file's comments, the subject and the text.
    pub fn labelled(&self, label: &str) -> Vec<(String, String)> {
        let comments: Vec<_> = self.lines.iter().map(|line| comment_text(line).unwrap_or_default()).collect();
        let all = paragraphs(&comments.join("\n"));
        let parts =
            all.iter().filter_map(|paragraph| paragraph.strip_prefix(label)?.strip_prefix(' ')?.split_once(": "));
        parts.map(|(subject, text)| (subject.into(), text.into())).collect()
    }

    /// The name of the field or variant on a line.
    pub fn name(&self, line: usize) -> &str {
        bare(&self.lines[line]).split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }

    /// The string literals on a line, none of which may hold a quote.
    pub fn strings(&self, line: usize) -> Vec<&str> {
        self.lines[line].split('"').skip(1).step_by(2).collect()
    }

    /// Each string literal that comes straight after `code`.
    pub fn strings_after(&self, code: &str) -> Vec<&str> {
        let rests = self.lines.iter().flat_map(|line| line.split(code).skip(1));
        rests.filter_map(|rest| rest.strip_prefix('"')?.split('"').next()).collect()
    }
}

/// The paragraphs of a doc comment, each on one line and without rustdoc's links.
pub fn paragraphs(comment: &str) -> Vec<String> {
    let lines = comment.split("\n\n").map(|paragraph| paragraph.trim().replace('\n', " "));
    lines.filter(|line| !line.is_empty()).map(|line| without_links(&line)).collect()
}

/// Keeps the text of `[text]` and `[text](target)`. Brackets within code are no links.
fn without_links(line: &str) -> String {
    let mut plain = String::new();
    let mut is_in_code = false;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        is_in_code ^= character == '`';
        if is_in_code || !['[', ']'].contains(&character) {
            plain.push(character);
        } else if character == ']' && characters.peek() == Some(&'(') {
            while characters.next().is_some_and(|it| it != ')') {}
        }
    }
    plain
}

fn comment_text(line: &str) -> Option<&str> {
    ["///", "//", "--"].into_iter().find_map(|mark| line.trim_start().strip_prefix(mark)).map(str::trim)
}

fn bare(line: &str) -> &str {
    let line = line.trim_start();
    ["pub ", "pub(crate) ", "pub(super) "].into_iter().find_map(|it| line.strip_prefix(it)).unwrap_or(line)
}

fn is_attribute(line: &str) -> bool {
    line.trim_start().starts_with("#[")
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
