//! Which stored results a change puts out of date.

use std::collections::BTreeSet;

use brant_sdk::{Call, Result};

use super::grid::{self, Arrays, Shared};
use super::inputs::{Input, Names};
use super::place::Place;
use crate::office::Element;

/// Cells of any sheet, as sheet, column and row: ranges are mostly tall, so they are searched by column.
#[derive(Default)]
pub struct Cells(BTreeSet<(usize, u32, u32)>);

impl Cells {
    pub fn insert(&mut self, sheet: usize, place: Place) {
        self.0.insert((sheet, place.column, place.row));
    }

    pub fn contains(&self, sheet: usize, place: Place) -> bool {
        self.0.contains(&(sheet, place.column, place.row))
    }

    pub fn has_sheet(&self, sheet: usize) -> bool {
        self.0.range((sheet, 0, 0)..(sheet + 1, 0, 0)).next().is_some()
    }

    fn meets(&self, Input { sheets, area }: &Input) -> bool {
        for sheet in sheets.clone() {
            let mut column = area.first.column;
            while let Some(&(found_sheet, found_column, row)) = self.0.range((sheet, column, area.first.row)..).next() {
                if found_sheet != sheet || found_column > area.last.column {
                    break;
                }
                if area.contains(Place { row, column: found_column }) {
                    return true;
                }
                column = if row < area.first.row { found_column } else { found_column + 1 };
            }
        }
        false
    }
}

struct Formula {
    sheet: usize,
    /// Its own cell, and for an array those that it fills.
    results: Vec<Place>,
    inputs: Vec<Input>,
}

/// Adds to `changed` each result that depends on one of its cells, however indirectly. `sheets` is the XML of each.
pub fn spread(changed: &mut Cells, sheets: &[String], names: &Names<'_>, call: &Call) -> Result<()> {
    let mut unaffected = Vec::new();
    for (index, xml) in sheets.iter().enumerate() {
        unaffected.extend(formulas(index, &Element::root(xml)?.expect("sheetData")?, names));
        call.check_cancelled()?;
    }
    // Most chains of formulas run down or up the rows, so going through them in each direction by turns ends soon.
    unaffected.sort_by_key(|formula| formula.results[0]);
    loop {
        let count = unaffected.len();
        unaffected.retain(|formula| {
            let is_affected = formula.inputs.iter().any(|input| changed.meets(input));
            if is_affected {
                for place in &formula.results {
                    changed.insert(formula.sheet, *place);
                }
            }
            !is_affected
        });
        if unaffected.len() == count {
            return Ok(());
        }
        unaffected.reverse();
        call.check_cancelled()?;
    }
}

fn formulas(sheet: usize, data: &Element<'_>, names: &Names<'_>) -> Vec<Formula> {
    let mut formulas: Vec<Formula> = Vec::new();
    let mut shared = Shared::default();
    let mut arrays: Arrays<usize> = Arrays::new();
    for (place, cell) in grid::all_cells(data) {
        if let Some(index) = arrays.filling(place) {
            formulas[index].results.push(place);
            continue;
        }
        let Some(formula) = cell.child("f") else { continue };
        shared.note(place, &formula);
        arrays.note(&formula, formulas.len());
        let inputs = if formula.attribute("t").is_some_and(|kind| kind == "dataTable") {
            // It has no text, and tries other values in whatever formulas stand at its edges.
            vec![names.everything()]
        } else {
            let text = shared.resolve(place, &formula).map_or_else(|| formula.text(), |(_, text)| text.into());
            names.inputs(&text, sheet, place)
        };
        formulas.push(Formula { sheet, results: vec![place], inputs });
    }
    formulas
}
