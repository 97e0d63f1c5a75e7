//! Replacing a piece of UTF-8 text whatever its line endings. Saving gives the new lines the file's own endings.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter;

use brant_sdk::{Error, Result};
use memchr::memmem;

use crate::files::{self, count_lines, count_newlines};

const MAX_PLACES_LISTED: usize = 10;
const MAX_LINES_QUOTED: usize = 20;

/// Takes the secrets out of text that is to be quoted.
type Mask<'a> = &'a dyn Fn(&str) -> Result<String>;

/// Replaces the one occurrence of `before`, and gives the new text and the line where it starts.
pub fn unique(text: &[u8], before: &[u8], after: &[u8], mask: Mask<'_>) -> Result<(Vec<u8>, usize)> {
    let (plain, before) = (with_plain_endings(text), with_plain_endings(before));
    if before.is_empty() && !text.is_empty() {
        return Err(Error::invalid("`before` is empty; to add text, put a nearby line in both `before` and `after`"));
    }
    if before == with_plain_endings(after) {
        return Err(Error::invalid("`before` and `after` are the same; put the new text in `after`"));
    }
    let finder = memmem::Finder::new(&before);
    // Occurrences that overlap count too: either could be the one that was meant.
    let next = |last: &usize| Some(last + 1 + finder.find(plain.get(last + 1..)?)?);
    let places: Vec<_> = iter::successors(finder.find(&plain), next).take(MAX_PLACES_LISTED + 1).collect();
    let line = |place: usize| count_newlines(&plain[..place]) + 1;
    match places[..] {
        [] => Err(not_found(&plain, &before, mask)?),
        [start] => {
            let head = &text[..stored_offset(text, start)];
            let tail = &text[stored_offset(text, start + before.len())..];
            Ok(([head, after, tail].concat(), line(start)))
        }
        _ => Err(ambiguous(&places.into_iter().map(line).collect::<Vec<_>>())),
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn with_plain_endings(text: &[u8]) -> Vec<u8> {
    let (mut plain, mut from) = (Vec::with_capacity(text.len()), 0);
    for at in memmem::find_iter(text, b"\r\n") {
        plain.extend(&text[from..at]);
        from = at + 1;
    }
    plain.extend(&text[from..]);
    plain
}

/// Where an offset into `with_plain_endings(text)` lies in `text`. It never parts a CR from its LF.
fn stored_offset(text: &[u8], offset: usize) -> usize {
    let removed = memmem::find_iter(text, b"\r\n").enumerate().take_while(|(earlier, at)| at - earlier < offset);
    offset + removed.count()
}

fn ambiguous(lines: &[usize]) -> Error {
    let listed: Vec<_> = lines.iter().take(MAX_PLACES_LISTED).map(usize::to_string).collect();
    let count = format!("{}{}", if lines.len() > listed.len() { "over " } else { "" }, listed.len());
    Error::invalid(format_args!(
        "{count} places match (lines {}); add a neighbouring line to `before`",
        listed.join(", ")
    ))
}

fn not_found(text: &[u8], before: &[u8], mask: Mask<'_>) -> Result<Error> {
    let Some(start) = closest(text, before) else {
        return Ok(Error::invalid("`before` was not found; read the file, and copy the text exactly"));
    };
    let quoted: Vec<_> = lines(text).skip(start).take(count_lines(before).min(MAX_LINES_QUOTED)).collect();
    let quoted = mask(&String::from_utf8_lossy(&quoted.concat()))?;
    let quoted: Vec<_> = quoted.lines().map(|line| files::excerpt(line, 0)).collect();
    Ok(Error::invalid(format_args!(
        "`before` was not found; copy it exactly. The closest text is at line {}:\n{}",
        start + 1,
        quoted.join("\n")
    )))
}

/// The index of the line where `before` most nearly starts: where most of its lines match but for indentation,
/// or else where its first line starts the same way.
fn closest(text: &[u8], before: &[u8]) -> Option<usize> {
    const MIN_SHARED_BYTES: usize = 4;
    let trimmed = |text| lines(text).map(<[u8]>::trim_ascii).enumerate().filter(|(_, line)| !line.is_empty());
    let wanted: HashMap<_, _> = trimmed(before).map(|(index, line)| (line, index)).collect();
    let mut scores = HashMap::<usize, usize>::new();
    for (index, line) in trimmed(text) {
        if let Some(within) = wanted.get(line) {
            *scores.entry(index.saturating_sub(*within)).or_default() += line.len();
        }
    }
    if scores.is_empty() {
        let (_, first) = trimmed(before).next()?;
        let shared = |line: &[u8]| iter::zip(line, first).take_while(|(a, b)| a == b).count();
        let starts = trimmed(text).map(|(index, line)| (index, shared(line)));
        scores.extend(starts.filter(|(_, shared)| *shared >= MIN_SHARED_BYTES));
    }
    scores.into_iter().max_by_key(|&(index, score)| (score, Reverse(index))).map(|(index, _)| index)
}
