//! The cells of a CSV or XLSX file.

use std::io::Cursor;
use std::path::Path;

use brant_sdk::{Context, Error, Result, text};
use calamine::{DataRef, Reader, Xlsx};

use crate::input::at_most;

/// Limit: the file of a chart's `table`, in bytes. Past it: refused.
const MAX_FILE_BYTES: usize = 8 << 20;
/// Limit: the XLSX of a chart's `table`, unpacked, in bytes. Past it: refused.
const MAX_UNPACKED_BYTES: u128 = 128 << 20;
/// Limit: rows in a chart's `table`, with the headings. Past it: refused.
const MAX_ROWS: usize = 10_001;
/// Limit: columns in a chart's `table`. Past it: refused.
const MAX_COLUMNS: usize = 200;

pub struct Table {
    /// Those that are not blank.
    pub rows: Vec<Row>,
    pub has_semicolons: bool,
}

pub struct Row {
    /// As a spreadsheet would show it.
    pub number: u64,
    pub cells: Vec<Cell>,
}

#[derive(Clone)]
pub enum Cell {
    Text(String),
    Number(f64),
}

static BLANK: Cell = Cell::Text(String::new());

impl Row {
    pub fn cell(&self, index: usize) -> &Cell {
        self.cells.get(index).unwrap_or(&BLANK)
    }
}

impl Cell {
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

pub fn read(path: &Path, sheet: Option<&str>) -> Result<Table> {
    let file = path.metadata()?;
    if !file.is_file() {
        return Err(Error::invalid("it is not a file"));
    }
    at_most(MAX_FILE_BYTES, file.len().try_into().unwrap_or(usize::MAX), "bytes")?;
    let bytes = std::fs::read(path)?;
    if bytes.starts_with(b"PK\x03\x04") {
        return Ok(Table { rows: workbook_rows(&bytes, sheet)?, has_semicolons: false });
    }
    if text::is_binary(&bytes) {
        return Err(Error::invalid("it is neither CSV nor XLSX; save it as one of those"));
    }
    separated(&text::decode(&bytes))
}

fn separated(text: &str) -> Result<Table> {
    let first_line = text.lines().next().unwrap_or_default();
    let separator = separator(text);
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Excel may name the separator in a line of its own.
    let skipped = usize::from(first_line.to_lowercase().starts_with("sep="));
    let mut rows = Vec::new();
    for (index, record) in builder.from_reader(text.as_bytes()).records().enumerate().skip(skipped) {
        let record = record.map_err(Error::invalid)?;
        at_most(MAX_COLUMNS, record.len(), "columns")?;
        if record.iter().any(|field| !field.is_empty()) {
            rows.push(Row { number: index as u64 + 1, cells: record.iter().map(|it| Cell::Text(it.into())).collect() });
            at_most(MAX_ROWS, rows.len(), "rows")?;
        }
    }
    Ok(Table { rows, has_semicolons: separator == b';' })
}

/// The one that parts the most of the first lines. A comma may be a decimal one, so it loses a tie.
fn separator(text: &str) -> u8 {
    let unquoted = |line: &str| line.split('"').step_by(2).collect::<String>();
    let lines: Vec<_> = text.lines().take(20).map(unquoted).collect();
    let lines_with = |sign: &u8| lines.iter().filter(|line| line.contains(char::from(*sign))).count();
    [b',', b';', b'\t'].into_iter().max_by_key(lines_with).unwrap_or(b',')
}

/// Cell by cell, as one cell in a far corner would make a vast range.
fn workbook_rows(bytes: &[u8], sheet: Option<&str>) -> Result<Vec<Row>> {
    const UNREADABLE: &str = "it is no XLSX workbook that can be read";
    let unpacked = zip::ZipArchive::new(Cursor::new(bytes)).context(UNREADABLE)?.decompressed_size();
    if unpacked.is_some_and(|size| size > MAX_UNPACKED_BYTES) {
        return Err(Error::invalid(format_args!("it unpacks to over {} MB", MAX_UNPACKED_BYTES >> 20)));
    }
    let mut book = Xlsx::new(Cursor::new(bytes)).context(UNREADABLE)?;
    let names = book.sheet_names();
    let name = names.iter().find(|name| sheet.is_none_or(|sheet| sheet.to_lowercase() == name.to_lowercase()));
    let name =
        name.ok_or_else(|| Error::not_found(format_args!("it has no such sheet, only: {}", names.join(", "))))?;
    let mut cells = book.worksheet_cells_reader(name).context(UNREADABLE)?;
    let mut rows: Vec<Row> = Vec::new();
    while let Some(found) = cells.next_cell().context(UNREADABLE)? {
        let Some(cell) = cell_of(found.get_value()) else { continue };
        let (row, column) = found.get_position();
        let number = u64::from(row) + 1;
        let column = column as usize;
        at_most(MAX_COLUMNS, column + 1, "columns")?;
        let mut row = rows.pop_if(|last| last.number == number).unwrap_or(Row { number, cells: Vec::new() });
        row.cells.resize(row.cells.len().max(column + 1), BLANK.clone());
        row.cells[column] = cell;
        rows.push(row);
        at_most(MAX_ROWS, rows.len(), "rows")?;
    }
    Ok(rows)
}

/// None for a blank one.
fn cell_of(value: &DataRef<'_>) -> Option<Cell> {
    let text = match value {
        DataRef::Int(number) => return Some(Cell::Number(*number as f64)),
        DataRef::Float(number) => return Some(Cell::Number(*number)),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, ..) = time.to_ymd_hms_milli();
            match (time.as_f64() < 1.0, hour, minute) {
                (true, ..) => format!("{hour:02}:{minute:02}"),
                (false, 0, 0) => format!("{year}-{month:02}-{day:02}"),
                (false, ..) => format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}"),
            }
        }
        other => calamine::Data::from(other.clone()).to_string(),
    };
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Cell::Text(text.into()))
}
