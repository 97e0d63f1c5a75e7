//! A line with values in it, for PowerShell or cmd. As for `sh`, the shell gets each value in a variable.

use brant_sdk::{Error, Result};
use brant_shell::Dialect;

use super::command::{Line, Part, is_plain};

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    None,
    Single,
    Double,
}

pub fn spell(parts: &[Part], dialect: Dialect) -> Result<Line> {
    let mut line = Line::default();
    for (at, part) in parts.iter().enumerate() {
        let value = match part {
            Part::Value(value) if !is_plain(value) => value,
            Part::Text(text) | Part::Value(text) => {
                line.script += text;
                line.shown += text;
                continue;
            }
        };
        if dialect == Dialect::Cmd && value.contains(['"', '\n', '\r']) {
            return Err(Error::invalid("cmd cannot take a value that holds `\"` or a line break"));
        }
        let ends_word = match parts.get(at + 1) {
            Some(Part::Text(next)) => next.is_empty() || next.starts_with([' ', '\t', '\n', ';', '|', '&', ')']),
            Some(Part::Value(_)) => false,
            None => true,
        };
        let name = line.add_variable(value);
        match quotes_at_end(&line.script, dialect) {
            Some(Quotes::Double) => {
                line.script += &dialect.variable(&name);
                line.shown += &dialect.escape(value);
            }
            Some(Quotes::None) if ends_word || dialect == Dialect::Cmd => {
                line.script += &dialect.quoted_variable(&name);
                line.shown += &dialect.quote(value);
            }
            _ => {
                return Err(Error::invalid(
                    "with no `sh` here, a value with spaces or signs must be a whole word or stand in double quotes",
                ));
            }
        }
    }
    Ok(line)
}

/// None if `text` ends in an escape.
fn quotes_at_end(text: &str, dialect: Dialect) -> Option<Quotes> {
    let mut quotes = Quotes::None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let may_escape = quotes == Quotes::None || (quotes == Quotes::Double && dialect == Dialect::PowerShell);
        match quotes {
            _ if may_escape && c == dialect.escape_sign() => drop(chars.next()?),
            Quotes::None if dialect.is_single_quote(c) => quotes = Quotes::Single,
            Quotes::None if dialect.is_double_quote(c) => quotes = Quotes::Double,
            Quotes::Single if dialect.is_single_quote(c) => quotes = Quotes::None,
            Quotes::Double if dialect.is_double_quote(c) => quotes = Quotes::None,
            _ => {}
        }
    }
    Some(quotes)
}
