//! The files that a program reaches beneath a folder.

use std::path::{Path, PathBuf};

use crate::shell::Filter;
use globset::{GlobBuilder, GlobSet};
use ignore::WalkBuilder;

const MAX_ENTRIES: usize = 200_000;

/// What `filter` lets through beneath `root`, links not followed. None if there is too much to go through.
pub fn beneath(root: &Path, filter: &Filter) -> Option<Vec<PathBuf>> {
    let only = globs(&filter.only);
    let except = globs(&filter.except);
    let top = root.to_owned();
    let skips_git = filter.skips_ignored;
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(filter.skips_ignored).hidden(filter.skips_hidden).filter_entry(move |entry| {
        let is_git = skips_git && entry.file_name() == ".git";
        !is_git && !except.as_ref().is_some_and(|except| fits(except, entry.path(), &top))
    });
    let mut found = Vec::new();
    for (count, entry) in walk.build().flatten().enumerate() {
        if count == MAX_ENTRIES {
            return None;
        }
        let is_wanted = match &only {
            Some(only) => fits(only, entry.path(), root),
            None => !entry.file_type().is_some_and(|kind| kind.is_dir()),
        };
        if is_wanted {
            found.push(entry.into_path());
        }
    }
    Some(found)
}

fn fits(globs: &GlobSet, path: &Path, root: &Path) -> bool {
    let within = path.strip_prefix(root).unwrap_or(path);
    // For `find`, a path starts with the folder that it was given.
    let from_root = || Path::new(".").join(root.file_name().unwrap_or_default()).join(within);
    globs.is_match(path.file_name().unwrap_or_default()) || globs.is_match(within) || globs.is_match(from_root())
}

/// None if there are none, or one is not understood; the filter then leaves nothing out.
fn globs(patterns: &[String]) -> Option<GlobSet> {
    let build = |pattern: &String| {
        GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/')).case_insensitive(true).build()
    };
    let built: Vec<_> = patterns.iter().map(build).collect::<Result<_, _>>().ok()?;
    if built.is_empty() { None } else { GlobSet::new(built).ok() }
}
