//! A chart's data from a table in a file, so that the model need not retype a number.

mod cells;
mod numbers;

use std::path::Path;

use brant_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use self::cells::{Cell, Row};
use self::numbers::Notation;

const NEEDS: &str = "it needs a row of headings, a column of labels and a column of values";
const MAX_QUOTED_BYTES: usize = 100;
/// The labels of a last row that sums up the others.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

#[derive(Deserialize, JsonSchema)]
pub struct Source {
    /// A CSV or XLSX file whose first row has the headings
    pub path: String,
    sheet: Option<String>,
    /// The column of labels; default the first
    x: Option<String>,
    /// The columns of values; default all others
    y: Option<Vec<String>>,
}

pub struct Columns {
    pub x_name: String,
    pub labels: Vec<String>,
    pub series: Vec<(String, Vec<Option<f64>>)>,
    has_total: bool,
}

impl Columns {
    pub fn read(path: &Path, source: &Source) -> Result<Self> {
        let table = cells::read(path, source.sheet.as_deref())?;
        // Rows with one cell above the headings are a title.
        let is_title = |row: &&Row| row.cells.iter().filter(|cell| !cell.text().is_empty()).count() == 1;
        let Some((head, mut rows)) = table.rows[table.rows.iter().take_while(is_title).count()..].split_first() else {
            return Err(Error::invalid(NEEDS));
        };
        let headings: Vec<_> = head.cells.iter().map(Cell::text).collect();
        if let Some(row) = rows.iter().find(|row| row.cells.iter().skip(headings.len()).any(|it| !it.text().is_empty()))
        {
            return Err(Error::invalid(format_args!(
                "row {} has more cells than the first row has headings",
                row.number
            )));
        }
        let find = |name: &String| {
            let index = headings.iter().position(|heading| heading.to_lowercase() == name.trim().to_lowercase());
            index.ok_or_else(|| {
                Error::not_found(format_args!("it has no column `{name}`, only: {}", headings.join(", ")))
            })
        };
        let is_used = |index: &usize| rows.iter().any(|row| !row.cell(*index).text().is_empty());
        let used: Vec<_> = (0..headings.len()).filter(is_used).collect();
        let x = source.x.as_ref().map_or(Ok(used.first().copied().unwrap_or_default()), find)?;
        let y: Vec<_> = match &source.y {
            Some(names) => names.iter().map(find).collect::<Result<_>>()?,
            None => used.into_iter().filter(|index| *index != x).collect(),
        };
        if y.is_empty() {
            return Err(Error::invalid(NEEDS));
        }
        let has_total = rows.last().is_some_and(|row| TOTALS.contains(&row.cell(x).text().to_lowercase().as_str()));
        if has_total {
            rows = &rows[..rows.len() - 1];
        }
        let texts = rows.iter().flat_map(|row| y.iter().filter_map(|index| row.cell(*index).as_text()));
        let notation = Notation::of(texts, table.has_semicolons);
        let mut series = Vec::new();
        for index in y {
            let name = &headings[index];
            let values = rows.iter().map(|row| value(row, index, name, notation)).collect::<Result<_>>()?;
            series.push((name.clone(), values));
        }
        Ok(Self {
            x_name: headings[x].clone(),
            labels: rows.iter().map(|row| row.cell(x).text()).collect(),
            series,
            has_total,
        })
    }

    /// What the model is told, as it has not seen the file.
    pub fn describe(&self) -> String {
        let names: Vec<_> = self.series.iter().map(|(name, _)| name.as_str()).collect();
        let first = self.labels.first().map_or("", String::as_str);
        let last = self.labels.last().map_or("", String::as_str);
        let mut text = format!("Drew {} over {} rows, from {first} to {last}.", names.join(", "), self.labels.len());
        if self.has_total {
            text += " The row of totals is left out.";
        }
        let gaps = self.series.iter().flat_map(|(_, values)| values).filter(|value| value.is_none()).count();
        if gaps > 0 {
            text += &format!(" {gaps} of the cells have no value, and are left as gaps.");
        }
        text
    }
}

fn value(row: &Row, index: usize, column: &str, notation: Notation) -> Result<Option<f64>> {
    let number = match row.cell(index) {
        Cell::Text(text) if text.is_empty() => return Ok(None),
        Cell::Text(text) => notation.read(text),
        Cell::Number(number) => Some(*number),
    };
    number.filter(|number| number.abs() <= 1e100).map(Some).ok_or_else(|| {
        // Whole or not at all, as half of a secret would not be masked.
        let text = Some(row.cell(index).text()).filter(|text| text.len() <= MAX_QUOTED_BYTES).unwrap_or("…".into());
        Error::invalid(format_args!(
            "row {}, column `{column}`: `{text}` is not plainly one number; write it like 1234.5, or name the \
             column of labels in `x` and those of values in `y`",
            row.number
        ))
    })
}
