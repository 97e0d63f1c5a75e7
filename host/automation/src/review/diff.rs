//! The change under review, from git.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use brant_sdk::{Error, Result, text};
use brant_system::files::{argument_of, path_of};
use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{Line, Patch};

use super::git::Git;

/// Limit: a diff to review, in bytes. Past it: refused.
const MAX_BYTES: u64 = 8 << 20;
/// Enough context to make one hunk of a whole file.
const WHOLE_FILE: &str = "--unified=100000000";

pub struct Diff {
    /// The top of the repository.
    pub root: PathBuf,
    pub files: Vec<FileDiff>,
}

#[derive(Default)]
#[non_exhaustive]
pub struct FileDiff {
    /// From the top of the repository.
    pub path: String,
    pub added: usize,
    pub removed: usize,
    /// Why there are no lines to show, though its contents changed.
    pub unread: Option<Unread>,
    /// The size of its lines.
    bytes: usize,
    /// With a number before each line.
    pub(super) text: String,
    /// The lines that it shows: the new file's, or the old one's if nothing is left.
    pub(super) spans: Vec<RangeInclusive<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    Binary,
    /// It may well be text, so a review is not complete without it. Holds the cause.
    Failed(String),
}

impl Diff {
    /// `range` as `git diff` takes it; with none, all that is not committed. `paths` narrow it.
    pub fn of(folder: &Path, range: Option<&str>, paths: &[String]) -> Result<Self> {
        let git = Git { folder, max_bytes: MAX_BYTES };
        let root = path_of(&git.line(&["rev-parse", "--show-toplevel"])?);
        let base = match range {
            Some(range) => range.trim().to_owned(),
            None => {
                let empty_tree = |_| git.line(&["hash-object", "-t", "tree", "--stdin"]);
                text::decode(&git.line(&["rev-parse", "--verify", "HEAD"]).or_else(empty_tree)?).into_owned()
            }
        };
        check_paths(&git, &base, paths)?;

        let output = git.diff(&["--unified=3"], &base, paths)?;
        check_size(output.len())?;
        let mut files = Vec::new();
        let mut bytes = 0;
        let mut add = |file: FileDiff| {
            bytes += file.bytes;
            files.push(file);
            check_size(bytes)
        };
        if !output.is_empty() {
            for patch in PatchSet::parse_bytes(&output, ParseOptions::gitdiff()) {
                add(tracked(&git, &base, &patch.map_err(unreadable_diff)?)?)?;
            }
        }
        if range.is_none() {
            let everything = [":/".to_owned()];
            let list = ["ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--"];
            let (names, warnings) = git.run_with_warnings(&list, if paths.is_empty() { &everything } else { paths })?;
            check_size(names.len())?;
            for name in names.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
                add(untracked(&root, name))?;
            }
            for warning in warnings.lines().filter_map(|it| it.strip_prefix("warning: could not open directory '")) {
                let (name, cause) = warning.rsplit_once("': ").unwrap_or((warning, "git cannot open it"));
                add(FileDiff::failed(name.as_bytes(), cause))?;
            }
        }
        Ok(Self { root, files })
    }
}

/// A path with a slip in it would narrow the review to nothing, and so pass it.
fn check_paths(git: &Git<'_>, base: &str, paths: &[String]) -> Result<()> {
    // A leading colon starts git's own syntax, as for leaving a path out.
    for path in paths.iter().filter(|path| !path.starts_with(':')) {
        let known = git.run(&["ls-files", "--cached", "--others", "--exclude-standard", "--"], &[path])?;
        if known.is_empty() && git.diff(&["--name-only"], base, &[path])?.is_empty() {
            return Err(Error::not_found(format_args!("--files: `{path}` matches no file, or only ignored ones")));
        }
    }
    Ok(())
}

fn tracked(git: &Git<'_>, base: &str, patch: &FilePatch<'_, [u8]>) -> Result<FileDiff> {
    let name: &[u8] = match patch.operation() {
        FileOperation::Create(name) | FileOperation::Delete(name) | FileOperation::Modify { modified: name, .. } => {
            name.splitn(2, |byte| *byte == b'/').last().unwrap_or(name)
        }
        FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => to,
    };
    if let Some(hunks) = patch.patch().as_text() {
        if lines(hunks).any(is_dirty_submodule) {
            return Ok(FileDiff::failed(name, "it is a submodule with changes of its own; review those in there"));
        }
        if lines(hunks).all(|(Line::Context(line) | Line::Delete(line) | Line::Insert(line))| is_utf8(line)) {
            return Ok(FileDiff::new(name, hunks));
        }
    }
    // Git takes UTF-16 for binary, and the change under review may itself tell git that its files are.
    let mut only = OsString::from(":(top,literal)");
    only.push(argument_of(name));
    let output = git.diff(&["--text", WHOLE_FILE], base, &[only])?;
    if output.len() as u64 > MAX_BYTES {
        return Ok(FileDiff::too_large(name, &output));
    }
    let mut old = Vec::new();
    let mut new = Vec::new();
    for patch in PatchSet::parse_bytes(&output, ParseOptions::gitdiff()) {
        let patch = patch.map_err(unreadable_diff)?;
        for line in patch.patch().as_text().into_iter().flat_map(lines) {
            if let Line::Context(bytes) | Line::Delete(bytes) = line {
                old.extend(bytes);
            }
            if let Line::Context(bytes) | Line::Insert(bytes) = line {
                new.extend(bytes);
            }
        }
    }
    Ok(FileDiff::between(name, &old, &new))
}

