//! Replacing a piece of text whatever its line endings. Saving gives the new lines the file's own endings.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter;

use brant_sdk::{Error, Result};
use memchr::memmem;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{self, count_lines, count_newlines};
use crate::whitespace;

const MAX_PLACES_LISTED: usize = 10;
const MAX_LINES_QUOTED: usize = 20;

/// Takes the secrets out of text that is to be quoted.
pub type Mask<'a> = &'a dyn Fn(&str) -> Result<String>;

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Replacement {
    pub before: String,
    pub after: String,
    pub replace_all: Option<bool>,
}

pub struct Replaced {
    pub text: String,
    /// Such as `at line 3`.
    pub report: String,
}

impl Replacement {
    pub fn apply(&self, text: &str, mask: Mask<'_>) -> Result<Replaced> {
        let plain = text.replace("\r\n", "\n");
        let before = self.before.replace("\r\n", "\n");
        let after = self.after.replace("\r\n", "\n");
        if before.is_empty() && !text.is_empty() {
            return Err(Error::invalid(
                "the old text is empty; to add text, put a nearby line in both the old and the new, or `write` with `append`",
            ));
        }
        if before == after {
            return Err(Error::invalid(format_args!(
                "the old and the new text are the same; call again, with the change in the new text. {}",
                quote_whole(&plain, mask)?
            )));
        }
        let finder = memmem::Finder::new(&before);
        // Occurrences that overlap count too: either could be the one that was meant.
        let next = |last: &usize| Some(last + 1 + finder.find(plain.as_bytes().get(last + 1..)?)?);
        let places: Vec<_> =
            iter::successors(finder.find(plain.as_bytes()), next).take(MAX_PLACES_LISTED + 1).collect();
        match places[..] {
            [] => apply_loosely(&plain, &before, &after, mask),
            [start] => {
                let head = &text[..stored_offset(text, start)];
                let tail = &text[stored_offset(text, start + before.len())..];
                Ok(Replaced {
                    text: [head, &self.after, tail].concat(),
                    report: format!("at line {}", line_at(&plain, start)),
                })
            }
            _ if self.replace_all == Some(true) => apply_everywhere(&plain, &before, &after),
            _ => Err(ambiguous(&plain, &places, ", or set `replace_all` to true to change them all")),
        }
    }
}

fn apply_everywhere(text: &str, before: &str, after: &str) -> Result<Replaced> {
    let count = text.matches(before).count();
    if text.len() + count.saturating_mul(after.len().saturating_sub(before.len())) > files::MAX_WHOLE_BYTES {
        return Err(Error::invalid(format_args!("it would grow past {} MB", files::MAX_WHOLE_BYTES >> 20)));
    }
    let places: Vec<_> = text.match_indices(before).map(|(at, _)| at).take(MAX_PLACES_LISTED).collect();
    let more = if count > places.len() { " and more" } else { "" };
    let report = format!("in {count} places (lines {}{more})", list_lines(text, &places));
    Ok(Replaced { text: text.replace(before, after), report })
}

/// Replaces the one run of lines that differs from `before` only in whitespace.
fn apply_loosely(text: &str, before: &str, after: &str, mask: Mask<'_>) -> Result<Replaced> {
    let places = whitespace::find(text, before, MAX_PLACES_LISTED + 1);
    if places.len() > 1 {
        let starts: Vec<_> = places.iter().map(|place| place.start).collect();
        return Err(ambiguous(text, &starts, ", and copy its whitespace exactly"));
    }
    if let [place] = &places[..]
        && let Some(after) = whitespace::refit(text, place.clone(), before, after)
        && after != text[place.clone()]
    {
        let report = format!("at line {}, where the whitespace differed", line_at(text, place.start));
        // Lines that are deleted take their last ending with them.
        let tail = text[place.end..].strip_prefix('\n').filter(|_| after.is_empty()).unwrap_or(&text[place.end..]);
        return Ok(Replaced { text: [&text[..place.start], &after, tail].concat(), report });
    }
    let is_numbered =
        |line: &str| line.trim_start().split_once('\t').is_some_and(|(start, _)| start.parse::<u32>().is_ok());
    let advice = if before.lines().all(is_numbered) { "leave out the line numbers" } else { "copy it exactly" };
    Err(Error::invalid(format_args!("the old text was not found; {advice}. {}", quote_closest(text, before, mask)?)))
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn line_at(text: &str, offset: usize) -> usize {
    count_newlines(&text.as_bytes()[..offset]) + 1
}

fn list_lines(text: &str, offsets: &[usize]) -> String {
    offsets.iter().map(|offset| line_at(text, *offset).to_string()).collect::<Vec<_>>().join(", ")
}

/// Where an offset into `text` without its CRs lies in `text`. It never parts a CR from its LF.
fn stored_offset(text: &str, offset: usize) -> usize {
    let endings = memmem::find_iter(text.as_bytes(), b"\r\n");
    offset + endings.enumerate().take_while(|(earlier, at)| at - earlier < offset).count()
}

fn ambiguous(text: &str, places: &[usize], more_advice: &str) -> Error {
    let listed = &places[..places.len().min(MAX_PLACES_LISTED)];
    let count = format!("{}{}", if places.len() > listed.len() { "over " } else { "" }, listed.len());
    let lines = list_lines(text, listed);
    Error::invalid(format_args!(
        "{count} places match (lines {lines}); add a neighbouring line to the old text{more_advice}"
    ))
}

/// What the file has in place of `wanted`, which is not there.
pub fn quote_closest(text: &str, wanted: &str, mask: Mask<'_>) -> Result<String> {
    let Some(start) = closest(text.as_bytes(), wanted.as_bytes()) else { return quote_whole(text, mask) };
    let lines = quote(text, start, count_lines(wanted.as_bytes()), mask)?;
    Ok(format!("The closest text is at line {}:\n{lines}", start + 1))
}

/// The text of a short file. The start of a longer one would be of little use.
pub fn quote_whole(text: &str, mask: Mask<'_>) -> Result<String> {
    if count_lines(text.as_bytes()) > MAX_LINES_QUOTED {
        return Ok("Read the file to see what it holds.".into());
    }
    Ok(format!("The file holds:\n{}", quote(text, 0, MAX_LINES_QUOTED, mask)?))
}

fn quote(text: &str, start: usize, count: usize, mask: Mask<'_>) -> Result<String> {
    let quoted: String = text.split_inclusive('\n').skip(start).take(count.min(MAX_LINES_QUOTED)).collect();
    Ok(mask(&quoted)?.lines().map(|line| files::excerpt(line, 0)).collect::<Vec<_>>().join("\n"))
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
