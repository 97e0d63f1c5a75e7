//! Middleware that tells the model when its edit has brought a syntax error.
//!
//! A grammar also finds fault with some valid code, so only an error that the file did not have before counts.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use brant_sdk::extension::Diff;
use brant_sdk::middleware::OnEdit;
use brant_sdk::text::floor_word_boundary;
use brant_sdk::{Call, Host, Middleware, Open, Result};
use serde::de::IgnoredAny;

use crate::languages::Language;

/// An edit is not kept waiting for longer.
const PARSE_TIME: Duration = Duration::from_secs(2);
const MAX_QUOTED_BYTES: usize = 200;
/// Macros make much of these unreadable to a grammar, so a new file's errors say little.
const WITH_MACROS: [&str; 2] = ["C", "C++"];

pub struct Diagnostics {
    working_dir: PathBuf,
}

impl Middleware for Diagnostics {
    fn open(_: &Host, open: Open) -> Result<Self> {
        Ok(Self { working_dir: open.working_dir })
    }

    fn edit(&self, call: &Call, edit: OnEdit) -> Result<String> {
        let deadline = Instant::now() + PARSE_TIME;
        let may_go_on = || call.check_cancelled().is_ok() && Instant::now() < deadline;
        let mut notes = Vec::new();
        for diff in edit.diffs.iter().filter(|diff| !diff.after.is_empty()) {
            let Some(row) = new_error(diff, &may_go_on) else { continue };
            let name = diff.path.strip_prefix(&self.working_dir).unwrap_or(&diff.path).display();
            let line = diff.after.lines().nth(row).unwrap_or_default().trim();
            let line = &line[..floor_word_boundary(line, MAX_QUOTED_BYTES)];
            notes.push(format!("[{name} now seems to have a syntax error at line {}: {line}]", row + 1));
        }
        Ok(notes.join("\n"))
    }
}

/// The row of the first error that is new.
fn new_error(Diff { path, before, after }: &Diff, may_go_on: &dyn Fn() -> bool) -> Option<usize> {
    let errors = error_rows(path, after, may_go_on).filter(|rows| !rows.is_empty())?;
    let Some(before) = before else {
        let has_macros = Language::of(path).is_some_and(|language| WITH_MACROS.contains(&language.name));
        // Many tools read JSON with comments.
        let has_comments = is_json(path) && (after.contains("// ") || after.contains("/* "));
        return errors.first().copied().filter(|_| !has_macros && !has_comments);
    };
    let earlier = error_rows(path, before, may_go_on)?;
    let old_lines: Vec<_> = before.lines().collect();
    let new_lines: Vec<_> = after.lines().collect();
    let known: std::collections::HashSet<_> = earlier.iter().map(|row| old_lines.get(*row)).collect();
    let is_new = |row: &&usize| !known.contains(&new_lines.get(**row));
    errors.iter().find(is_new).copied().filter(|_| errors.len() > earlier.len())
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

/// None if the text cannot be judged.
fn error_rows(path: &Path, text: &str, may_go_on: &dyn Fn() -> bool) -> Option<Vec<usize>> {
    if is_json(path) {
        let error = serde_json::from_str::<IgnoredAny>(text).err();
        return Some(error.map(|error| error.line().saturating_sub(1)).into_iter().collect());
    }
    let tree = Language::of(path)?.parse(text.as_bytes(), may_go_on)?;
    let mut rows = Vec::new();
    let mut nodes = vec![tree.root_node()];
    while let Some(node) = nodes.pop() {
        let mut cursor = node.walk();
        let count = nodes.len();
        nodes.extend(node.children(&mut cursor).filter(|child| child.has_error()));
        if node.has_error() && nodes.len() == count {
            rows.push(node.start_position().row);
        }
    }
    rows.sort_unstable();
    Some(rows)
}