fn untracked(root: &Path, name: &[u8]) -> FileDiff {
    if name.ends_with(b"/") {
        return FileDiff::failed(name, "it is a repository of its own; review it in there");
    }
    match contents(&root.join(path_of(name))) {
        Ok(bytes) if bytes.len() as u64 > MAX_BYTES => FileDiff::too_large(name, &bytes),
        Ok(bytes) => FileDiff::between(name, b"", &bytes),
        Err(error) => FileDiff::failed(name, &error.to_string()),
    }
}

/// What git would store, up to one byte past the limit. For a link, that is where it points.
fn contents(path: &Path) -> io::Result<Vec<u8>> {
    if path.is_symlink() {
        return Ok(fs::read_link(path)?.into_os_string().into_encoded_bytes());
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn lines<'a>(patch: &'a Patch<'a, [u8]>) -> impl Iterator<Item = Line<'a, [u8]>> {
    patch.hunks().iter().flat_map(|hunk| hunk.lines()).copied()
}

fn is_dirty_submodule(line: Line<'_, [u8]>) -> bool {
    matches!(line, Line::Insert(text) if text.starts_with(b"Subproject commit ") && text.ends_with(b"-dirty\n"))
}

fn is_utf8(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok()
}

/// A script still runs with a NUL in it, so that alone does not do. Of compressed data, one byte in ten is a control.
fn is_binary(bytes: &[u8]) -> bool {
    let is_control = |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    text::is_binary(bytes) && bytes.iter().filter(is_control).count() * 20 > bytes.len()
}

fn unreadable_diff(error: impl std::fmt::Display) -> Error {
    Error::other(format_args!("cannot read git's diff: {error}"))
}

impl FileDiff {
    fn unread(name: &[u8], why: Unread) -> Self {
        Self { path: text::decode(name).into(), unread: Some(why), ..Self::default() }
    }

    pub(super) fn failed(name: &[u8], cause: &str) -> Self {
        Self::unread(name, Unread::Failed(cause.into()))
    }

    fn too_large(name: &[u8], start: &[u8]) -> Self {
        if is_binary(start) {
            return Self::unread(name, Unread::Binary);
        }
        Self::failed(name, &format!("it is over {} MB", MAX_BYTES >> 20))
    }

    fn between(name: &[u8], old: &[u8], new: &[u8]) -> Self {
        if is_binary(new) || (is_binary(old) && new.is_empty()) {
            return Self::unread(name, Unread::Binary);
        }
        let old = if is_binary(old) { "".into() } else { text::decode(old) };
        Self::new(name, &diffy::create_patch_bytes(old.as_bytes(), text::decode(new).as_bytes()))
    }

    /// The lines of `patch` are UTF-8.
    fn new(name: &[u8], patch: &Patch<'_, [u8]>) -> Self {
        let mut file = Self { path: text::decode(name).into(), ..Self::default() };
        let hunks = patch.hunks();
        let is_gone = hunks.iter().all(|hunk| hunk.new_range().is_empty());
        for hunk in hunks {
            let range = if is_gone { hunk.old_range() } else { hunk.new_range() };
            file.spans.extend((!range.is_empty()).then(|| range.start()..=range.end() - 1));
            file.text += "@@\n";
            let mut numbers = range.start()..;
            for line in hunk.lines() {
                let (sign, text) = match *line {
                    Line::Context(text) => (' ', text),
                    Line::Delete(text) => ('-', text),
                    Line::Insert(text) => ('+', text),
                };
                file.bytes += text.len();
                let text = String::from_utf8_lossy(text).replace('\0', "␀");
                file.added += usize::from(sign == '+');
                file.removed += usize::from(sign == '-');
                let number = (sign != '-' || is_gone).then(|| numbers.next()).flatten();
                let number = number.map(|number| number.to_string()).unwrap_or_default();
                file.text += &format!("{number:>5} {sign}{}\n", text.trim_end_matches(['\r', '\n']));
            }
        }
        file
    }

    /// False if it is unread, or only its name or mode changed.
    pub fn has_lines(&self) -> bool {
        !self.spans.is_empty()
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes as u64 > MAX_BYTES {
        return Err(Error::invalid(format_args!("the diff is over {} MB; narrow it with --files", MAX_BYTES >> 20)));
    }
    Ok(())
}
