//! `storage list|clear`: the folders that grow with use.

use std::fs;
use std::path::{Path, PathBuf};

use brant_base::files::entries;
use brant_config::paths::{PLUGIN_CACHE, PLUGIN_DATA};
use brant_context::App;
use brant_os::sandbox;
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};

use crate::terminal::can_ask;
use crate::{Status, out};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the stores, each with its size and its folder
    List,
    /// Delete a cache, or all that one plugin has stored
    Clear {
        /// plugin-cache, sandbox-caches or plugin-data/NAME
        store: String,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
}

struct Store {
    name: String,
    folder: PathBuf,
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        let stores = all_stores(app);
        match self {
            Self::List => {
                let row = |it: Store| vec![it.name, size_of(&it.folder), it.folder.display().to_string()];
                out::write(out::columns("", stores.into_iter().map(row)))?;
            }
            Self::Clear { store: name, yes } => {
                let command = &app.brand.name;
                let unknown =
                    || Error::not_found(format_args!("no store is called `{name}`; see `{command} storage list`"));
                stores.iter().find(|store| store.name == name).ok_or_else(unknown)?.clear(app, yes)?;
            }
        }
        Ok(Status::DONE)
    }
}

impl Store {
    fn clear(&self, app: &App, yes: bool) -> Result<()> {
        self.check_can_be_cleared(app)?;
        let size = size_of(&self.folder);
        if !yes && !self.confirm(&size)? {
            return Ok(());
        }
        let removed = if self.name == sandbox::CACHES_FOLDER {
            sandbox::empty_caches(&app.paths)
        } else {
            fs::remove_dir_all(&self.folder)
        };
        removed.context(self.folder.display())?;
        out::line(format_args!("Cleared {} ({size}).", self.name))
    }

    /// The others have limits or commands of their own, and some of them guard against a rollback.
    fn check_can_be_cleared(&self, app: &App) -> Result<()> {
        let is_cache = [PLUGIN_CACHE, sandbox::CACHES_FOLDER].contains(&self.name.as_str());
        if !is_cache && !self.name.starts_with(&format!("{PLUGIN_DATA}/")) {
            return Err(Error::invalid(format_args!(
                "only {PLUGIN_CACHE}, {} and {PLUGIN_DATA}/NAME can be cleared; for sessions, use `{} session prune`",
                sandbox::CACHES_FOLDER,
                app.brand.name
            )));
        }
        // The trail's folder may be a link into this one, or be spelled in another case.
        let folder = self.folder.real_path().context(self.folder.display())?;
        let trail = app.plugins.audit_keeper().and_then(|keeper| keeper.data_dir().real_path().ok());
        if trail.is_some_and(|trail| trail.starts_with(&folder)) {
            return Err(Error::denied(format_args!("{} holds the audit trail, which has its own limit", self.name)));
        }
        Ok(())
    }

    fn confirm(&self, size: &str) -> Result<bool> {
        if !can_ask() {
            return Err(Error::invalid(format_args!(
                "there is no terminal to ask at; add --yes to clear {}",
                self.name
            )));
        }
        let question =
            format!("Delete {} ({size}) for good? End any session that uses it first.", self.folder.display());
        Ok(cliclack::confirm(question).initial_value(false).interact()?)
    }
}

/// By name. Each plugin's folder is a store of its own.
fn all_stores(app: &App) -> Vec<Store> {
    let own = &app.paths.own;
    let mut stores = folders_in(&own.data, "");
    stores.retain(|store| store.name != PLUGIN_DATA);
    stores.extend(folders_in(&own.data.join(PLUGIN_DATA), &format!("{PLUGIN_DATA}/")));
    stores.extend(folders_in(&own.state, ""));
    stores.sort_by(|one, other| one.name.cmp(&other.name));
    stores
}

fn folders_in(parent: &Path, prefix: &str) -> Vec<Store> {
    let folders = entries(parent).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|it| Store { name: format!("{prefix}{}", it.file_name().display()), folder: it.path() }).collect()
}

/// Of all files beneath `folder`, in words. Links are not followed.
fn size_of(folder: &Path) -> String {
    let mut bytes = 0;
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in entries(&folder) {
            match entry.metadata() {
                Ok(meta) if meta.is_dir() => pending.push(entry.path()),
                Ok(meta) => bytes += meta.len(),
                Err(_) => {}
            }
        }
    }
    format!("{:.1} MB", bytes as f64 / 1e6)
}
