//! The cells that a formula's result depends on. In doubt there are too many, and never too few.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use brant_sdk::Result;

use super::book::Book;
use super::place::{Area, Place};
use super::tables::{self, Table};
use super::tokens::{self, Kind, Token};
use crate::office::Element;

pub struct Input {
    /// Indices into the workbook's sheets; several for `Jan:Mar!A1`.
    pub sheets: Range<usize>,
    pub area: Area,
}

/// What the words of a formula can refer to.
pub struct Names<'a> {
    /// In lower case, as are the keys of `defined`.
    sheets: Vec<String>,
    /// A name may have one formula for the workbook, and one for each sheet.
    defined: HashMap<String, Vec<String>>,
    tables: &'a [Table],
}

/// The search for one formula's inputs.
struct Search<'a> {
    names: &'a Names<'a>,
    sheet: usize,
    place: Place,
    inputs: Vec<Input>,
    seen_names: HashSet<String>,
    /// The formulas of those names, until they are read.
    pending: Vec<&'a str>,
    /// A `:` joins something other than two cells, as in `A1:INDEX(C:C,5)`.
    has_computed_range: bool,
    has_offset: bool,
}

impl<'a> Names<'a> {
    pub fn of(book: &Book, tables: &'a [Table]) -> Result<Self> {
        let mut defined: HashMap<String, Vec<String>> = HashMap::new();
        if let Some(list) = Element::root(&book.xml)?.child("definedNames") {
            for entry in list.children() {
                let name = entry.attribute("name").unwrap_or_default().to_lowercase();
                defined.entry(name).or_default().push(entry.text().into());
            }
        }
        let sheets = book.sheets.iter().map(|sheet| sheet.name.to_lowercase()).collect();
        Ok(Self { sheets, defined, tables })
    }

    pub fn everything(&self) -> Input {
        Input { sheets: 0..self.sheets.len(), area: Area::ALL }
    }

    pub fn inputs(&self, formula: &str, sheet: usize, place: Place) -> Vec<Input> {
        let mut search = Search {
            names: self,
            sheet,
            place,
            inputs: Vec::new(),
            seen_names: HashSet::new(),
            pending: Vec::new(),
            has_computed_range: false,
            has_offset: false,
        };
        search.read(formula, false);
        while let Some(named) = search.pending.pop() {
            search.read(named, true);
        }
        let mut inputs = search.inputs;
        let widened = if search.has_offset {
            Some(Area::ALL)
        } else if search.has_computed_range {
            inputs.iter().map(|input| input.area).reduce(Area::spanning)
        } else {
            None
        };
        for input in &mut inputs {
            input.area = widened.unwrap_or(input.area);
        }
        inputs
    }

    /// The sheets that `tokens` begin by naming, and what follows the `!`. Another workbook's are none.
    fn take_sheets<'t, 'f>(&self, tokens: &'t [Token<'f>]) -> Option<(Range<usize>, &'t [Token<'f>])> {
        match tokens {
            [book, _, bang, rest @ ..] if book.kind == Kind::Brackets && bang.is("!") => Some((0..0, rest)),
            [sheet, bang, rest @ ..] if sheet.kind != Kind::Sign && bang.is("!") => {
                let name = sheet.sheet_name();
                let (first, last) = name.split_once(':').unwrap_or((&name, &name));
                Some((self.sheets_between(first, last).unwrap_or(0..0), rest))
            }
            [first, colon, last, bang, rest @ ..] if colon.is(":") && bang.is("!") => {
                Some((self.sheets_between(&first.sheet_name(), &last.sheet_name())?, rest))
            }
            _ => None,
        }
    }

    fn sheets_between(&self, first: &str, last: &str) -> Option<Range<usize>> {
        let index = |name: &str| self.sheets.iter().position(|sheet| *sheet == name.to_lowercase());
        let first = index(first)?;
        let last = index(last)?;
        Some(first.min(last)..first.max(last) + 1)
    }
}

