//! Which numbers are dates and times. Only a cell's number format tells (ECMA-376, part 1, 18.8.30 and 18.17.4).

use std::collections::HashMap;

use brant_sdk::Result;
use jiff::SignedDuration;
use jiff::civil::date;

use super::book::Book;
use crate::office::Element;

const DAY_SECONDS: i64 = 86_400;

#[derive(Clone, Copy)]
enum Kind {
    Date,
    Time,
}

pub struct Dates {
    /// By the index of a cell's style.
    kinds: Vec<Option<Kind>>,
    from_1904: bool,
}

impl Dates {
    pub fn load(book: &mut Book) -> Result<Self> {
        let system = Element::root(&book.xml)?.child("workbookPr").and_then(|it| it.attribute("date1904"));
        let from_1904 = matches!(system.as_deref(), Some("1" | "true"));
        let Some(styles) = book.linked("styles")? else { return Ok(Self { kinds: Vec::new(), from_1904 }) };
        let styles = Element::root(&styles)?;
        let listed = |name| styles.child(name).into_iter().flat_map(|list| list.children());
        let own = listed("numFmts").filter_map(|it| Some((it.number("numFmtId")?, kind(&it.attribute("formatCode")?))));
        let own: HashMap<_, _> = own.collect();
        let kinds = listed("cellXfs").map(|style| match style.number("numFmtId")? {
            id if own.contains_key(&id) => own[&id],
            14..=17 | 22 | 27..=31 | 36 | 50..=54 | 57 | 58 => Some(Kind::Date),
            18..=21 | 32 | 33 | 45..=47 => Some(Kind::Time),
            _ => None,
        });
        Ok(Self { kinds: kinds.collect(), from_1904 })
    }

    /// In ISO 8601, if the style makes it a date or a time.
    pub fn show(&self, style: u32, days: f64) -> Option<String> {
        let kind = self.kinds.get(style as usize).copied().flatten().filter(|_| days >= 0.0)?;
        let seconds = (days * DAY_SECONDS as f64).round() as i64;
        let epoch = match kind {
            Kind::Time => return Some(format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)),
            Kind::Date if self.from_1904 => date(1904, 1, 1),
            // The format counts a 29 February 1900.
            Kind::Date if days < 60.0 => date(1899, 12, 31),
            Kind::Date => date(1899, 12, 30),
        };
        let moment = epoch.at(0, 0, 0, 0).checked_add(SignedDuration::from_secs(seconds)).ok()?;
        Some(if seconds % DAY_SECONDS == 0 { moment.date().to_string() } else { moment.to_string() })
    }
}

fn kind(code: &str) -> Option<Kind> {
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
    match (letters.contains(['d', 'y']), letters.contains(['h', 's'])) {
        (false, true) => Some(Kind::Time),
        (has_day, _) => (has_day || letters.contains('m')).then_some(Kind::Date),
    }
}
