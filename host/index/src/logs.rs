//! The `*.log` files and folders in an installed bundle. They are no part of it, and are the user's to keep.

use std::path::{Path, PathBuf};
use std::{fs, io};

pub fn is_log(name: &str) -> bool {
    name.ends_with(".log")
}

/// Their paths within `bundle`.
pub fn find(bundle: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(bundle.join(&folder))? {
            let entry = entry?;
            let name = entry.file_name();
            if is_log(&name.to_string_lossy()) {
                found.push(folder.join(name));
            } else if entry.file_type()?.is_dir() {
                pending.push(folder.join(name));
            }
        }
    }
    found.sort();
    Ok(found)
}

/// Gives `new` the logs of `old`, which keeps them too, so that a kill at any moment loses none.
pub fn carry_over(old: &Path, new: &Path) -> io::Result<()> {
    for log in find(old)? {
        let target = new.join(&log);
        fs::create_dir_all(target.with_file_name(""))?;
        link_or_copy(&old.join(&log), &target)?;
    }
    Ok(())
}

fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    if !metadata.is_dir() {
        // Through a link, a hook that has the file open goes on writing to the one that stays.
        return fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop));
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        link_or_copy(&from.join(&name), &to.join(&name))?;
    }
    fs::set_permissions(to, metadata.permissions())
}
