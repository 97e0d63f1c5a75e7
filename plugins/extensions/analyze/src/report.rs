//! The outline of a file and the overview of a folder, as the model reads them.

use std::collections::BTreeMap;

use crate::languages::{FUNCTION, Language};
use crate::sources::{Folder, Source};

const MAX_NAMED_SKIPS: usize = 5;
/// Indentation stops growing here, so that the answer grows no faster than the file.
pub const MAX_INDENT: usize = 12;

pub fn file(Source { path, language, lines, outline }: &Source) -> String {
    let mut rows = vec![format!("{path}: {language}, {}", count(*lines, "line"))];
    rows.extend(outline.has_errors.then(|| "[Parts of it did not parse, so something may be missing.]".into()));
    rows.extend((!outline.imports.is_empty()).then(|| "Imports:".into()));
    rows.extend(outline.imports.iter().map(|(line, text)| format!("  {line} {text}")));
    rows.push(if outline.definitions.is_empty() { "No definitions." } else { "Definitions:" }.into());
    for definition in &outline.definitions {
        let name = if definition.depth == 0 { definition.full_name() } else { definition.name.clone() };
        let (first, last) = definition.lines;
        let lines = if last > first { format!("{first}-{last}") } else { first.to_string() };
        let (indent, parameters) = ("  ".repeat(definition.depth.min(MAX_INDENT) + 1), &definition.parameters);
        // An arrow function may do without them.
        let (open, close) = if parameters.is_empty() || parameters.starts_with('(') { ("", "") } else { ("(", ")") };
        rows.push(format!("{indent}{lines} {} {name}{open}{parameters}{close}", definition.label));
    }
    rows.join("\n")
}

pub fn overview(sources: &[Source]) -> String {
    if sources.is_empty() {
        return format!("No source files in these languages: {}.", Language::names());
    }
    let mut languages = BTreeMap::<_, usize>::new();
    sources.iter().for_each(|source| *languages.entry(source.language).or_default() += source.lines);
    let languages: Vec<_> = languages.iter().map(|(name, lines)| format!("{name} {}", count(*lines, "line"))).collect();
    let head = format!("{}: {}\nlines functions types path", count(sources.len(), "file"), languages.join(", "));
    let rows = sources.iter().map(|Source { path, lines, outline, .. }| {
        let labelled = |labels: &[&str]| outline.definitions.iter().filter(|it| labels.contains(&it.label)).count();
        let types = labelled(&["class", "struct", "record", "enum", "union", "trait", "interface", "type"]);
        format!("\n{lines} {} {types} {path}", labelled(&[FUNCTION]))
    });
    head + &rows.collect::<String>()
}

/// A line for each thing that an answer leaves out. These come first, where no cut takes them.
pub fn omissions(Folder { skipped, unentered, .. }: &Folder) -> String {
    let named = skipped.iter().take(MAX_NAMED_SKIPS).map(|reason| format!("[Skipped {reason}]\n"));
    let more = skipped.get(MAX_NAMED_SKIPS).map(|_| format!("[Skipped {} more]\n", skipped.len() - MAX_NAMED_SKIPS));
    let deeper =
        (*unentered > 0).then(|| format!("[{} not entered; raise `max_depth`]\n", count(*unentered, "folder")));
    named.chain(more).chain(deeper).collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
