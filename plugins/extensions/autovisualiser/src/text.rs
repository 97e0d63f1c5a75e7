//! Escaping text, fitting it to a width, and writing numbers.

use unicode_width::UnicodeWidthChar;

/// Text for an element or a quoted attribute, less the characters that XML forbids.
pub fn escape(text: &str) -> String {
    let allowed = |c: &char| !(c.is_control() && !c.is_ascii_whitespace() || "\u{c}\u{fffe}\u{ffff}".contains(*c));
    let text: String = text.chars().filter(allowed).collect();
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// An estimate for Helvetica and its likes, a little on the wide side.
pub fn width(text: &str, size: f64) -> f64 {
    text.chars().map(advance).sum::<f64>() * size
}

fn advance(letter: char) -> f64 {
    match letter {
        'i' | 'j' | 'l' | '\'' | '|' => 0.24,
        ' ' | '.' | ',' | ':' | ';' | '!' | '/' | 'f' | 't' | 'I' | '[' | ']' => 0.29,
        'r' | '-' | '(' | ')' | '"' => 0.35,
        'm' | 'M' | '%' => 0.87,
        'W' | '@' | '…' | '—' => 1.0,
        'w' | '&' | 'A'..='Z' => 0.73,
        _ if letter.is_ascii() => 0.56,
        _ => [0.0, 0.64, 1.05][letter.width().unwrap_or(0).min(2)],
    }
}

/// The longest start of `text` that fits.
fn head(text: &str, size: f64, room: f64) -> &str {
    let mut used = 0.0;
    let overflows = |(_, letter): &(usize, char)| {
        used += advance(*letter) * size;
        used > room + 1e-6
    };
    text.char_indices().find(overflows).map_or(text, |(end, _)| &text[..end])
}

pub fn clip(text: &str, size: f64, room: f64) -> String {
    match head(text, size, room) == text {
        true => text.into(),
        false => format!("{}…", head(text, size, room - size).trim_end()),
    }
}

/// At most `limit` lines, broken between words where there are any. The last is clipped.
pub fn wrap(text: &str, size: f64, room: f64, limit: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let fitting = head(rest, size, room);
        if fitting == rest || fitting.is_empty() || lines.len() + 1 >= limit {
            lines.push(clip(rest, size, room));
            break;
        }
        let ends_a_word = rest[fitting.len()..].starts_with(' ');
        let line = fitting.rsplit_once(' ').filter(|_| !ends_a_word).map_or(fitting, |(words, _)| words);
        lines.push(line.into());
        rest = rest[line.len()..].trim_start();
    }
    lines
}

/// A number without the noise of binary arithmetic.
pub fn number(value: f64) -> String {
    let value = if value.fract() == 0.0 && value.abs() < 1e15 { value + 0.0 } else { rounded(value) };
    if value != 0.0 && !(1e-6..1e15).contains(&value.abs()) {
        return format!("{value:e}");
    }
    let mut text = value.to_string();
    let mut end = text.find('.').unwrap_or(text.len());
    while end > 3 + usize::from(value < 0.0) {
        end -= 3;
        text.insert(end, ',');
    }
    text
}

fn rounded(value: f64) -> f64 {
    format!("{value:.12e}").parse().unwrap_or(value)
}

pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 { "<0.1%".into() } else { format!("{:.1}%", share * 100.0) }
}
