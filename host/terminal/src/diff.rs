//! A file's change, with line numbers, syntax colour, and marks on the words that differ.

use std::time::{Duration, Instant};

use anstyle::Style;
use brant_sdk::extension::Diff;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, DiffOp};
use unicode_segmentation::UnicodeSegmentation;

use super::markdown::Highlighter;
use super::text::{Line, PLAIN, hang};
use super::theme::Theme;

const CONTEXT_LINES: usize = 3;
/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// Lines that are longer, or have less than a third in common, get no marks.
const LONGEST_MARKED: usize = 1000;

/// The first `limit` lines of the change, and how many more there are.
pub fn render(diff: &Diff, limit: usize, width: usize, theme: &Theme) -> (Vec<Line>, usize) {
    let before = diff.before.as_deref().unwrap_or_default();
    let [old, new] = [before, &diff.after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let digits = old.len().max(new.len()).to_string().len();
    // Line endings are shown only when they are what changes.
    let ending: &[char] = if before.contains("\r\n") == diff.after.contains("\r\n") { &['\r', '\n'] } else { &['\n'] };
    let language = diff.path.extension().unwrap_or_default().to_string_lossy();
    let mut lines = Vec::new();
    let mut seen = 0;
    for (index, hunk) in similar::group_diff_ops(operations(&old, &new), CONTEXT_LINES).iter().enumerate() {
        if index > 0 && seen < limit {
            lines.push(Line::of(theme.dim, format!("{:>digits$}", "⋮")));
        }
        // It follows the new text, in which a removed line has no place.
        let mut highlighter = None;
        for operation in hunk {
            let is_line_for_line = operation.old_range().len() == operation.new_range().len();
            for change in operation.iter_changes(&old, &new) {
                seen += 1;
                if seen > limit {
                    continue;
                }
                let text = change.value().trim_end_matches(ending);
                let at = change.new_index().or(change.old_index()).unwrap_or_default();
                let (style, sign, partner) = match change.tag() {
                    ChangeTag::Equal => (theme.dim, "  ", None),
                    ChangeTag::Delete => {
                        (theme.red, "- ", new.get(operation.new_range().start + at - operation.old_range().start))
                    }
                    ChangeTag::Insert => {
                        (theme.green, "+ ", old.get(operation.old_range().start + at - operation.new_range().start))
                    }
                };
                let highlighter = highlighter.get_or_insert_with(|| Highlighter::new(&language, theme));
                let mut line = match change.tag() {
                    ChangeTag::Delete => Line::of(style, text),
                    ChangeTag::Insert if !highlighter.knows_language() => Line::of(style, text),
                    _ => highlighter.line(text),
                };
                if let Some(partner) = partner.filter(|_| is_line_for_line) {
                    mark_words(&mut line, partner.trim_end_matches(ending), style.invert());
                }
                let lead = Line::of(style, format!("{:>digits$} {sign}", at + 1));
                lines.extend(hang(lead, line.chop(width.saturating_sub(digits + 3))));
            }
        }
    }
    (lines, seen.saturating_sub(limit))
}

/// Gives `style` to the words of `line` that `other` lacks.
fn mark_words(line: &mut Line, other: &str, style: Style) {
    let [text, other] = [line.render(false), Line::of(PLAIN, other).render(false)];
    if text.len().max(other.len()) > LONGEST_MARKED {
        return;
    }
    let [words, others] = [&text, &other].map(|text| text.split_word_bounds().collect::<Vec<_>>());
    let offset = |word: usize| words[..word].iter().map(|word| word.len()).sum::<usize>();
    let changes = operations(&words, &others).into_iter().filter(|it| !matches!(it, DiffOp::Equal { .. }));
    let ranges: Vec<_> = changes.map(|it| offset(it.old_range().start)..offset(it.old_range().end)).collect();
    if ranges.iter().map(|range| range.len()).sum::<usize>() * 3 <= text.trim().len() * 2 {
        for range in &ranges {
            line.restyle(range, style);
        }
    }
}

/// Plain Myers. The crate's front door links every algorithm that it has, which is half a megabyte.
fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline_raw(&mut hook, old, 0..old.len(), new, 0..new.len(), deadline);
    hook.into_inner().into_inner().into_ops()
}
