//! A formula as people type it, turned into the form that a file stores.

use brant_sdk::{Error, Result};

use super::functions;
use super::place::Place;
use super::tokens::{self, Kind, Token};

/// Excel's limit.
const MAX_UNITS: usize = 8192;
const OPERATORS: &str = "+-*/^&=<>";

pub struct Formula {
    pub text: String,
    /// Whether it works on arrays. Unless the file says so, Excel takes one value of each.
    pub is_dynamic: bool,
}

impl Formula {
    /// `table` is the one that the cell lies in.
    pub fn parse(typed: &str, table: Option<&str>) -> Result<Self> {
        let typed = typed.trim().trim_start_matches('=');
        if !(1..=MAX_UNITS).contains(&typed.encode_utf16().count()) {
            return Err(Error::invalid("a formula has from 1 to 8,192 characters"));
        }
        let tokens = tokens::split(typed);
        check_signs(&tokens)?;
        let parameters = parameters(&tokens);
        let mut pieces: Vec<String> = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            let piece = match token.kind {
                Kind::Word => stored_word(&tokens, index, &parameters),
                Kind::Brackets => stored_brackets(&tokens, index, table)?,
                _ if is_spill_sign(&tokens, index) => {
                    let is_on_sheet = index >= 3 && tokens[index - 2].is("!");
                    let start = if is_on_sheet { index - 3 } else { index - 1 };
                    pieces[start].insert_str(0, "_xlfn.ANCHORARRAY(");
                    ")".into()
                }
                _ => token.text.into(),
            };
            pieces.push(piece);
        }
        let is_dynamic = (0..tokens.len()).any(|index| works_on_arrays(&tokens, index));
        Ok(Self { text: pieces.concat(), is_dynamic })
    }
}

/// Excel calls a whole file damaged if it cannot parse one formula.
fn check_signs(tokens: &[Token<'_>]) -> Result<()> {
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if token.kind != Kind::Sign {
            continue;
        }
        let is_trimming = token.is(":")
            && (tokens[..index].last().is_some_and(|before| before.text.ends_with('.'))
                || tokens.get(index + 1).is_some_and(|after| after.text.starts_with('.')));
        let problem = match token.text {
            "(" | "{" => {
                open.push(if token.is("(") { ")" } else { "}" });
                continue;
            }
            ")" | "}" if open.pop() == Some(token.text) => continue,
            ")" | "}" | "[" | "]" | "\"" | "'" => format!("a `{}` in the formula lacks its partner", token.text),
            ";" if open.last() != Some(&"}") => "a formula's arguments are separated by `,`, and not by `;`".into(),
            "@" => "a formula cannot be stored with `@` before a range; name the one cell".into(),
            _ if is_trimming => "a formula cannot be stored with `.` beside `:`; use TRIMRANGE".into(),
            _ => continue,
        };
        return Err(Error::invalid(problem));
    }
    match open.pop() {
        Some(closing) => Err(Error::invalid(format_args!("the formula lacks a `{closing}`"))),
        None => Ok(()),
    }
}

/// The names that `LET` and `LAMBDA` bring in, in upper case.
fn parameters(tokens: &[Token<'_>]) -> Vec<String> {
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let Some(argument) = token.argument.filter(|_| token.kind == Kind::Word) else { continue };
        let is_before_another = next_to(tokens[index + 1..].iter()).is_some_and(|next| next.is(","));
        let is_declared = match tokens[argument.function].function_name().as_str() {
            "LET" => argument.position % 2 == 0,
            "LAMBDA" => true,
            _ => false,
        };
        let name = token.text.to_uppercase();
        if is_declared && is_before_another && !name.starts_with("_XLPM.") {
            names.push(name);
        }
    }
    names
}

fn stored_word(tokens: &[Token<'_>], index: usize, parameters: &[String]) -> String {
    let word = &tokens[index];
    let name = word.function_name();
    let next = tokens.get(index + 1);
    let is_call = next.is_some_and(|next| next.is("("));
    if is_call && !functions::prefix(&name).is_empty() {
        return format!("{}{name}", functions::prefix(&name));
    }
    // `A:A` is a column, even beside a parameter called `a`.
    let is_in_reference = next.is_some_and(|next| next.is(":") || next.is("!") || next.kind == Kind::Brackets)
        || tokens[..index].last().is_some_and(|before| before.is(":") || before.is("!"));
    if is_in_reference {
        return word.text.into();
    }
    // In `LET(sum,SUM(A1:A9),sum*2)` the call is still the function's.
    let is_builtin_call = is_call && functions::is_aggregate(&name);
    if parameters.contains(&name) && !is_builtin_call {
        return format!("_xlpm.{}", word.text);
    }
    let function = word.argument.map(|argument| tokens[argument.function].function_name()).unwrap_or_default();
    if !is_call && functions::takes_function(&function) && functions::is_aggregate(&name) {
        return format!("_xleta.{name}");
    }
    word.text.into()
}

/// A file names the table before each `[Price]`, and spells `@` as `[#This Row]`.
fn stored_brackets(tokens: &[Token<'_>], index: usize, table: Option<&str>) -> Result<String> {
    let brackets = tokens[index].text;
    let is_workbook = tokens.get(index + 1).is_some_and(|next| next.kind == Kind::Word || next.is("!"));
    if is_workbook {
        return Ok(brackets.into());
    }
    let has_table = tokens[..index].last().is_some_and(|before| before.kind == Kind::Word);
    let table = match table {
        _ if has_table => "",
        Some(table) => table,
        None => return Err(Error::invalid(format_args!("the cell is in no table; name one before `{brackets}`"))),
    };
    Ok(match brackets[1..brackets.len() - 1].strip_prefix('@') {
        None => format!("{table}{brackets}"),
        Some("") => format!("{table}[#This Row]"),
        Some(columns) if columns.starts_with('[') => format!("{table}[[#This Row],{columns}]"),
        Some(column) => format!("{table}[[#This Row],[{column}]]"),
    })
}

/// The `#` of `A1#`, which stands for all that the formula in A1 fills.
fn is_spill_sign(tokens: &[Token<'_>], index: usize) -> bool {
    tokens[index].is("#") && tokens[..index].last().is_some_and(|before| Place::parse(before.text).is_some())
}

fn works_on_arrays(tokens: &[Token<'_>], index: usize) -> bool {
    let token = &tokens[index];
    if token.kind == Kind::Word {
        let is_call = tokens.get(index + 1).is_some_and(|next| next.is("("));
        return is_call && functions::may_give_array(&token.function_name());
    }
    let is_column = token.kind == Kind::Brackets && !token.text.starts_with("[@") && !token.text.contains("#This Row");
    if !token.is(":") && !is_column {
        return is_spill_sign(tokens, index);
    }
    // A range is calculated cell by cell beside an operator, as in `SUM(A1:A9*B1:B9)`, and where it stands alone.
    let is_outside = |token: &&Token<'_>| token.kind == Kind::Sign && !token.is("!");
    let before = next_to(tokens[..index].iter().rev().filter(is_outside));
    let after = next_to(tokens[index + 1..].iter().filter(is_outside));
    let is_operator = |sign: Option<&Token<'_>>| sign.is_some_and(|sign| OPERATORS.contains(sign.text));
    is_operator(before) || is_operator(after) || (before.is_none() && after.is_none())
}

/// The first that is not a space.
fn next_to<'t, 'a>(mut tokens: impl Iterator<Item = &'t Token<'a>>) -> Option<&'t Token<'a>> {
    tokens.find(|token| !token.text.trim().is_empty())
}
