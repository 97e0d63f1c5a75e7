//! The project's files, for `@`, and ranking names by fuzzy match.

use std::cmp::Reverse;
use std::path::Path;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// More would be a home folder or a whole disk, where a path is better typed.
const MAX_FILES: usize = 300_000;

/// The files and folders under `folder` that git does not ignore. Those of folders end in a slash.
pub fn list(folder: &Path) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let name = |entry: ignore::DirEntry| {
        let end = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some(format!("{}{end}", entry.path().strip_prefix(folder).ok()?.to_str()?))
    };
    walk.build().flatten().skip(1).filter_map(name).take(MAX_FILES).collect()
}

/// The places in `names` of the `most` best matches for `wanted`, the best first. Equal ones keep their order.
pub fn rank<'a>(names: impl Iterator<Item = &'a str>, wanted: &str, most: usize) -> Vec<usize> {
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let pattern = Pattern::new(wanted, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
    let mut characters = Vec::new();
    let mut matches = Vec::new();
    for (at, name) in names.enumerate() {
        if let Some(score) = pattern.score(Utf32Str::new(name, &mut characters), &mut matcher) {
            let length = if wanted.is_empty() { 0 } else { name.len() };
            matches.push((name != wanted, Reverse(score), length, at));
        }
    }
    if matches.len() > most {
        matches.select_nth_unstable(most);
        matches.truncate(most);
    }
    matches.sort_unstable();
    matches.into_iter().map(|(.., at)| at).collect()
}