impl Search<'_> {
    fn read(&mut self, formula: &str, is_named: bool) {
        let tokens = tokens::split(formula);
        // The first argument of each `SUMIF`, by the index of its token.
        let mut tested: HashMap<usize, Area> = HashMap::new();
        let mut rest = tokens.as_slice();
        while !rest.is_empty() {
            let (sheets, operand) = self.names.take_sheets(rest).unwrap_or((self.sheet..self.sheet + 1, rest));
            let Some((mut area, length)) = leading_area(operand) else {
                rest = self.read_other(operand);
                continue;
            };
            // In a name, what has no `$` moves with the cell that uses it.
            if is_named && !operand[..length].iter().all(|token| token.is(":") || is_fixed(token.text)) {
                area = Area::ALL;
            }
            // These give their third argument the shape of their first.
            if let Some(argument) = operand[0].argument
                && matches!(tokens[argument.function].function_name().as_str(), "SUMIF" | "AVERAGEIF")
            {
                match argument.position {
                    0 => drop(tested.insert(argument.function, area)),
                    2 => area = area.shaped_as(tested.get(&argument.function).copied().unwrap_or(Area::ALL)),
                    _ => {}
                }
            }
            self.inputs.push(Input { sheets, area });
            rest = &operand[length..];
        }
    }

    /// Takes something that is not a plain reference from the start of `tokens`, and gives the rest.
    fn read_other<'t, 'f>(&mut self, tokens: &'t [Token<'f>]) -> &'t [Token<'f>] {
        let Some((token, rest)) = tokens.split_first() else { return tokens };
        let names = self.names;
        if token.is(":") {
            self.has_computed_range = true;
        }
        if token.kind == Kind::Brackets {
            self.add_table(tables::at(names.tables, self.sheet, self.place), token.text);
        }
        if token.kind != Kind::Word {
            return rest;
        }
        let table = names.tables.iter().find(|table| table.is_named(token.text));
        match rest.first() {
            Some(next) if next.kind == Kind::Brackets => {
                self.add_table(table, next.text);
                return &rest[1..];
            }
            Some(next) if next.is("(") => match token.function_name().as_str() {
                // Only calculating tells what these read: `INDIRECT` may reach any cell, and `OFFSET` any of its sheet.
                "INDIRECT" => self.inputs.push(names.everything()),
                "OFFSET" => self.has_offset = true,
                _ => {}
            },
            _ => self.add_table(table, "[]"),
        }
        let name = token.text.to_lowercase();
        if let Some(formulas) = names.defined.get(&name)
            && self.seen_names.insert(name)
        {
            self.pending.extend(formulas.iter().map(String::as_str));
        }
        rest
    }

    fn add_table(&mut self, table: Option<&Table>, brackets: &str) {
        if let Some(table) = table {
            let area = table.select(brackets, self.place.row);
            self.inputs.push(Input { sheets: table.sheet..table.sheet + 1, area });
        }
    }
}

/// The cell or range that `tokens` begin with, and how many of them spell it.
fn leading_area(tokens: &[Token<'_>]) -> Option<(Area, usize)> {
    // `LOG10(` and `Q1!` only look like cells.
    let is_operand = |index: usize| {
        let opens_more = |next: &Token<'_>| next.is("(") || next.is("!") || next.kind == Kind::Brackets;
        tokens[index].kind == Kind::Word && !tokens.get(index + 1).is_some_and(opens_more)
    };
    if tokens.is_empty() || !is_operand(0) {
        return None;
    }
    let cell = Place::parse(tokens[0].text);
    if let [from, colon, to, ..] = tokens
        && colon.is(":")
        && is_operand(2)
        && cell.is_some() == Place::parse(to.text).is_some()
        && let Ok(area) = Area::parse(&format!("{}:{}", from.text, to.text))
    {
        return Some((area, 3));
    }
    cell.map(|cell| (Area { first: cell, last: cell }, 1))
}

fn is_fixed(reference: &str) -> bool {
    let axes = if Place::parse(reference).is_some() { 2 } else { 1 };
    reference.matches('$').count() == axes
}
