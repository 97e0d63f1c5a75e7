//! Applying hunks to a file's text. Each is sought after the one before it, and its first exact match counts.

use std::borrow::Cow;

use brant_sdk::{Error, Result};

use super::parse::{Hunk, Line};
use crate::replace::{self, Mask};
use crate::whitespace::indent;

type Reading = fn(&str) -> String;

const ENDINGS: [char; 2] = ['\r', '\n'];
/// The ways in which lines are compared, from the strictest on.
const EXACT_READINGS: [Reading; 2] = [str::to_owned, |line| line.trim_end().into()];
const LOOSE_READINGS: [Reading; 2] = [|line| line.trim().into(), with_plain_punctuation];

pub fn apply(text: &str, hunks: &[Hunk<'_>], mask: Mask<'_>) -> Result<String> {
    let whole_lines = with_endings(text);
    let lines: Vec<_> = whole_lines.iter().map(|line| line.trim_end_matches(ENDINGS)).collect();
    let mut result: Vec<Cow<'_, str>> = Vec::new();
    let mut appended = Vec::new();
    // The lines before this one are dealt with.
    let mut copied = 0;
    for hunk in hunks {
        let mut from = copied;
        for heading in &hunk.headings {
            let found = EXACT_READINGS
                .iter()
                .chain(&LOOSE_READINGS)
                .find_map(|read| places(&lines, &[heading], from, *read).next());
            from = found.ok_or_else(|| not_found(text, &[heading], mask))? + 1;
        }
        if old_lines(&hunk.lines).is_empty() && (hunk.headings.is_empty() || hunk.is_at_end) {
            appended.extend(
                hunk.lines.iter().filter_map(|line| if let Line::Added(text) = line { Some(*text) } else { None }),
            );
            continue;
        }
        let mut body = hunk.lines.as_slice();
        let mut place = seek(&lines, &old_lines(body), from, hunk);
        // A blank line before the next marker is often no line of the file.
        if let (None, [rest @ .., Line::Kept("")]) = (place, body)
            && !old_lines(rest).is_empty()
        {
            body = rest;
            place = seek(&lines, &old_lines(body), from, hunk);
        }
        let (start, missing_indent) = place.ok_or_else(|| not_found(text, &old_lines(body), mask))?;
        result.extend(whole_lines[copied..start].iter().copied().map(Cow::from));
        copied = start;
        for line in body {
            match line {
                Line::Kept(_) => result.push(whole_lines[copied].into()),
                Line::Added("") => result.push("".into()),
                Line::Added(text) => result.push(format!("{missing_indent}{text}").into()),
                Line::Removed(_) => {}
            }
            copied += usize::from(!matches!(line, Line::Added(_)));
        }
    }
    let all = result.iter().map(Cow::as_ref).chain(whole_lines[copied..].iter().copied()).chain(appended);
    // A new line ends as the file's first does.
    let first_ending = lines.first().map(|first| &whole_lines[0][first.len()..]).filter(|ending| !ending.is_empty());
    Ok(all.flat_map(|line| [line, if line.ends_with(ENDINGS) { "" } else { first_ending.unwrap_or("\n") }]).collect())
}

/// The lines of `text`, each with its LF, CRLF or CR.
fn with_endings(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut start = 0;
    for (at, _) in text.match_indices(ENDINGS).filter(|(at, _)| !text[*at..].starts_with("\r\n")) {
        lines.push(&text[start..=at]);
        start = at + 1;
    }
    lines.extend(Some(&text[start..]).filter(|last| !last.is_empty()));
    lines
}

fn old_lines<'a>(body: &[Line<'a>]) -> Vec<&'a str> {
    let old = |line: &Line<'a>| match *line {
        Line::Kept(text) | Line::Removed(text) => Some(text),
        Line::Added(_) => None,
    };
    body.iter().filter_map(old).collect()
}

/// Where `wanted` starts, and the indentation that all of its lines lack. A loose match must leave no doubt of either.
fn seek<'a>(lines: &[&'a str], wanted: &[&str], from: usize, hunk: &Hunk<'_>) -> Option<(usize, &'a str)> {
    let from = if hunk.is_at_end { lines.len().checked_sub(wanted.len())?.max(from) } else { from };
    if let Some(start) = EXACT_READINGS.into_iter().find_map(|read| places(lines, wanted, from, read).next()) {
        return Some((start, ""));
    }
    let first_two = |read| places(lines, wanted, from, read).take(2).collect::<Vec<_>>();
    let found = LOOSE_READINGS.into_iter().map(first_two).find(|found| !found.is_empty())?;
    let pairs = lines[found[0]..].iter().zip(wanted).filter(|(_, wanted)| !wanted.trim().is_empty());
    let mut missing = pairs.map(|(line, wanted)| indent(line).strip_suffix(indent(wanted)));
    let first = missing.next().unwrap_or(Some(""))?;
    let is_sure = (found.len() == 1 || !hunk.headings.is_empty()) && missing.all(|other| other == Some(first));
    is_sure.then_some((found[0], first))
}

fn places(lines: &[&str], wanted: &[&str], from: usize, read: Reading) -> impl Iterator<Item = usize> {
    let wanted: Vec<_> = wanted.iter().map(|line| read(line)).collect();
    let starts = from..(lines.len() + 1).saturating_sub(wanted.len());
    starts.filter(move |start| wanted.iter().zip(&lines[*start..]).all(|(wanted, line)| *wanted == read(line)))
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
