//! The `write` tool.

use brant_sdk::extension::Diff;
use brant_sdk::{Call, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text_file::TextFile;
use crate::{Developer, files};

/// Create a file, or replace all of its content.
#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    content: String,
}

impl Tool<Developer> for Write {
    const NAME: &'static str = "write";

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate(&self.path)?;
        let _turn = brant_save::take_turn();
        let verb = if path.exists() { files::check_regular(&path).map(|()| "Overwrote")? } else { "Created" };
        let mut note = "";
        match TextFile::open(&path, call) {
            Ok(file) => {
                if file.save(&self.content, call)? != self.content {
                    note = " It keeps its own line endings; `shell` can convert them.";
                }
            }
            // What is new, or was no text, has no encoding to keep.
            Err(_) => call.check_cancelled().and_then(|()| brant_save::save(&path, self.content.as_bytes()))?,
        }
        let length = files::lines(files::count_lines(self.content.as_bytes()));
        Ok(ToolResult::text(format!("{verb} {} ({length}).{note}", self.path)))
    }

    fn preview(self, developer: &Developer, call: &Call) -> Result<Preview> {
        let path = developer.locate(&self.path)?;
        let diff = if path.exists() {
            TextFile::open(&path, call).ok().and_then(|file| file.diff(&self.content))
        } else {
            Some(Diff { path: path.clone(), before: None, after: self.content })
        };
        let mut preview = Preview { writes: vec![path.clone()], replaces: vec![path], ..Preview::default() };
        // With no diff there is no summary either, so that the user is shown the arguments.
        if let Some(diff) = diff {
            preview.diffs.push(diff);
            preview.summary = self.path;
        }
        Ok(preview)
    }
}
