//! Putting a recipe's files into its job.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use brant_sdk::path::RealPath;

use super::needs;
use crate::job::{File, Job};
use crate::program::Product;
use crate::table;

/// Limit: the files of a fleet's recipe together, in bytes. Past it: refused.
const MAX_BYTES: u64 = 2 << 20;

/// They keep their places relative to each other, and nothing of where they lay.
pub fn gather(job: &mut Job, recipe: &Path, parts: BTreeSet<&PathBuf>) -> Result<()> {
    let paths = parts.into_iter().map(|path| tidy(path)).chain([Ok(recipe.into())]);
    let paths = paths.collect::<Result<BTreeSet<_>>>()?;
    let root = recipe.ancestors().skip(1).find(|root| paths.iter().all(|path| path.starts_with(root)));
    let root = root.context("the recipe's files must be on one drive")?;
    let name = |path: &Path| {
        let parts = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
        parts.collect::<Vec<_>>().join("/")
    };
    let mut bytes = 0;
    for path in &paths {
        let text = table::read_text(path, MAX_BYTES)?;
        bytes += text.len() as u64;
        ensure!(bytes <= MAX_BYTES, "the recipe's files are over {} MB together", MAX_BYTES >> 20);
        #[cfg(unix)]
        let is_executable = std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o100 != 0;
        #[cfg(not(unix))]
        let is_executable = false;
        job.files.insert(name(path), File { text, is_executable });
    }
    job.recipe = name(recipe);
    Ok(())
}

/// Reads the recipe from a copy, as a worker will, and fails if that reaches for any file outside the copy.
pub fn rehearse(product: &Product, job: &Job, lines: &[String]) -> Result<()> {
    if job.files.len() == 1 {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let copy = folder.path().real_path()?;
    job.unpack(&copy)?;
    let fix = "the recipe would not work elsewhere; name its files by relative paths, without links";
    let (about, answers) = needs::ask(product, &copy.join(&job.recipe).to_string_lossy(), lines).context(fix)?;
    for answer in answers.iter().chain([&about]) {
        let outside = answer.files.iter().find(|path| !path.starts_with(&copy)).map(|path| path.display().to_string());
        if let Some(problem) = answer.error.clone().or(outside) {
            bail!("{fix}: {problem}");
        }
    }
    Ok(())
}

/// Absolute, and without `..`. Links stay as they are, since the recipe goes by their names.
fn tidy(path: &Path) -> Result<PathBuf> {
    let mut tidy = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir { _ = tidy.pop() } else { tidy.push(part) }
    }
    Ok(tidy)
}
