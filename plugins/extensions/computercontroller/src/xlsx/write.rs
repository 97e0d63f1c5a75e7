//! Changes to a workbook's cells.

use std::collections::BTreeMap;
use std::ops::Range;

use brant_sdk::{Call, Context, Error, Result};
use serde_json::Value;

use super::book::Book;
use super::formats::Formats;
use super::formula::Formula;
use super::grid::{self, Shared};
use super::inputs::Names;
use super::place::{Area, Place};
use super::tables::{self, Table};
use super::target::{self, Holds};
use super::value::{Cell, Entry};
use super::{metadata, stale};
use crate::office::{Element, escape, splice};

/// What the model gives for a cell.
pub enum Given<'a> {
    Value(&'a Value),
    Formula(&'a str),
}

pub type Entries = BTreeMap<Place, Cell>;
type Edits = Vec<(Range<usize>, String)>;

/// What comes before `calcPr` in a workbook.
const BEFORE_CALCULATION: [&str; 4] = ["sheets", "functionGroups", "externalReferences", "definedNames"];

/// Sets cells of the sheet with this index, and drops the stored results that depend on them. Gives what it stored.
pub fn set(book: &mut Book, sheet: usize, given: &BTreeMap<Place, Given<'_>>, call: &Call) -> Result<Entries> {
    let tables = tables::load(book)?;
    let mut sheets = Vec::new();
    for each in &book.sheets {
        sheets.push(book.package.read(&each.part)?);
    }
    let root = Element::root(&sheets[sheet])?;
    let entries = interpret(book, sheet, &root, &tables, given)?;
    check_places(&root, &entries)?;

    let mut changed = stale::Cells::default();
    for place in entries.keys() {
        changed.insert(sheet, *place);
    }
    stale::spread(&mut changed, &sheets, &Names::of(book, &tables)?, call)?;
    for (index, xml) in sheets.iter().enumerate().filter(|(index, _)| changed.has_sheet(*index)) {
        let root = Element::root(xml)?;
        let data = root.expect("sheetData")?;
        let is_replaced = |place| index == sheet && entries.contains_key(&place);
        let mut edits = drop_results(&data, |place| changed.contains(index, place) && !is_replaced(place));
        if index == sheet {
            edits.extend(spell_out_shared(&data, &entries));
            // This hint at the sheet's size is optional, and may no longer hold.
            edits.extend(root.child("dimension").map(|hint| hint.replace("")));
            insert(&data, &entries, &mut edits);
        }
        book.package.put(&book.sheets[index].part, splice(xml, edits));
    }
    tables::rename_columns(book, &tables, sheet, &entries)?;
    ask_for_calculation(book)?;
    Ok(entries)
}

fn interpret(
    book: &mut Book,
    sheet: usize,
    root: &Element<'_>,
    tables: &[Table],
    given: &BTreeMap<Place, Given<'_>>,
) -> Result<Entries> {
    let formats = Formats::load(book)?;
    let mut entries = Entries::new();
    for (place, mut target) in target::find(root, given.keys().copied(), &book.strings()?)? {
        let table = tables::at(tables, sheet, place);
        if let Some(table) = table.filter(|table| table.is_totals(place)) {
            let name = &table.name;
            return Err(Error::invalid(format_args!(
                "{place} is in the totals of the table `{name}`; write outside them"
            )));
        }
        if table.is_some_and(|table| table.is_header(place)) {
            target.holds = Holds::Header;
        }
        let entry = match given[&place] {
            Given::Value(value) => target.entry(value, &formats).context(place)?,
            Given::Formula(typed) => {
                let Formula { text, is_dynamic } = Formula::parse(typed, table.map(|table| table.name.as_str()))?;
                if is_dynamic {
                    Entry::DynamicFormula { text, mark: metadata::dynamic_array_mark(book)? }
                } else {
                    Entry::Formula(text)
                }
            }
        };
        entries.insert(place, Cell { entry, style: target.style });
    }
    Ok(entries)
}

/// Fails for a place where a value would not be seen, or would not last.
fn check_places(sheet: &Element<'_>, entries: &Entries) -> Result<()> {
    let within = |area: Area| entries.range(area.first..=area.last).filter(move |(place, _)| area.contains(**place));
    for merged in sheet.all("mergeCells").flat_map(|list| list.children()) {
        let range = merged.attribute("ref").unwrap_or_default();
        let area = Area::parse(&range)?;
        for (place, cell) in within(area) {
            if *place != area.first && !matches!(cell.entry, Entry::Empty) {
                let shown = area.first;
                return Err(Error::invalid(format_args!(
                    "{place} is hidden in the merged cells {range}; write to {shown}"
                )));
            }
        }
    }
    for (_, cell) in grid::all_cells(&sheet.expect("sheetData")?) {
        if let Some(area) = cell.child("f").and_then(|formula| grid::array_area(&formula))
            && within(area).next().is_some()
        {
            let Area { first, last } = area;
            return Err(Error::invalid(format_args!("{first}:{last} holds one array formula; write outside it")));
        }
    }
    Ok(())
}

fn drop_results(data: &Element<'_>, is_stale: impl Fn(Place) -> bool) -> Edits {
    let mut edits = Edits::new();
    for (_, cell) in grid::all_cells(data).filter(|(place, _)| is_stale(*place)) {
        let results = cell.children().filter(|child| matches!(child.name(), "v" | "is"));
        edits.extend(results.map(|result| result.replace("")));
    }
    edits
}

/// Gives their own text to the formulas that had it from a cell which is about to be overwritten.
fn spell_out_shared(data: &Element<'_>, entries: &Entries) -> Edits {
    let p = data.prefix();
    let mut edits = Edits::new();
    let mut shared = Shared::default();
    for (place, cell) in grid::all_cells(data) {
        let Some(formula) = cell.child("f") else { continue };
        shared.note(place, &formula);
        if let Some((first, text)) = shared.resolve(place, &formula)
            && entries.contains_key(&first)
            && !entries.contains_key(&place)
        {
            edits.push(formula.replace(&format!("<{p}f>{}</{p}f>", escape(&text))));
        }
    }
    edits
}

/// Merges the entries into the rows and cells, which are in order as they are.
fn insert(data: &Element<'_>, entries: &Entries, edits: &mut Edits) {
    let p = data.prefix();
    let mut pending = entries.iter().peekable();
    let mut take_before = |end: Place| Vec::from_iter(std::iter::from_fn(|| pending.next_if(|(at, _)| **at < end)));
    let new_cells = |cells: &[(&Place, &Cell)]| String::from_iter(cells.iter().map(|(at, it)| it.xml(p, **at)));
    let new_rows = |cells: Vec<(&Place, &Cell)>| {
        let rows = cells.chunk_by(|a, b| a.0.row == b.0.row);
        String::from_iter(rows.map(|row| format!(r#"<{p}row r="{}">{}</{p}row>"#, row[0].0.row, new_cells(row))))
    };
    let mut add = |element: &Element<'_>, how: fn(&Element<'_>, &str) -> (Range<usize>, String), xml: String| {
        edits.extend((!xml.is_empty()).then(|| how(element, &xml)));
    };
    for (number, row) in grid::rows(data) {
        add(&row, |row, xml| row.precede(xml), new_rows(take_before(Place { row: number, column: 0 })));
        for (place, cell) in grid::cells(number, &row) {
            add(&cell, |cell, xml| cell.precede(xml), new_cells(&take_before(place)));
            for (_, entry) in take_before(Place { column: place.column + 1, ..place }) {
                add(&cell, |cell, xml| cell.replace(xml), entry.xml(p, place));
            }
        }
        add(&row, |row, xml| row.append(xml), new_cells(&take_before(Place { row: number + 1, column: 0 })));
    }
    add(data, |data, xml| data.append(xml), new_rows(take_before(Place { row: u32::MAX, column: 0 })));
}

fn ask_for_calculation(book: &mut Book) -> Result<()> {
    let root = Element::root(&book.xml)?;
    let edit = match root.child("calcPr") {
        Some(settings) => Some(settings.set_attribute("fullCalcOnLoad", "1")),
        None => {
            let last = root.children().filter(|child| BEFORE_CALCULATION.contains(&child.name())).last();
            let settings = format!(r#"<{}calcPr fullCalcOnLoad="1"/>"#, root.prefix());
            last.map(|last| (last.outer.end..last.outer.end, settings))
        }
    };
    book.package.put(&book.part, splice(&book.xml, edit));
    // Excel calls a file damaged if this list names a cell that has lost its formula, and rebuilds a missing one.
    book.package.remove(&book.part, "calcChain")
}
