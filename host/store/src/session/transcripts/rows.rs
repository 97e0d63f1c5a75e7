//! The rows of a transcript, each read when it is wanted, and the tree that they form.

use std::collections::HashMap;
use std::io::BufRead;

use brant_sdk::{Error, Result};
use serde_json::Value;

use crate::session::input::Input;

pub struct Rows<'a> {
    input: &'a mut Input,
    /// The offset and the number of each line that is not blank.
    lines: Vec<(u64, usize)>,
}

impl<'a> Rows<'a> {
    pub fn new(input: &'a mut Input) -> Result<Self> {
        let mut lines = Vec::new();
        let mut offset = 0;
        for (number, line) in (1..).zip(input.reader()?.split(b'\n')) {
            let line = line?;
            if !line.trim_ascii().is_empty() {
                lines.push((offset, number));
            }
            offset += line.len() as u64 + 1;
        }
        Ok(Self { input, lines })
    }

    pub fn count(&self) -> usize {
        self.lines.len()
    }

    pub fn get(&mut self, index: usize) -> Result<Value> {
        let (offset, number) = self.lines[index];
        let mut line = String::new();
        self.input.reader_at(offset)?.read_line(&mut line)?;
        serde_json::from_str(line.trim_end()).map_err(|error| {
            let fault = if error.is_eof() { "is cut short" } else { "is not JSON" };
            Error::invalid(format_args!("line {number} {fault}; remove it from a copy of the file"))
        })
    }
}

/// A row's place in the tree.
pub struct Link {
    pub id: Option<Box<str>>,
    pub parent: Option<Box<str>>,
}

impl Link {
    pub fn new(id: &Value, parent: Option<&str>) -> Self {
        Self { id: id.as_str().map(Into::into), parent: parent.map(Into::into) }
    }
}

/// The indexes of the rows that lead to `last`, the oldest first. The others are on branches that the user has left.
pub fn branch(links: &[Link], last: Option<usize>) -> Vec<usize> {
    let mut by_id: HashMap<_, _> =
        links.iter().enumerate().filter_map(|(index, link)| Some((link.id.as_deref()?, index))).collect();
    if let Some(id) = last.and_then(|index| links[index].id.as_deref()) {
        by_id.remove(id);
    }
    // Each row is taken out, so that a circle ends.
    let parent = |index: &usize| by_id.remove(links[*index].parent.as_deref()?);
    let mut branch: Vec<_> = std::iter::successors(last, parent).collect();
    branch.reverse();
    branch
}
