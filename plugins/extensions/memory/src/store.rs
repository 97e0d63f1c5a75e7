//! The memories of one scope: those in our folder, and those inherited from goose's.
//!
//! goose's files are never written. To remove one of its entries is to list it in our `CATEGORY.forgotten`.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use brant_sdk::path::RealPath;
use brant_sdk::{Call, Error, Result};

use crate::entry::{self, Entry};
use crate::files::{self, Turn};

pub struct Store {
    own: PathBuf,
    inherited: Option<PathBuf>,
    /// A project may be a stranger's, so its links are not followed out of this folder.
    boundary: Option<PathBuf>,
}

impl Store {
    pub fn new(own: PathBuf, inherited: Option<PathBuf>, boundary: Option<PathBuf>) -> Self {
        Self { inherited: inherited.filter(|dir| *dir != own), own, boundary }
    }

    pub fn categories(&self) -> Vec<String> {
        let files = self.inherited.iter().chain([&self.own]).flat_map(fs::read_dir).flatten().flatten();
        let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".txt")?.to_owned()));
        names.filter(|name| !name.starts_with('.')).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn own_file(&self, category: &str) -> PathBuf {
        self.own.join(format!("{category}.txt"))
    }

    fn inherited_file(&self, category: &str) -> Option<PathBuf> {
        Some(self.inherited.as_ref()?.join(format!("{category}.txt"))).filter(|path| path.exists())
    }

    fn forgotten_file(&self, category: &str) -> PathBuf {
        self.own.join(format!("{category}.forgotten"))
    }

    /// The files that a category is read from.
    pub fn sources(&self, category: &str) -> Vec<PathBuf> {
        self.inherited_file(category).into_iter().chain([self.own_file(category)]).collect()
    }

    /// The files that a removal may change.
    pub fn targets(&self, category: &str) -> Vec<PathBuf> {
        let forgotten = self.inherited_file(category).map(|_| self.forgotten_file(category));
        [self.own_file(category)].into_iter().chain(forgotten).collect()
    }

    /// A category's entries, the inherited ones first, each once.
    pub fn entries(&self, category: &str) -> Result<Vec<Entry>> {
        let mut entries = self.inherited_entries(category)?;
        entries.extend(self.read(&self.own_file(category))?);
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(entry.clone()));
        Ok(entries)
    }

    fn inherited_entries(&self, category: &str) -> Result<Vec<Entry>> {
        let Some(path) = self.inherited_file(category) else { return Ok(Vec::new()) };
        let forgotten: HashSet<_> = self.read(&self.forgotten_file(category))?.into_iter().collect();
        Ok(self.read(&path)?.into_iter().filter(|entry| !forgotten.contains(entry)).collect())
    }

    pub fn add(&self, category: &str, new: Entry, call: &Call) -> Result<()> {
        let (turn, path) = (self.take_turn(call)?, self.own_file(category));
        let mut entries = self.read(&path)?;
        if !entries.contains(&new) {
            entries.push(new);
        }
        turn.save(&path, &entry::write(&entries))
    }

    /// Removes these entries and no others, whatever another session has added since they were read.
    pub fn remove(&self, category: &str, doomed: &[Entry], call: &Call) -> Result<()> {
        let (turn, path) = (self.take_turn(call)?, self.own_file(category));
        let doomed: HashSet<_> = doomed.iter().collect();
        let (gone, kept): (Vec<_>, Vec<_>) = self.read(&path)?.into_iter().partition(|entry| doomed.contains(entry));
        let mut hidden = self.inherited_entries(category)?;
        hidden.retain(|entry| doomed.contains(entry));
        if !hidden.is_empty() {
            let forgotten = self.forgotten_file(category);
            turn.save(&forgotten, &entry::write(&[self.read(&forgotten)?, hidden].concat()))?;
        }
        if gone.is_empty() { Ok(()) } else { turn.save(&path, &entry::write(&kept)) }
    }

    fn take_turn(&self, call: &Call) -> Result<Turn> {
        self.check_inside(&self.own.join(files::LOCK))?;
        files::take_turn(&self.own, call)
    }

    fn read(&self, path: &Path) -> Result<Vec<Entry>> {
        self.check_inside(path)?;
        Ok(entry::parse(&files::read(path)?))
    }

    fn check_inside(&self, path: &Path) -> Result<()> {
        let Some(boundary) = &self.boundary else { return Ok(()) };
        let nearest = path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(path);
        match (nearest.real_path(), boundary.real_path()?) {
            (Ok(real), boundary) if real.starts_with(&boundary) => Ok(()),
            _ => Err(Error::denied(format_args!("a link leads {} out of the project", path.display()))),
        }
    }
}
