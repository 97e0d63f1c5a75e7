//! Styled lines, and fitting them to a width. Text gets in only through [`Line::push`], which makes it inert.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anstyle::Style;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::out::inert;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
/// The marks that must not start a row in Chinese and Japanese.
const NEVER_FIRST: &str = "。、，．！？：；）」』】〕〉》ー々ゃゅょっャュョッ";

#[derive(Clone, Debug, Default, PartialEq)]
struct Look {
    style: Style,
    link: Option<Arc<str>>,
}

/// One row of text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Vec<(String, Look)>);

/// What takes one or two columns, and is never split.
struct Glyph<'a> {
    text: &'a str,
    look: &'a Look,
    width: usize,
}

impl Line {
    pub fn of(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().and(style, text)
    }

    pub fn and(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.push(style, text.as_ref(), None);
        self
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn push(&mut self, style: Style, text: &str, link: Option<&str>) {
        let clean = |text| inert(text).replace('\t', "    ").replace('\n', "↵");
        if !text.is_empty() {
            self.0.push((clean(text), Look { style, link: link.map(|link| clean(link).into()) }));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn width(&self) -> usize {
        self.glyphs().map(|glyph| glyph.width).sum()
    }

    /// Gives `style` to these bytes of the text, as [`render`](Self::render) gives it with no colour.
    pub fn restyle(&mut self, range: &Range<usize>, style: Style) {
        let mut start = 0;
        for (text, look) in std::mem::take(&mut self.0) {
            let [from, to] = [range.start, range.end].map(|at| at.saturating_sub(start).min(text.len()));
            for (piece, style) in [(&text[..from], look.style), (&text[from..to], style), (&text[to..], look.style)] {
                if !piece.is_empty() {
                    self.0.push((piece.into(), Look { style, link: look.link.clone() }));
                }
            }
            start += text.len();
        }
    }

    /// Breaks it at spaces, and within a word only if the word is wider than a row.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let glyphs: Vec<_> = self.glyphs().collect();
        let mut rows = Vec::new();
        let mut rest = glyphs.as_slice();
        loop {
            let fit = fitting(rest, width);
            if fit == rest.len() {
                rows.push(Self::from_glyphs(rest));
                return rows;
            }
            // Scripts of wide characters have no spaces, and break anywhere.
            let follows_wide = |end: usize| rest[end - 1].width > 1 && !NEVER_FIRST.contains(rest[end].text);
            let end = (1..=fit).rev().find(|&end| rest[end].text == " " || follows_wide(end)).unwrap_or(fit);
            rows.push(Self::from_glyphs(&rest[..end]));
            rest = &rest[end + rest[end..].iter().take_while(|glyph| glyph.text == " ").count()..];
            if rest.is_empty() {
                return rows;
            }
        }
    }

    /// Breaks it at the edge and keeps every space, as code needs.
    pub fn chop(&self, width: usize) -> Vec<Self> {
        let glyphs: Vec<_> = self.glyphs().collect();
        let mut rows = Vec::new();
        let mut rest = glyphs.as_slice();
        while rows.is_empty() || !rest.is_empty() {
            let (row, more) = rest.split_at(fitting(rest, width));
            rows.push(Self::from_glyphs(row));
            rest = more;
        }
        rows
    }

    /// Cuts it short with an ellipsis if it is too wide.
    pub fn clip(&self, width: usize) -> Self {
        let glyphs: Vec<_> = self.glyphs().take(width.saturating_add(1)).collect();
        if glyphs.len() <= width && fitting(&glyphs, width) == glyphs.len() {
            return self.clone();
        }
        let kept = &glyphs[..fitting(&glyphs, width.saturating_sub(1))];
        Self::from_glyphs(kept).and(kept.last().map_or(PLAIN, |glyph| glyph.look.style), "…")
    }

    /// The text, with escape codes for styles and links if `colour` is set.
    pub fn render(&self, colour: bool) -> String {
        let mut out = String::new();
        for (text, Look { style, link }) in &self.0 {
            let _ = match link {
                _ if !colour => out.write_str(text),
                Some(link) => write!(out, "\x1b]8;;{link}\x1b\\{style}{text}{style:#}\x1b]8;;\x1b\\"),
                None => write!(out, "{style}{text}{style:#}"),
            };
        }
        out
    }

    fn glyphs(&self) -> impl Iterator<Item = Glyph<'_>> {
        (self.0.iter())
            .flat_map(|(text, look)| text.graphemes(true).map(move |text| Glyph { text, look, width: text.width() }))
    }

    fn from_glyphs(glyphs: &[Glyph<'_>]) -> Self {
        let runs = glyphs.chunk_by(|a, b| std::ptr::eq(a.look, b.look));
        Self(runs.map(|run| (run.iter().map(|glyph| glyph.text).collect(), run[0].look.clone())).collect())
    }
}

/// How many of `glyphs` fit in `width`; at least one, so that wrapping always gets on.
fn fitting(glyphs: &[Glyph<'_>], width: usize) -> usize {
    let mut used = 0;
    let too_wide = glyphs.iter().position(|glyph| {
        used += glyph.width;
        used > width
    });
    too_wide.map_or(glyphs.len(), |index| index.max(1))
}

/// `rows` with `lead` before the first, and as much space before the others.
pub fn hang(lead: Line, rows: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let indent = Line::of(PLAIN, " ".repeat(lead.width()));
    let mut lead = Some(lead);
    rows.into_iter().map(|row| lead.take().unwrap_or_else(|| indent.clone()).join(row)).collect()
}

/// `text` wrapped beside `lead`.
pub fn paragraph(lead: Line, style: Style, text: &str, width: usize) -> Vec<Line> {
    let room = width.saturating_sub(lead.width());
    hang(lead, text.lines().flat_map(|line| Line::of(style, line).wrap(room)))
}

/// Terms, each with its explanation beside it or, where there is no room for that, below it.
pub fn columns(rows: &[(Line, &str)], width: usize) -> Vec<Line> {
    const INDENT: &str = "  ";
    const LEAST_ROOM: usize = 28;
    let widest = rows.iter().map(|(term, _)| term.width()).max().unwrap_or(0);
    let side_by_side = widest + 2 * INDENT.len() + LEAST_ROOM <= width;
    let row = |(term, text): &(Line, &str)| {
        let lead = Line::of(PLAIN, INDENT).join(term.clone());
        if side_by_side && !text.is_empty() {
            return paragraph(lead.and(PLAIN, " ".repeat(widest - term.width()) + INDENT), PLAIN, text, width);
        }
        [lead.wrap(width), paragraph(Line::of(PLAIN, INDENT.repeat(2)), PLAIN, text, width)].concat()
    };
    rows.iter().flat_map(row).collect()
}

/// Such as `1 line` or `3 lines`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `950`, `12.5k` or `1M`.
pub fn tokens(number: u64) -> String {
    let scaled = |unit: f64, suffix: &str| format!("{:.1}", number as f64 / unit).replace(".0", "") + suffix;
    match number {
        0..1000 => number.to_string(),
        1000..999_950 => scaled(1e3, "k"),
        _ => scaled(1e6, "M"),
    }
}

/// Such as `7s` or `2m 05s`.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}
