//! Finding lines that a model has copied with other whitespace, and giving its new lines the file's own.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use memchr::memmem;

/// A line without its indentation, and with one space between its words.
fn squeeze(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Up to `most` runs of whole lines of `text` that say what `wanted` does. Blank lines do not count.
pub fn find(text: &str, wanted: &str, most: usize) -> Vec<Range<usize>> {
    let wanted: Vec<_> = filled_lines(wanted).map(squeeze).collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let mut squeezed = String::new();
    // For each line: where it starts in `squeezed`, and where it lies in `text`.
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split('\n') {
        if !line.trim().is_empty() {
            lines.push((squeezed.len(), start..start + line.len()));
            squeezed += &format!("\n{}", squeeze(line));
        }
        start += line.len() + 1;
    }
    squeezed.push('\n');
    let needle = format!("\n{}\n", wanted.join("\n"));
    let finder = memmem::Finder::new(&needle);
    let next = |last: &usize| Some(last + 1 + finder.find(&squeezed.as_bytes()[last + 1..])?);
    let run_at = |offset| {
        let first = lines.partition_point(|(start, _)| *start < offset);
        lines[first].1.start..lines[first + wanted.len() - 1].1.end
    };
    std::iter::successors(finder.find(squeezed.as_bytes()), next).take(most).map(run_at).collect()
}

/// `after`, indented to stand at `place` in `text`, where `before` was found. None if that would take a guess.
pub fn refit(text: &str, place: Range<usize>, before: &str, after: &str) -> Option<String> {
    // The blank lines around `before` were not matched, so those that `after` repeats are not added.
    let mut old: Vec<_> = before.split('\n').collect();
    let mut new: Vec<_> = after.split('\n').collect();
    let is_blank = |line: &mut &str| line.trim().is_empty();
    for _both_ends in 0..2 {
        while old.pop_if(is_blank).is_some() {
            new.pop_if(is_blank);
        }
        old.reverse();
        new.reverse();
    }
    let old: Vec<_> = filled_lines(before).collect();
    let found: Vec<_> = filled_lines(&text[place]).collect();
    let indents = Indents::of(&old, &found, after, text);
    let keeps_shape = filled_lines(after).map(indent).eq(old.iter().copied().map(indent));
    let unchanged: HashMap<_, _> =
        old.iter().map(|line| line.trim()).zip(found.iter().map(|line| line.trim())).collect();

    let mut own_lines = found.iter();
    let mut refitted = Vec::new();
    for line in new {
        if line.trim().is_empty() {
            refitted.push(String::new());
            continue;
        }
        let own_indent = match own_lines.next() {
            Some(own) if keeps_shape => indent(own).into(),
            _ => indents.as_ref()?.translate(indent(line))?,
        };
        refitted.push(own_indent + unchanged.get(line.trim()).unwrap_or(&line.trim_start()));
    }
    Some(refitted.join("\n"))
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n').filter(|line| !line.trim().is_empty())
}

pub fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// How the model's indentation maps to the file's.
struct Indents<'a> {
    /// The file's, by the width of the model's.
    known: BTreeMap<usize, &'a str>,
    /// The width of one of the model's levels, and one of the file's levels.
    models_step: usize,
    own_step: String,
}

impl<'a> Indents<'a> {
    /// None unless the model's lines are nested just as the file's are.
    fn of(old: &[&str], found: &[&'a str], after: &str, text: &str) -> Option<Self> {
        let mut known = BTreeMap::new();
        for (old, found) in old.iter().zip(found) {
            if *known.entry(indent(old).len()).or_insert(indent(found)) != indent(found) {
                return None;
            }
        }
        let models_step = step(old.iter().copied().chain(filled_lines(after))).unwrap_or(1);
        let nearest_indent = found.iter().copied().chain(filled_lines(text)).map(indent).find(|it| !it.is_empty());
        let own_step = if nearest_indent.is_some_and(|indent| indent.starts_with('\t')) {
            "\t".into()
        } else {
            " ".repeat(step(found.iter().copied()).or_else(|| usual_step(text)).unwrap_or(models_step))
        };
        let mut indents = Self { known: BTreeMap::new(), models_step, own_step };
        for (width, own) in known {
            if !indents.known.is_empty() && indents.translate(&" ".repeat(width)).as_deref() != Some(own) {
                return None;
            }
            indents.known.insert(width, own);
        }
        Some(indents)
    }

    fn translate(&self, models: &str) -> Option<String> {
        let width = models.len();
        if let Some((known, own)) = self.known.range(..=width).next_back() {
            let extra = width - known;
            return Some(format!(
                "{own}{}{}",
                self.own_step.repeat(extra / self.models_step),
                " ".repeat(extra % self.models_step)
            ));
        }
        let (known, own) = self.known.first_key_value()?;
        own.strip_suffix(&self.own_step.repeat((known - width) / self.models_step)).map(Into::into)
    }
}

/// The smallest difference in indentation among `lines`.
fn step<'a>(lines: impl Iterator<Item = &'a str>) -> Option<usize> {
    let mut widths: Vec<_> = lines.map(|line| indent(line).len()).collect();
    widths.sort_unstable();
    widths.windows(2).map(|pair| pair[1] - pair[0]).filter(|difference| *difference > 0).min()
}

/// By how much a line is most often indented beyond the one before it.
fn usual_step(text: &str) -> Option<usize> {
    let widths: Vec<_> = filled_lines(text).map(|line| indent(line).len()).collect();
    let mut counts = BTreeMap::new();
    for pair in widths.windows(2).filter(|pair| pair[1] > pair[0]) {
        *counts.entry(pair[1] - pair[0]).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(step, _)| step)
}
