//! The page around a picture.

use crate::canvas::FONT;
use crate::text::escape;

pub struct Page {
    pub title: String,
    /// The picture as a file of its own.
    pub svg: String,
    /// The markup that shows the picture.
    pub figure: String,
    /// The markup below it.
    pub appendix: String,
    /// What the model should know about the result.
    pub notes: Vec<String>,
}

impl Page {
    pub fn html(&self) -> String {
        let (title, figure, appendix) = (escape(&self.title), &self.figure, &self.appendix);
        format!(include_str!("page.html"), title = title, font = FONT, figure = figure, appendix = appendix)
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
