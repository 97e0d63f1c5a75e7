//! The files of a brand's own that its distribution holds.

use std::fs;
use std::path::{Component, Path, PathBuf};

use brant_config::brand::{self, Brand};
use brant_sdk::{Context, Error, Result};

use crate::tree::{Entry, Tree};

/// The brand's file and all that it points to, each where the running program will look for it.
pub fn own_files(brand: &Brand) -> Result<Tree> {
    let dir = brand.file().with_file_name("");
    let mut tree = Tree::default();
    tree.add(brand::FILE_NAME, brand.yaml.as_str())?;
    let singles: [(&[&str], &[PathBuf]); 4] = [
        (&["system_prompt"], brand.system_prompt.as_slice()),
        (&["logo"], brand.logo.as_slice()),
        (&["policy", "plugin_lock"], brand.policy.plugin_lock.as_slice()),
        (&["policy", "publishers"], brand.policy.publishers.as_deref().unwrap_or_default()),
    ];
    for (key, path) in singles.iter().flat_map(|(key, paths)| paths.iter().map(move |path| (key, path))) {
        let added = slashed(path).and_then(|name| tree.insert(name, Entry::read(&dir.join(path))?));
        added.map_err(|error| brand.fault(key, error))?;
    }
    let folders = [
        ("recipes", &brand.recipes),
        ("skills", &brand.skills),
        ("tutorials", &brand.tutorials),
        ("notices", &brand.notices),
    ];
    for (key, folder) in folders.into_iter().filter_map(|(key, folder)| Some((key, dir.join(folder.as_ref()?)))) {
        let add = |path: &PathBuf| {
            tree.insert(format!("{key}/{}", slashed(path.strip_prefix(&folder).unwrap_or(path))?), Entry::read(path)?)
        };
        files_under(&folder)
            .and_then(|paths| paths.iter().try_for_each(add))
            .map_err(|error| brand.fault(&[key], error))?;
    }
    Ok(tree)
}

/// All files at any depth, but for hidden ones.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).context(folder.display())? {
        let entry = entry?;
        match entry.file_type()? {
            _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
            kind if kind.is_dir() => found.extend(files_under(&entry.path())?),
            kind if kind.is_file() => found.push(entry.path()),
            _ => return Err(Error::invalid("not a plain file; copy it here")).context(entry.path().display()),
        }
    }
    Ok(found)
}

fn slashed(path: &Path) -> Result<String> {
    let parts = path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
        Component::Normal(name) => Ok(name.to_string_lossy()),
        _ => Err(Error::invalid(format_args!("{} is outside the brand's folder; copy it in", path.display()))),
    });
    Ok(parts.collect::<Result<Vec<_>>>()?.join("/"))
}
