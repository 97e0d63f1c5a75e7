//! What goes into a cell, and the format's escapes for text.

use brant_sdk::{Error, Result};
use serde_json::Value;

use super::place::Place;
use crate::office::{Element, escape};

/// Excel's limits.
const MAX_TEXT_UNITS: usize = 32_767;
const MAX_FORMULA_UNITS: usize = 8192;
const MAX_DIGITS: usize = 15;

pub enum Entry {
    Empty,
    Number(String),
    Boolean(bool),
    Text(String),
    Formula(String),
}

impl Entry {
    pub fn of(value: &Value) -> Result<Self> {
        Ok(match value {
            Value::Null => Self::Empty,
            Value::Bool(value) => Self::Boolean(*value),
            Value::Number(whole) if !whole.is_f64() && !is_plain_number(&whole.to_string()) => {
                Self::Text(whole.to_string())
            }
            Value::Number(number) => Self::Number(number.to_string()),
            Value::String(text) if text.is_empty() => Self::Empty,
            Value::String(text) if is_plain_number(text) => Self::Number(text.clone()),
            Value::String(text) if text.encode_utf16().count() <= MAX_TEXT_UNITS => Self::Text(text.clone()),
            _ => return Err(Error::invalid("a cell holds a number, true, false, or text of up to 32,767 characters")),
        })
    }

    pub fn formula(text: &str) -> Result<Self> {
        let text = text.trim().trim_start_matches('=');
        match text.encode_utf16().count() {
            1..=MAX_FORMULA_UNITS => Ok(Self::Formula(text.into())),
            _ => Err(Error::invalid("a formula has from 1 to 8,192 characters")),
        }
    }

    /// The cell, with the sheet's XML prefix `p`.
    pub fn xml(&self, p: &str, place: Place, style: Option<u32>) -> String {
        let (kind, content) = match self {
            Self::Empty => ("", String::new()),
            Self::Number(number) => ("", format!("<{p}v>{number}</{p}v>")),
            Self::Boolean(value) => (r#" t="b""#, format!("<{p}v>{}</{p}v>", u8::from(*value))),
            Self::Formula(formula) => ("", format!("<{p}f>{}</{p}f>", escape(formula))),
            Self::Text(text) => {
                (r#" t="inlineStr""#, format!(r#"<{p}is><{p}t xml:space="preserve">{}</{p}t></{p}is>"#, encode(text)))
            }
        };
        let style = style.map(|style| format!(r#" s="{style}""#)).unwrap_or_default();
        format!(r#"<{p}c r="{place}"{style}{kind}>{content}</{p}c>"#)
    }
}

/// Whether storing it as a number loses nothing: `007`, `+49` and a card's 16 digits stay text.
fn is_plain_number(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_decimal = text.bytes().all(|it| it.is_ascii_digit() || b"-.".contains(&it));
    is_decimal && digits <= MAX_DIGITS && text.parse::<serde_json::Number>().is_ok()
}

/// The character of an escape such as `_x000D_` at the start of `text`.
fn escaped(text: &str) -> Option<char> {
    let digits = text.get(..7)?.strip_prefix("_x")?.strip_suffix('_')?;
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}

fn encode(text: &str) -> String {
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
