//! The page around a picture.

use crate::canvas::FONT;
use crate::text::escape;

/// Smaller than this, labels could not be read, so the picture scrolls instead.
const LEAST_SCALE: f64 = 0.78;

pub struct Page {
    pub title: String,
    /// The picture as a file of its own.
    pub svg: String,
    /// In pixels, at which its text has the size that it was set in.
    pub width: f64,
    /// The markup that shows the picture.
    pub figure: String,
    /// The markup below it.
    pub appendix: String,
    /// What the model should know about the result.
    pub notes: Vec<String>,
}

impl Page {
    pub fn html(&self) -> String {
        format!(
            include_str!("page.html"),
            title = escape(&self.title),
            font = FONT,
            width = self.width.ceil(),
            least_width = (self.width * LEAST_SCALE).ceil(),
            figure = self.figure,
            appendix = self.appendix,
        )
    }
}

/// A picture's data, with no label cut short.
pub struct Table(String);

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        Self(row("th", headings))
    }

    pub fn add(&mut self, cells: &[&str]) {
        self.0 += &row("td", cells);
    }

    pub fn html(&self) -> String {
        format!("<details><summary>Data</summary><table>\n{}</table></details>", self.0)
    }
}

fn row(tag: &str, cells: &[&str]) -> String {
    let cells: String = cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
    format!("<tr>{cells}</tr>\n")
}
