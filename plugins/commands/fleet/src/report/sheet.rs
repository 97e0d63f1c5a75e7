//! The results as CSV, in which no cell is a formula.

use anyhow::Result;
use serde_json::Value;

use super::Entry;
use crate::table::as_text;

const BEFORE: [&str; 2] = ["row", "status"];
const AFTER: [&str; 10] = [
    "output",
    "error",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "seconds",
    "worker",
    "commit",
    "patch",
    "transcript",
];

pub fn head(columns: &[String]) -> Result<String> {
    let is_taken = |name: &str| BEFORE.contains(&name) || AFTER.contains(&name);
    let own = columns.iter().map(|name| if is_taken(name) { format!("input.{name}") } else { name.clone() });
    line(BEFORE.map(String::from).into_iter().chain(own).chain(AFTER.map(String::from)))
}

pub fn row(columns: &[String], entry: &Entry) -> Result<String> {
    let fields: Value = serde_json::to_value(entry)?;
    let own = columns.iter().map(|name| &fields["input"][name]);
    line(BEFORE.iter().map(|name| &fields[name]).chain(own).chain(AFTER.iter().map(|name| &fields[name])).map(as_text))
}

fn line(cells: impl Iterator<Item = String>) -> Result<String> {
    // Quoting every cell keeps it whole where a spreadsheet also splits at semicolons.
    let mut builder = csv::WriterBuilder::new();
    builder.quote_style(csv::QuoteStyle::NonNumeric).terminator(csv::Terminator::CRLF).buffer_capacity(1024);
    let mut writer = builder.from_writer(Vec::new());
    writer.write_record(cells.map(|cell| if is_formula(&cell) { format!("'{cell}") } else { cell }))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn is_formula(cell: &str) -> bool {
    let is_signed = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    (is_signed || cell.starts_with(['\t', '\r', '\n'])) && !cell.parse().is_ok_and(f64::is_finite)
}
