//! The cell that a value goes into. Its format and its present content decide what the value is taken for.

use std::collections::BTreeMap;

use brant_sdk::{Error, Result};
use serde_json::{Number, Value};

use super::formats::{Format, Formats};
use super::grid;
use super::place::{Area, Place};
use super::value::{self, Entry, MAX_DIGITS, is_plain_number};
use crate::office::Element;

/// Excel's limit.
const MAX_TEXT_UNITS: usize = 32_767;
const FOR_TEXT: &str = r#"to store it as text, give a `formula` such as ="text""#;

#[derive(Default)]
pub struct Target {
    /// Its own, or else its row's or its column's.
    pub style: Option<u32>,
    pub holds: Holds,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Holds {
    #[default]
    Nothing,
    Number,
    Boolean,
    Text,
    /// Such as the version `1.10`, which someone chose to keep as text.
    DigitsAsText,
    /// The name of a table's column, which is always text.
    Header,
}

/// The cells of `sheet` at `places`. `strings` are the workbook's shared strings.
pub fn find(
    sheet: &Element<'_>,
    places: impl Iterator<Item = Place>,
    strings: &[String],
) -> Result<BTreeMap<Place, Target>> {
    let columns: Vec<_> = sheet.all("cols").flat_map(|list| list.children()).collect();
    let mut targets = BTreeMap::new();
    for place in places {
        let column = columns.iter().find(|it| (it.number("min")..=it.number("max")).contains(&Some(place.column)));
        targets.insert(place, Target { style: column.and_then(|column| column.number("style")), ..Target::default() });
    }
    for (number, row) in grid::rows(&sheet.expect("sheetData")?) {
        let whole_row = Place { row: number, column: 1 }..=Place { row: number, column: Area::ALL.last.column };
        if targets.range(whole_row.clone()).next().is_none() {
            continue;
        }
        if row.is_on("customFormat") {
            for (_, target) in targets.range_mut(whole_row) {
                target.style = row.number("s");
            }
        }
        for (place, cell) in grid::cells(number, &row) {
            if let Some(target) = targets.get_mut(&place) {
                *target = Target { style: cell.number("s"), holds: content_of(&cell, strings) };
            }
        }
    }
    Ok(targets)
}

fn content_of(cell: &Element<'_>, strings: &[String]) -> Holds {
    let stored = cell.child("v").map(|stored| stored.text());
    let text = match (cell.attribute("t").as_deref(), stored) {
        (Some("inlineStr"), _) => cell.child("is").map(|item| value::string(&item)),
        (Some("s"), Some(index)) => index.trim().parse().ok().and_then(|index: usize| strings.get(index).cloned()),
        (Some("b"), Some(_)) => return Holds::Boolean,
        (None | Some("n"), Some(_)) => return Holds::Number,
        _ => None,
    };
    match text {
        Some(text) if text.starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_ok() => {
            Holds::DigitsAsText
        }
        Some(_) => Holds::Text,
        None => Holds::Nothing,
    }
}

impl Target {
    /// What to store for `value`. It fails where text would replace a number or a date that was only misspelled.
    pub fn entry(&self, value: &Value, formats: &Formats) -> Result<Entry> {
        let text = match value {
            Value::Null => String::new(),
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            Value::String(text) if text.encode_utf16().count() <= MAX_TEXT_UNITS => text.clone(),
            _ => return Err(Error::invalid("a cell holds a number, true, false, or text of up to 32,767 characters")),
        };
        let format = formats.of(self.style.unwrap_or(0));
        if text.is_empty() {
            return Ok(Entry::Empty);
        }
        let keeps_digits = self.holds == Holds::DigitsAsText && value.is_string();
        if format == Format::Text || self.holds == Holds::Header || keeps_digits {
            return Ok(Entry::Text(text));
        }
        if let Ok(flag) = text.to_lowercase().parse()
            && (value.is_boolean() || self.holds == Holds::Boolean)
        {
            return Ok(Entry::Boolean(flag));
        }
        let holds_text = matches!(self.holds, Holds::Text | Holds::DigitsAsText);
        let is_date = matches!(format, Format::Date | Format::Time);
        if is_date && let Some(days) = formats.days(text.trim()) {
            return Ok(Entry::Number(days.to_string()));
        }
        if is_date && !holds_text && text.contains(|character: char| character.is_ascii_digit()) {
            return Err(Error::invalid(format_args!(
                "it is for a date or a time; write `{text}` as 2026-03-01, 2026-03-01T09:30 or 09:30, or, {FOR_TEXT}"
            )));
        }
        if value.is_f64() || is_plain_number(&text) {
            return Ok(Entry::Number(text));
        }
        if self.holds == Holds::Number || (format == Format::Number && !holds_text) {
            return for_numbers(text);
        }
        Ok(Entry::Text(text))
    }
}

/// Words such as `n/a` are meant as text. What looks like a number must become one, or sums would pass it over.
fn for_numbers(text: String) -> Result<Entry> {
    let trimmed = text.trim();
    let is_too_long = !trimmed.contains('.') && trimmed.bytes().filter(u8::is_ascii_digit).count() > MAX_DIGITS;
    if trimmed.parse::<Number>().is_ok() && !is_too_long {
        return Ok(Entry::Number(trimmed.into()));
    }
    if let Some(hundredths) = trimmed.strip_suffix('%').map(str::trim_end).filter(|number| is_plain_number(number))
        && let Ok(number) = format!("{hundredths}e-2").parse::<f64>()
    {
        return Ok(Entry::Number(number.to_string()));
    }
    if text.contains(|character: char| character.is_ascii_digit()) && !text.contains(char::is_alphabetic) {
        return Err(Error::invalid(format_args!(
            "it is for a number; write `{text}` as 1234.5 or 15%, with up to {MAX_DIGITS} digits, or, {FOR_TEXT}"
        )));
    }
    Ok(Entry::Text(text))
}
