//! A shell line, taken apart into what it would run and the files that it would open.
//!
//! The grammar is bash's. Where shells disagree, or the text does not tell, the line is marked rather than guessed at.

mod effects;
mod operands;
mod syntax;
mod words;
mod wrappers;

pub use self::effects::Effect;
pub use self::operands::{Access, Filter, Operand};
use self::syntax::Parser;

pub const SHELLS: &str = "ash bash dash ksh sh zsh";
const MAX_BYTES: usize = 256 << 10;
const MAX_WORDS: usize = 10_000;
/// How deep brackets, substitutions and wrappers may nest, all counted together.
const MAX_DEPTH: usize = 24;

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
    pub fn parse(text: &str) -> Self {
        let mut line = Self::default();
        let parsed = if text.len() > MAX_BYTES {
            Err("it is longer than 256 KiB")
        } else if text.contains(['\0', '\x01']) {
            Err("it holds a control character")
        } else {
            Parser::new(text, 0, &mut line).script()
        };
        line.unreadable = parsed.err().or(line.unreadable);
        line
    }

    /// Each command in order, followed by those that it runs.
    pub fn all_commands(&self) -> Vec<&Command> {
        let mut all = Vec::new();
        let mut pending: Vec<_> = self.commands.iter().rev().collect();
        while let Some(command) = pending.pop() {
            all.push(command);
            pending.extend(command.inner.iter().rev());
        }
        all
    }
}

impl Command {
    /// The program's name, if the line shows it.
    pub fn program(&self) -> Option<&str> {
        self.words.first()?.file_name()
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().chain(&self.words).map(|word| word.text.as_str())
    }

    /// Whether the program is the one that its name suggests, and not a project's own `./ls`.
    fn is_stock(&self) -> bool {
        let is_stock = |word: &Word| matches!(word.text.rsplit_once('/'), None | Some(("/bin" | "/usr/bin", _)));
        self.variables.is_empty() && self.words.first().is_some_and(|word| word.is_plain() && is_stock(word))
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

    /// What follows the last `/`, unless that is only known at run time.
    pub fn file_name(&self) -> Option<&str> {
        let name = self.text.rsplit('/').next()?;
        (self.is_plain() || !name.contains(['$', '`', ')', '{', '}', '*', '?', ']', '\'', '~'])).then_some(name)
    }

    fn is_assignment(&self) -> bool {
        let rest = self.text.trim_start_matches(is_name);
        let is_named = rest.len() < self.text.len() && !self.text.starts_with(|c: char| c.is_ascii_digit());
        is_named && (rest.starts_with('=') || rest.starts_with("+=") || (rest.starts_with('[') && rest.contains("]=")))
    }
}

pub fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `word` is in a list that spaces divide.
pub fn among(list: &str, word: &str) -> bool {
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}
