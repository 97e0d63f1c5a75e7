//! The `write` tool.

use std::collections::HashSet;
use std::path::Path;

use brant_sdk::extension::Diff;
use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{self, words};
use crate::text_file::TextFile;
use crate::{Developer, replace};

/// Create a file, or replace all of its content.
#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    content: String,
    /// Add to its end instead
    append: Option<bool>,
}

impl Tool<Developer> for Write {
    const NAME: &'static str = "write";
    const OFFER: Offer = Offer::First;
    const MAIN_ARGUMENTS: &'static [&'static str] = &["path", "content", "append?"];

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate(&self.path)?;
        let _turn = brant_save::take_turn();
        if let Some((file, new)) = self.appended(&path, call)? {
            file.save(&new, call)?;
            let added = files::lines(files::count_lines(self.content.as_bytes()));
            return Ok(ToolResult::text(format!("Added {added} to {}.", self.path)));
        }
        if self.copies_line_numbers(&path, call) {
            return Err(Error::invalid(
                "Not written, as the content has the line numbers that `read` shows. Leave them out. If you do mean to \
                 number the file's lines, use `shell`.",
            ));
        }
        if let Some(old) = self.text_at_risk(&path, developer, call) {
            return Err(Error::invalid(format_args!(
                "Not written, as most of {} would be lost. {}\nTo change a part of that, call `edit`. To add to its end, \
                 call `write` again with \"append\": true.",
                self.path,
                replace::quote_whole(&old, &|text| files::masked(text, &path, call))?
            )));
        }
        let verb = if path.exists() { "Overwrote" } else { "Created" };
        let is_exact = replace(&path, &self.content, call)?;
        let note = if is_exact { "" } else { " It keeps its own line endings; `shell` can convert them." };
        let length = files::lines(files::count_lines(self.content.as_bytes()));
        Ok(ToolResult::text(format!("{verb} {} ({length}).{note}", self.path)))
    }

    fn preview(self, developer: &Developer, call: &Call) -> Result<Preview> {
        let path = developer.locate(&self.path)?;
        if self.append == Some(true) && path.exists() {
            let diff = self.appended(&path, call).ok().flatten().and_then(|(file, new)| file.diff(&new));
            let summary = if diff.is_some() { self.path } else { String::new() };
            return Ok(Preview { summary, writes: vec![path], diffs: Vec::from_iter(diff), ..Preview::default() });
        }
        let diff = diff(&path, &self.content, call);
        // The refusal quotes the file.
        let reads = Vec::from_iter(self.text_at_risk(&path, developer, call).map(|_| path.clone()));
        let mut preview = Preview { reads, writes: vec![path.clone()], replaces: vec![path], ..Preview::default() };
        // With no diff there is no summary either, so that the user is shown the arguments.
        if let Some(diff) = diff {
            preview.diffs.push(diff);
            preview.summary = self.path;
        }
        Ok(preview)
    }
}

impl Write {
    /// The file with its text afterwards, if the content is to be added to one. That starts on a line of its own.
    fn appended(&self, path: &Path, call: &Call) -> Result<Option<(TextFile, String)>> {
        if self.append != Some(true) || !path.exists() {
            return Ok(None);
        }
        let file = TextFile::open(path, call)?;
        let is_apart =
            file.text.is_empty() || file.text.ends_with(['\n', '\r']) || self.content.starts_with(['\n', '\r']);
        let new = [file.text.as_str(), if is_apart { "" } else { "\n" }, &self.content].concat();
        Ok(Some((file, new)))
    }

    /// Whether each line starts with its number and a tab, and the file's own do not.
    fn copies_line_numbers(&self, path: &Path, call: &Call) -> bool {
        let mut lines = self.content.lines().take_while(|line| !line.starts_with("[The file has ")).zip(1..);
        self.content.starts_with("1\t")
            && lines.all(|(line, number)| line.split('\t').next() == Some(&number.to_string()))
            && TextFile::open(path, call).is_ok_and(|file| !file.text.is_empty() && !file.text.starts_with("1\t"))
    }

    /// Small models send `write` only the lines that they want to add or change. This gives the file's text if it is
    /// such a model's call, and keeps under half of the file's words.
    fn text_at_risk(&self, path: &Path, developer: &Developer, call: &Call) -> Option<String> {
        if !path.is_file() || !developer.is_lean() {
            return None;
        }
        let old = TextFile::open(path, call).ok()?.text;
        let kept: HashSet<_> = words(&self.content).collect();
        let lost = words(&old).filter(|word| !kept.contains(word)).count();
        (lost * 2 > words(&old).count()).then_some(old)
    }
}

/// Makes `content` all that the file holds. False if its line endings had to change for that.
pub fn replace(path: &Path, content: &str, call: &Call) -> Result<bool> {
    if path.exists() {
        files::check_regular(path)?;
    }
    if let Ok(file) = TextFile::open(path, call) {
        return Ok(file.save(content, call)? == content);
    }
    call.check_cancelled()?;
    // What is new, or was no text, has no encoding to keep.
    brant_save::save(path, content.as_bytes())?;
    Ok(true)
}

/// What [`replace`] would do, if that can be shown.
pub fn diff(path: &Path, content: &str, call: &Call) -> Option<Diff> {
    if path.exists() {
        TextFile::open(path, call).ok()?.diff(content)
    } else {
        Some(Diff { path: path.into(), before: None, after: content.into() })
    }
}
