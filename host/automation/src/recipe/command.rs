//! A shell line with values in it.
//!
//! The shell gets each value in a variable, and the line only names that. What a variable expands to is never
//! parsed again, so even a misreading of the line's quotes here could not make a value run.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use brant_sdk::{Error, Result};
use serde::{Serialize, Serializer};

use super::skeleton::Piece;

/// Displays, and serialises, as the line that would have `sh` do the same with its values quoted in place.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub(super) parts: Vec<Part>,
    pub(super) for_sh: Line,
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Text(String),
    Value(String),
}

/// A command in the words of one shell.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    /// With its values quoted in place.
    pub shown: String,
    pub script: String,
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Parentheses,
    Backticks,
    Single,
    Double,
    Comment,
    Arithmetic,
}

impl Command {
    pub(super) fn new(pieces: &[Piece<'_>]) -> Result<Self> {
        let mut command = Self::default();
        let mut quoting = Quoting::default();
        for piece in pieces {
            let (script, shown) = match piece {
                Piece::Text(text) => {
                    quoting.follow(text);
                    command.parts.push(Part::Text(text.to_string()));
                    (text.to_string(), text.to_string())
                }
                Piece::Value(value) => {
                    let spelled = command.for_sh.spell(value, &quoting)?;
                    command.parts.push(Part::Value(value.to_string()));
                    quoting.follow("x");
                    spelled
                }
            };
            command.for_sh.script += &script;
            command.for_sh.shown += &shown;
        }
        Ok(command)
    }
}

/// Whether `value` means the same to every shell, in any quotes or none.
pub(super) fn is_plain(value: &str) -> bool {
    !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
}

impl Line {
    /// Gives the name of a new variable that holds `value`.
    pub fn add_variable(&mut self, value: &str) -> String {
        let name = format!("RECIPE_VALUE_{}", self.variables.len() + 1);
        self.variables.insert(name.clone(), value.into());
        name
    }

    /// How `value` stands in a script for `sh`, and how it is shown.
    fn spell(&mut self, value: &str, quoting: &Quoting) -> Result<(String, String)> {
        if is_plain(value) {
            return Ok((value.into(), value.into()));
        }
        let within = quoting.open.last();
        if value.contains('\0') {
            return Err(Error::invalid("a command cannot take a value that holds a NUL character"));
        }
        if quoting.has_here_document || quoting.is_escaping || quoting.open.contains(&Within::Arithmetic) {
            return Err(Error::invalid(
                "a value with spaces or signs cannot stand after `<<` or `\\`, or in `(( ))`; \
                 first set a variable to it, as in `text={{ key }}`, and use `$text` there",
            ));
        }
        if quoting.is_within_script() {
            return Err(Error::invalid(
                "a value with spaces or signs would be code in a script for `sh -c` or `eval`; \
                 pass it as an argument, as in `sh -c 'test -f \"$1\"' sh {{ key }}`",
            ));
        }
        let name = self.add_variable(value);
        let single = value.replace('\'', r"'\''");
        Ok(match within {
            Some(Within::Comment) => Default::default(),
            Some(Within::Single) => (format!("'\"${{{name}}}\"'"), single),
            Some(Within::Double) => {
                let escaped =
                    ["\\", "\"", "$", "`"].iter().fold(value.to_owned(), |it, c| it.replace(c, &format!("\\{c}")));
                (format!("${{{name}}}"), escaped)
            }
            _ => (format!("\"${{{name}}}\""), format!("'{single}'")),
        })
    }
}

/// Where in the shell's grammar the text so far has ended.
#[derive(Default)]
struct Quoting {
    open: Vec<Within>,
    previous: Option<char>,
    is_escaping: bool,
    has_here_document: bool,
    text: String,
    /// Where in the text the last quotation began.
    quoted_from: usize,
}

impl Quoting {
    /// Whether this is the inside of a quoted script for another shell. A value at its very start is meant as code.
    fn is_within_script(&self) -> bool {
        let (before, quoted) = self.text.split_at(self.quoted_from);
        let is_script = match before.split_whitespace().rev().take(2).collect::<Vec<_>>()[..] {
            ["eval", ..] => true,
            [flags, shell] => flags.starts_with('-') && flags.ends_with('c') && shell.ends_with("sh"),
            _ => false,
        };
        is_script && quoted.len() > 1 && matches!(self.open.last(), Some(Within::Single | Within::Double))
    }

    fn follow(&mut self, text: &str) {
        use Within::{Arithmetic, Backticks, Comment, Double, Parentheses, Single};
        for c in text.chars() {
            let previous = self.previous.replace(c);
            let at = self.text.len();
            self.text.push(c);
            if std::mem::take(&mut self.is_escaping) {
                self.previous = Some('x');
                continue;
            }
            match (self.open.last(), c) {
                (Some(Single), '\'') | (Some(Double), '"') | (Some(Comment), '\n') | (Some(Backticks), '`') => {
                    self.open.pop();
                }
                (Some(Parentheses | Arithmetic), ')') => drop(self.open.pop()),
                (Some(Single | Comment), _) => {}
                (_, '\\') => self.is_escaping = true,
                (_, '`') => self.open.push(Backticks),
                (Some(Double), '(') if previous == Some('$') => self.open.push(Parentheses),
                (Some(Double), _) => {}
                (_, '(') => self.open.push(if previous == Some('(') { Arithmetic } else { Parentheses }),
                (_, '\'' | '"') => {
                    self.open.push(if c == '"' { Double } else { Single });
                    self.quoted_from = at;
                }
                (_, '#') if previous.is_none_or(char::is_whitespace) => self.open.push(Comment),
                (_, '<') => self.has_here_document |= previous == Some('<'),
                _ => {}
            }
        }
    }
}

impl Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.for_sh.shown)
    }
}

impl Serialize for Command {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.for_sh.shown)
    }
}
