//! What the menu and Tab offer: slash commands, their arguments, and files.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock, Weak};
use std::time::Duration;

use brant_agent::Scope;
use brant_base::Cancel;
use brant_slash::{Listed, Place, files, is_in_name};

use crate::out::inert;

/// How long the extensions have to list their prompts.
const PROMPTS_TIMEOUT: Duration = Duration::from_secs(1);

/// What could stand in place of a stretch of the text.
pub struct Menu {
    pub span: Range<usize>,
    pub items: Vec<Item>,
}

pub struct Item {
    /// With a space after it, if more may follow.
    pub value: String,
    pub label: String,
    pub about: String,
}

/// A slash command under one of its names.
struct Word {
    /// With its slash.
    name: String,
    usage: String,
    about: String,
}

/// A new one is made for each message, so that it knows of new files and commands.
pub struct Vocabulary {
    /// Those that are known at once.
    commands: Vec<Word>,
    with_prompts: Slow<Vec<Word>>,
    files: Slow<Vec<String>>,
    /// Called when something slow has arrived.
    on_news: Box<dyn Fn() + Send + Sync>,
    /// Weak, as a thread that is still listing must not keep a session open.
    scope: Weak<Scope>,
    working_dir: PathBuf,
    home: PathBuf,
}

/// What is fetched only when it is wanted, and on another thread, so that no key waits for it.
struct Slow<T> {
    value: OnceLock<T>,
    started: Once,
}

impl<T> Slow<T> {
    fn new() -> Self {
        Self { value: OnceLock::new(), started: Once::new() }
    }
}

impl Vocabulary {
    pub fn of(scope: &Arc<Scope>, on_news: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            commands: words(brant_slash::list(scope, Place::Terminal)),
            with_prompts: Slow::new(),
            files: Slow::new(),
            on_news: Box::new(on_news),
            scope: Arc::downgrade(scope),
            working_dir: scope.working_dir.clone(),
            home: scope.app.paths.home.clone(),
        })
    }

    /// How to use the command that `line` starts with, if it does.
    pub fn help(&self, line: &str) -> String {
        match self.command(line) {
            Some(word) => format!("{}  {}", format!("{} {}", word.name, word.usage).trim_end(), word.about),
            None if line.starts_with("!!") => "Runs in your shell. The model is not told".into(),
            None if line.starts_with('!') => "Runs in your shell. The model sees it with your next message".into(),
            None => String::new(),
        }
    }

    /// The menu that opens by itself, for a `/` or an `@` in `line`, which ends at the cursor. It never waits.
    pub fn suggest(self: &Arc<Self>, line: &str) -> Option<Menu> {
        if is_in_name(line) {
            self.start(&self.with_prompts.started, Self::fetch_commands);
            return Some(commands_like(self.with_prompts.value.get().unwrap_or(&self.commands), line));
        }
        let word = line.rsplit(char::is_whitespace).next()?;
        let wanted = word.strip_prefix('@').filter(|_| !line.starts_with('!'))?;
        let span = line.len() - word.len()..line.len();
        let all = || {
            self.start(&self.files.started, Self::fetch_files);
            self.files.value.get().map(Vec::as_slice)
        };
        let paths = files::offered(&self.working_dir, &self.home, wanted, all)?;
        let mention = |path: String| Item { value: files::mention(&path), label: path, about: String::new() };
        Some(Menu { span, items: paths.into_iter().filter(|path| is_plain(path)).map(mention).collect() })
    }

    /// What Tab offers for the word that ends `line`. It may wait for a plugin or a server.
    pub fn complete(self: &Arc<Self>, line: &str) -> Menu {
        if is_in_name(line) {
            self.fetch_commands();
        } else if line.rsplit(char::is_whitespace).next().is_some_and(|word| word.starts_with('@')) {
            self.fetch_files();
        }
        if let Some(menu) = self.suggest(line).filter(|menu| !menu.items.is_empty()) {
            return menu;
        }
        let word = line.rsplit(|c: char| c.is_whitespace() || "\"'`(,@!".contains(c)).next().unwrap_or_default();
        let span = line.len() - word.len()..line.len();
        let mut items = Vec::new();
        if let Some(command) = self.command(&line[..span.start])
            && let Some(scope) = self.scope.upgrade()
        {
            let arguments = brant_slash::complete(&scope, &command.name, line[command.name.len()..].trim_start());
            let fitting = arguments.into_iter().filter(|argument| argument.starts_with(word) && is_plain(argument));
            items.extend(fitting.map(|value| Item { label: value.clone(), value, about: String::new() }));
        }
        if items.is_empty() {
            let paths = files::starting_with(&self.working_dir, &self.home, word);
            items.extend(paths.into_iter().filter(|path| is_plain(path)).map(|path| {
                let value = if path.ends_with('/') { path.clone() } else { format!("{path} ") };
                Item { value, label: path, about: String::new() }
            }));
        }
        Menu { span, items }
    }

    fn command(&self, line: &str) -> Option<&Word> {
        let first = line.split(char::is_whitespace).next()?;
        let all = self.with_prompts.value.get().unwrap_or(&self.commands);
        all.iter().find(|command| command.name.eq_ignore_ascii_case(first))
    }

    fn start(self: &Arc<Self>, started: &Once, fetch: fn(&Self)) {
        started.call_once(|| {
            let own = self.clone();
            std::thread::spawn(move || {
                fetch(&own);
                (own.on_news)();
            });
        });
    }

    fn fetch_commands(&self) {
        let list = |scope: Arc<Scope>| {
            brant_slash::list_with_prompts(&scope, Place::Terminal, &Cancel::after(PROMPTS_TIMEOUT))
        };
        self.with_prompts.value.get_or_init(|| words(self.scope.upgrade().map(list).unwrap_or_default()));
    }

    fn fetch_files(&self) {
        self.files.value.get_or_init(|| files::list(&self.working_dir));
    }
}

impl Menu {
    /// The start that all of its items share.
    pub fn common_start(&self) -> &str {
        let mut values = self.items.iter().map(|item| item.value.as_str());
        let first = values.next().unwrap_or_default();
        values.fold(first, |common, value| {
            let same = common.chars().zip(value.chars()).take_while(|(a, b)| a == b);
            &common[..same.map(|(character, _)| character.len_utf8()).sum()]
        })
    }
}

fn commands_like(commands: &[Word], typed: &str) -> Menu {
    let found = brant_slash::named_like(commands, typed, |word| &word.name);
    let item = |word: &Word| {
        let value = if word.usage.is_empty() { word.name.clone() } else { format!("{} ", word.name) };
        Item { value, label: word.name.clone(), about: word.about.clone() }
    };
    Menu { span: 0..typed.len(), items: found.into_iter().map(item).collect() }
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
