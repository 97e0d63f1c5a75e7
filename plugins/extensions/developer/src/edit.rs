//! The `edit` tool.

use std::path::Path;

use brant_sdk::{Call, Context, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text_file::TextFile;
use crate::{Developer, files, replace};

/// Replace one piece of text in a file.
#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// Exact text that occurs once
    before: String,
    /// Its replacement
    after: String,
}

struct Change {
    file: TextFile,
    new: String,
    line: usize,
}

impl Tool<Developer> for Edit {
    const NAME: &'static str = "edit";

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate(&self.path)?;
        let _turn = brant_save::take_turn();
        let change = self.work_out(&path, call)?;
        change.file.save(&change.new, call)?;
        Ok(ToolResult::text(format!("Edited {} at line {}.", self.path, change.line)))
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
    fn work_out(&self, path: &Path, call: &Call) -> Result<Change> {
        let file = TextFile::open(path, call)?;
        let text = file.text.as_bytes();
        let replaced = replace::unique(text, self.before.as_bytes(), self.after.as_bytes(), &|line| {
            files::masked(line, path, call)
        });
        let (new, line) = replaced.context(format_args!("{} is unchanged", self.path))?;
        Ok(Change { new: String::from_utf8_lossy(&new).into_owned(), file, line })
    }
}
