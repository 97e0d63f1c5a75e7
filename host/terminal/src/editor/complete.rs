//! What Tab offers: slash commands, their arguments, and paths.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use brant_agent::Scope;
use brant_base::Cancel;
use brant_sdk::path::expand_home_to;
use brant_slash::{Listed, Place};
use reedline::{Span, Suggestion};

use crate::out::inert;

/// How long Tab waits for the extensions' prompts.
const PROMPTS_TIMEOUT: Duration = Duration::from_secs(1);

/// A slash command under one of its names.
#[derive(Clone, Default)]
pub struct Word {
    /// With its slash.
    pub name: String,
    pub usage: String,
    pub about: String,
}

#[derive(Default)]
pub struct Vocabulary {
    /// Those that are known at once, for every key that is typed.
    commands: Vec<Word>,
    /// Asked for more only on Tab. Weak, as the editor outlives a session that `/new` ends.
    scope: Weak<Scope>,
    working_dir: PathBuf,
    home: PathBuf,
}

impl Vocabulary {
    pub fn of(scope: &Arc<Scope>) -> Self {
        Self {
            commands: words(brant_slash::list(scope, Place::Terminal)),
            scope: Arc::downgrade(scope),
            working_dir: scope.working_dir.clone(),
            home: scope.app.paths.home.clone(),
        }
    }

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
        let mut words = Vec::new();
        for command in self.completions_of_name(line) {
            let append_whitespace = !command.usage.is_empty();
            words.push(Suggestion { description: Some(command.about), append_whitespace, ..suggest(&command.name) });
        }
        if let Some(command) = self.command(&line[..span.start])
            && let Some(scope) = self.scope.upgrade()
        {
            let arguments = brant_slash::complete(&scope, &command.name, line[command.name.len()..].trim_start());
            let fitting = arguments.iter().filter(|argument| argument.starts_with(word) && is_plain(argument));
            words.extend(fitting.map(|argument| suggest(argument)));
        }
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

    /// The commands that start with `line`, extensions' prompts among them.
    fn completions_of_name(&self, line: &str) -> Vec<Word> {
        let is_in_name = line.strip_prefix('/').is_some_and(|name| name.is_empty() || brant_slash::is_name(name));
        let Some(scope) = self.scope.upgrade() else { return Vec::new() };
        if !is_in_name {
            return Vec::new();
        }
        let all = words(brant_slash::list_with_prompts(&scope, Place::Terminal, &Cancel::after(PROMPTS_TIMEOUT)));
        all.into_iter().filter(|command| command.name.starts_with(line)).collect()
    }
}

/// The entries of `folder` that begin with `start`. Those of folders end in a slash.
fn names_in(folder: &Path, start: &str) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names
        .filter(|name| name.starts_with(start) && (!name.starts_with('.') || !start.is_empty()))
        .filter(|name| is_plain(name))
        .map(|name| if folder.join(&name).is_dir() { name + "/" } else { name })
        .collect();
    names.sort();
    names
}

/// Whether it stays one line of text in a terminal.
fn is_plain(text: &str) -> bool {
    inert(text) == text && !text.contains('\n')
}

/// Descriptions come from plugins and servers.
fn words(commands: Vec<Listed>) -> Vec<Word> {
    let on_one_line = |text: &str| inert(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
    let mut words = Vec::new();
    for Listed { names, usage, about } in commands {
        for name in names {
            words.push(Word { name, usage: on_one_line(&usage), about: on_one_line(&about) });
        }
    }
    words
}
