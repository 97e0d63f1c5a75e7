//! PowerShell's expressions. They are read for the commands within them, and for calls into .NET.

use super::words::{is_dash, is_quote};
use super::{Reader, ends_word};
use crate::shell::syntax::{UNCLOSED, UNUSUAL};
use crate::shell::{Kind, Parsed, Word, among, windows};

pub const CALLS_DOTNET: &str = "it calls into .NET, which can do anything";

/// Methods that work out a value, and neither open a file nor start a program.
const PURE_METHODS: &str = "abs add adddays addhours addminutes addseconds ceiling combine compareto contains \
    containskey endswith equals escape floor format getdirectoryname getenumerator getextension getfilename \
    getfilenamewithoutextension getfullpath gettemppath indexof ismatch isnullorempty isnullorwhitespace join \
    lastindexof match matches max min newguid padleft padright replace round split startswith substring tolower \
    tostring toupper trim trimend trimstart where";
/// Making a value of another type may open a file, as `[IO.StreamWriter]'a'` does.
const PURE_TYPES: &str = "array bool char datetime decimal double environment guid hashtable int int32 int64 io.path \
    long math object ordered pscustomobject regex string timespan version void xml";

impl Reader<'_> {
    pub(super) fn is_at_expression(&self) -> bool {
        let is_number = self.rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        (is_number && !self.rest.starts_with("7z"))
            || self.rest.starts_with(|c| is_quote(c) || is_dash(c) || "$(@[{+!,".contains(c))
    }

    /// Reads up to the end of the pipeline's element, or to a `]`.
    pub(super) fn expression(&mut self) -> Parsed {
        let start = self.rest;
        let mut compares = false;
        loop {
            // With no space before it, it may be part of a command's name, and no comment.
            if self.rest.starts_with('#') {
                return Err(UNUSUAL);
            }
            self.skip_blanks()?;
            if self.is_at_end_of_command() || (self.rest.starts_with(']') && self.rest != start) {
                return Ok(());
            }
            if self.redirection()? {
                continue;
            }
            self.line.count_word()?;
            if self.eat("=") {
                self.line.intricate = true;
                self.line.sets_environment |= self.since(start).to_lowercase().contains("env:");
                self.skip_lines()?;
                return self.nested(Self::statement);
            } else if self.rest.starts_with(is_dash) {
                self.take()?;
                let is_first = self.since(start).chars().count() == 1;
                let operator = self.take_while(|c| c.is_ascii_alphabetic()).to_lowercase();
                // Any other would be the name of a command.
                if is_first && !among("bnot join not split", &operator) && !operator.is_empty() {
                    return Err(UNUSUAL);
                }
                compares |= !operator.is_empty();
            } else if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
                self.take_while(|c| c.is_ascii_alphanumeric());
                if self.rest.starts_with('.') && self.rest[1..].starts_with(|c: char| c.is_ascii_digit()) {
                    self.take()?;
                }
            } else if self.eat("..") || self.rest.starts_with(['+', '*', '/', '%', '!', ',', '?', ':']) {
                self.take_while(|c| "+*/%!,?:".contains(c));
            } else if self.eat("[") {
                self.type_name()?;
            } else {
                let value = self.value()?;
                if value.is_plain() && !compares {
                    self.line.mentions.push(windows::posix_word(&value));
                }
            }
        }
    }

    /// A string, a variable or something in brackets, with the members that follow it.
    pub(super) fn value(&mut self) -> Parsed<Word> {
        let before = self.rest;
        let mut word = Word::default();
        if self.rest.starts_with('$') {
            self.variable(&mut word)?;
            // A `$` with no name starts a command's.
            (!word.is_plain()).then_some(()).ok_or(UNUSUAL)?;
            word.kind = Kind::AnyWords;
        } else if self.eat("(") || self.eat("@(") {
            self.statements(Some(")"))?;
            word.kind = Kind::AnyWords;
        } else if self.eat("{") {
            self.statements(Some("}"))?;
            word.kind = Kind::AnyWords;
        } else if self.eat("@{") {
            self.nested(Self::table)?;
            word.kind = Kind::AnyWords;
        } else if self.eat("@") {
            if self.rest.starts_with(is_quote) {
                let quote = self.take()?;
                self.here_string(quote, &mut word)?;
            } else {
                // It stands for any parameters.
                self.take_while(|c| c.is_alphanumeric() || c == '_');
                (self.rest.is_empty() || self.rest.starts_with(ends_word)).then_some(()).ok_or(UNUSUAL)?;
                word.kind = Kind::AnyWords;
            }
        } else if self.rest.starts_with(is_quote) {
            let quote = self.take()?;
            self.quoted(quote, &mut word)?;
        } else {
            return Err(UNUSUAL);
        }
        if self.members()? || word.kind == Kind::AnyWords {
            word = Word { text: self.since(before).into(), kind: Kind::AnyWords };
        }
        Ok(word)
    }

    /// Reads the properties, methods and indexes that follow a value, and says whether there were any.
    pub(super) fn members(&mut self) -> Parsed<bool> {
        let before = self.rest;
        loop {
            if self.eat("[") || self.eat("?[") {
                self.nested(Self::expression)?;
                self.eat("]").then_some(()).ok_or(UNCLOSED)?;
            } else if !self.rest.starts_with("..") && (self.eat(".") || self.eat("?.") || self.eat("::")) {
                let name = self.take_while(|c| c.is_alphanumeric() || c == '_');
                // The name is worked out at run time, or stands further on.
                if name.is_empty() {
                    return Err(UNUSUAL);
                }
                // A `[` may hold the types of a generic method.
                let has_types = self.rest.strip_prefix('[').is_some_and(|it| it.starts_with(char::is_alphabetic));
                if self.rest.starts_with(['(', '{']) || has_types {
                    self.method(name)?;
                }
            } else {
                return Ok(self.rest.len() < before.len());
            }
        }
    }

    fn method(&mut self, name: &str) -> Parsed {
        among(PURE_METHODS, &name.to_lowercase()).then_some(()).ok_or(CALLS_DOTNET)?;
        // The name does not tell whose method it is.
        self.line.intricate = true;
        match self.take()? {
            '(' => self.statements(Some(")")),
            '{' => self.statements(Some("}")),
            _ => Err(UNUSUAL),
        }
    }

    /// What follows a `[`.
    fn type_name(&mut self) -> Parsed {
        let name = self.take_while(|c| c.is_ascii_alphanumeric() || c == '.').to_lowercase();
        self.eat("[]");
        if !self.eat("]") || !among(PURE_TYPES, name.trim_start_matches("system.")) {
            return Err(CALLS_DOTNET);
        }
        if self.rest.starts_with(['.', ':']) {
            self.members()?;
        }
        Ok(())
    }

    /// What follows `@{`.
    fn table(&mut self) -> Parsed {
        loop {
            self.skip_lines()?;
            if self.eat("}") {
                return Ok(());
            }
            if self.eat(";") {
                continue;
            }
            if self.take_while(|c| c.is_alphanumeric() || c == '_').is_empty() {
                self.value()?;
            }
            self.skip_blanks()?;
            self.eat("=").then_some(()).ok_or(UNUSUAL)?;
            self.skip_lines()?;
            self.statement()?;
        }
    }
}
