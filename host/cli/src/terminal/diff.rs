//! A file's change, with line numbers.

use std::time::Duration;

use brant_sdk::extension::Diff;
use similar::{ChangeTag, TextDiff};

use super::text::{Line, PLAIN, hang};
use super::theme::Theme;

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// The first `limit` lines of the change, and how many more there are.
pub fn render(diff: &Diff, limit: usize, width: usize, theme: &Theme) -> (Vec<Line>, usize) {
    let before = diff.before.as_deref().unwrap_or_default();
    let changes = TextDiff::configure().timeout(PATIENCE).diff_lines(before, diff.after.as_str());
    let digits = changes.old_len().max(changes.new_len()).to_string().len();
    // Line endings are shown only when they are what changes.
    let ending: &[char] = if before.contains("\r\n") == diff.after.contains("\r\n") { &['\r', '\n'] } else { &['\n'] };
    let mut lines = Vec::new();
    let mut seen = 0;
    for (index, hunk) in changes.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if index > 0 && seen < limit {
            lines.push(Line::of(theme.dim, format!("{:>digits$}", "⋮")));
        }
        for change in hunk.iter().flat_map(|operation| changes.iter_changes(operation)) {
            seen += 1;
            if seen > limit {
                continue;
            }
            let (style, sign) = match change.tag() {
                ChangeTag::Equal => (PLAIN, "  "),
                ChangeTag::Delete => (theme.red, "- "),
                ChangeTag::Insert => (theme.green, "+ "),
            };
            let number = change.new_index().or(change.old_index()).unwrap_or_default() + 1;
            let lead = Line::of(theme.dim, format!("{number:>digits$} ")).and(style, sign);
            let text = Line::of(style, change.value().trim_end_matches(ending));
            lines.extend(hang(lead, text.chop(width.saturating_sub(digits + 3))));
        }
    }
    (lines, seen.saturating_sub(limit))
}
