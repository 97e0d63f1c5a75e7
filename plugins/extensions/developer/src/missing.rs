//! The error for a path that does not exist, with the nearest ones that do.

use std::path::Path;

use brant_sdk::Error;
use brant_sdk::path::RealPath;

use crate::files;

/// How many entries of the working folder are looked at.
const MAX_VISITED: usize = 5000;
const MAX_SUGGESTED: usize = 5;
/// How alike two names must be, from 0 to 1.
const MIN_LIKENESS: f64 = 0.75;

/// It names only what lies in the working folder, since the gate has not been asked about any other.
pub fn explain(path: &Path, working_dir: &Path) -> Error {
    let relative = |path: &Path| files::one_line(&files::name_within(working_dir, path));
    let nearest: Vec<_> = nearest(path, working_dir).iter().map(|path| relative(path)).collect();
    let hint = if nearest.is_empty() {
        let real = working_dir.real_path().unwrap_or_else(|_| working_dir.into());
        let is_inside = |folder: &&Path| folder.real_path().is_ok_and(|it| it.is_dir() && it.starts_with(&real));
        let folder = path.ancestors().find(is_inside).unwrap_or(working_dir);
        let name = if folder == working_dir { "The working folder".into() } else { relative(folder) };
        format!("{name} holds: {}", files::listing(folder))
    } else {
        format!("The nearest: {}", nearest.join(", "))
    };
    Error::not_found(format_args!("{} does not exist. {hint}", relative(path)))
}

fn nearest(path: &Path, working_dir: &Path) -> Vec<std::path::PathBuf> {
    let lower = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
    let name = lower(path.file_name());
    let stem = lower(path.file_stem());
    let Ok(walk) = files::walk(working_dir) else { return Vec::new() };
    let mut alike = Vec::new();
    for entry in walk.build().flatten().skip(1).take(MAX_VISITED) {
        let mut likeness = strsim::normalized_damerau_levenshtein(&name, &lower(entry.path().file_name()));
        if stem == lower(entry.path().file_stem()) {
            likeness = likeness.max(MIN_LIKENESS);
        }
        if likeness >= MIN_LIKENESS {
            alike.push((likeness, entry.into_path()));
        }
    }
    alike.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    alike.into_iter().take(MAX_SUGGESTED).map(|(_, path)| path).collect()
}
