//! A folder of skills, hooks and recipes as something to publish and install.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use brant_base::{artifact, files};
use brant_config::bundles::{MANIFESTS, RECEIPT_FILE, Receipt};
use brant_config::paths::Paths;
use brant_dist::Tree;
use brant_loader::manifest::is_name;
use brant_sdk::{Context, Error, Result};
use semver::Version;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::logs;

/// Limit: a bundle in an index, packed or unpacked, in bytes. Past it: refused.
pub const MAX_BYTES: u64 = 32 << 20;
/// Limit: files in a bundle in an index. Past it: refused.
const MAX_FILES: usize = 2_000;
/// The folders that a session reads. Those that a bundle has are its needs.
const FOLDERS: [&str; 5] = ["agents", "commands", "hooks", "recipes", "skills"];

pub struct Bundle {
    pub about: About,
    files: Tree,
}

/// What a published bundle's `plugin.json` must say.
#[derive(Serialize, Deserialize)]
pub struct About {
    pub name: String,
    pub version: Version,
    #[serde(default)]
    pub description: String,
}

/// A bundle that is written out in full, and is not in use yet.
pub struct Staged {
    /// Hidden, so that no session takes it for a bundle. After the swap it holds the old version.
    draft: TempDir,
    place: PathBuf,
}

impl Bundle {
    /// Hidden files, such as `.git` and `.env`, are left out, but for the manifest.
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let mut names = shown_files(folder)?;
        names.extend(MANIFESTS.iter().filter(|name| folder.join(name).is_file()).map(|name| name.to_string()));
        let mut files = Tree::default();
        let mut size = 0;
        for name in names {
            size += fs::metadata(folder.join(&name)).context(&name)?.len();
            if size > MAX_BYTES {
                return Err(too_large());
            }
            files.add_file(&name, &folder.join(&name))?;
        }
        Self::of(files)
    }

    pub(crate) fn unpack(archive: &[u8]) -> Result<Self> {
        Self::of(Tree::unpack_within(archive, MAX_BYTES)?)
    }

    pub(crate) fn pack(&self) -> Result<Vec<u8>> {
        let archive = self.files.pack(&self.about.name)?;
        // What nobody could install is not published.
        if archive.len() as u64 > MAX_BYTES || Self::unpack(&archive).is_err() {
            return Err(too_large());
        }
        Ok(archive)
    }

    fn of(files: Tree) -> Result<Self> {
        if files.contents().count() > MAX_FILES {
            return Err(too_large());
        }
        let manifest = MANIFESTS.iter().find_map(|wanted| files.contents().find(|(name, _)| name == wanted));
        let (file, json) = manifest.ok_or_else(|| {
            Error::invalid("a folder is published as a bundle, which needs a plugin.json with `name` and `version`")
        })?;
        let about: About = serde_json::from_str(&brant_sdk::text::decode(json)).map_err(|error| {
            Error::invalid(format_args!("{file}: {error}; it needs a `name`, and a `version` such as \"1.2.0\""))
        })?;
        if !is_name(&about.name) {
            return Err(Error::invalid(format_args!(
                "{file}: the name must be lower-case letters, digits, `-` or `_`"
            )));
        }
        Ok(Self { about, files })
    }

    pub fn needs(&self) -> BTreeSet<String> {
        // Some file systems take `Hooks` for `hooks`.
        let folders =
            self.files.contents().filter_map(|(name, _)| Some(name.split_once('/')?.0.to_uppercase().to_lowercase()));
        folders.filter(|folder| FOLDERS.contains(&folder.as_str())).collect()
    }

    /// Writes the bundle beside its place, with `receipt`, whose list of files is filled in here.
    pub fn stage(&self, paths: &Paths, mut receipt: Receipt) -> Result<Staged> {
        let place = paths.bundle(&self.about.name);
        check_untouched(&place)?;
        let parent = place.with_file_name("");
        fs::create_dir_all(&parent).context(parent.display())?;
        let draft = tempfile::tempdir_in(&parent).context(parent.display())?;
        self.files.write(draft.path(), fs::File::sync_all)?;
        receipt.files = hashes(draft.path())?;
        files::write_atomic(&draft.path().join(RECEIPT_FILE), serde_json::to_vec_pretty(&receipt)?)?;
        Ok(Staged { draft, place })
    }
}

