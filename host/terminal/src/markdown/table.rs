//! Tables, fitted to the width.

use pulldown_cmark::Alignment;

use crate::text::{Line, PLAIN, hang};
use crate::theme::Theme;

const GAP: &str = "  ";
/// Below this, a column is harder to read than a list.
const NARROWEST: usize = 8;

pub struct Table {
    pub alignments: Vec<Alignment>,
    /// The heading comes first.
    pub rows: Vec<Vec<Line>>,
}

impl Table {
    pub fn render(&self, width: usize, theme: &Theme) -> Vec<Line> {
        let Some(widths) = self.column_widths(width) else { return self.records(width, theme) };
        let rows: Vec<_> = self.rows.iter().map(|row| self.row(row, &widths)).collect();
        let wraps = rows.iter().any(|row| row.len() > 1);
        let rule: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
        let mut lines = Vec::new();
        for (index, row) in rows.into_iter().enumerate() {
            match index {
                1 => lines.push(Line::of(theme.dim, rule.join(GAP))),
                2.. if wraps => lines.push(Line::default()),
                _ => {}
            }
            lines.extend(row);
        }
        lines
    }

    /// The widest columns give way first.
    fn column_widths(&self, width: usize) -> Option<Vec<usize>> {
        let widest = |column| self.rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0);
        let natural: Vec<_> = (0..self.alignments.len()).map(widest).collect();
        let room = (width + GAP.len()).checked_sub(GAP.len() * natural.len())?;
        let capped = |cap: usize| natural.iter().map(move |&width| width.min(cap));
        (NARROWEST..=room).rev().find(|&cap| capped(cap).sum::<usize>() <= room).map(|cap| capped(cap).collect())
    }

    fn row(&self, cells: &[Line], widths: &[usize]) -> Vec<Line> {
        let cells: Vec<_> = cells.iter().zip(widths).map(|(cell, &width)| cell.wrap(width)).collect();
        let line = |index: usize| {
            let mut line = Line::default();
            let mut owed = 0;
            for ((cell, &width), alignment) in cells.iter().zip(widths).zip(&self.alignments) {
                let text = cell.get(index).cloned().unwrap_or_default();
                let spare = width.saturating_sub(text.width());
                let before = match alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                line = line.and(PLAIN, " ".repeat(owed + before)).join(text);
                owed = spare - before + GAP.len();
            }
            line
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
    }

    /// Each row as a list of `heading: value`.
    fn records(&self, width: usize, theme: &Theme) -> Vec<Line> {
        let Some((headings, rows)) = self.rows.split_first() else { return Vec::new() };
        let field = |(heading, cell): (&Line, &Line)| {
            let text = heading.clone().and(theme.dim, ": ").join(cell.clone());
            text.wrap(width.saturating_sub(2))
        };
        let record = |row: &Vec<Line>| hang(Line::of(theme.dim, "• "), headings.iter().zip(row).flat_map(field));
        rows.iter().flat_map(record).collect()
    }
}
