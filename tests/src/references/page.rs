//! Writing a generated page, and comparing it with the one in `docs`.

use crate::support::plugins::repository;

pub struct Page(String);

impl Page {
    pub fn new(title: &str, opening: &str) -> Self {
        let mut page = Self(format!("# {title}\n<!-- generated -->\n"));
        page.add(opening);
        page
    }

    /// Adds a heading or a paragraph.
    pub fn add(&mut self, block: &str) {
        self.0 += &format!("\n{block}\n");
    }

    /// Starts a section that a brand has only with `plugin`.
    pub fn heading_for_plugin(&mut self, heading: &str, plugin: &str) {
        self.add(&format!("{heading}\n{}", only_with(plugin)));
    }

    pub fn code(&mut self, text: &str) {
        self.add(&format!("```text\n{text}\n```"));
    }

    /// A column that is empty in every row is left out, and so is a table with no rows.
    pub fn table<const N: usize>(&mut self, headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let rows = Vec::from_iter(rows);
        if rows.is_empty() {
            return;
        }
        let columns: Vec<_> = (0..N).filter(|column| rows.iter().any(|row| !row[*column].is_empty())).collect();
        let line = |cells: [&str; N]| {
            let cells: Vec<_> = columns.iter().map(|column| cells[*column].replace('|', "\\|")).collect();
            format!("| {} |", cells.join(" | "))
        };
        let mut lines = vec![line(headings), format!("|{}", "---|".repeat(columns.len()))];
        lines.extend(rows.iter().map(|row| line(row.each_ref().map(String::as_str))));
        self.add(&lines.join("\n"));
    }

    /// A table of names and what they mean. `kind` heads the names.
    pub fn meanings(&mut self, kind: &str, items: impl IntoIterator<Item = (String, String)>) {
        let rows = items.into_iter().map(|(name, meaning)| {
            assert!(!meaning.is_empty(), "`{name}` has no description for the manual's table of {kind}s");
            [quoted(&name), meaning]
        });
        self.table([kind, "Meaning"], rows);
    }

    pub fn check(self, file: &str) {
        let path = repository().join("docs").join(file);
        if std::fs::read_to_string(&path).is_ok_and(|page| page.replace("\r\n", "\n") == self.0) {
            return;
        }
        assert!(
            std::env::var_os("UPDATE_DOCS").is_some(),
            "docs/{file} is out of date; run this test with UPDATE_DOCS=1"
        );
        std::fs::write(path, self.0).unwrap();
    }
}

/// The marker that keeps a row or a section from the brands that lack `plugin`.
pub fn only_with(plugin: &str) -> String {
    format!("<!-- plugin {plugin} only -->")
}

/// As code. Empty text stays empty.
pub fn quoted(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("`{text}`") }
}

/// Each as code, with commas between.
pub fn quoted_list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| quoted(item.as_ref())).collect::<Vec<_>>().join(", ")
}

/// Those that are not empty, each with one full stop.
pub fn sentences(parts: &[&str]) -> String {
    let parts = parts.iter().filter(|part| !part.is_empty());
    parts.map(|part| format!("{}.", part.trim_end_matches('.'))).collect::<Vec<_>>().join(" ")
}
