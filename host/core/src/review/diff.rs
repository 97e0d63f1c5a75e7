//! The change under review, from git.

use std::io::Read;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Line, Patch};

use crate::{Context, Error, Result};

const MAX_BYTES: u64 = 8 << 20;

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
    /// With a number before each line.
    pub(super) text: String,
    /// The lines that it shows: the new file's, or the old one's if nothing is left.
    pub(super) spans: Vec<RangeInclusive<usize>>,
}

impl Diff {
    /// `range` as `git diff` takes it; with none, all that is not committed. `paths` narrow it.
    pub fn of(folder: &Path, range: Option<&str>, paths: &[String]) -> Result<Self> {
        let root = PathBuf::from(git(folder, &["rev-parse", "--show-toplevel"], &[])?.trim_end_matches('\n'));
        let head = || git(folder, &["rev-parse", "--verify", "HEAD"], &[]);
        let empty_tree = |_| git(folder, &["hash-object", "-t", "tree", "--stdin"], &[]);
        let base = range.map_or_else(|| head().or_else(empty_tree), |range| Ok(range.into()))?;
        // These override the settings that would change the form of the diff, or have a program make it.
        let form = "-c diff.suppressBlankEmpty=false -c core.quotePath=true diff --no-ext-diff --no-textconv --no-color \
            --unified=3 --no-relative --submodule=short --src-prefix=a/ --dst-prefix=b/ --end-of-options";
        let text = git(folder, &form.split_whitespace().chain([base.trim(), "--"]).collect::<Vec<_>>(), paths)?;
        let mut files = Vec::new();
        for patch in PatchSet::parse(&text, ParseOptions::gitdiff()).take_while(|_| !text.is_empty()) {
            let patch = patch.map_err(|error| Error::other(format_args!("cannot read git's diff: {error}")))?;
            let path = match patch.operation() {
                FileOperation::Create(path)
                | FileOperation::Delete(path)
                | FileOperation::Modify { modified: path, .. } => {
                    path.split_once('/').map_or(&**path, |(_, path)| path)
                }
                FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => to,
            };
            // The change under review may itself tell git that its files are binary.
            let as_text = || {
                let only = [format!(":(top,literal){path}")];
                let args = form.replace("--unified", "--text --unified");
                git(folder, &args.split_whitespace().chain([base.trim(), "--"]).collect::<Vec<_>>(), &only).ok()
            };
            let forced = patch.patch().is_binary().then(as_text).flatten().filter(|text| !text.contains('\0'));
            let forced = forced.as_deref().and_then(|text| Patch::from_str(text).ok());
            files.push(FileDiff::new(path, forced.as_ref().or(patch.patch().as_text())));
        }
        let untracked = ["ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--"];
        let untracked = match range {
            None if paths.is_empty() => git(&root, &untracked, &[])?,
            None => git(folder, &untracked, paths)?,
            Some(_) => String::new(),
        };
        let mut bytes = text.len();
        for path in untracked.split_terminator('\0') {
            let file = root.join(path);
            let is_plain = file.symlink_metadata().is_ok_and(|meta| meta.is_file());
            let text = is_plain.then(|| crate::files::read_text(&file).ok()).flatten().filter(|it| !it.contains('\0'));
            bytes += text.as_ref().map_or(0, String::len);
            check_size(bytes)?;
            files.push(FileDiff::new(path, text.as_ref().map(|text| diffy::create_patch("", text)).as_ref()));
        }
        Ok(Self { root, files })
    }
}

impl FileDiff {
    fn new(path: &str, patch: Option<&Patch<'_, str>>) -> Self {
        let mut file = Self { path: path.into(), text: format!("File: {path}\n"), ..Self::default() };
        let hunks = patch.map_or(&[][..], Patch::hunks);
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
                file.added += usize::from(sign == '+');
                file.removed += usize::from(sign == '-');
                let number = (sign != '-' || is_gone).then(|| numbers.next()).flatten();
                let number = number.map(|number| number.to_string()).unwrap_or_default();
                file.text += &format!("{number:>5} {sign}{}\n", text.trim_end_matches(['\r', '\n']));
            }
        }
        file
    }

    /// False if it is binary, or only its name or mode changed.
    pub fn has_lines(&self) -> bool {
        !self.spans.is_empty()
    }
}

fn git(folder: &Path, args: &[&str], paths: &[String]) -> Result<String> {
    let mut errors = tempfile::tempfile()?;
    let mut command = Command::new("git");
    command.args(args).args(paths).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.stderr(errors.try_clone()?).spawn().context("cannot start git")?;
    let mut output = Vec::new();
    let read = child.stdout.take().map(|pipe| pipe.take(MAX_BYTES + 1).read_to_end(&mut output));
    let status = child.wait()?;
    check_size(read.transpose()?.unwrap_or_default())?;
    if !status.success() {
        std::io::Seek::rewind(&mut errors)?;
        return Err(Error::invalid(format_args!("git: {}", std::io::read_to_string(errors)?.trim())));
    }
    Ok(String::from_utf8_lossy(&output).into())
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes as u64 > MAX_BYTES {
        return Err(Error::invalid(format_args!("the diff is over {} MB; narrow it with --files", MAX_BYTES >> 20)));
    }
    Ok(())
}
