//! A plugin in words, on a terminal.

use brant_loader::Sheet;

use crate::out;

pub fn placement(trusted: bool) -> &'static str {
    if trusted { "trusted" } else { "isolated" }
}

/// A manifest's text cannot drive the terminal.
pub fn text(sheet: &Sheet) -> String {
    Vec::from_iter(sheet.0.iter().map(|(label, value)| format!("{label:<12}{}", out::inert(value)))).join("\n")
}
