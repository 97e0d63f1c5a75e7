//! The project's files, for `@`, and ranking names by fuzzy match.

use std::cmp::Reverse;
use std::path::Path;

use brant_sdk::path::expand_home_to;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// Limit: files that `@` finds. Past it: the rest need their path typed.
/// More would be a home folder or a whole disk, where a path is better typed.
const MAX_FILES: usize = 300_000;
const MOST_OFFERED: usize = 50;

/// The paths to offer for what follows an `@`. `all` gives the [`list`] of `folder`, or none if that is not ready.
pub fn offered<'a>(
    folder: &Path,
    home: &Path,
    wanted: &str,
    all: impl FnOnce() -> Option<&'a [String]>,
) -> Option<Vec<String>> {
    if wanted.is_empty() || wanted.starts_with(['/', '~']) || wanted.starts_with("./") || wanted.starts_with("..") {
        return Some(starting_with(folder, home, wanted));
    }
    let all = all()?;
    let best = rank(all.iter().map(String::as_str), wanted, MOST_OFFERED).into_iter().map(|at| all[at].as_str());
    // A file that git ignores can still be named in full.
    let named = Some(wanted).filter(|wanted| folder.join(wanted).is_file());
    Some(named.into_iter().chain(best.filter(|path| Some(*path) != named)).map(String::from).collect())
}

/// How a message names `path`, with a space after it unless more of the path may follow.
pub fn mention(path: &str) -> String {
    if path.contains(' ') {
        format!("@\"{path}\" ")
    } else if path.ends_with('/') {
        format!("@{path}")
    } else {
        format!("@{path} ")
    }
}

/// The paths that begin with `start`, one folder deep. Those of folders end in a slash.
pub fn starting_with(working_dir: &Path, home: &Path, start: &str) -> Vec<String> {
    let (parent, start) = start.split_at(start.rfind(std::path::is_separator).map_or(0, |end| end + 1));
    let folder = working_dir.join(expand_home_to(parent, home));
    let entries = brant_base::files::entries(&folder);
    let mut paths: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.starts_with(start) && (!name.starts_with('.') || !start.is_empty()))
        .map(|name| format!("{parent}{name}{}", if folder.join(&name).is_dir() { "/" } else { "" }))
        .collect();
    paths.sort();
    paths
}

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
