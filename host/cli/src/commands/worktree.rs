//! `--worktree`: a checkout of its own for one session.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use brant_sdk::{Context, Error, Result, text};

use crate::out;

/// Makes the worktree `name`, unless it is there, and gives the place in it that matches the current folder.
///
/// It lies beside the repository, where no search of the project comes upon it, and is never removed here.
pub fn enter(name: &str) -> Result<PathBuf> {
    let name =
        if name.is_empty() { jiff::Timestamp::now().strftime("work-%m%d-%H%M%S").to_string() } else { name.into() };
    if name.starts_with(['-', '.']) || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return Err(Error::invalid(format_args!("--worktree: `{name}` must be letters, digits, `-`, `_` and `.`")));
    }
    // The first is the main one, also when this is run in another.
    let listed = git(&["worktree", "list", "--porcelain"])?;
    let mut known = listed.lines().filter_map(|line| line.strip_prefix("worktree ")).map(Path::new);
    let main = known.next().ok_or_else(|| Error::other("--worktree: git lists no checkout"))?;
    let folder = main.with_added_extension("worktrees").join(&name);
    if !known.any(|path| path == folder) {
        let place = folder.to_string_lossy();
        if git(&["show-ref", "--verify", &format!("refs/heads/{name}")]).is_ok() {
            git(&["worktree", "add", &place, &name])?;
        } else {
            git(&["worktree", "add", "-b", &name, &place])?;
        }
    }
    out::note(out::inert(&format!("Working in {}, on the branch {name}.", folder.display())));
    let same_place = folder.join(git(&["rev-parse", "--show-prefix"])?.trim_end_matches(['\n', '/']));
    Ok(if same_place.is_dir() { same_place } else { folder })
}

fn git(args: &[&str]) -> Result<String> {
    let output =
        Command::new("git").args(args).stdin(Stdio::null()).output().context("--worktree: cannot start git")?;
    if !output.status.success() {
        return Err(Error::other(format_args!("--worktree: {}", text::decode(&output.stderr).trim())));
    }
    Ok(text::decode(&output.stdout).into())
}
