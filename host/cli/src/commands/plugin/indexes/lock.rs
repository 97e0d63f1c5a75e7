//! `plugin lock` and `plugin mirror`, and the lock's file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_config::plugin_lock::{self, Lock, Pin};
use brant_context::App;
use brant_index::{Held, Index, OpenIndex, Release, SetBy};
use brant_sdk::{Context, Error, Result};

use super::progress::Bar;
use super::{indexes, location, manager};
use crate::commands::plugin::done;
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// Pin only these anew, and keep the lock's other pins [default: all that came from an index, and no others]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The lock [default: plugins.lock in this program's folder of the project]
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Mirror {
    #[command(flatten)]
    source: Source,
    /// oci://HOST/NAME, or a folder
    #[arg(long, value_name = "INDEX")]
    to: String,
}

// A lock, and where to get what it pins. A doc comment would replace the help of the commands that take it.
#[derive(clap::Args)]
pub struct Source {
    /// The lock [default: the project's, or else the policy's]
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Take everything from this mirror, and contact no other index
    #[arg(long, value_name = "INDEX")]
    from: Option<String>,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let file = self.file.clone().map_or_else(|| projects_file(app), Ok)?;
        let old = files::optional(Lock::read(&file))?.unwrap_or_default();
        // After a sync, the lock may be all that knows an index.
        let mut known = indexes_of(&old, &file)?;
        for index in indexes(app).all()? {
            if !known.iter().any(|other| other.location == index.location) {
                known.push(index);
            }
        }
        let mut lock = Lock::default();
        if !self.names.is_empty() {
            lock.plugins.extend(old.plugins.iter().filter(|pin| !self.names.contains(&pin.name)).cloned());
            lock.indexes = old.indexes.clone();
            lock.indexes.retain(|name, _| lock.plugins.iter().any(|pin| pin.index == *name));
        }
        let mut opened: Vec<OpenIndex> = Vec::new();
        for held in self.chosen(app)? {
            let index = held.index_among(&known).ok_or_else(|| {
                Error::not_found(format_args!("{} came from the index {}; add that first", held.name, held.origin))
            })?;
            let position = opened.iter().position(|open| open.index.location == index.location);
            if position.is_none() {
                opened.push(indexes(app).open(index)?);
            }
            let catalogue = &opened[position.unwrap_or(opened.len() - 1)].catalogue;
            let release = held.release_in(catalogue).ok_or_else(|| {
                Error::denied(format_args!(
                    "{index} lacks the installed {} {}; install it again",
                    held.name, held.version
                ))
            })?;
            release.check_not_withdrawn().map_err(|why| {
                Error::denied(format_args!("{why}; run `{} plugin update {}` first", app.brand.name, held.name))
            })?;
            // One that the lock had stays as it is written, with a relative path too.
            let entry = old.indexes.get(&index.name).filter(|_| index.set_by == SetBy::Lock);
            let mut entry = entry.cloned().unwrap_or_else(|| index.entry());
            entry.id = Some(catalogue.id.clone());
            let other = lock.indexes.insert(index.name.clone(), entry.clone());
            if other.is_some_and(|other| other.location != entry.location || other.key != entry.key) {
                return Err(Error::invalid(format_args!(
                    "the lock has another index called {}; rename yours",
                    index.name
                )));
            }
            lock.plugins.push(release.pin(&index.name));
        }
        let mut lines = differences(&old.plugins, &lock.plugins);
        lines.push(format!("{} pins {}.", file.display(), count(lock.plugins.len())));
        lock.write(&file)?;
        done(lines.join("\n"))
    }

    fn chosen(&self, app: &App) -> Result<Vec<Held>> {
        let mut chosen = manager(app).held()?;
        chosen.retain(|held| self.names.is_empty() || self.names.contains(&held.name));
        for held in chosen.iter().filter(|held| held.index.is_none()) {
            out::warning(format_args!("{} is left out: it came from {}, not from an index", held.name, held.origin));
        }
        chosen.retain(|held| held.index.is_some());
        if let Some(name) = self.names.iter().find(|name| !chosen.iter().any(|held| held.name == **name)) {
            return Err(Error::not_found(format_args!("{name} has not been installed from an index")));
        }
        if chosen.is_empty() {
            return Err(Error::not_found("nothing has been installed from an index, so there is nothing to lock"));
        }
        Ok(chosen)
    }
}

