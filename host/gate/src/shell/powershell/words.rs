//! PowerShell's quotes, escapes and variables, and the paths that its words stand for.

use brant_shell::Dialect;

use super::{LINE_ENDS, Reader, ends_word};
use crate::shell::syntax::{UNCLOSED, UNUSUAL};
use crate::shell::{Kind, Parsed, REDEFINES, Word, among, windows};

/// What else may stand before the colon in a variable's name is a drive, as in `${C:\file}` and `$alias:ls`.
const SCOPES: &str = "env global local private script using";
/// Through these a line can change what later commands are, or what arguments they get.
const STEERING_VARIABLES: &str = "executioncontext psdefaultparametervalues";

pub fn is_dash(c: char) -> bool {
    ['-', '–', '—', '―'].contains(&c)
}

pub fn is_quote(c: char) -> bool {
    Dialect::PowerShell.is_single_quote(c) || Dialect::PowerShell.is_double_quote(c)
}

impl Reader<'_> {
    /// A command's name, or one of its arguments.
    pub(super) fn word(&mut self) -> Parsed<Word> {
        self.line.count_word()?;
        let before = self.rest;
        let mut word = Word::default();
        if self.rest.starts_with('$') && !self.rest.starts_with("$(") {
            self.variable(&mut word)?;
            // As in `$HOME\notes`, other text makes one word with it.
            let is_whole = self.rest.is_empty() || self.rest.starts_with(|c| ends_word(c) || c == '.' || c == '[');
            if is_whole && !word.is_plain() {
                self.members()?;
                let is_one_word = windows::environment_variable(self.since(before)).is_some();
                let kind = if is_one_word { Kind::AnyWord } else { Kind::AnyWords };
                return Ok(Word { text: self.since(before).into(), kind });
            }
        } else if self.rest.starts_with(|c| is_quote(c) || "$(@{".contains(c)) {
            return self.value();
        } else if self.rest.starts_with(ends_word) || self.rest.is_empty() {
            return Err(UNUSUAL);
        } else if self.rest.starts_with(is_dash) {
            self.take()?;
            word.text.push('-');
        }
        self.bare(&mut word)?;
        Ok(word)
    }

    /// The rest of a word that did not start with a quote.
    fn bare(&mut self, word: &mut Word) -> Parsed {
        let is_parameter = word.is_option();
        while !self.rest.is_empty() && !self.rest.starts_with(ends_word) {
            // The value of `-Name:value` starts anew.
            if is_parameter && word.text.ends_with(':') && self.rest.starts_with(|c| is_quote(c) || "$@#<>".contains(c))
            {
                let value = self.nested(Self::word)?;
                word.text += &value.text;
                word.kind = word.kind.max(value.kind);
                return Ok(());
            }
            if self.rest.starts_with('$') {
                self.variable(word)?;
                continue;
            }
            match self.take()? {
                '`' if self.rest.starts_with(char::is_whitespace) && word.text.is_empty() => return Err(UNUSUAL),
                '`' if self.rest.starts_with(LINE_ENDS) => return Err(UNUSUAL),
                '`' => word.text.push(self.escaped()?),
                quote if is_quote(quote) => self.quoted(quote, word)?,
                other => word.text.push(other),
            }
        }
        Ok(())
    }

    /// What follows the opening `quote`.
    pub(super) fn quoted(&mut self, quote: char, word: &mut Word) -> Parsed {
        let expands = Dialect::PowerShell.is_double_quote(quote);
        let closes = |c| is_quote(c) && Dialect::PowerShell.is_double_quote(c) == expands;
        loop {
            if expands && self.rest.starts_with('$') {
                self.variable(word)?;
                continue;
            }
            match self.take()? {
                c if closes(c) && self.rest.starts_with(closes) => word.text.push(self.take()?),
                c if closes(c) => return Ok(()),
                '`' if expands => word.text.push(self.escaped()?),
                other => word.text.push(other),
            }
        }
    }

    /// What follows `@` and `quote`, up to a line that starts with both the other way round.
    pub(super) fn here_string(&mut self, quote: char, word: &mut Word) -> Parsed {
        let expands = Dialect::PowerShell.is_double_quote(quote);
        let closes = |c| is_quote(c) && Dialect::PowerShell.is_double_quote(c) == expands;
        self.take_while(|c| c == ' ');
        self.rest.starts_with(LINE_ENDS).then_some(()).ok_or(UNUSUAL)?;
        loop {
            let next_line = self.rest.strip_prefix(LINE_ENDS);
            if let Some(rest) = next_line.and_then(|line| line.strip_prefix(closes)?.strip_prefix('@')) {
                self.rest = rest;
                word.text = word.text.trim_matches(LINE_ENDS).into();
                return Ok(());
            }
            if expands && self.rest.starts_with('$') {
                self.variable(word)?;
                continue;
            }
            match self.take()? {
                '`' if expands && self.rest.starts_with(LINE_ENDS) => return Err(UNUSUAL),
                '`' if expands => word.text.push(self.escaped()?),
                other => word.text.push(other),
            }
        }
    }

    /// What follows a backtick.
    fn escaped(&mut self) -> Parsed<char> {
        Ok(match self.take()? {
            // Versions disagree on these.
            'e' | 'u' | '0' => return Err(UNUSUAL),
            'a' => '\x07',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            other => other,
        })
    }

    /// Reads from a `$`, and adds that to `word` as it was written.
    pub(super) fn variable(&mut self, word: &mut Word) -> Parsed {
        let before = self.rest;
        self.take()?;
        let name = if self.eat("(") {
            self.statements(Some(")"))?;
            ""
        } else if self.eat("{") {
            let name = self.take_while(|c| c != '}' && c != '`');
            self.eat("}").then_some(name).ok_or(UNCLOSED)?
        } else if self.eat("$") || self.eat("?") || self.eat("^") {
            ""
        } else {
            let start = self.rest;
            let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '?';
            self.take_while(is_name);
            while self.rest.strip_prefix(':').is_some_and(|rest| rest.starts_with(is_name)) {
                self.take()?;
                self.take_while(is_name);
            }
            self.since(start)
        };
        let name = name.to_lowercase();
        let (scope, name) = name.split_once(':').unwrap_or(("local", &name));
        if !among(SCOPES, scope) || among(STEERING_VARIABLES, name) {
            return Err(REDEFINES);
        }
        word.text += self.since(before);
        if self.since(before) != "$" {
            word.kind = word.kind.max(Kind::AnyWord);
        }
        Ok(())
    }

    /// `word` as a path that a cmdlet is given, in which wildcards count even in quotes, unless it is literal.
    pub(super) fn path(&mut self, word: &Word, has_wildcards: bool) -> Parsed<Word> {
        let lower = word.text.to_ascii_lowercase();
        let start = lower.find("filesystem::").map_or(0, |at| at + "filesystem::".len());
        let drive = lower.split_once(':').map_or("", |(drive, _)| drive.rsplit('\\').next().unwrap_or(drive));
        if among("alias function variable", drive) {
            return Err(REDEFINES);
        }
        self.line.sets_environment |= drive == "env";
        let mut path = windows::posix_word(&Word { text: word.text[start..].into(), kind: word.kind });
        if !has_wildcards && path.kind == Kind::FileNames {
            path.kind = Kind::Plain;
        } else if has_wildcards && path.text.contains('[') {
            path.kind = path.kind.max(Kind::FileNames);
        }
        Ok(path)
    }
}