impl Staged {
    pub fn put_in_place(self) -> Result<()> {
        let Self { draft, place } = &self;
        if !files::is_absent(place) {
            // The user may have been asked about other things since it was staged.
            check_untouched(place)?;
            logs::carry_over(place, draft.path())
                .context(format_args!("cannot keep the logs in {}", place.display()))?;
        }
        let moved = if files::is_absent(place) { rename(draft.path(), place) } else { exchange(draft.path(), place) };
        moved.context(format_args!("cannot write {}", place.display()))
    }
}

/// Whether the bundle's files are those that were installed.
pub fn is_intact(place: &Path, receipt: &Receipt) -> bool {
    hashes(place).is_ok_and(|files| files == receipt.files)
}

pub fn remove(paths: &Paths, name: &str) -> Result<()> {
    let place = paths.bundle(name);
    check_untouched(&place)?;
    let logs = logs::find(&place).context(place.display())?;
    if !logs.is_empty() {
        let names = Vec::from_iter(logs.iter().map(|log| log.to_string_lossy())).join(", ");
        let place = place.display();
        return Err(Error::denied(format_args!("{place} holds logs ({names}); move them away or delete them first")));
    }
    // Moved away first, so that no session finds half of it.
    let bin = tempfile::tempdir_in(place.with_file_name("")).context(place.display())?;
    fs::rename(&place, bin.path().join(name)).context(place.display())
}

/// Fails if replacing the folder would lose someone's work.
fn check_untouched(place: &Path) -> Result<()> {
    let fault = match Receipt::read(place) {
        _ if files::is_absent(place) => return Ok(()),
        Some(receipt) if is_intact(place, &receipt) => return Ok(()),
        Some(_) => "has been changed since it was installed",
        None => "did not come from an index",
    };
    Err(Error::denied(format_args!("{} {fault}; move it away or delete it first", place.display())))
}

/// Of all that an installed bundle holds, hidden or not.
fn hashes(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut hashes = BTreeMap::new();
    for name in files_under(folder, &|name| name != RECEIPT_FILE)? {
        let bytes = artifact::read_file(&folder.join(&name)).context(&name)?;
        hashes.insert(name, artifact::hash(&bytes));
    }
    Ok(hashes)
}

fn shown_files(folder: &Path) -> Result<Vec<String>> {
    files_under(folder, &|name| !name.starts_with('.'))
}

/// Paths with `/`. What hooks and file managers leave behind is no part of a bundle.
fn files_under(folder: &Path, counts: &dyn Fn(&str) -> bool) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let mut pending = vec![String::new()];
    while let Some(prefix) = pending.pop() {
        for entry in fs::read_dir(folder.join(&prefix))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !counts(&name) || logs::is_log(&name) || ["__pycache__", ".DS_Store"].contains(&name.as_str()) {
                continue;
            }
            match entry.file_type()? {
                kind if kind.is_dir() => pending.push(format!("{prefix}{name}/")),
                kind if kind.is_file() => found.push(format!("{prefix}{name}")),
                _ => return Err(Error::invalid(format_args!("{prefix}{name} is not a plain file; copy it here"))),
            }
            if found.len() > MAX_FILES {
                return Err(too_large());
            }
        }
    }
    Ok(found)
}

fn too_large() -> Error {
    Error::invalid(format_args!("a bundle may have {MAX_FILES} files and {} MB", MAX_BYTES >> 20))
}

/// Swaps two folders: in one step, where the system can.
fn exchange(new: &Path, old: &Path) -> std::io::Result<()> {
    if brant_system::files::exchange(new, old).is_ok() {
        return Ok(());
    }
    let aside = new.with_extension("old");
    rename(old, &aside)?;
    rename(new, old).inspect_err(|_| drop(rename(&aside, old)))?;
    rename(&aside, new)
}

fn rename(from: &Path, to: &Path) -> std::io::Result<()> {
    files::when_free(|| fs::rename(from, to))
}
