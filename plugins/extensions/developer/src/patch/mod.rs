//! The `apply_patch` tool.

mod hunks;
mod parse;

use std::fs;
use std::path::{Path, PathBuf};

use brant_sdk::extension::Diff;
use brant_sdk::mcp::{CallTool, Offer};
use brant_sdk::path::RealPath;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use self::parse::{Operation, Section};
use crate::text_file::TextFile;
use crate::{Developer, files};

/// Add, change, move and delete files with a patch, in which unchanged lines start with a space:
///
/// *** Begin Patch
///
/// *** Update File: PATH
///
/// @@ optional line above the change
///
/// -old line
///
/// +new line
///
/// *** Add File: PATH
///
/// +line
///
/// *** Delete File: PATH
///
/// *** End Patch
///
/// `*** Move to: PATH` may follow Update File.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    /// The whole patch
    input: String,
}

/// Whether a model has been trained on this tool: OpenAI's, from GPT-5 on.
pub fn is_known_to(model: &str) -> bool {
    let model = model.to_lowercase();
    let version = model.split_once("gpt-").and_then(|(_, rest)| rest.chars().next()?.to_digit(10));
    model.contains("codex") || version.is_some_and(|version| version >= 5)
}

impl Tool<Developer> for ApplyPatch {
    const NAME: &'static str = "apply_patch";
    const OFFER: Offer = Offer::First;
    const IN_PLACE_OF: Option<&'static str> = Some("edit");

    /// Each file changes whole or not at all. One that fails stops the patch, and those before it stay changed.
    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let _turn = brant_save::take_turn();
        let mut done = Vec::new();
        for section in self.sections(developer)? {
            call.check_cancelled()?;
            match section.apply(developer, call) {
                Ok(line) => done.push(line),
                Err(error) if done.is_empty() => return Err(error),
                Err(error) => {
                    let done = done.join("\n");
                    return Ok(ToolResult::error(format!("{error}\nThe patch stopped there. These are done:\n{done}")));
                }
            }
        }
        Ok(ToolResult::text(format!("Success. Updated the following files:\n{}", done.join("\n"))))
    }

    fn preview(self, developer: &Developer, call: &Call) -> Result<Preview> {
        let sections = self.sections(developer)?;
        let mut preview = Preview::default();
        let mut has_all_diffs = true;
        for section in &sections {
            has_all_diffs &= section.add_to(&mut preview, developer, call)?;
        }
        // With no summary the user is shown the patch itself.
        if has_all_diffs {
            preview.summary = sections.iter().map(Section::title).collect::<Vec<_>>().join(", ");
        }
        let only_edits = sections.iter().all(|it| matches!(it.operation, Operation::Update { move_to: None, .. }));
        let (name, field) = if only_edits { ("edit", "after") } else { ("write", "content") };
        let arguments = [("path".into(), sections[0].path.into()), (field.into(), self.input.as_str().into())];
        preview.counts_as = Some(CallTool { name: name.into(), arguments: arguments.into_iter().collect() });
        Ok(preview)
    }
}

impl ApplyPatch {
    /// A file may be named once, as its preview starts from what is on the disk. Deleting it and adding it is an add.
    fn sections(&self, developer: &Developer) -> Result<Vec<Section<'_>>> {
        let mut sections = parse::parse(&self.input).context("no file is changed")?;
        sections.dedup_by(|next, first| {
            // Writing to a link would change the file that it leads to.
            let is_rewrite = first.path == next.path
                && developer.locate(first.path).is_ok_and(|path| !path.is_symlink())
                && matches!((&first.operation, &next.operation), (Operation::Delete, Operation::Add { .. }));
            if is_rewrite {
                std::mem::swap(first, next);
            }
            is_rewrite
        });
        let mut named = std::collections::HashSet::new();
        for path in sections.iter().flat_map(|section| [Some(section.path), section.destination()]).flatten() {
            let located = developer.locate(path)?;
            if !named.insert(located.real_path().unwrap_or(located)) {
                return Err(Error::invalid(format_args!(
                    "no file is changed: {path} is named twice; put all of its hunks in one section"
                )));
            }
        }
        Ok(sections)
    }
}

impl Section<'_> {
    fn destination(&self) -> Option<&str> {
        match self.operation {
            Operation::Update { move_to, .. } => move_to.filter(|path| *path != self.path),
            _ => None,
        }
    }

    /// A diff alone does not show that a file is deleted or moved.
    fn title(&self) -> String {
        match (&self.operation, self.destination()) {
            (Operation::Delete, _) => format!("delete {}", self.path),
            (_, Some(destination)) => format!("move {} to {destination}", self.path),
            _ => self.path.into(),
        }
    }

    /// The file, and its text after the hunks.
    fn updated(&self, path: &Path, call: &Call) -> Result<(TextFile, String)> {
        let file = TextFile::open(path, call)?;
        let new = match &self.operation {
            Operation::Update { hunks, .. } if !hunks.is_empty() => {
                hunks::apply(&file.text, hunks, &|text| files::masked(text, path, call))?
            }
            _ => file.text.clone(),
        };
        Ok((file, new))
    }

    /// Gives the line that reports it.
    fn apply(&self, developer: &Developer, call: &Call) -> Result<String> {
        if let Operation::Add { text } = &self.operation {
            crate::write::replace(&developer.locate(self.path)?, text, call)?;
            return Ok(format!("A {}", self.path));
        }
        let path = developer.locate_existing(self.path)?;
        if let Operation::Delete = self.operation {
            files::check_regular(&path)?;
            fs::remove_file(&path).context(format_args!("cannot delete {}", self.path))?;
            return Ok(format!("D {}", self.path));
        }
        let (file, new) = self.updated(&path, call).context(format_args!("{} is unchanged", self.path))?;
        match self.destination() {
            Some(destination) => file.move_to(&developer.locate(destination)?, &new)?,
            None => file.save_with_endings(&new, call)?,
        }
        Ok(format!("M {}", self.destination().unwrap_or(self.path)))
    }

    /// Adds what it would touch. False if its change cannot be shown as a diff.
    fn add_to(&self, preview: &mut Preview, developer: &Developer, call: &Call) -> Result<bool> {
        let path = developer.locate(self.path)?;
        let destination: Option<PathBuf> = self.destination().map(|path| developer.locate(path)).transpose()?;
        preview.writes.extend([path.clone()].into_iter().chain(destination.clone()));
        let diffs: Vec<Option<Diff>> = match &self.operation {
            Operation::Add { text } => {
                preview.replaces.push(path.clone());
                vec![crate::write::diff(&path, text, call)]
            }
            Operation::Delete => {
                preview.replaces.push(path.clone());
                vec![crate::write::diff(&path, "", call)]
            }
            Operation::Update { .. } => {
                preview.reads.push(path.clone());
                preview.replaces.extend(destination.clone());
                match (self.updated(&path, call), destination) {
                    (Ok((file, new)), Some(to)) => vec![file.diff(""), crate::write::diff(&to, &new, call)],
                    (Ok((file, new)), None) => vec![file.diff(&new)],
                    (Err(_), _) => vec![None],
                }
            }
        };
        let has_all = diffs.iter().all(Option::is_some);
        preview.diffs.extend(diffs.into_iter().flatten());
        Ok(has_all)
    }
}
