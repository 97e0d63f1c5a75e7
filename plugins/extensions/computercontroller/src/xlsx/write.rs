//! Changes to a workbook's cells.

use std::collections::BTreeMap;
use std::ops::Range;

use brant_sdk::{Error, Result};

use super::book::{Book, Sheet};
use super::grid::{self, Shared};
use super::place::{Area, Place};
use super::value::Entry;
use crate::office::{Element, escape, splice};

pub type Entries = BTreeMap<Place, Entry>;
type Edits = Vec<(Range<usize>, String)>;

/// What comes before `calcPr` in a workbook.
const BEFORE_CALCULATION: [&str; 4] = ["sheets", "functionGroups", "externalReferences", "definedNames"];

/// Sets cells. Any formula may depend on them, so every stored result is dropped rather than left wrong.
pub fn set(book: &mut Book, sheet: &Sheet, entries: Entries) -> Result<()> {
    for other in book.sheets.iter().filter(|other| other.part != sheet.part) {
        let xml = book.package.read(&other.part)?;
        let edits = outdate(&Element::root(&xml)?.expect("sheetData")?, &Entries::new())?;
        if !edits.is_empty() {
            book.package.put(&other.part, splice(&xml, edits));
        }
    }
    let xml = book.package.read(&sheet.part)?;
    let root = Element::root(&xml)?;
    let data = root.expect("sheetData")?;
    let mut edits = outdate(&data, &entries)?;
    // This hint at the sheet's size is optional, and may no longer hold.
    edits.extend(root.child("dimension").map(|hint| hint.replace("")));
    insert(&data, &entries, &mut edits);
    book.package.put(&sheet.part, splice(&xml, edits));
    ask_for_calculation(book)
}

/// Drops the results of formulas, and spells out those that were stored in a cell about to be overwritten.
fn outdate(data: &Element<'_>, entries: &Entries) -> Result<Edits> {
    let (mut edits, mut shared, p) = (Edits::new(), Shared::default(), data.prefix());
    for (place, cell) in grid::rows(data).flat_map(|(number, row)| grid::cells(number, &row)) {
        let Some(formula) = cell.child("f") else { continue };
        shared.note(place, &formula);
        if let (Some("array"), Some(range)) = (formula.attribute("t").as_deref(), formula.attribute("ref")) {
            let area = Area::parse(&range)?;
            if area.first != area.last && entries.range(area.first..=area.last).any(|(it, _)| area.contains(*it)) {
                return Err(Error::invalid(format_args!("{range} holds one array formula; write outside it")));
            }
        }
        if !entries.contains_key(&place) {
            edits.extend(cell.child("v").map(|result| result.replace("")));
            let orphan = shared.resolve(place, &formula).filter(|(first, _)| entries.contains_key(first));
            edits.extend(orphan.map(|(_, text)| formula.replace(&format!("<{p}f>{}</{p}f>", escape(&text)))));
        }
    }
    Ok(edits)
}

/// Merges the entries into the rows and cells, which are in order as they are.
fn insert(data: &Element<'_>, entries: &Entries, edits: &mut Edits) {
    let p = data.prefix();
    let mut pending = entries.iter().peekable();
    let mut take_before = |end: Place| Vec::from_iter(std::iter::from_fn(|| pending.next_if(|(at, _)| **at < end)));
    let new_cells = |cells: &[(&Place, &Entry)]| String::from_iter(cells.iter().map(|(at, it)| it.xml(p, **at, None)));
    let new_rows = |cells: Vec<(&Place, &Entry)>| {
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
                add(&cell, |cell, xml| cell.replace(xml), entry.xml(p, place, cell.number("s")));
            }
        }
        add(&row, |row, xml| row.append(xml), new_cells(&take_before(Place { row: number + 1, column: 0 })));
    }
    add(data, |data, xml| data.append(xml), new_rows(take_before(Place { row: u32::MAX, column: 0 })));
}

fn ask_for_calculation(book: &mut Book) -> Result<()> {
    let root = Element::root(&book.xml)?;
    let tag = format!("<{}calcPr", root.prefix());
    let request = format!(r#"{tag} fullCalcOnLoad="1""#);
    let edit = match root.child("calcPr") {
        Some(settings) if settings.attribute("fullCalcOnLoad").is_some() => None,
        Some(settings) => Some(settings.replace(&settings.xml().replacen(&tag, &request, 1))),
        None => {
            let last = root.children().filter(|child| BEFORE_CALCULATION.contains(&child.name())).last();
            last.map(|last| (last.outer.end..last.outer.end, request + "/>"))
        }
    };
    book.package.put(&book.part, splice(&book.xml, edit));
    // Excel calls a file damaged if this list names a cell that has lost its formula, and rebuilds a missing one.
    book.package.remove(&book.part, "calcChain")
}
