//! What Tab offers: slash commands, their arguments, and paths.

use std::path::{Path, PathBuf};

use brant_sdk::path::expand_home_to;
use reedline::{Span, Suggestion};

/// A slash command, as the editor knows it.
#[derive(Clone, Default)]
pub struct Word {
    /// With its slash.
    pub name: String,
    pub usage: String,
    pub about: String,
    pub arguments: Vec<String>,
}

#[derive(Default)]
pub struct Vocabulary {
    pub commands: Vec<Word>,
    pub working_dir: PathBuf,
    pub home: PathBuf,
}

impl Vocabulary {
    /// The command that `line` starts with.
    pub fn command(&self, line: &str) -> Option<&Word> {
        let first = line.split(char::is_whitespace).next()?;
        self.commands.iter().find(|command| command.name.eq_ignore_ascii_case(first))
    }

    pub fn starting_with<'a>(&'a self, typed: &'a str) -> impl Iterator<Item = &'a Word> {
        self.commands.iter().filter(move |command| typed.starts_with('/') && command.name.starts_with(typed))
    }

    /// What could finish the word that ends `line`.
    pub fn complete(&self, line: &str) -> Vec<Suggestion> {
        let word = line.rsplit(|c: char| c.is_whitespace() || "\"'`(,@".contains(c)).next().unwrap_or_default();
        let span = Span::new(line.len() - word.len(), line.len());
        let suggest = |value: &str| Suggestion { value: value.into(), span, ..Suggestion::default() };
        let commands = self.starting_with(line).map(|command| Suggestion {
            description: Some(command.about.clone()),
            append_whitespace: !command.usage.is_empty(),
            ..suggest(&command.name)
        });
        let arguments = self.command(&line[..span.start]).into_iter().flat_map(|command| &command.arguments);
        let arguments = arguments.filter(|argument| argument.starts_with(word)).map(|argument| suggest(argument));
        let words: Vec<_> = commands.chain(arguments).collect();
        if !words.is_empty() {
            return words;
        }
        let (folder, start) = word.split_at(word.rfind(std::path::is_separator).map_or(0, |end| end + 1));
        let path = |name: String| Suggestion {
            append_whitespace: !name.ends_with('/'),
            display_override: Some(name.clone()),
            ..suggest(&format!("{folder}{name}"))
        };
        let folder = self.working_dir.join(expand_home_to(folder, &self.home));
        names_in(&folder, start).into_iter().map(path).collect()
    }
}

/// The entries of `folder` that begin with `start`. Those of folders end in a slash.
fn names_in(folder: &Path, start: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names
        .filter(|name| name.starts_with(start) && (!name.starts_with('.') || !start.is_empty()))
        .filter(|name| crate::out::inert(name) == name.as_str() && !name.contains('\n'))
        .map(|name| if folder.join(&name).is_dir() { name + "/" } else { name })
        .collect();
    names.sort();
    names
}
