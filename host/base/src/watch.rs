//! Noticing that small files have changed, so that a long-lived process does not go by what they once said.

use std::path::PathBuf;

use brant_sdk::Result;

#[derive(Debug)]
pub struct Watched {
    paths: Vec<PathBuf>,
    /// What each held when it was last taken up. A time and a size would miss a quick second save.
    contents: Vec<Result<String>>,
}

impl Watched {
    /// Make it before the files are first read, so that no change falls between the two.
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { contents: contents(&paths), paths }
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// Calls `take_up` if a file has changed, and says whether one had. A change is new until `take_up` succeeds.
    pub fn if_changed(&mut self, take_up: impl FnOnce(&[PathBuf]) -> Result<()>) -> Result<bool> {
        let now = contents(&self.paths);
        if now == self.contents {
            return Ok(false);
        }
        take_up(&self.paths)?;
        self.contents = now;
        Ok(true)
    }
}

fn contents(paths: &[PathBuf]) -> Vec<Result<String>> {
    paths.iter().map(|path| crate::files::read_text(path)).collect()
}
