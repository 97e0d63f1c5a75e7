//! Finding and reading the files to analyse.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use brant_sdk::service::{GetWithheld, Progress};
use brant_sdk::{Call, Context, Error, Result};
use ignore::WalkBuilder;

use crate::languages::Language;
use crate::outline::Outline;

/// Limit: a file to `analyze`, in bytes. Past it: skipped, and named.
const MAX_FILE_BYTES: u64 = 2 << 20;
/// Limit: source files in a folder to `analyze`. Past it: refused.
const MAX_FILES: usize = 20_000;
/// Limit: the source files of a folder to `analyze` together, in bytes. Past it: refused.
const MAX_FOLDER_BYTES: u64 = 200 << 20;
const MAX_THREADS: usize = 8;

pub struct Source {
    /// Relative to the working folder, if it lies in it.
    pub path: String,
    pub language: &'static str,
    pub lines: usize,
    pub outline: Outline,
}

impl Source {
    pub fn read(path: &Path, working_dir: &Path, call: &Call) -> Result<Self> {
        call.check_cancelled()?;
        let language = Language::of(path).ok_or_else(|| {
            Error::invalid(format_args!("not a source file in one of these languages: {}", Language::names()))
        })?;
        // Opening a pipe would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(Error::invalid("not a regular file"));
        }
        let mut text = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut text)?;
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::invalid(format_args!("over the limit of {} MB", MAX_FILE_BYTES >> 20)));
        }
        if text.contains(&0) {
            return Err(Error::invalid("binary or UTF-16, not UTF-8 text"));
        }
        Ok(Self {
            path: shown(path, working_dir),
            language: language.name,
            lines: text.split_inclusive(|byte| *byte == b'\n').count(),
            outline: Outline::parse(language, &text, call)?,
        })
    }
}

#[derive(Default)]
pub struct Folder {
    pub sources: Vec<Source>,
    /// Each file or folder that could not be read, with the reason.
    pub skipped: Vec<String>,
    /// How many folders lie at the limit of depth, and so were not entered.
    pub unentered: usize,
}

impl Folder {
    /// Reads what is neither hidden nor ignored, in order of name.
    pub fn read(root: &Path, working_dir: &Path, depth: Option<usize>, call: &Call) -> Result<Self> {
        let (mut folder, mut paths, mut bytes) = (Self::default(), Vec::new(), 0);
        let mut walk = WalkBuilder::new(root);
        walk.require_git(false).max_depth(depth).sort_by_file_name(Ord::cmp);
        for entry in walk.filter_entry(|entry| entry.file_name() != "node_modules").build() {
            call.check_cancelled()?;
            let Ok(entry) = entry.map_err(|error| folder.skipped.push(error.to_string())) else { continue };
            let Some(kind) = entry.file_type() else { continue };
            folder.unentered += usize::from(kind.is_dir() && Some(entry.depth()) == depth);
            if kind.is_file() && Language::of(entry.path()).is_some() {
                bytes += entry.metadata().map_or(0, |file| file.len().min(MAX_FILE_BYTES));
                paths.push(entry.into_path());
            }
            if paths.len() > MAX_FILES || bytes > MAX_FOLDER_BYTES {
                let (root, megabytes) = (root.display(), MAX_FOLDER_BYTES >> 20);
                return Err(Error::invalid(format_args!(
                    "{root} holds over {MAX_FILES} source files or {megabytes} MB; name a subfolder, or lower `max_depth`"
                )));
            }
        }
        let withheld = call.request(&GetWithheld { folder: root.into(), paths: paths.clone() })?.paths;
        let withheld: std::collections::BTreeSet<_> = withheld.into_iter().collect();
        paths.retain(|path| !withheld.contains(path));
        folder
            .skipped
            .extend(withheld.iter().map(|path| format!("{}: the user's rules withhold it", shown(path, working_dir))));
        for source in read_all(&paths, working_dir, call) {
            match source {
                Ok(source) => folder.sources.push(source),
                Err(error) => folder.skipped.push(error.message),
            }
        }
        call.check_cancelled().map(|()| folder)
    }
}

fn read_all(paths: &[PathBuf], working_dir: &Path, call: &Call) -> Vec<Result<Source>> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        let path = paths.get(index)?;
        if index % 500 == 499 {
            call.progress(&Progress {
                done: Some(index as u64),
                total: Some(paths.len() as u64),
                ..Progress::default()
            });
        }
        Some((index, Source::read(path, working_dir, call).context(shown(path, working_dir))))
    };
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let mut read: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(|| Vec::from_iter(std::iter::from_fn(take)))).collect();
        threads.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    read.sort_by_key(|(index, _)| *index);
    read.into_iter().map(|(_, source)| source).collect()
}

fn shown(path: &Path, working_dir: &Path) -> String {
    path.strip_prefix(working_dir).unwrap_or(path).display().to_string()
}
