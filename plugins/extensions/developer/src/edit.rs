//! The `edit` tool.

use std::path::Path;

use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::replace::{Replaced, Replacement};
use crate::text_file::TextFile;
use crate::{Developer, files};

/// Limit: changes in one `edit`. Past it: refused.
/// Each change reads the whole file.
const MAX_EDITS: usize = 200;

/// Replace text in a file.
#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    path: String,
    /// The old text: exact, unique, and without line numbers
    before: Option<String>,
    /// The new text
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
    // Small models take `before` and `after` for places in the file.
    const MAIN_ARGUMENTS: &'static [&'static str] =
        &["path", "before as old_string", "after as new_string", "replace_all?"];

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate_existing(&self.path)?;
        let _turn = brant_save::take_turn();
        let change = self.work_out(&path, call)?;
        change.file.save(&change.new, call)?;
        let mut text = format!("Edited {} {}.", self.path, change.reports.join("; "));
        if let Some(name) = self.name_left_behind(&change.new).filter(|_| developer.is_lean()) {
            text += &format!(
                " `{name}` is still used elsewhere in the file. If you are renaming it, call `edit` again with \
                 just \"{name}\" as the old text, and \"replace_all\": true."
            );
        }
        Ok(ToolResult::text(text))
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
            _ => Err(Error::invalid("give both the old text as `before` and the new text as `after`")),
        }
    }

    /// The one name that the edit has taken out, if the file still has it. Small models rename only a definition.
    fn name_left_behind(&self, new: &str) -> Option<&str> {
        let after = self.after.as_deref()?;
        let mut gone = files::words(self.before.as_deref()?).filter(|word| files::words(after).all(|it| it != *word));
        let name = gone.next().filter(|name| name.len() > 2 && name.starts_with(char::is_alphabetic))?;
        (gone.next().is_none() && files::words(new).any(|word| word == name)).then_some(name)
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
