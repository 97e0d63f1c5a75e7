//! The `xlsx_tool` tool.

mod book;
mod formats;
mod formula;
mod functions;
mod grid;
mod inputs;
mod metadata;
mod place;
mod read;
mod stale;
mod tables;
mod target;
mod tokens;
mod value;
mod write;

use std::collections::BTreeMap;

use book::Book;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use place::{Area, Place};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use value::Entry;
use write::Given;

use crate::office::Package;
use crate::{Computer, files, lenient, required};

/// Read an Excel workbook, or change one. update_cell saves at once, and creates a missing file or worksheet.
#[derive(Deserialize, JsonSchema)]
pub struct XlsxTool {
    path: String,
    operation: Operation,
    /// Default the first
    worksheet: Option<String>,
    /// Such as A1:C10; default all
    range: Option<String>,
    search_text: Option<String>,
    #[serde(default)]
    case_sensitive: bool,
    /// From 1
    #[serde(default, deserialize_with = "lenient::whole")]
    row: Option<u32>,
    /// From 1
    #[serde(default, deserialize_with = "lenient::whole")]
    col: Option<u32>,
    /// A number, text, or ISO date for a date cell; never a formula
    #[schemars(extend("anyOf" = cell_kinds()))]
    value: Option<Value>,
    /// In place of value: rows of them, starting at row and col
    #[schemars(extend("items" = {"type": "array", "items": {"anyOf": cell_kinds()}}))]
    values: Option<Vec<Vec<Value>>>,
    /// In place of value, such as =SUM(A1:A9)
    formula: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    ListWorksheets,
    GetColumns,
    GetRange,
    FindText,
    UpdateCell,
    GetCell,
    Save,
}

impl Tool<Computer> for XlsxTool {
    const NAME: &'static str = "xlsx_tool";

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let path = computer.locate(&self.path)?;
        let text = if self.operation == Operation::UpdateCell {
            self.update(&path, call).context(format_args!("cannot change {}", self.path))
        } else {
            let book = Package::open(files::read(&path)?).and_then(Book::open);
            book.and_then(|book| self.read(book, call)).context(format_args!("cannot read {}", self.path))
        };
        Ok(ToolResult::text(computer.cache.shorten("xlsx", text?)?))
    }

    fn preview(self, computer: &Computer, _call: &Call) -> Result<Preview> {
        Ok(files::preview(&computer.locate(&self.path)?, self.path, self.operation == Operation::UpdateCell))
    }
}

impl XlsxTool {
    fn place(&self) -> Result<Place> {
        Place::new(required(self.row, "row")?, required(self.col, "col")?)
    }

    fn sheet(&self) -> Option<&str> {
        self.worksheet.as_deref().filter(|name| !name.is_empty())
    }

    fn read(&self, mut book: Book, call: &Call) -> Result<String> {
        let range = || self.range.as_deref().filter(|range| !range.is_empty()).map_or(Ok(Area::ALL), Area::parse);
        let mut query =
            read::Query { area: Area::ALL, text: None, case_sensitive: self.case_sensitive, one_row: false };
        match self.operation {
            Operation::ListWorksheets => return read::sheets(&mut book),
            Operation::Save | Operation::UpdateCell => return Ok("Every change is already saved.".into()),
            Operation::GetColumns => query.one_row = true,
            Operation::GetRange => query.area = range()?,
            Operation::GetCell => query.area = Area { first: self.place()?, last: self.place()? },
            Operation::FindText => {
                (query.area, query.text) = (range()?, Some(required(self.search_text.as_deref(), "search_text")?));
            }
        }
        read::cells(&mut book, self.sheet(), &query, call)
    }

    fn update(&self, path: &std::path::Path, call: &Call) -> Result<String> {
        let first = self.place()?;
        let mut given = BTreeMap::new();
        match (&self.value, &self.values, &self.formula) {
            (Some(value), None, None) => drop(given.insert(first, Given::Value(value))),
            (None, None, Some(formula)) => drop(given.insert(first, Given::Formula(formula))),
            (None, Some(rows), None) => {
                for (row, values) in (first.row..).zip(rows) {
                    for (column, value) in (first.column..).zip(values) {
                        given.insert(Place::new(row, column)?, Given::Value(value));
                    }
                }
            }
            _ => return Err(Error::invalid("give one of `value`, `values` and `formula`")),
        }
        if given.is_empty() {
            return Err(Error::invalid("`values` is empty"));
        }
        let _turn = brant_save::take_turn();
        let mut book = Book::open(Package::open_or(path, "xlsx", book::start)?)?;
        let (sheet, is_new) = book.find_or_add(self.sheet())?;
        let entries = write::set(&mut book, sheet, &given, call)?;
        call.check_cancelled()?;
        book.package.save(path)?;
        let written = match Vec::from_iter(entries.values().map(|cell| &cell.entry)).as_slice() {
            [Entry::Text(text)] if text.starts_with('=') => format!("{first}, as text and not a `formula`,"),
            [_] => first.to_string(),
            many => format!("{} cells from {first}", many.len()),
        };
        let name = &book.sheets[sheet].name;
        Ok(format!("Wrote {written} in {}worksheet `{name}`.", if is_new { "the new " } else { "" }))
    }
}

/// A number and its digits as text are stored differently, so the schema must allow both.
fn cell_kinds() -> Value {
    serde_json::json!([{"type": "string"}, {"type": "number"}, {"type": "boolean"}])
}
