//! Cell references.

use std::fmt::{self, Display};

use brant_sdk::{Error, Result};

use super::tokens::{self, Kind};

/// Counted from 1, and ordered as a sheet stores its cells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub row: u32,
    pub column: u32,
}

impl Place {
    pub fn new(row: u32, column: u32) -> Result<Self> {
        let (place, last) = (Self { row, column }, Area::ALL.last);
        Area::ALL.contains(place).then_some(place).ok_or_else(|| {
            Error::invalid(format_args!("rows go from 1 to {}, and columns from 1 to {}", last.row, last.column))
        })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let Reference { column, row } = Reference::parse(text)?;
        Some(Self { row: row?.number, column: column?.number })
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", letters(self.column), self.row)
    }
}

fn letters(column: u32) -> String {
    let Some(index) = column.checked_sub(1) else { return String::new() };
    format!("{}{}", letters(index / 26), char::from(b'A' + (index % 26) as u8))
}

#[derive(Clone, Copy)]
pub struct Area {
    pub first: Place,
    pub last: Place,
}

impl Area {
    pub const ALL: Self = Self { first: Place { row: 1, column: 1 }, last: Place { row: 1 << 20, column: 1 << 14 } };

    /// `B2`, `A1:C10`, `A:C` or `2:5`.
    pub fn parse(text: &str) -> Result<Self> {
        let (from, to) = text.split_once(':').unwrap_or((text, text));
        let corner = |text: &str, open: Place| {
            let Reference { column, row } = Reference::parse(text.trim())?;
            Some((row.map_or(open.row, |it| it.number), column.map_or(open.column, |it| it.number)))
        };
        let corners = corner(from, Self::ALL.first).zip(corner(to, Self::ALL.last));
        let (a, b) = corners.ok_or_else(|| Error::invalid(format_args!("`{text}` is not a range such as A1:C10")))?;
        Ok(Self { first: Place::new(a.0.min(b.0), a.1.min(b.1))?, last: Place::new(a.0.max(b.0), a.1.max(b.1))? })
    }

    /// The smallest that holds both.
    pub fn spanning(self, other: Self) -> Self {
        Self {
            first: Place {
                row: self.first.row.min(other.first.row),
                column: self.first.column.min(other.first.column),
            },
            last: Place { row: self.last.row.max(other.last.row), column: self.last.column.max(other.last.column) },
        }
    }

    /// From the same first cell, as tall and wide as `other`.
    pub fn shaped_as(self, other: Self) -> Self {
        let row = self.first.row + (other.last.row - other.first.row);
        let column = self.first.column + (other.last.column - other.first.column);
        Self { first: self.first, last: Place { row, column } }
    }

    pub fn contains(self, Place { row, column }: Place) -> bool {
        (self.first.row..=self.last.row).contains(&row) && (self.first.column..=self.last.column).contains(&column)
    }
}

#[derive(Clone, Copy)]
struct Axis {
    number: u32,
    is_fixed: bool,
}

/// A cell, a column or a row, as a formula names it.
struct Reference {
    column: Option<Axis>,
    row: Option<Axis>,
}

impl Reference {
    fn parse(text: &str) -> Option<Self> {
        let (column, row) = text.split_at(text.rfind(|it: char| it.is_ascii_alphabetic()).map_or(0, |last| last + 1));
        let axis = |text: &str, limit: u32, number: fn(&str) -> Option<u32>| {
            let number = number(text.strip_prefix('$').unwrap_or(text)).filter(|number| (1..=limit).contains(number));
            if text.is_empty() {
                Some(None)
            } else {
                Some(Some(Axis { number: number?, is_fixed: text.starts_with('$') }))
            }
        };
        let of_letters = |text: &str| {
            text.chars()
                .try_fold(0_u32, |sum, it| sum.checked_mul(26)?.checked_add(it.to_digit(36)?.checked_sub(10)? + 1))
        };
        let column = axis(column, Area::ALL.last.column, of_letters)?;
        let row = axis(row, Area::ALL.last.row, |digits| digits.parse().ok())?;
        (!text.is_empty()).then_some(Self { column, row })
    }
}

/// A formula written at `from`, as it reads when filled into `to`.
pub fn fill(formula: &str, from: Place, to: Place) -> String {
    let tokens = tokens::split(formula);
    let mut filled = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1);
        let in_range = filled.ends_with(':') || next.is_some_and(|next| next.is(":"));
        let opens_more = next.is_some_and(|next| next.is("(") || next.is("!") || next.kind == Kind::Brackets);
        let reference = Reference::parse(token.text).filter(|_| token.kind == Kind::Word && !opens_more);
        match reference.filter(|it| in_range || (it.column.is_some() && it.row.is_some())) {
            Some(Reference { column, row }) => {
                let moved = |axis: Axis, from: u32, to: u32, show: fn(u32) -> String| match axis.is_fixed {
                    true => format!("${}", show(axis.number)),
                    false => show((axis.number + to).saturating_sub(from)),
                };
                filled.extend(column.map(|axis| moved(axis, from.column, to.column, letters)));
                filled.extend(row.map(|axis| moved(axis, from.row, to.row, |number| number.to_string())));
            }
            None => filled += token.text,
        }
    }
    filled
}
