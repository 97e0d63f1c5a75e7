//! Reading a patch in the format that OpenAI's models are trained on.

use brant_sdk::{Error, Result};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const END_OF_FILE: &str = "*** End of File";

/// What is done to one file.
pub struct Section<'a> {
    pub path: &'a str,
    pub operation: Operation<'a>,
}

pub enum Operation<'a> {
    Add { text: String },
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Default)]
pub struct Hunk<'a> {
    /// Lines that come before it, such as the head of its function.
    pub headings: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub is_at_end: bool,
}

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
}

pub fn parse(patch: &str) -> Result<Vec<Section<'_>>> {
    let mut lines: Vec<_> = patch.trim().lines().enumerate().collect();
    // Models wrap it as they would for a shell.
    if lines.len() > 2 && lines[0].1.contains("<<") && lines[lines.len() - 1].1.trim() == "EOF" {
        lines = lines[1..lines.len() - 1].to_vec();
    }
    let body = match &lines[..] {
        [(_, first), body @ .., (_, last)] if first.trim() == BEGIN && last.trim() == END => body,
        _ => return Err(Error::invalid(format_args!("the first line must be `{BEGIN}`, and the last `{END}`"))),
    };
    let mut sections = Vec::new();
    for (index, line) in body {
        take_line(&mut sections, line).map_err(|fault| Error::invalid(format_args!("line {}: {fault}", index + 1)))?;
    }
    for Section { path, operation } in &sections {
        if let Operation::Update { move_to, hunks } = operation
            && ((hunks.is_empty() && move_to.is_none()) || hunks.iter().any(|hunk| hunk.lines.is_empty()))
        {
            return Err(Error::invalid(format_args!("the update of {path} has a hunk with no lines")));
        }
    }
    if sections.is_empty() { Err(Error::invalid("the patch names no file")) } else { Ok(sections) }
}

fn take_line<'a>(sections: &mut Vec<Section<'a>>, line: &'a str) -> Result<(), &'static str> {
    // Within an update, a line that starts with a space is the file's own, whatever it says.
    let is_in_update = sections.last().is_some_and(|last| matches!(last.operation, Operation::Update { .. }));
    let marker = if is_in_update { line.trim_end() } else { line.trim() };
    if let Some(section) = section_from(marker) {
        sections.push(section);
        return Ok(());
    }
    match sections.last_mut().map(|section| &mut section.operation) {
        Some(Operation::Add { text }) => {
            *text += line.strip_prefix('+').ok_or("each line of a new file must start with `+`")?;
            text.push('\n');
        }
        Some(Operation::Update { move_to, hunks }) => match marker.strip_prefix("*** Move to:") {
            Some(path) if hunks.is_empty() => *move_to = Some(path.trim()),
            _ => take_hunk_line(hunks, line)?,
        },
        _ if marker.is_empty() => {}
        _ => return Err("expected `*** Add File: PATH`, `*** Update File: PATH` or `*** Delete File: PATH`"),
    }
    Ok(())
}

fn section_from(marker: &str) -> Option<Section<'_>> {
    let (verb, path) = marker.strip_prefix("*** ")?.split_once(" File:")?;
    let operation = match verb {
        "Add" => Operation::Add { text: String::new() },
        "Delete" => Operation::Delete,
        "Update" => Operation::Update { move_to: None, hunks: Vec::new() },
        _ => return None,
    };
    Some(Section { path: path.trim(), operation })
}

fn take_hunk_line<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> Result<(), &'static str> {
    if line.is_empty() && hunks.last().is_none_or(|hunk| hunk.is_at_end) {
        return Ok(());
    }
    let heading = line.strip_prefix("@@").map(str::trim);
    if hunks.last().is_none_or(|hunk| heading.is_some() && !hunk.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return Ok(()) };
    match (heading, line.split_at_checked(1)) {
        // A unified diff's line numbers say nothing that the lines do not.
        (Some(heading), _) if heading.is_empty() || (heading.starts_with('-') && heading.contains("@@")) => {}
        (Some(heading), _) => hunk.headings.push(heading),
        _ if line.trim_end() == END_OF_FILE => hunk.is_at_end = true,
        _ if line.is_empty() => hunk.lines.push(Line::Kept("")),
        (_, Some((" ", text))) => hunk.lines.push(Line::Kept(text)),
        (_, Some(("-", text))) => hunk.lines.push(Line::Removed(text)),
        (_, Some(("+", text))) => hunk.lines.push(Line::Added(text)),
        _ => return Err("each line of a hunk must start with a space, `-` or `+`"),
    }
    Ok(())
}
