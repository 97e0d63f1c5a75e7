//! Leaving out the parts of a page that its markers keep from a brand.
//!
//! | Marker | Where | Applies to |
//! |---|---|---|
//! | `<!-- CONDITION only -->` | On the line after a heading | That section; after the title, the page |
//! | | On any other line of its own | The paragraph, table or code that follows |
//! | | Within a line | That table row or list item |
//! | `<!-- if CONDITION -->` | Within a line | The text up to `<!-- end -->` |

use std::ops::Range;

use brant_sdk::{Error, Result};

const END: &str = "<!-- end -->";
const CONDITIONS: &str = "`stock`, `reads_goose`, `reads_claude_code` or `plugin NAME [or NAME]`";

/// What conditions are tried on.
pub struct Facts<'a> {
    pub is_stock: bool,
    pub reads_goose: bool,
    pub reads_claude_code: bool,
    pub plugins: Vec<&'a str>,
}

impl Facts<'_> {
    fn hold(&self, condition: &str) -> Result<bool> {
        match condition {
            "stock" => Ok(self.is_stock),
            "reads_goose" => Ok(self.reads_goose),
            "reads_claude_code" => Ok(self.reads_claude_code),
            _ => match condition.strip_prefix("plugin ") {
                Some(names) => Ok(names.split(" or ").any(|name| self.plugins.contains(&name))),
                None => Err(Error::invalid(format_args!("unknown condition `{condition}`; use {CONDITIONS}"))),
            },
        }
    }
}

struct Line {
    text: String,
    /// Whether it is in fenced code, where nothing is a marker or a heading.
    is_code: bool,
}

impl Line {
    fn is_blank(&self) -> bool {
        !self.is_code && self.text.trim().is_empty()
    }

    fn is_row(&self) -> bool {
        !self.is_code && self.text.starts_with('|')
    }

    fn heading_level(&self) -> Option<usize> {
        let level = self.text.bytes().take_while(|byte| *byte == b'#').count();
        (!self.is_code && level > 0).then_some(level)
    }

    /// The place and the text of the first comment that starts with `opening` and ends with `closing`.
    fn marker(&self, opening: &str, closing: &str) -> Option<(Range<usize>, &str)> {
        if self.is_code {
            return None;
        }
        self.text.match_indices(opening).find_map(|(start, _)| {
            let end = start + self.text[start..].find("-->")? + "-->".len();
            let is_quoted = self.text[..start].ends_with('`') && self.text[end..].starts_with('`');
            let condition = self.text.get(start + opening.len()..end)?.strip_suffix(closing)?;
            (!is_quoted).then_some((start..end, condition))
        })
    }
}

/// `page` without its comments, and without what its markers keep from a brand with these facts. Empty if that is all of it.
pub fn apply(page: &str, facts: &Facts<'_>) -> Result<String> {
    let mut lines = lines_of(page);
    apply_to_lines(&mut lines, facts)?;
    apply_to_spans(&mut lines, facts)?;
    remove_comments(&mut lines);
    remove_empty_tables(&mut lines);
    lines.dedup_by(|line, before| line.is_blank() && before.is_blank());
    while lines.pop_if(|line| line.is_blank()).is_some() {}
    Ok(lines.iter().map(|line| format!("{}\n", line.text)).collect())
}

fn lines_of(page: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut is_in_code = false;
    for text in page.lines() {
        let is_fence = text.trim_start().starts_with("```");
        lines.push(Line { text: text.into(), is_code: is_in_code || is_fence });
        is_in_code ^= is_fence;
    }
    lines
}

fn apply_to_lines(lines: &mut Vec<Line>, facts: &Facts<'_>) -> Result<()> {
    let mut at = 0;
    while at < lines.len() {
        let Some((place, condition)) = lines[at].marker("<!-- ", " only -->") else {
            at += 1;
            continue;
        };
        let is_alone = place.len() == lines[at].text.len();
        if !facts.hold(condition)? {
            let marked = if is_alone { section_or_block(lines, at) } else { row_or_item(lines, at) };
            at = marked.start;
            lines.drain(marked);
        } else if is_alone {
            lines.remove(at);
        } else {
            let start = lines[at].text[..place.start].trim_end().len();
            lines[at].text.replace_range(start..place.end, "");
        }
    }
    Ok(())
}

fn section_or_block(lines: &[Line], marker: usize) -> Range<usize> {
    match lines[..marker].last().and_then(Line::heading_level) {
        Some(level) => marker - 1..end_at(lines, marker, |line| line.heading_level().is_some_and(|next| next <= level)),
        None => marker..end_at(lines, marker, Line::is_blank),
    }
}