impl Mirror {
    pub fn run(self, app: &App) -> Result<Status> {
        let to = location(app, &self.to)?;
        let (lock, sources) = self.source.open(app)?;
        let mut releases = Vec::new();
        for pin in &lock.plugins {
            let from = &sources[&pin.index];
            releases.push((from, pinned(app, from, pin)?));
        }
        let bar = Bar::default();
        brant_index::mirror(&indexes(app), &releases, &to, &|release, done, total| bar.show(release, done, total))?;
        drop(bar);
        let mut report = format!("Copied {} to {to}, for every platform.", count(releases.len()));
        if let Some(expires) = sources.values().map(|source| source.catalogue.expires).min() {
            report += &format!(" The copy can be used until {}.", expires.strftime("%F"));
        }
        done(report)
    }
}

impl Source {
    /// The lock, and by name the indexes that its pins are from.
    pub fn open(&self, app: &App) -> Result<(Lock, BTreeMap<String, OpenIndex>)> {
        let file = self.file(app)?;
        let lock = files::optional(Lock::read(&file))?.ok_or_else(|| {
            let fix = format!("make one with `{} plugin lock`, or name one with --file", app.brand.name);
            Error::not_found(format_args!("{}: there is no lock; {fix}", file.display()))
        })?;
        let mirror = self.from.as_deref().map(|from| location(app, from)).transpose()?;
        let mut sources = BTreeMap::new();
        for index in indexes_of(&lock, &file)? {
            if lock.plugins.iter().any(|pin| pin.index == index.name) {
                let open = indexes(app).open_mirror(&index, mirror.as_ref().unwrap_or(&index.location))?;
                sources.insert(index.name, open);
            }
        }
        Ok((lock, sources))
    }

    fn file(&self, app: &App) -> Result<PathBuf> {
        if let Some(file) = &self.file {
            return Ok(file.clone());
        }
        let projects = projects_file(app)?;
        Ok(app.policy.lock_file().filter(|_| files::is_absent(&projects)).unwrap_or(projects))
    }
}

/// The release that a lock pins, if it is still what the lock says and has not been withdrawn.
pub fn pinned<'a>(app: &App, from: &'a OpenIndex, pin: &Pin) -> Result<&'a Release> {
    let with_fix = |mut error: Error| {
        let command = &app.brand.name;
        error.message += &format!("; get a newer lock, or install the right version and run `{command} plugin lock`");
        error
    };
    let release = from.catalogue.pinned(pin).map_err(with_fix)?;
    manager(app).check_not_withdrawn(release).map_err(with_fix)?;
    Ok(release)
}

fn projects_file(app: &App) -> Result<PathBuf> {
    let here = std::env::current_dir().context("the working folder")?;
    Ok(plugin_lock::file_in(app.paths.project(&here), &app.brand.project_dir_name()))
}

fn indexes_of(lock: &Lock, file: &Path) -> Result<Vec<Index>> {
    lock.indexes.iter().map(|(name, entry)| Index::read(name, entry, file, SetBy::Lock)).collect()
}

fn differences(old: &[Pin], new: &[Pin]) -> Vec<String> {
    let mut lines = Vec::new();
    for pin in new.iter().filter(|pin| !old.contains(pin)) {
        lines.push(format!("Pinned {} {}.", pin.name, pin.version));
    }
    for pin in old.iter().filter(|pin| !new.iter().any(|new| new.name == pin.name)) {
        lines.push(format!("Dropped {} {}, which you have not installed from an index.", pin.name, pin.version));
    }
    lines
}

pub fn count(versions: usize) -> String {
    if versions == 1 { "1 version".into() } else { format!("{versions} versions") }
}
