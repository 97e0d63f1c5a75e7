//! Tables. A table's part repeats the text of its header cells, and formulas name its columns by that text.

use std::ops::Range;

use brant_sdk::{Error, Result};

use super::book::Book;
use super::place::{Area, Place};
use super::tokens::{self, Kind};
use super::value::{self, Entry};
use super::write::Entries;
use crate::office::{Element, escape, splice};

/// Excel's limit.
const MAX_NAME_CHARS: usize = 255;
/// The elements of sheets, tables and the workbook whose text is a formula.
const FORMULAS: [&str; 7] =
    ["f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "totalsRowFormula"];

pub struct Table {
    pub name: String,
    /// The index of its sheet.
    pub sheet: usize,
    /// With the header and the totals.
    pub area: Area,
    columns: Vec<String>,
    has_header: bool,
    has_totals: bool,
    part: String,
}

pub fn load(book: &mut Book) -> Result<Vec<Table>> {
    let mut tables = Vec::new();
    for (index, sheet) in book.sheets.iter().enumerate() {
        for link in book.package.links(&sheet.part)? {
            if link.kind != "table" {
                continue;
            }
            let xml = book.package.read(&link.part)?;
            let root = Element::root(&xml)?;
            let columns = root.expect("tableColumns")?.all("tableColumn");
            tables.push(Table {
                name: root.attribute("displayName").unwrap_or_default().into(),
                sheet: index,
                area: Area::parse(&root.attribute("ref").unwrap_or_default())?,
                columns: columns.map(|column| value::decode(&column.attribute("name").unwrap_or_default())).collect(),
                has_header: root.number("headerRowCount") != Some(0),
                has_totals: root.number("totalsRowCount").is_some_and(|count| count > 0),
                part: link.part,
            });
        }
    }
    Ok(tables)
}

pub fn at(tables: &[Table], sheet: usize, place: Place) -> Option<&Table> {
    tables.iter().find(|table| table.sheet == sheet && table.area.contains(place))
}

impl Table {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }

    pub fn is_header(&self, place: Place) -> bool {
        self.has_header && place.row == self.area.first.row
    }

    pub fn is_totals(&self, place: Place) -> bool {
        self.has_totals && place.row == self.area.last.row
    }

    /// The cells that `brackets` after its name stand for, in a formula in `own_row`.
    pub fn select(&self, brackets: &str, own_row: u32) -> Area {
        let mut area = self.area;
        let mut columns = Vec::new();
        let mut keywords = Vec::new();
        for item in tokens::bracketed_items(brackets) {
            let item = &brackets[item];
            if item.starts_with('#') {
                keywords.push(item.to_lowercase());
            } else if let Some(index) = self.column_index(item) {
                columns.push(self.area.first.column + index as u32);
            }
        }
        area.first.column = columns.iter().copied().min().unwrap_or(area.first.column);
        area.last.column = columns.iter().copied().max().unwrap_or(area.last.column);
        if brackets.starts_with("[@") || keywords == ["#this row"] {
            area.first.row = own_row;
            area.last.row = own_row;
        } else if keywords == ["#headers"] {
            area.last.row = area.first.row;
        } else if keywords == ["#totals"] {
            area.first.row = area.last.row;
        } else if keywords.is_empty() || keywords == ["#data"] {
            area.first.row += u32::from(self.has_header);
            area.last.row -= u32::from(self.has_totals);
        }
        area
    }

    fn column_index(&self, item: &str) -> Option<usize> {
        let name = tokens::column_name(item).to_lowercase();
        self.columns.iter().position(|column| column.to_lowercase() == name)
    }

    /// The names of its columns, once `entries` are written to its sheet.
    fn columns_after(&self, entries: &Entries) -> Result<Vec<String>> {
        let mut names = self.columns.clone();
        if !self.has_header {
            return Ok(names);
        }
        let header = self.area.first;
        for (name, column) in names.iter_mut().zip(header.column..) {
            let place = Place { column, ..header };
            match entries.get(&place).map(|cell| &cell.entry) {
                None => {}
                Some(Entry::Text(text)) if text.chars().count() <= MAX_NAME_CHARS => *name = text.clone(),
                Some(_) => {
                    return Err(Error::invalid(format_args!(
                        "{place} names a column of the table `{}`; give it a `value` of 1 to {MAX_NAME_CHARS} characters",
                        self.name
                    )));
                }
            }
        }
        for (index, name) in names.iter().enumerate() {
            let is_same = |other: &&String| other.to_lowercase() == name.to_lowercase();
            if *name != self.columns[index] && names.iter().filter(is_same).count() > 1 {
                return Err(Error::invalid(format_args!("the table `{}` would have two columns `{name}`", self.name)));
            }
        }
        Ok(names)
    }
}

/// Gives each column whose header is among `entries` its new name, in its table and in every formula.
pub fn rename_columns(book: &mut Book, tables: &[Table], sheet: usize, entries: &Entries) -> Result<()> {
    for table in tables.iter().filter(|table| table.sheet == sheet) {
        let names = table.columns_after(entries)?;
        if names == table.columns {
            continue;
        }
        let xml = book.package.read(&table.part)?;
        let columns = Element::root(&xml)?.expect("tableColumns")?.all("tableColumn");
        let edits = columns.zip(&names).map(|(column, name)| {
            // A line break in an attribute would be read as a space.
            column.set_attribute("name", &value::encode(name).replace('\n', "_x000a_").replace('\t', "_x0009_"))
        });
        book.package.put(&table.part, splice(&xml, edits));

        let mut parts = vec![book.part.clone()];
        parts.extend(book.sheets.iter().map(|sheet| sheet.part.clone()));
        parts.extend(tables.iter().map(|table| table.part.clone()));
        for part in parts {
            let xml = book.package.read(&part)?;
            let is_near = part == table.part || part == book.sheets[sheet].part;
            let mut edits = Vec::new();
            Renaming { table, names: &names, is_near }.visit(&Element::root(&xml)?, &mut edits);
            if !edits.is_empty() {
                book.package.put(&part, splice(&xml, edits));
            }
        }
        book.xml = book.package.read(&book.part)?;
    }
    Ok(())
}

struct Renaming<'a> {
    table: &'a Table,
    names: &'a [String],
    /// Whether brackets with no table's name before them can mean this table.
    is_near: bool,
}

impl Renaming<'_> {
    fn visit(&self, element: &Element<'_>, edits: &mut Vec<(Range<usize>, String)>) {
        if !element.xml().contains('[') {
            return;
        }
        let mut children = element.children().peekable();
        if children.peek().is_none() && FORMULAS.contains(&element.name()) {
            let renamed = self.rename_in(&element.text());
            if renamed != element.text() {
                edits.push((element.inner.clone(), escape(&renamed)));
            }
        }
        for child in children {
            self.visit(&child, edits);
        }
    }

    fn rename_in(&self, formula: &str) -> String {
        let tokens = tokens::split(formula);
        let mut renamed = String::new();
        for (index, token) in tokens.iter().enumerate() {
            let is_this_table = match tokens[..index].last() {
                Some(before) if before.kind == Kind::Word => self.table.is_named(before.text),
                _ => self.is_near,
            };
            if token.kind != Kind::Brackets || !is_this_table {
                renamed += token.text;
                continue;
            }
            let mut edits = Vec::new();
            for item in tokens::bracketed_items(token.text) {
                if let Some(column) = self.table.column_index(&token.text[item.clone()]) {
                    edits.push((item, tokens::column_item(&self.names[column])));
                }
            }
            renamed += &splice(token.text, edits);
        }
        renamed
    }
}