/// An item goes on in the lines that are indented.
fn row_or_item(lines: &[Line], marked: usize) -> Range<usize> {
    marked..end_at(lines, marked, |line| !line.text.starts_with("  "))
}

/// The first line after `from` that `is_end`.
fn end_at(lines: &[Line], from: usize, is_end: impl Fn(&Line) -> bool) -> usize {
    (from + 1..lines.len()).find(|at| is_end(&lines[*at])).unwrap_or(lines.len())
}

fn apply_to_spans(lines: &mut Vec<Line>, facts: &Facts<'_>) -> Result<()> {
    let mut at = 0;
    while at < lines.len() {
        let Some((opening, condition)) = lines[at].marker("<!-- if ", " -->") else {
            if lines[at].marker("<!-- end", " -->").is_some() {
                return Err(Error::invalid(format_args!("`{END}` ends nothing in: {}", lines[at].text)));
            }
            at += 1;
            continue;
        };
        let holds = facts.hold(condition)?;
        // A span may go on to the end of its paragraph.
        while !lines[at].text[opening.end..].contains(END) {
            if lines.get(at + 1).is_none_or(Line::is_blank) {
                return Err(Error::invalid(format_args!("`{END}` is missing from: {}", lines[at].text)));
            }
            let next = lines.remove(at + 1);
            lines[at].text += &format!("\n{}", next.text);
        }
        let text = &mut lines[at].text;
        let (inside, after) = text[opening.end..].split_once(END).unwrap_or_default();
        *text = [&text[..opening.start], if holds { inside } else { "" }, after].concat();
    }
    Ok(())
}

/// Those that are no markers are notes for the pages' own writers and tests.
fn remove_comments(lines: &mut [Line]) {
    for line in lines {
        while let Some((place, _)) = line.marker("<!--", "-->") {
            line.text.replace_range(place, "");
        }
    }
}

fn remove_empty_tables(lines: &mut Vec<Line>) {
    let is_empty_table = |lines: &[Line], at: usize| {
        lines[at].is_row() && lines[at].text.starts_with("|---") && !lines.get(at + 1).is_some_and(Line::is_row)
    };
    while let Some(rule) = (1..lines.len()).find(|at| is_empty_table(lines, *at)) {
        lines.drain(rule - 1..=rule);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(page: &str) -> Result<String> {
        apply(page, &Facts { is_stock: false, reads_goose: false, reads_claude_code: true, plugins: vec!["web"] })
    }

    #[test]
    fn only_what_is_marked_is_left_out() {
        for (page, expected) in [
            ("goose's files are hidden.\n", "goose's files are hidden.\n"),
            ("# A\n<!-- stock only -->\n\nText.\n\n## B\n", ""),
            ("# A\n<!-- plugin desktop or web only -->\n\nText.\n", "# A\n\nText.\n"),
            ("## A\n<!-- plugin fleet only -->\n\n```\n# code\n```\n\n### B\n\n## C\n", "## C\n"),
            ("A.\n\n<!-- stock only -->\n```\na\n\nb\n```\n\nB.\n", "A.\n\nB.\n"),
            ("A.\n\n<!-- reads_goose only -->\nOne\ntwo.\n", "A.\n"),
            ("- A <!-- stock only -->\n  more\n- B <!-- reads_claude_code only -->\n", "- B\n"),
            ("| H |\n|---|\n| a <!-- stock only --> |\n| b <!-- plugin web only --> |\n", "| H |\n|---|\n| b |\n"),
            ("A.\n\n| H |\n|---|\n| a <!-- stock only --> |\n\nB.\n", "A.\n\nB.\n"),
            (
                "`A`<!-- if stock --> and\nB<!-- end -->, C<!-- if plugin web --> and D<!-- end -->.\n",
                "`A`, C and D.\n",
            ),
            ("4 MB<!-- a.rs MAX -->, or 5<!--b-->.\n", "4 MB, or 5.\n"),
            ("Write `<!-- stock only -->`.\n", "Write `<!-- stock only -->`.\n"),
            ("```\n<!-- stock only -->\n```\n", "```\n<!-- stock only -->\n```\n"),
        ] {
            assert_eq!(applied(page).unwrap(), expected);
        }
    }

    #[test]
    fn a_mistake_in_a_marker_is_an_error() {
        for (page, message) in [
            ("<!-- goose only -->\nA.\n", "unknown condition `goose`"),
            ("A<!-- if stock --> B\n\nC<!-- end -->\n", "`<!-- end -->` is missing"),
            ("A<!-- end -->\n", "`<!-- end -->` ends nothing"),
        ] {
            assert!(applied(page).unwrap_err().message.starts_with(message), "{page}");
        }
    }
}
