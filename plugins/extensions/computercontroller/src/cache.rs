//! Where downloads, screenshots and long results are kept, and the `cache` tool.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_sdk::{Call, Content, Context, Error, Preview, Result, Tool, ToolResult, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Computer, PAGE_BYTES, files, lenient, required};

/// The strictest vendor's limits for a picture.
const MAX_SIDE: usize = 2000;
const MAX_PICTURE_BYTES: usize = 3_700_000;

/// Limit: the cache of `computercontroller`, in bytes. Past it: the oldest files go, once they are a day old.
const KEPT_BYTES: u64 = 256 << 20;
/// A younger file stays all the same, as a model may have been told of it and not yet have used it.
const KEPT_AT_LEAST: Duration = Duration::from_hours(24);
/// What the name of a file that is kept here starts with. A dash, random letters and an extension follow.
const KINDS: [&str; 7] = ["docx", "page", "pdf", "screen", "script", "web", "xlsx"];
const RANDOM_LETTERS: usize = 6;

pub struct Cache {
    pub dir: PathBuf,
}

impl Cache {
    /// Keeps `bytes` in a new file, which only the user can read.
    pub fn keep(&self, kind: &str, extension: &str, bytes: &[u8]) -> Result<PathBuf> {
        debug_assert!(KINDS.contains(&kind), "a file of this kind would never be pruned");
        self.prune();
        let write = || {
            fs::create_dir_all(&self.dir)?;
            let (prefix, suffix) = (format!("{kind}-"), format!(".{extension}"));
            let mut file = tempfile::Builder::new()
                .prefix(&prefix)
                .suffix(&suffix)
                .rand_bytes(RANDOM_LETTERS)
                .tempfile_in(&self.dir)?;
            file.write_all(bytes)?;
            std::io::Result::Ok(file.keep()?.1)
        };
        write().context(format_args!("cannot write in {}", self.dir.display()))
    }

    /// `text` if it is short, and else its start and where the rest is.
    pub fn shorten(&self, kind: &str, text: String) -> Result<String> {
        match text.len() > PAGE_BYTES {
            true => Ok(page(&text, 0, &self.keep(kind, "txt", text.as_bytes())?)),
            false => Ok(text),
        }
    }

    /// Any tool may write in the folder, or make it a link to one of the user's, so only our own files count and go.
    fn prune(&self) {
        let mut bytes = 0;
        for (path, file) in self.entries().into_iter().filter(|(path, _)| has_our_name(path)) {
            bytes += file.len();
            let is_old = file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_AT_LEAST));
            if bytes > KEPT_BYTES && is_old {
                // Another process may have got there first.
                let _ = fs::remove_file(path);
            }
        }
    }

    /// The newest first.
    fn entries(&self) -> Vec<(PathBuf, fs::Metadata)> {
        let found = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let mut found: Vec<_> = found.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        found.retain(|(_, metadata)| metadata.is_file());
        found.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
        found
    }

    /// A file of the cache, by its name or whole path. Nothing leads out of the folder, not even a link.
    fn find(&self, name: &str) -> Result<PathBuf> {
        let path = self.dir.join(name);
        let inside = path.parent() == Some(&self.dir) && path.symlink_metadata().is_ok_and(|it| it.is_file());
        inside.then_some(path).ok_or_else(|| Error::not_found(format_args!("`{name}` is not in the cache; `list` it")))
    }
}

/// Whether it is named as [`Cache::keep`] names files.
fn has_our_name(path: &Path) -> bool {
    let parts = path.file_stem().and_then(|stem| stem.to_str()?.split_once('-'));
    parts.is_some_and(|(kind, random)| {
        KINDS.contains(&kind) && random.len() == RANDOM_LETTERS && random.bytes().all(|it| it.is_ascii_alphanumeric())
    })
}

/// One page of `text`, which is the content of the cached `file`.
pub fn page(text: &str, offset: usize, file: &Path) -> String {
    let start = text.floor_char_boundary(offset);
    let end = brant_sdk::text::floor_word_boundary(text, start + PAGE_BYTES);
    let mut page = text[start..end].to_owned();
    if end < text.len() {
        let (left, file) = (text.len() - end, file.display());
        page += &format!("\n[{left} more bytes: `cache` view {file} with offset {end}]");
    }
    page
}

/// A cached PNG, shown to the model if every vendor would take it.
pub fn show_picture(png: &[u8], file: &Path) -> Result<Vec<Content>> {
    let size = imagesize::blob_size(png).context("the screenshot is not a picture")?;
    let note = format!("Saved {} ({}x{}).", file.display(), size.width, size.height);
    if size.width.max(size.height) > MAX_SIDE || png.len() > MAX_PICTURE_BYTES {
        return Ok(vec![Content::text(note + " It is too large to show; `read_image` scales and crops.")]);
    }
    Ok(vec![Content::text(note), Content::Image { data: BASE64_STANDARD.encode(png), mime_type: "image/png".into() }])
}

/// List, view or delete the files that these tools saved.
#[derive(Deserialize, JsonSchema)]
pub struct CacheTool {
    command: Command,
    path: Option<String>,
    /// Byte to view from
    #[serde(default, deserialize_with = "lenient::whole")]
    offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Command {
    List,
    View,
    Delete,
    Clear,
}

impl Tool<Computer> for CacheTool {
    const NAME: &'static str = "cache";

    fn run(self, Computer { cache, .. }: &Computer, _call: &Call) -> Result<ToolResult> {
        let remove = |path: &Path| fs::remove_file(path).context(format_args!("cannot delete {}", path.display()));
        Ok(ToolResult::text(match self.command {
            Command::List => {
                let entries = cache.entries().into_iter();
                let lines = entries.map(|(path, metadata)| format!("{} ({} bytes)", path.display(), metadata.len()));
                let list = lines.collect::<Vec<_>>().join("\n");
                if list.is_empty() { "The cache is empty.".into() } else { list }
            }
            Command::View => {
                let file = cache.find(&required(self.path, "path")?)?;
                let bytes = files::read(&file)?;
                if text::is_binary(&bytes) {
                    return Err(Error::invalid(format_args!("{} is not text", file.display())));
                }
                page(&text::decode(&bytes), self.offset.unwrap_or(0) as usize, &file)
            }
            Command::Delete => {
                let file = cache.find(&required(self.path, "path")?)?;
                remove(&file)?;
                format!("Deleted {}.", file.display())
            }
            Command::Clear => {
                cache.entries().iter().try_for_each(|(path, _)| remove(path))?;
                "The cache is empty.".into()
            }
        }))
    }

    fn preview(self, Computer { cache, .. }: &Computer, _call: &Call) -> Result<Preview> {
        let paths = vec![match self.command {
            Command::List | Command::Clear => cache.dir.clone(),
            Command::View | Command::Delete => cache.find(&required(self.path, "path")?)?,
        }];
        Ok(match self.command {
            Command::List | Command::View => Preview { reads: paths, ..Preview::default() },
            Command::Delete | Command::Clear => Preview { writes: paths, ..Preview::default() },
        })
    }
}
