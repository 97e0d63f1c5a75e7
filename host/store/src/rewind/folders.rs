//! The folder that holds one store for each working folder, and its limits of age and size.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use brant_base::files;
use brant_config::paths::Paths;

use super::version;

pub const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const DATABASE: &str = "1.db";
const LOCK: &str = "lock";

pub fn folder(paths: &Paths) -> PathBuf {
    paths.own.data.join("rewind")
}

pub fn has_store(stores_folder: &Path, root: &Path) -> bool {
    folder_for(stores_folder, root).join(DATABASE).exists()
}

fn folder_for(stores_folder: &Path, root: &Path) -> PathBuf {
    let hash = version::hash(root.as_os_str().as_encoded_bytes());
    stores_folder.join(hex::encode(&hash[..12]))
}

/// A working folder's place among the stores, which no session clears while another holds it.
pub struct Place {
    folder: PathBuf,
    lock: File,
}

impl Place {
    pub fn take(stores_folder: &Path, root: &Path) -> io::Result<Self> {
        let folder = folder_for(stores_folder, root);
        files::create_private_folder(&folder)?;
        let lock = files::open_for_locking(&folder.join(LOCK))?;
        lock.lock_shared()?;
        Ok(Self { folder, lock })
    }

    pub fn database(&self) -> PathBuf {
        self.folder.join(DATABASE)
    }

    /// Keeps everyone else out from now on, unless someone is here already.
    pub fn take_alone(&self) -> io::Result<bool> {
        // Wine reports a failure though it has let go. After a true one, we would only not be alone.
        let _ = self.lock.unlock();
        let is_alone = self.lock.try_lock().is_ok();
        if !is_alone {
            self.lock.lock_shared()?;
        }
        Ok(is_alone)
    }

    /// Deletes the other stores that are old, and then the least recently used until the rest fit in `room` bytes.
    pub fn clear_others(&self, mut room: u64) -> io::Result<()> {
        let mut others = Vec::new();
        for entry in fs::read_dir(self.folder.parent().unwrap_or(&self.folder))? {
            let folder = entry?.path();
            if let Some(meta) = fs::metadata(folder.join(DATABASE)).ok()
                && folder != self.folder
            {
                others.push((
                    SystemTime::now().duration_since(meta.modified()?).unwrap_or_default(),
                    meta.len(),
                    folder,
                ));
            }
        }
        others.sort();
        for (age, bytes, folder) in others {
            let goes = age > MAX_AGE || bytes > room;
            match files::open_for_locking(&folder.join(LOCK)).ok().filter(|lock| goes && lock.try_lock().is_ok()) {
                Some(lock) => {
                    // On NFS a file that is open stays, under another name, and its folder with it.
                    let removed = fs::remove_dir_all(&folder);
                    drop(lock);
                    if removed.is_err() {
                        fs::remove_dir(folder).or(removed)?;
                    }
                }
                None => room = room.saturating_sub(bytes),
            }
        }
        Ok(())
    }
}
