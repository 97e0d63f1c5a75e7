//! A shell line, taken apart into what it would run and the files that it would open.
//!
//! The grammar is bash's, PowerShell's or cmd's. A command of the last two is kept as the Unix command that does the same.
//! Where shells disagree, or the text does not tell, the line is marked rather than guessed at.

pub mod aliases;
mod cmd;
mod effects;
mod operands;
mod powershell;
mod syntax;
mod windows;
mod windows_programs;
mod words;
mod wrappers;

use brant_shell::{Dialect, Shell};

pub use self::effects::Effect;
pub use self::operands::{Access, Filter, Operand};
use self::syntax::Parser;

const SHELLS: &str = "ash bash dash ksh sh zsh";
/// Limit: a shell line, in bytes. Past it: it counts as a line that cannot be parsed.
const MAX_BYTES: usize = 256 << 10;
/// Limit: words in a shell line. Past it: it counts as a line that cannot be parsed.
const MAX_WORDS: usize = 10_000;
/// Limit: nesting in a shell line, in levels. Past it: it counts as a line that cannot be parsed.
/// Brackets, substitutions and wrappers are all counted together.
const MAX_DEPTH: usize = 24;
/// Windows runs a file with one of these endings by its name alone.
const PROGRAM_ENDINGS: [&str; 5] = [".exe", ".cmd", ".bat", ".com", ".ps1"];

const MADE_AT_RUN_TIME: &str = "it runs text that is only known at run time";
const REDEFINES: &str = "it changes what names or paths stand for";
const TOO_DEEP: &str = "it is nested too deeply";

/// What was read, or why it could not be.
type Parsed<T = ()> = Result<T, &'static str>;

#[derive(Debug, Default)]
pub struct Line {
    pub commands: Vec<Command>,
    pub redirections: Vec<Redirection>,
    /// Why it may run something that is not among `commands`.
    pub unreadable: Option<&'static str>,
    /// It does more than its commands show, as arithmetic and functions do, so rules for them do not add up to it.
    pub intricate: bool,
    /// It runs something in a folder that no `cd` names.
    pub wanders: bool,
    /// The variable of each `for`, with the words that it goes through.
    pub loops: Vec<(String, Vec<Word>)>,
    /// The scripts for PowerShell or cmd that it is or holds.
    pub windows_scripts: Vec<String>,
    /// One of those sets a variable of the environment.
    pub sets_environment: bool,
    /// Texts in those that are no command's argument, though one may get them through a variable.
    pub mentions: Vec<Word>,
    /// It takes some text for a variable's name or a number, as `let` and `a[i]=1` do.
    evaluates: bool,
    /// Those of its arrays.
    items: Vec<Word>,
    words: usize,
}

#[derive(Debug, Default)]
pub struct Command {
    pub variables: Vec<Word>,
    /// The program and its arguments.
    pub words: Vec<Word>,
    pub role: Role,
    /// What it runs in turn.
    pub inner: Vec<Command>,
    /// What else it does or may come to, which no rule need allow.
    pub also: Vec<Command>,
    /// How a line for PowerShell or cmd has it. Empty in one for bash.
    pub written: Vec<Word>,
    /// Its name may lead to a file of the project's.
    may_be_projects: bool,
    name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Itself,
    /// It only runs `inner`, as `nohup` does.
    Transparent,
    /// Any of its arguments may start a command, as with `ssh`. `inner` holds guesses, which only bans heed.
    Runner,
}

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Without its quotes. An expansion stands as it was written.
    pub text: String,
    pub kind: Kind,
}

/// From the best known to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    #[default]
    Plain,
    FileNames,
    AnyWord,
    AnyWords,
}

#[derive(Debug)]
pub struct Redirection {
    pub writes: bool,
    pub appends: bool,
    pub target: Word,
}

impl Line {
    /// With several `shells`, it holds what any of them would make of the text.
    pub fn parse(text: &str, shells: &[Shell]) -> Self {
        let mut line = Self::default();
        for shell in shells {
            let parsed = if text.len() > MAX_BYTES {
                Err("it is longer than 256 KiB")
            } else {
                Parser::new("", 0, &mut line).for_shell(&shell.name()).script_in(shell.dialect, text)
            };
            line.unreadable = parsed.err().or(line.unreadable);
        }
        let computed = Parser::new("", 0, &mut line).computed_values();
        line.unreadable = line.unreadable.or(computed.err());
        line
    }

