//! The `edit` tool.

use std::path::Path;

use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::replace::{Replaced, Replacement};
use crate::text_file::TextFile;
use crate::{Developer, files};

/// Each change reads the whole file.
const MAX_EDITS: usize = 200;

/// Replace text in a file.
#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// Exact text that occurs once, without line numbers
    before: Option<String>,
    /// Its replacement
    after: Option<String>,
    /// Replace every occurrence
    replace_all: Option<bool>,
    /// In place of those: several changes, made in order, all or none
    edits: Option<Vec<Replacement>>,
}

struct Change {
    file: TextFile,
    new: String,
    /// Where each replacement was made.
    reports: Vec<String>,
}

impl Tool<Developer> for Edit {
    const NAME: &'static str = "edit";
    const OFFER: Offer = Offer::First;
    const MAIN_ARGUMENTS: &'static [&'static str] = &["path", "before", "after", "replace_all?"];

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate_existing(&self.path)?;
        let _turn = brant_save::take_turn();
        let change = self.work_out(&path, call)?;
        change.file.save(&change.new, call)?;
        Ok(ToolResult::text(format!("Edited {} {}.", self.path, change.reports.join("; "))))
    }

    /// An edit that would fail still has a preview: its error quotes the file, so it must pass the gate first.
    fn preview(self, developer: &Developer, call: &Call) -> Result<Preview> {
        let path = developer.locate(&self.path)?;
        let mut preview = Preview { reads: vec![path.clone()], writes: vec![path.clone()], ..Preview::default() };
        if let Ok(Change { file, new, .. }) = self.work_out(&path, call)
            && let Some(diff) = file.diff(&new)
        {
            preview.diffs.push(diff);
            preview.summary = self.path;
        }
        Ok(preview)
    }
}

impl Edit {
    fn replacements(&self) -> Result<Vec<Replacement>> {
        let edits = self.edits.as_deref().unwrap_or_default();
        let is_blank = |text: &Option<String>| text.as_ref().is_none_or(String::is_empty);
        let with_default =
            |edit: &Replacement| Replacement { replace_all: edit.replace_all.or(self.replace_all), ..edit.clone() };
        match (self.before.clone(), self.after.clone()) {
            _ if edits.len() > MAX_EDITS => {
                Err(Error::invalid(format_args!("give at most {MAX_EDITS} `edits` at once")))
            }
            _ if !edits.is_empty() && is_blank(&self.before) && is_blank(&self.after) => {
                Ok(edits.iter().map(with_default).collect())
            }
            _ if !edits.is_empty() => Err(Error::invalid("give either `edits`, or `before` and `after`, and not both")),
            (Some(before), Some(after)) => Ok(vec![Replacement { before, after, replace_all: self.replace_all }]),
            _ => {
                Err(Error::invalid("give both `before`, the text that the file has now, and `after`, its replacement"))
            }
        }
    }

    fn work_out(&self, path: &Path, call: &Call) -> Result<Change> {
        let unchanged = format!("{} is unchanged", self.path);
        let replacements = self.replacements().context(&unchanged)?;
        let file = TextFile::open(path, call)?;
        let mut new = file.text.clone();
        let mut reports = Vec::new();
        for (index, replacement) in replacements.iter().enumerate() {
            call.check_cancelled()?;
            let mut replaced = replacement.apply(&new, &|line| files::masked(line, path, call));
            if replacements.len() > 1 {
                replaced = replaced.context(format_args!("edit {} of {}", index + 1, replacements.len()));
            }
            let Replaced { text, report } = replaced.context(&unchanged)?;
            new = text;
            reports.push(report);
        }
        Ok(Change { file, new, reports })
    }
}
