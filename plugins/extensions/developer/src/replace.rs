//! Replacing text whatever its line endings. It works on bytes, so what is not replaced stays as it was.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter;
use std::ops::Range;

use brant_sdk::{Error, Result};
use memchr::memmem;
use similar::{Algorithm, DiffTag};

use crate::files::{self, count_lines, count_newlines};

const MAX_PLACES_LISTED: usize = 10;
const MAX_LINES_QUOTED: usize = 20;

/// Replaces the one occurrence of `before`, and gives the new text and the line where it starts.
pub fn unique(text: &[u8], before: &[u8], after: &[u8]) -> Result<(Vec<u8>, usize)> {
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
        [] => Err(not_found(&plain, &before)),
        [start] => {
            let range = stored_offset(text, start)..stored_offset(text, start + before.len());
            Ok((splice(text, range, after), line(start)))
        }
        _ => Err(ambiguous(&places.into_iter().map(line).collect::<Vec<_>>())),
    }
}

/// Puts `new` on lines of its own below line `line`, and gives the new text and the line where it starts.
pub fn insert(text: &[u8], line: usize, new: &[u8]) -> Result<(Vec<u8>, usize)> {
    let length = count_lines(text);
    if line > length {
        return Err(Error::invalid(format_args!("line {line} is past the end: the file has {}", files::lines(length))));
    }
    let at = lines(text).take(line).map(<[u8]>::len).sum();
    let gap = |part: &[u8]| if part.ends_with(b"\n") { &b""[..] } else { b"\n" };
    let new = [if at == 0 { b"" } else { gap(&text[..at]) }, new, gap(new)].concat();
    Ok((splice(text, at..at, &new), line + 1))
}

/// Puts `new` in place of `range`. A line that stays keeps its ending, and a new one takes its neighbour's.
pub fn splice(text: &[u8], range: Range<usize>, new: &[u8]) -> Vec<u8> {
    let stored: Vec<_> = lines(&text[range.clone()]).collect();
    let (old, new) = (with_plain_endings(&text[range.clone()]), with_plain_endings(new));
    let (old, new): (Vec<_>, Vec<_>) = (lines(&old).collect(), lines(&new).collect());
    let last_ending = ending_near(text, range.end - usize::from(text[range.clone()].ends_with(b"\n")));

    let mut result = text[..range.start].to_vec();
    for step in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, from, to) = step.as_tag_tuple();
        for (index, line) in new[to].iter().enumerate() {
            let neighbour = stored.get(from.start + index.min(from.len().saturating_sub(1)));
            match (tag, line.strip_suffix(b"\n")) {
                (DiffTag::Equal, _) => result.extend(stored[from.start + index]),
                (_, Some(body)) => {
                    result.extend([body, neighbour.and_then(|old| ending(old)).unwrap_or(last_ending)].concat())
                }
                (_, None) => result.extend(*line),
            }
        }
    }
    result.extend(&text[range.end..]);
    result
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn ending(line: &[u8]) -> Option<&'static [u8]> {
    [&b"\r\n"[..], b"\n"].into_iter().find(|ending| line.ends_with(ending))
}

/// The ending of the line that holds `offset`, or else of the one above.
fn ending_near(text: &[u8], offset: usize) -> &'static [u8] {
    let newline = memchr::memchr(b'\n', &text[offset..]).map(|at| offset + at).or_else(|| memchr::memrchr(b'\n', text));
    newline.and_then(|at| ending(&text[..=at])).unwrap_or(b"\n")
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

fn not_found(text: &[u8], before: &[u8]) -> Error {
    let Some(start) = closest(text, before) else {
        return Error::invalid("`before` was not found; read the file, and copy the text exactly");
    };
    let quoted = lines(text).skip(start).take(count_lines(before).min(MAX_LINES_QUOTED)).map(files::excerpt);
    let (line, quoted) = (start + 1, quoted.collect::<Vec<_>>().join("\n"));
    Error::invalid(format_args!(
        "`before` was not found; copy it exactly. The closest text is at line {line}:\n{quoted}"
    ))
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
