//! What a cell's number format says of its value. Nothing else tells a date from a number (ECMA-376, part 1, 18.8.30
//! and 18.17.4).

use std::collections::HashMap;

use brant_sdk::Result;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

use super::book::Book;
use crate::office::Element;

const DAY_SECONDS: i64 = 86_400;
/// That of 31 December 9999.
const LAST_DAY: f64 = 2_958_465.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    General,
    Text,
    Number,
    Date,
    Time,
}

pub struct Formats {
    /// By the index of a cell's style.
    of_styles: Vec<Format>,
    from_1904: bool,
}

impl Formats {
    pub fn load(book: &mut Book) -> Result<Self> {
        let from_1904 = Element::root(&book.xml)?.child("workbookPr").is_some_and(|it| it.is_on("date1904"));
        let Some(styles) = book.linked("styles")? else { return Ok(Self { of_styles: Vec::new(), from_1904 }) };
        let styles = Element::root(&styles)?;
        let listed = |name| styles.child(name).into_iter().flat_map(|list| list.children());
        let own = listed("numFmts").filter_map(|it| Some((it.number("numFmtId")?, kind(&it.attribute("formatCode")?))));
        let own: HashMap<_, _> = own.collect();
        let of_styles = listed("cellXfs").map(|style| match style.number("numFmtId").unwrap_or(0) {
            id if own.contains_key(&id) => own[&id],
            0 => Format::General,
            49 => Format::Text,
            14..=17 | 22 | 27..=31 | 36 | 50..=54 | 57 | 58 => Format::Date,
            18..=21 | 32 | 33 | 45..=47 => Format::Time,
            _ => Format::Number,
        });
        Ok(Self { of_styles: of_styles.collect(), from_1904 })
    }

    pub fn of(&self, style: u32) -> Format {
        self.of_styles.get(style as usize).copied().unwrap_or(Format::General)
    }

    /// In ISO 8601, if the style makes it a date or a time.
    pub fn show_date(&self, style: u32, days: f64) -> Option<String> {
        let seconds = (days * DAY_SECONDS as f64).round() as i64;
        match self.of(style) {
            _ if days < 0.0 => None,
            Format::Time => Some(format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)),
            Format::Date => {
                let moment = self.epoch(days < 60.0).checked_add(SignedDuration::from_secs(seconds)).ok()?;
                Some(if seconds % DAY_SECONDS == 0 { moment.date().to_string() } else { moment.to_string() })
            }
            _ => None,
        }
    }

    /// The number that stands for a date or a time, given in ISO 8601 or as that number.
    pub fn days(&self, text: &str) -> Option<f64> {
        let days = text.parse().ok().or_else(|| days_of_time(text)).or_else(|| self.days_of_moment(text))?;
        (0.0..LAST_DAY + 1.0).contains(&days).then_some(days)
    }

    fn days_of_moment(&self, text: &str) -> Option<f64> {
        // A cell has no time zone, and the parser would drop one in silence.
        if text.get("2026-03-01".len()..)?.contains(['+', '-', '[']) {
            return None;
        }
        let moment: DateTime = text.parse().ok()?;
        let epoch = self.epoch(moment.date() < date(1900, 3, 1));
        Some(moment.duration_since(epoch).as_secs_f64() / DAY_SECONDS as f64)
    }

    /// The format counts a 29 February 1900, so the days before it are counted from another start.
    fn epoch(&self, is_before_march_1900: bool) -> DateTime {
        let day = if self.from_1904 {
            date(1904, 1, 1)
        } else if is_before_march_1900 {
            date(1899, 12, 31)
        } else {
            date(1899, 12, 30)
        };
        day.at(0, 0, 0, 0)
    }
}

/// `9:30` or `25:00:30.5`: a cell may hold a span of more than a day.
fn days_of_time(text: &str) -> Option<f64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let hours: u32 = hours.parse().ok()?;
    let minutes: u32 = minutes.parse().ok().filter(|minutes| *minutes < 60)?;
    let seconds: f64 = seconds.parse().ok().filter(|seconds| (0.0..60.0).contains(seconds))?;
    Some((f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds) / DAY_SECONDS as f64)
}

fn kind(code: &str) -> Format {
    let code = code.to_lowercase();
    let (mut letters, mut characters) = (String::new(), code.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' | '_' | '*' => drop(characters.next()),
            '"' => drop(characters.find(|it| *it == '"')),
            '[' => {
                // Elapsed time, as in `[h]`; else a colour, a locale or a condition.
                let inside: String = characters.by_ref().take_while(|it| *it != ']').collect();
                letters.extend(inside.chars().all(|it| "hms".contains(it)).then_some('h'));
            }
            other => letters.push(other),
        }
    }
    let letters = letters.replace("general", "");
    if letters.contains(['d', 'y']) {
        Format::Date
    } else if letters.contains(['h', 's']) {
        Format::Time
    } else if letters.contains('m') {
        Format::Date
    } else if letters.contains(['0', '#', '?']) {
        Format::Number
    } else if letters.contains('@') && !letters.contains(';') {
        Format::Text
    } else {
        Format::General
    }
}
