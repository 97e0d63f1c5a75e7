//! Applying hunks to a file's text. Each is sought after the one before it, and its first match counts.

use brant_sdk::{Error, Result};

use super::parse::{Hunk, Line};
use crate::replace::{self, Mask};

/// The ways in which lines are compared, from the strictest on.
const READINGS: [fn(&str) -> String; 4] =
    [str::to_owned, |line| line.trim_end().into(), |line| line.trim().into(), with_plain_punctuation];

pub fn apply(text: &str, hunks: &[Hunk<'_>], mask: Mask<'_>) -> Result<String> {
    let ending = if text.contains('\r') && !text.contains('\n') { '\r' } else { '\n' };
    let lines: Vec<_> = text.split_terminator(ending).map(|line| line.strip_suffix('\r').unwrap_or(line)).collect();
    let mut result = Vec::new();
    let mut appended = Vec::new();
    // Lines before `copied` are dealt with, and the next hunk lies at `from` or later.
    let mut copied = 0;
    let mut from = 0;
    for hunk in hunks {
        for heading in &hunk.headings {
            let found = seek(&lines, &[heading], from, false);
            from = found.ok_or_else(|| not_found(text, &[heading], mask))? + 1;
        }
        let mut body = hunk.lines.as_slice();
        if old_lines(body).is_empty() {
            appended
                .extend(body.iter().filter_map(|line| if let Line::Added(text) = line { Some(*text) } else { None }));
            continue;
        }
        let find = |body| seek(&lines, &old_lines(body), from, hunk.is_at_end);
        let mut start = find(body);
        // A blank line before the next marker is often no line of the file.
        if let (None, [rest @ .., Line::Kept("")]) = (start, body) {
            body = rest;
            start = find(body);
        }
        let start = start.ok_or_else(|| not_found(text, &old_lines(body), mask))?;
        result.extend(&lines[copied..start]);
        copied = start;
        for line in body {
            match line {
                Line::Kept(_) => result.push(lines[copied]),
                Line::Added(text) => result.push(text),
                Line::Removed(_) => {}
            }
            copied += usize::from(!matches!(line, Line::Added(_)));
        }
        from = copied;
    }
    result.extend(&lines[copied..]);
    Ok(result.into_iter().chain(appended).flat_map(|line| [line, "\n"]).collect())
}

fn old_lines<'a>(body: &[Line<'a>]) -> Vec<&'a str> {
    let old = |line: &Line<'a>| match *line {
        Line::Kept(text) | Line::Removed(text) => Some(text),
        Line::Added(_) => None,
    };
    body.iter().filter_map(old).collect()
}

fn seek(lines: &[&str], wanted: &[&str], from: usize, is_at_end: bool) -> Option<usize> {
    let last = lines.len().checked_sub(wanted.len()).filter(|_| !wanted.is_empty())?;
    let first = if is_at_end { last.max(from) } else { from };
    READINGS.into_iter().find_map(|read| {
        let wanted: Vec<_> = wanted.iter().map(|line| read(line)).collect();
        (first..=last).find(|start| wanted.iter().zip(&lines[*start..]).all(|(wanted, line)| *wanted == read(line)))
    })
}

/// Models write typographic dashes, quotes and spaces as the ASCII ones.
fn with_plain_punctuation(line: &str) -> String {
    let plain = |c| match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        c if c.is_whitespace() => ' ',
        c => c,
    };
    line.trim().chars().map(plain).collect()
}

fn not_found(text: &str, wanted: &[&str], mask: Mask<'_>) -> Error {
    let first = wanted.first().copied().unwrap_or_default();
    match replace::quote_closest(text, &wanted.join("\n"), mask) {
        Ok(closest) => Error::invalid(format_args!(
            "the lines from `{first}` on were not found; copy them exactly, and keep hunks in order. {closest}"
        )),
        Err(error) => error,
    }
}
