//! Cells as text for the model: a row a line, with text in quotes, so that it is told from numbers and formulas.

use std::borrow::Cow;

use brant_sdk::{Call, Result};

use super::book::Book;
use super::formats::Formats;
use super::grid::{self, Arrays, Shared};
use super::place::{Area, Place};
use super::value;
use crate::PAGE_BYTES;
use crate::office::Element;

const NOT_CALCULATED: &str = "not calculated";

pub struct Query<'a> {
    pub area: Area,
    /// What a cell must contain.
    pub text: Option<&'a str>,
    pub case_sensitive: bool,
    /// Whether to stop after the first row that has something.
    pub one_row: bool,
}

pub fn sheets(book: &mut Book) -> Result<String> {
    let lines = book.sheets.iter().map(|sheet| {
        let xml = book.package.read(&sheet.part)?;
        let cells = grid::rows(&Element::root(&xml)?.expect("sheetData")?).flat_map(|(at, row)| grid::cells(at, &row));
        let places = cells.filter(|(_, cell)| !cell.inner.is_empty()).map(|(place, _)| place);
        let last = places.reduce(|a, b| Place { row: a.row.max(b.row), column: a.column.max(b.column) });
        Ok(format!("{}: {}", sheet.name, last.map_or("empty".into(), |last| format!("A1:{last}"))))
    });
    Ok(lines.collect::<Result<Vec<_>>>()?.join("\n"))
}

pub fn cells(book: &mut Book, sheet: Option<&str>, query: &Query<'_>, call: &Call) -> Result<String> {
    let sheet = book.find(sheet)?;
    let xml = book.package.read(&book.sheets[sheet].part)?;
    let values = Values { strings: book.strings()?, formats: Formats::load(book)? };
    let mut arrays = Arrays::new();
    let fold = |text: &str| if query.case_sensitive { text.into() } else { text.to_lowercase() };
    let (wanted, mut shared, mut out) = (query.text.map(fold), Shared::default(), String::new());
    let rows = grid::rows(&Element::root(&xml)?.expect("sheetData")?);
    for (number, row) in rows.take_while(|(number, _)| *number <= query.area.last.row) {
        let start = out.len();
        for (place, cell) in grid::cells(number, &row) {
            call.check_cancelled()?;
            let is_array_result = arrays.filling(place).is_some();
            let formula = cell.child("f");
            if let Some(formula) = &formula {
                shared.note(place, formula);
                arrays.note(formula, ());
            }
            if !query.area.contains(place) {
                continue;
            }
            let formula = formula.map(|it| shared.resolve(place, &it).map_or(it.text(), |(_, text)| text.into()));
            let value = values.of(&cell).or(is_array_result.then(|| (NOT_CALCULATED.into(), false)));
            let mut texts = value.iter().map(|(text, _)| text).chain(&formula);
            if !texts.any(|text| wanted.as_ref().is_none_or(|wanted| fold(text).contains(wanted))) {
                continue;
            }
            if out.len() > PAGE_BYTES - 2000 {
                return Ok(format!("{}\n[There is more, from {place}; give a `range`.]", out.trim_end()));
            }
            let value =
                value.map(|(text, is_text)| if is_text { serde_json::json!(text).to_string() } else { text.into() });
            let shown = match (formula, value) {
                (Some(formula), value) => format!("={formula} -> {}", value.as_deref().unwrap_or(NOT_CALCULATED)),
                (None, value) => value.unwrap_or_default(),
            };
            out += &format!("{}{place}: {shown}", if out.len() > start { " | " } else { "" });
        }
        if out.len() > start {
            if query.one_row {
                break;
            }
            out.push('\n');
        }
    }
    Ok(match out.trim_end() {
        "" if wanted.is_some() => "No cell matches.".into(),
        "" => "There is nothing there.".into(),
        text => text.into(),
    })
}

struct Values {
    strings: Vec<String>,
    formats: Formats,
}

impl Values {
    /// A cell's value, and whether it is text.
    fn of<'a>(&'a self, cell: &Element<'a>) -> Option<(Cow<'a, str>, bool)> {
        let kind = cell.attribute("t").unwrap_or_default();
        if kind == "inlineStr" {
            return Some((value::string(&cell.child("is")?).into(), true));
        }
        let raw = cell.child("v")?.text();
        Some(match &*kind {
            "s" => (self.strings.get(raw.trim().parse::<usize>().ok()?)?.into(), true),
            "str" => (value::decode(&raw).into(), true),
            "b" => (if matches!(&*raw, "1" | "true") { "TRUE" } else { "FALSE" }.into(), false),
            "e" | "d" => (raw, false),
            _ => {
                let number: f64 = raw.trim().parse().ok()?;
                // Spreadsheets store 17 digits and show 15.
                let rounded = || format!("{number:.14e}").parse().unwrap_or(number).to_string();
                (self.formats.show_date(cell.number("s").unwrap_or(0), number).unwrap_or_else(rounded).into(), false)
            }
        })
    }
}
