//! The `tree` tool.

use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Error, Preview, Result, Tool, ToolResult};
use ignore::DirEntry;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::number::Number;
use crate::{Developer, PAGE_BYTES, files};

/// Limit: entries of one `tree`. Past it: it says that it stopped.
const MAX_ENTRIES: usize = 1000;
/// A larger file is shown with its size, as counting its lines would take long.
const MAX_COUNTED_BYTES: usize = 2 << 20;

/// List a folder's files with their line counts.
#[derive(Deserialize, JsonSchema)]
pub struct Tree {
    path: Option<String>,
    /// Default 2
    depth: Option<Number>,
}

impl Tool<Developer> for Tree {
    const NAME: &'static str = "tree";
    const READ_ONLY: bool = true;
    const OFFER: Offer = Offer::UnlessLean;

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let root = developer.locate_existing(self.path())?;
        if root.is_file() {
            return Err(Error::invalid(format_args!("{} is a file; use `read`", root.display())));
        }
        root.read_dir().map_err(|error| files::unreachable_path(&root, error))?;
        let depth = Some(self.depth.map_or(2, |depth| depth.0 as usize)).filter(|depth| *depth > 0);
        let entries = files::walk(&root)?.max_depth(depth).build().flatten();
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for entry in entries.filter(|entry| entry.depth() > 0) {
            call.check_cancelled()?;
            let row =
                format!("{}{}{}", "  ".repeat(entry.depth() - 1), entry.file_name().display(), detail(&entry, call));
            bytes += row.len() + 1;
            if rows.len() == MAX_ENTRIES || bytes > PAGE_BYTES {
                rows.push(format!("[Stopped after {} entries. Lower `depth`, or name a subfolder.]", rows.len()));
                break;
            }
            rows.push(row);
        }
        Ok(ToolResult::text(if rows.is_empty() { "[No files, or only ignored ones.]".into() } else { rows.join("\n") }))
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        Ok(Preview { summary: self.path().into(), reads: vec![developer.locate(self.path())?], ..Preview::default() })
    }
}

impl Tree {
    fn path(&self) -> &str {
        self.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".")
    }
}

/// What follows an entry's name.
fn detail(entry: &DirEntry, call: &Call) -> String {
    let path = entry.path();
    let Ok(metadata) = entry.metadata() else { return String::new() };
    if metadata.is_dir() {
        return "/".into();
    }
    if metadata.is_symlink() {
        return format!(" -> {}", path.read_link().unwrap_or_default().display());
    }
    if !metadata.is_file() {
        return " (special)".into();
    }
    let count = || {
        let bytes = files::read_whole(files::open(path, call).ok()?, path.display(), MAX_COUNTED_BYTES).ok()?;
        files::check_text(path, &bytes).ok().map(|()| files::lines(files::count_lines(&bytes)))
    };
    let length = (metadata.len() <= MAX_COUNTED_BYTES as u64).then(count).flatten();
    format!(" ({})", length.unwrap_or_else(|| format!("{} bytes", metadata.len())))
}
