//! A file's change, with line numbers, syntax colour, and marks on the words that differ.

use std::time::Duration;

use anstyle::Style;
use brant_sdk::extension::Diff;
use brant_store::diff::{CONTEXT_LINES, FileDiff};
use similar::{ChangeTag, DiffOp};
use unicode_segmentation::UnicodeSegmentation;

use super::markdown::Highlighter;
use super::text::{Line, PLAIN, hang};
use super::theme::Theme;

/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// Lines that are longer, or have less than a third in common, get no marks.
const LONGEST_MARKED: usize = 1000;

/// The first `limit` lines of the change, and how many more there are.
pub fn render(diff: &Diff, limit: usize, width: usize, theme: &Theme) -> (Vec<Line>, usize) {
    render_from(diff, [0, 0], 0, limit, width, theme)
}

/// The same for what a log has kept of a change.
pub fn render_kept(diff: &FileDiff, limit: usize, width: usize, theme: &Theme) -> (Vec<Line>, usize) {
    let last_line = diff.stretches.last().map_or(0, |it| it.new_line as usize + it.after.lines().count());
    let mut lines = Vec::new();
    let mut hidden = 0;
    for stretch in &diff.stretches {
        if !lines.is_empty() && lines.len() < limit {
            lines.push(Line::of(theme.dim, "⋮"));
        }
        let part = Diff { path: diff.path.clone(), before: Some(stretch.before.clone()), after: stretch.after.clone() };
        let above = [stretch.old_line, stretch.new_line].map(|line| line.saturating_sub(1) as usize);
        let (rows, more) = render_from(&part, above, last_line, limit.saturating_sub(lines.len()), width, theme);
        lines.extend(rows);
        hidden += more;
    }
    (lines, hidden + diff.left_out as usize)
}

/// The texts are a part of their file, with so many old and new lines `above` them.
fn render_from(
    diff: &Diff,
    above: [usize; 2],
    last_line: usize,
    limit: usize,
    width: usize,
    theme: &Theme,
) -> (Vec<Line>, usize) {
    let before = diff.before.as_deref().unwrap_or_default();
    let [old, new] = [before, &diff.after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let digits = old.len().max(new.len()).max(last_line).to_string().len();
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
                let number = above[usize::from(change.new_index().is_some())] + at + 1;
                let lead = Line::of(style, format!("{number:>digits$} {sign}"));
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

fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    brant_store::diff::operations(old, new, PATIENCE)
}
