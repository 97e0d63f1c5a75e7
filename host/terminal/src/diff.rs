//! A file's change, with line numbers.

use std::time::{Duration, Instant};

use brant_sdk::extension::Diff;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, DiffOp};

use super::text::{Line, PLAIN, hang};
use super::theme::Theme;

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// The first `limit` lines of the change, and how many more there are.
pub fn render(diff: &Diff, limit: usize, width: usize, theme: &Theme) -> (Vec<Line>, usize) {
    let before = diff.before.as_deref().unwrap_or_default();
    let [old, new] = [before, &diff.after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let digits = old.len().max(new.len()).to_string().len();
    // Line endings are shown only when they are what changes.
    let ending: &[char] = if before.contains("\r\n") == diff.after.contains("\r\n") { &['\r', '\n'] } else { &['\n'] };
    let mut lines = Vec::new();
    let mut seen = 0;
    for (index, hunk) in similar::group_diff_ops(operations(&old, &new), CONTEXT_LINES).iter().enumerate() {
        if index > 0 && seen < limit {
            lines.push(Line::of(theme.dim, format!("{:>digits$}", "⋮")));
        }
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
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

/// Plain Myers. The crate's front door links every algorithm that it has, which is half a megabyte.
fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline_raw(&mut hook, old, 0..old.len(), new, 0..new.len(), deadline);
    hook.into_inner().into_inner().into_ops()
}
