//! Opening files without hanging on pipes and devices, or filling memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use brant_sdk::service::{MaskText, ReadBuffer};
use brant_sdk::{Call, Context, Error, Result, text};
use ignore::WalkBuilder;

/// Limit: a file to `edit`, in bytes. Past it: refused.
/// It is held in memory, as is one whose encoding must be found.
pub const MAX_WHOLE_BYTES: usize = 32 << 20;
/// Limit: a file whose change is shown as a diff, in bytes. Past it: the call's arguments are shown instead.
pub const MAX_DIFF_BYTES: usize = 2 << 20;

/// Fails unless `path` is, or links to, a regular file.
pub fn check_regular(path: &Path) -> Result<()> {
    let shown = path.display();
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => Ok(()),
        Ok(metadata) if metadata.is_dir() => {
            Err(Error::invalid(format_args!("{shown} is a folder; name a file in it. It holds: {}", listing(path))))
        }
        Ok(_) => Err(Error::invalid(format_args!("{shown} is a pipe, socket or device, not a file; use `shell`"))),
        Err(error) => Err(unreachable_path(path, error)),
    }
}

pub fn unreachable_path(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::not_found(format_args!("{} does not exist", path.display())),
        _ => Error::other(format_args!("cannot open {}: {error}", path.display())),
    }
}

/// Opens a regular file. Reading it fails once the call is cancelled.
pub fn open<'a>(path: &Path, call: &'a Call) -> Result<impl Read + use<'a>> {
    check_regular(path)?;
    Ok(Cancellable { file: File::open(path).map_err(|error| unreachable_path(path, error))?, call })
}

/// All that `reader` has, unless that is over `limit` bytes.
pub fn read_whole(reader: impl Read, name: impl std::fmt::Display, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes).context(format_args!("cannot read {name}"))?;
    if bytes.len() > limit {
        return Err(Error::invalid(format_args!(
            "{name} is over this tool's limit of {} MB; use `shell`",
            limit >> 20
        )));
    }
    Ok(bytes)
}

/// Fails if a file that starts with `bytes` is not text that these tools understand.
pub fn check_text(path: &Path, bytes: &[u8]) -> Result<()> {
    if text::is_binary(bytes) {
        let advice = "use `read_image` for a picture, or else `shell`";
        return Err(Error::invalid(format_args!("{} is binary; {advice}", path.display())));
    }
    Ok(())
}

/// Whether a file is too large to be held in memory.
pub fn is_huge(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > MAX_WHOLE_BYTES as u64)
}

/// The file as the user's editor holds it. An editor that cannot say leaves us with the disk.
pub fn editor_buffer(path: &Path, call: &Call) -> Option<String> {
    call.request(&ReadBuffer { path: path.into() }).ok()?.text
}

/// Walks `root` in order of name, leaving out version control's folders and what ignore files name.
pub fn walk(root: &Path) -> Result<WalkBuilder> {
    root.metadata().map_err(|error| unreachable_path(root, error))?;
    let mut walk = WalkBuilder::new(root);
    walk.require_git(false).hidden(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| [".git", ".hg", ".jj", ".svn"].iter().all(|name| entry.file_name() != *name));
    Ok(walk)
}

/// What a folder holds, on one line: every file if there are few, and else the names at its top.
pub fn listing(folder: &Path) -> String {
    const MAX_NAMES: usize = 40;
    const FEW: usize = 20;
    let names_down_to = |depth, most| -> Vec<_> {
        let entries = walk(folder).into_iter().flat_map(|mut walk| walk.max_depth(depth).build().flatten().skip(1));
        let name = |entry: ignore::DirEntry| {
            let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
            one_line(&format!("{}{slash}", name_within(folder, entry.path())))
        };
        entries.take(most).map(name).collect()
    };
    let mut names = names_down_to(None, FEW + 1);
    if names.len() > FEW {
        names = names_down_to(Some(1), MAX_NAMES + 1);
    } else {
        let all = names.clone();
        names.retain(|name| !name.ends_with('/') || !all.iter().any(|other| other != name && other.starts_with(name)));
    }
    if let Some(one_too_many) = names.get_mut(MAX_NAMES) {
        *one_too_many = "and more".into();
    }
    if names.is_empty() { "nothing".into() } else { names.join(", ") }
}

/// `path` as seen from `folder`, if it lies there. It has slashes on every system, so that it can stand in a command.
pub fn name_within(folder: &Path, path: &Path) -> String {
    path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A name as it can stand in a list. Whoever made it must not be able to end that list, or a tag around it.
pub fn one_line(name: &str) -> String {
    name.replace(|c: char| c.is_control() || c == '<', "?")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn count_newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Counts a last line that has no ending too.
pub fn count_lines(bytes: &[u8]) -> usize {
    count_newlines(bytes) + usize::from(bytes.last().is_some_and(|last| *last != b'\n'))
}

/// Such as `1 line` or `2 lines`.
pub fn lines(count: usize) -> String {
    format!("{count} line{}", if count == 1 { "" } else { "s" })
}

/// Text from `path` without its secrets. The host masks every result, but would not know a secret that was cut.
pub fn masked(text: &str, path: &Path, call: &Call) -> Result<String> {
    Ok(call.request(&MaskText { text: text.into(), path: Some(path.into()) })?.text)
}

/// A [masked] line to quote to the model: without its ending, and if it is long, only the part around `focus`.
pub fn excerpt(line: &str, focus: usize) -> String {
    /// Limit: a line that `search` shows, in bytes. Past it: cut around the match.
    const MAX_BYTES: usize = 300;
    const LEAD_BYTES: usize = 100;
    let line = line.trim_end_matches(['\r', '\n']);
    let start = focus.saturating_sub(LEAD_BYTES).min(line.len().saturating_sub(MAX_BYTES));
    let end = brant_sdk::text::ceil_word_boundary(line, start + MAX_BYTES);
    let start = brant_sdk::text::floor_word_boundary(line, start);
    let before = if start > 0 { "[...] " } else { "" };
    let after = if end < line.len() { " [...]" } else { "" };
    format!("{before}{}{after}", &line[start..end])
}

struct Cancellable<'a> {
    file: File,
    call: &'a Call,
}

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call.check_cancelled().map_err(io::Error::other)?;
        self.file.read(buffer)
    }
}
