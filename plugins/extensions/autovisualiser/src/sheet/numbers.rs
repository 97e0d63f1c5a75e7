//! Numbers as spreadsheets print them: `1,234.5`, `1.234,5`, `$12` or `40%`.

/// Which sign parts the whole from the fraction in one table.
#[derive(Clone, Copy)]
pub enum Notation {
    Point,
    Comma,
    /// Nothing in the table says whether `1.234` is about one or about a thousand.
    Unknown,
}

impl Notation {
    /// The first number that can be read in only one way decides. Semicolons are usual where the comma is decimal.
    pub fn of<'a>(mut texts: impl Iterator<Item = &'a str>, has_semicolons: bool) -> Self {
        let only_way = |text| match (Self::Point.read(text), Self::Comma.read(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        };
        texts.find_map(only_way).unwrap_or(if has_semicolons { Self::Unknown } else { Self::Point })
    }

    pub fn read(self, text: &str) -> Option<f64> {
        let (decimal, grouping) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
            Self::Unknown => return Self::Point.read(text).filter(|number| Self::Comma.read(text) == Some(*number)),
        };
        let text = text.replace(['$', '€', '£', '¥', '%'], "").replace('\u{2212}', "-");
        let text = text.trim();
        let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
        let groups: Vec<_> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
        let first = groups[0].trim_start_matches(['-', '+']);
        let is_grouped =
            (1..=3).contains(&first.len()) && !first.starts_with('0') && groups[1..].iter().all(|it| it.len() == 3);
        if groups.len() > 1 && !is_grouped {
            return None;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{}{point}{fraction}", groups.concat()).parse().ok()
    }
}
