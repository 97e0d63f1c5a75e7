//! The `edit` tool.

use std::path::Path;

use brant_sdk::extension::Diff;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{self, BOM};
use crate::number::Number;
use crate::{Developer, replace};

const MAX_BYTES: usize = 32 << 20;

/// Replace one piece of text in a file.
#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// Exact text that occurs once
    before: String,
    /// Its replacement
    after: String,
    /// For `text_editor`'s `insert`: the line that `after` is put below.
    #[schemars(skip)]
    insert_line: Option<Number>,
}

struct Change {
    old: Vec<u8>,
    new: Vec<u8>,
    line: usize,
}

impl Tool<Developer> for Edit {
    const NAME: &'static str = "edit";

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate(&self.path)?;
        let _turn = brant_save::take_turn();
        let change = self.work_out(&path, call)?;
        brant_save::save(&path, &change.new)?;
        Ok(ToolResult::text(format!("Edited {} at line {}.", self.path, change.line)))
    }

    /// An edit that would fail still has a preview: its error quotes the file, so it must pass the gate first.
    fn preview(self, developer: &Developer, call: &Call) -> Result<Preview> {
        let path = developer.locate(&self.path)?;
        let mut preview = Preview { reads: vec![path.clone()], writes: vec![path.clone()], ..Preview::default() };
        if let Ok(Change { old, new, .. }) = self.work_out(&path, call)
            && old.len() <= files::MAX_DIFF_BYTES
        {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            preview.diffs.push(Diff { path, before: Some(text(&old)), after: text(&new) });
            preview.summary = self.path;
        }
        Ok(preview)
    }
}

impl Edit {
    fn work_out(&self, path: &Path, call: &Call) -> Result<Change> {
        let old = current_content(path, call)?;
        let (bom, text) = split_bom(&old);
        let [before, after] = [&self.before, &self.after].map(|part| match bom {
            [] => part.as_bytes(),
            _ => split_bom(part.as_bytes()).1,
        });
        let replaced = self.check_encoding(text).and_then(|()| match self.insert_line {
            Some(Number(line)) => replace::insert(text, line as usize, after),
            None => replace::unique(text, before, after),
        });
        let (text, line) = replaced.context(format_args!("{} is unchanged", self.path))?;
        Ok(Change { new: [bom, &text].concat(), old, line })
    }

    /// Bytes that are not UTF-8 pass through an edit untouched, but UTF-8 must not be mixed in among them.
    fn check_encoding(&self, text: &[u8]) -> Result<()> {
        if (self.before.is_ascii() && self.after.is_ascii()) || str::from_utf8(text).is_ok() {
            return Ok(());
        }
        Err(Error::invalid("it is not UTF-8, so `before` and `after` must be ASCII; for more, use `shell` with iconv"))
    }
}

/// The file, with the changes that the user has not saved yet.
fn current_content(path: &Path, call: &Call) -> Result<Vec<u8>> {
    let saved = files::read_whole(files::open(path, call)?, path.display(), MAX_BYTES)?;
    files::check_text(path, &saved)?;
    // An editor hands over UTF-8 with endings of its own choice, which says nothing of how the file is stored.
    let Some(buffer) = str::from_utf8(&saved).ok().and_then(|_| files::editor_buffer(path, call)) else {
        return Ok(saved);
    };
    let (bom, text) = split_bom(&saved);
    Ok([bom, &replace::splice(text, 0..text.len(), split_bom(buffer.as_bytes()).1)].concat())
}

fn split_bom(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(if bytes.starts_with(BOM) { BOM.len() } else { 0 })
}