    /// Whether its words are to be read as Windows does: in any letter case, and with either slash.
    pub fn is_for_windows(&self) -> bool {
        cfg!(windows) || !self.windows_scripts.is_empty()
    }

    fn count_word(&mut self) -> Parsed {
        self.words += 1;
        (self.words <= MAX_WORDS).then_some(()).ok_or("it has more than 10,000 words")
    }

    /// Each command in order, followed by those that it runs.
    pub fn all_commands(&self) -> Vec<&Command> {
        let mut all = Vec::new();
        let mut pending: Vec<_> = self.commands.iter().rev().collect();
        while let Some(command) = pending.pop() {
            all.push(command);
            pending.extend(command.inner.iter().chain(&command.also).rev());
        }
        all
    }
}

impl Parser<'_> {
    /// Reads a script that this line is or holds.
    fn script_in(&mut self, dialect: Dialect, text: &str) -> Parsed {
        if text.contains(['\0', '\x01']) {
            return Err("it holds a control character");
        }
        if matches!(dialect, Dialect::Posix | Dialect::Other) {
            return self.of(text).script();
        }
        self.line.count_word()?;
        if self.line.windows_scripts.iter().map(String::len).sum::<usize>() > 4 * MAX_BYTES {
            return Err(TOO_DEEP);
        }
        self.line.windows_scripts.push(text.into());
        match dialect {
            Dialect::Cmd => cmd::Reader::read(text, self.depth, self.line),
            _ => powershell::Reader::read(text, self.depth, self.line),
        }
    }
}

impl Command {
    fn of(words: Vec<Word>) -> Self {
        let file = words.first().and_then(Word::file_name);
        // Only the shell's own `cd` changes its folder, and that has one spelling.
        let name = file.map(|file| match program_name(file) {
            name if among("cd popd pushd", &name) => file.into(),
            name => name,
        });
        Self { words, name, ..Self::default() }
    }

    fn written_as(self, written: Vec<Word>) -> Self {
        Self { written, ..self }
    }

    /// The [name](program_name) of the program, if the line shows it.
    pub fn program(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The program and its arguments, as the line has them.
    pub fn own_words(&self) -> &[Word] {
        if self.written.is_empty() { &self.words } else { &self.written }
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().chain(self.own_words()).map(|word| word.text.as_str())
    }

    /// Whether the program is the one that its name suggests, and not a project's own `./ls`.
    fn is_stock(&self) -> bool {
        let Some(first) = self.words.first().filter(|word| word.is_plain()) else { return false };
        let file = ["/bin/", "/usr/bin/"].iter().find_map(|folder| first.text.strip_prefix(folder));
        let is_named = Some(file.unwrap_or(&first.text).trim_end_matches(".exe")) == self.program();
        is_named && self.variables.is_empty() && !self.may_be_projects
    }
}

impl Word {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), kind: Kind::Plain }
    }

    pub fn is_plain(&self) -> bool {
        self.kind == Kind::Plain
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    /// What follows the last slash, unless that is only known at run time.
    pub fn file_name(&self) -> Option<&str> {
        let name = self.text.rsplit(['/', '\\']).next()?;
        (self.is_plain() || !name.contains(['$', '`', ')', '{', '}', '*', '?', ']', '\'', '~'])).then_some(name)
    }

    fn is_assignment(&self) -> bool {
        let rest = self.text.trim_start_matches(is_name);
        let is_named = rest.len() < self.text.len() && !self.text.starts_with(|c: char| c.is_ascii_digit());
        is_named && (rest.starts_with('=') || rest.starts_with("+=") || (rest.starts_with('[') && rest.contains("]=")))
    }
}

/// What a program's file is known by: Windows and macOS ignore the case of its name, and Windows needs no ending.
pub fn program_name(file: &str) -> String {
    let lower = file.to_lowercase();
    let name = Some(lower.trim_end_matches(['.', ' '])).filter(|name| !name.is_empty()).unwrap_or(&lower);
    // The pattern `*.ps1` must not become `*`.
    let stem = PROGRAM_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).filter(|stem| !stem.contains('*'));
    stem.unwrap_or(name).into()
}

pub fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `word` is in a list that spaces divide.
pub fn among(list: &str, word: &str) -> bool {
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}
