//! Finding changes to submodules, which a patch of the outer repository cannot hold.
//!
//! git would obey a submodule's own config to look into it, and a tool may have written that. So each is compared
//! through the base repository, which only borrows its objects.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use brant_sdk::path::RealPath;
use brant_sdk::process::Spawn;

use crate::checkout;
use crate::program::{Product, Watch};

/// Each submodule's commit, by its path.
type Links = BTreeMap<String, String>;

pub struct Inspector<'a> {
    pub product: &'a Product,
    /// The base repository, as an absolute path.
    pub base: PathBuf,
    pub watch: Watch<'a>,
}

/// The submodules in the output of `ls-files --stage -z`.
pub fn links(listing: &[u8]) -> Links {
    let mut links = Links::new();
    for entry in String::from_utf8_lossy(listing).split('\0') {
        if let Some((commit_and_stage, path)) = entry.strip_prefix("160000 ").and_then(|rest| rest.split_once('\t')) {
            links.insert(path.into(), commit_and_stage.split(' ').next().unwrap_or_default().into());
        }
    }
    links
}

/// The input of `git add --pathspec-from-file`: all of `tree` but for its submodules. One that is gone counts as removed.
pub fn all_but(tree: &Path, links: &Links) -> String {
    let mut paths = String::from(".\0");
    for path in links.keys().filter(|path| is_folder(&tree.join(path))) {
        paths += &format!(":(exclude,literal){path}\0");
    }
    paths
}

impl Inspector<'_> {
    /// Fails if a submodule of `work` was added, was moved to another commit, or differs from its commit.
    pub fn check(&self, work: &Path, recorded: &Links) -> Result<()> {
        let declared = fs::read_to_string(work.join(".gitmodules")).unwrap_or_default();
        if recorded.is_empty() && declared.is_empty() {
            return Ok(());
        }
        let own_index = self.git(work, &work.join(".git/index")).args(["ls-files", "--stage", "-z"]);
        for (path, commit) in links(&self.run(own_index, "")?) {
            // The files of a repository that is merely nested go into the patch.
            let is_submodule =
                recorded.contains_key(&path) || declared.lines().any(|line| line.trim() == format!("path = {path}"));
            if is_submodule && recorded.get(&path) != Some(&commit) {
                bail!("the submodule {path} was added or moved to another commit, which a patch cannot hold");
            }
        }
        for (path, commit) in recorded {
            if !self.is_unchanged(&work.join(path), commit)? {
                bail!(
                    "the submodule {path} was changed, which a patch cannot hold; give its repository a row of its own"
                );
            }
        }
        Ok(())
    }

    fn is_unchanged(&self, tree: &Path, commit: &str) -> Result<bool> {
        // An empty folder is one that nobody has checked out.
        if !is_folder(tree) || fs::read_dir(tree)?.next().is_none() {
            return Ok(true);
        }
        let Some(objects) = objects_of(tree) else { return Ok(false) };
        let git = |args: &[&str], input: &str| {
            let spawn = self.git(tree, &self.base.join("submodule-index")).args(args.iter().copied());
            self.run(spawn.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects.to_string_lossy()), input)
        };
        if git(&["read-tree", commit], "").is_err() {
            return Ok(false);
        }
        let inner = links(&git(&["ls-files", "--stage", "-z"], "")?);
        git(&["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"], &all_but(tree, &inner))?;
        if !git(&["diff-index", "--cached", "--name-only", commit], "")?.is_empty() {
            return Ok(false);
        }
        for (path, commit) in &inner {
            if !self.is_unchanged(&tree.join(path), commit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn git(&self, tree: &Path, index: &Path) -> Spawn {
        let git = checkout::git().args(["--git-dir", &self.base.to_string_lossy(), "--work-tree", "."]);
        git.dir(tree).env("GIT_INDEX_FILE", index.to_string_lossy())
    }

    fn run(&self, spawn: Spawn, input: &str) -> Result<Vec<u8>> {
        self.product.run(spawn, input, self.watch)?.into_stdout()
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// A submodule's `.git` is mostly a file that names the real folder.
fn objects_of(tree: &Path) -> Option<PathBuf> {
    let mut git = tree.join(".git");
    if git.is_file() {
        git = tree.join(fs::read_to_string(&git).ok()?.strip_prefix("gitdir:")?.trim());
    }
    git.join("objects").real_path().ok()
}
