//! A worksheet's rows and cells. One that does not say where it is follows the one before.

use std::borrow::Cow;
use std::collections::HashMap;

use super::place::{self, Area, Place};
use crate::office::Element;

pub fn rows<'a>(data: &Element<'a>) -> impl Iterator<Item = (u32, Element<'a>)> + use<'a> {
    data.all("row").scan(0_u32, |last, row| {
        *last = row.number("r").unwrap_or(last.saturating_add(1)).min(1 << 20);
        Some((*last, row))
    })
}

pub fn cells<'a>(row: u32, element: &Element<'a>) -> impl Iterator<Item = (Place, Element<'a>)> + use<'a> {
    element.all("c").scan(0, move |last, cell| {
        *last = cell.attribute("r").and_then(|name| Place::parse(&name)).map_or(*last + 1, |place| place.column);
        Some((Place { row, column: *last }, cell))
    })
}

pub fn all_cells<'a>(data: &Element<'a>) -> impl Iterator<Item = (Place, Element<'a>)> + use<'a> {
    rows(data).flat_map(|(number, row)| cells(number, &row))
}

/// The cells that `formula` fills, if they are more than its own.
pub fn array_area(formula: &Element<'_>) -> Option<Area> {
    if !matches!(formula.attribute("t").as_deref(), Some("array" | "dataTable")) {
        return None;
    }
    Area::parse(&formula.attribute("ref")?).ok().filter(|area| area.first != area.last)
}

/// An array formula is stored in its first cell, and the others look like plain values. This tells them apart, for
/// cells that are met in order.
pub struct Arrays<T>(Vec<(Area, T)>);

impl<T: Copy> Arrays<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn note(&mut self, formula: &Element<'_>, label: T) {
        self.0.extend(array_area(formula).map(|area| (area, label)));
    }

    /// The label of the earlier formula that fills `place`.
    pub fn filling(&mut self, place: Place) -> Option<T> {
        self.0.retain(|(area, _)| area.last.row >= place.row);
        self.0.iter().find(|(area, _)| area.contains(place)).map(|(_, label)| *label)
    }
}

/// A formula that was filled over many cells is stored in the first alone. By group: that cell, and its formula.
#[derive(Default)]
pub struct Shared<'a>(HashMap<u32, (Place, Cow<'a, str>)>);

impl<'a> Shared<'a> {
    pub fn note(&mut self, place: Place, formula: &Element<'a>) {
        if let Some(group) = formula.number("si").filter(|_| !formula.inner.is_empty()) {
            self.0.insert(group, (place, formula.text()));
        }
    }

    /// For a cell that has only its group's number: the group's first cell, and this cell's formula.
    pub fn resolve(&self, place: Place, formula: &Element<'_>) -> Option<(Place, String)> {
        let (first, text) = self.0.get(&formula.number("si").filter(|_| formula.inner.is_empty())?)?;
        Some((*first, place::fill(text, *first, place)))
    }
}
