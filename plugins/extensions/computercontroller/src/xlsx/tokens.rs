//! A formula as a flat list of tokens (ECMA-376, part 1, 18.17.2). Joined again, they give its text.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A function, a name, a number, or one end of a reference.
    Word,
    /// `"text"`
    Text,
    /// `'My sheet'`
    QuotedSheet,
    /// `[Price]` or `[[#This Row],[Price]]` after a table, or `[1]` for another workbook.
    Brackets,
    /// Any other single character.
    Sign,
}

pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The function's argument in which it stands directly.
    pub argument: Option<Argument>,
}

#[derive(Clone, Copy)]
pub struct Argument {
    /// The index of the token that names the function.
    pub function: usize,
    /// From 0.
    pub position: usize,
}

impl Token<'_> {
    pub fn is(&self, sign: &str) -> bool {
        self.kind == Kind::Sign && self.text == sign
    }

    /// In upper case, without the prefix that the file gives a newer function.
    pub fn function_name(&self) -> String {
        self.text.to_uppercase().trim_start_matches("_XLFN.").trim_start_matches("_XLWS.").into()
    }

    pub fn sheet_name(&self) -> String {
        let quoted = self.text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        quoted.map_or_else(|| self.text.into(), |name| name.replace("''", "'"))
    }
}

/// A quote or a bracket that is never closed is a `Sign`.
pub fn split(formula: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    // One entry for each open parenthesis or brace; none where it is not a function's.
    let mut open: Vec<Option<Argument>> = Vec::new();
    let mut rest = formula;
    while let Some(first) = rest.chars().next() {
        let (kind, length) = measure(rest, first).unwrap_or((Kind::Sign, first.len_utf8()));
        let (text, after) = rest.split_at(length);
        rest = after;
        if matches!(text, ")" | "}") {
            open.pop();
        }
        let argument = open.last().copied().flatten();
        match text {
            "(" if tokens.last().is_some_and(|last| last.kind == Kind::Word) => {
                open.push(Some(Argument { function: tokens.len() - 1, position: 0 }));
            }
            "(" | "{" => open.push(None),
            "," => {
                if let Some(Some(argument)) = open.last_mut() {
                    argument.position += 1;
                }
            }
            _ => {}
        }
        tokens.push(Token { kind, text, argument });
    }
    tokens
}

fn measure(rest: &str, first: char) -> Option<(Kind, usize)> {
    let is_in_word = |character: char| character.is_alphanumeric() || "$_.\\?".contains(character);
    match first {
        '"' => Some((Kind::Text, quoted_length(rest, first)?)),
        '\'' => Some((Kind::QuotedSheet, quoted_length(rest, first)?)),
        '[' => Some((Kind::Brackets, bracketed_length(rest)?)),
        _ if is_in_word(first) => Some((Kind::Word, rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()))),
        _ => None,
    }
}

/// Within quotes, a quote is written twice.
fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut length = 0;
    while text[length..].starts_with(quote) {
        length += text[length + 1..].find(quote)? + 2;
    }
    Some(length)
}

/// Within brackets, `'` takes the meaning from the character after it.
fn bracketed_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\'' => drop(characters.next()),
            '[' => depth += 1,
            ']' if depth == 1 => return Some(at + 1),
            ']' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Where the innermost items of a `Brackets` token stand in it: `#This Row` and `Price` in `[[#This Row],[Price]]`.
pub fn bracketed_items(brackets: &str) -> Vec<Range<usize>> {
    let mut items = Vec::new();
    let mut start = None;
    let mut characters = brackets.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\'' => drop(characters.next()),
            '[' => start = Some(at + 1),
            '@' if at == 1 => start = Some(at + 1),
            ']' => items.extend(start.take().map(|start| start..at)),
            _ => {}
        }
    }
    items
}

/// The column that an item in brackets names.
pub fn column_name(item: &str) -> String {
    let mut name = String::new();
    let mut characters = item.chars();
    while let Some(character) = characters.next() {
        name.extend(if character == '\'' { characters.next() } else { Some(character) });
    }
    name
}

/// A column's name as it is written in brackets.
pub fn column_item(name: &str) -> String {
    let mut item = String::new();
    for character in name.chars() {
        if "[]#'@".contains(character) {
            item.push('\'');
        }
        item.push(character);
    }
    item
}
