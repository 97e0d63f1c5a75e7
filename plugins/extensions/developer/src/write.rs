//! The `write` tool.

use brant_sdk::extension::Diff;
use brant_sdk::{Call, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Developer, files};

/// Create a file, or replace all of its content.
#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    content: String,
}

impl Tool<Developer> for Write {
    const NAME: &'static str = "write";

    fn run(self, developer: &Developer, _call: &Call) -> Result<ToolResult> {
        let path = developer.locate(&self.path)?;
        let _turn = brant_save::take_turn();
        let verb = if path.exists() { files::check_regular(&path).map(|()| "Overwrote")? } else { "Created" };
        brant_save::save(&path, self.content.as_bytes())?;
        let length = files::lines(files::count_lines(self.content.as_bytes()));
        Ok(ToolResult::text(format!("{verb} {} ({length}).", self.path)))
    }

    fn preview(self, developer: &Developer, call: &Call) -> Result<Preview> {
        let path = developer.locate(&self.path)?;
        let read = || files::read_whole(files::open(&path, call)?, &self.path, files::MAX_DIFF_BYTES);
        let mut preview = Preview { writes: vec![path.clone()], ..Preview::default() };
        // With no diff there is no summary either, so that the user is shown the arguments.
        if let Ok(before) = path.exists().then(read).transpose() {
            let before = before.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            preview.diffs.push(Diff { path, before, after: self.content });
            preview.summary = self.path;
        }
        Ok(preview)
    }
}
