//! What goes into a cell, and the format's escapes for text.

use super::place::Place;
use crate::office::{Element, escape};

/// What Excel keeps of a number.
pub const MAX_DIGITS: usize = 15;

pub struct Cell {
    pub entry: Entry,
    pub style: Option<u32>,
}

pub enum Entry {
    Empty,
    Number(String),
    Boolean(bool),
    Text(String),
    Formula(String),
    /// One whose result may fill the cells beside it. `mark` is its `cm`.
    DynamicFormula {
        text: String,
        mark: usize,
    },
}

impl Cell {
    /// With the sheet's XML prefix `p`.
    pub fn xml(&self, p: &str, place: Place) -> String {
        let (kind, content) = match &self.entry {
            Entry::Empty => (String::new(), String::new()),
            Entry::Number(number) => (String::new(), format!("<{p}v>{number}</{p}v>")),
            Entry::Boolean(value) => (r#" t="b""#.into(), format!("<{p}v>{}</{p}v>", u8::from(*value))),
            Entry::Formula(text) => (String::new(), format!("<{p}f>{}</{p}f>", escape(text))),
            Entry::DynamicFormula { text, mark } => {
                (format!(r#" cm="{mark}""#), format!(r#"<{p}f t="array" ref="{place}">{}</{p}f>"#, escape(text)))
            }
            Entry::Text(text) => {
                let content = format!(r#"<{p}is><{p}t xml:space="preserve">{}</{p}t></{p}is>"#, encode(text));
                (r#" t="inlineStr""#.into(), content)
            }
        };
        let style = self.style.map(|style| format!(r#" s="{style}""#)).unwrap_or_default();
        format!(r#"<{p}c r="{place}"{style}{kind}>{content}</{p}c>"#)
    }
}

/// Whether storing it as a number loses nothing: `007`, `+49` and a card's 16 digits stay text.
pub fn is_plain_number(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_decimal = text.bytes().all(|it| it.is_ascii_digit() || b"-.".contains(&it));
    is_decimal && digits <= MAX_DIGITS && text.parse::<serde_json::Number>().is_ok()
}

/// The character of an escape such as `_x000D_` at the start of `text`.
fn escaped(text: &str) -> Option<char> {
    let digits = text.get(..7)?.strip_prefix("_x")?.strip_suffix('_')?;
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}

pub fn encode(text: &str) -> String {
    let characters = text.char_indices().map(|(at, character)| {
        let is_control = character < ' ' && !"\t\n".contains(character);
        match is_control || escaped(&text[at..]).is_some() {
            true => format!("_x{:04X}_", u32::from(character)),
            false => character.into(),
        }
    });
    escape(&characters.collect::<String>())
}

pub fn decode(mut text: &str) -> String {
    let mut decoded = String::new();
    while let Some(at) = text.find("_x") {
        let (character, length) = escaped(&text[at..]).map_or(('_', 1), |character| (character, 7));
        decoded += &text[..at];
        decoded.push(character);
        text = &text[at + length..];
    }
    decoded + text
}

/// The text of a shared or inline string, without its phonetic guide.
pub fn string(item: &Element<'_>) -> String {
    let pieces = item.children().filter_map(|child| match child.name() {
        "t" => Some(child),
        "r" => child.child("t"),
        _ => None,
    });
    pieces.map(|piece| decode(&piece.text())).collect()
}
