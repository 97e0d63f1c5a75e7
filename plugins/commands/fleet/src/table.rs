//! Reading the rows: CSV as spreadsheets save it, or JSON lines.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

/// Limit: the file of a fleet's table, in bytes. Past it: refused.
const MAX_BYTES: u64 = 256 << 20;
/// Limit: rows in a fleet's table. Past it: refused.
const MAX_ROWS: usize = 200_000;

/// A row that is not blank.
pub struct Line {
    pub number: u64,
    /// Each with its column's name.
    pub cells: Vec<(String, String)>,
}

pub fn read(path: &Path) -> Result<Vec<Line>> {
    let name = path.display();
    let bytes = read_bytes(path, MAX_BYTES)?;
    let text = &*brant_sdk::text::decode(&bytes);
    ensure!(!text.contains('\0'), "{name} is not text; save it as CSV");
    let lines = match text.trim_start().chars().next() {
        Some('[') if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
            bail!("{name} is one JSON list; put each object on a line of its own, as `jq -c '.[]'` does")
        }
        Some('{') => json_lines(text),
        _ => spreadsheet(text),
    };
    let lines = lines.map_err(|error| anyhow!("{name}:{error:#}"))?;
    ensure!(!lines.is_empty(), "{name} has no rows; a CSV file needs a line of column names, and rows below it");
    ensure!(lines.len() <= MAX_ROWS, "{name} has more than {MAX_ROWS} rows; split it into several jobs");
    Ok(lines)
}

/// A value as a cell holds it.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A file that travels with a job. It must arrive byte for byte, so it is not decoded.
pub fn read_text(path: &Path, most: u64) -> Result<String> {
    let text = String::from_utf8(read_bytes(path, most)?).ok().filter(|text| !text.contains('\0'));
    text.with_context(|| format!("{} is not UTF-8 text; save it as that", path.display()))
}

fn read_bytes(path: &Path, most: u64) -> Result<Vec<u8>> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)).with_context(|| name.to_string())?;
    ensure!(bytes.len() as u64 <= most, "{name} is larger than {} MB", most >> 20);
    Ok(bytes)
}

fn json_lines(text: &str) -> Result<Vec<Line>> {
    let line = |(number, line): (u64, &str)| {
        let object: Map<String, Value> = serde_json::from_str(line)
            .map_err(|error| anyhow!("{number}:{}: expected one JSON object on each line", error.column()))?;
        Ok(Line { number, cells: object.into_iter().map(|(key, value)| (key, as_text(&value))).collect() })
    };
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).take(MAX_ROWS + 1).map(line).collect()
}

fn spreadsheet(text: &str) -> Result<Vec<Line>> {
    let text = text.replace("\r\n", "\n");
    // Where the comma is the decimal sign, spreadsheets write semicolons.
    let head = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(|it| head.matches(char::from(*it)).count());
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter.unwrap_or(b','));
    // The parser lets an open quote run to the end, so only a last record of our own shows that none did.
    const END: &str = "\0";
    let text = format!("{text}\n{END}");
    let (mut columns, mut lines, mut place) = (None::<csv::StringRecord>, Vec::new(), (0, 1));
    for record in builder.from_reader(text.as_bytes()).records() {
        let record = record?;
        // A record's position is before the empty lines that precede it.
        let from = record.position().map_or(0, |it| it.byte() as usize);
        let start = text.len() - text[from..].trim_start_matches(['\n', '\r']).len();
        place = (start, place.1 + text[place.0..start].matches('\n').count() as u64);
        let number = place.1;
        if record.as_slice() == END || lines.len() > MAX_ROWS {
            break;
        }
        ensure!(!record.as_slice().ends_with(END), "{number}: a quote is never closed");
        if record.as_slice().trim().is_empty() {
            continue;
        }
        let Some(columns) = &columns else {
            columns = Some(record);
            continue;
        };
        let mut cells = Vec::new();
        for (index, cell) in record.iter().enumerate() {
            match columns.get(index).map(str::trim).filter(|name| !name.is_empty()) {
                Some(name) => cells.push((name.into(), cell.into())),
                None if cell.trim().is_empty() => {}
                None => {
                    bail!("{number}: column {} has no name; name it, or put the value before it in quotes", index + 1)
                }
            }
        }
        lines.push(Line { number, cells });
    }
    Ok(lines)
}
