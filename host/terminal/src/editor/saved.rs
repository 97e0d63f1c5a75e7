//! A copy on disk of what has been typed and not sent, so that it outlasts a crash or a closed window.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use brant_context::App;

/// One conversation's copy. Its file is locked, so one that is not locked has been left behind.
pub struct SavedDraft {
    folder: PathBuf,
    /// How the names of the files for this working folder start.
    prefix: String,
    /// None while there is nothing to save.
    file: Option<(File, PathBuf)>,
    saved: String,
}

impl SavedDraft {
    pub fn new(app: &App, working_dir: &Path) -> Self {
        let mut hasher = DefaultHasher::new();
        working_dir.hash(&mut hasher);
        let prefix = format!("{:016x}-", hasher.finish());
        Self { folder: app.paths.own.state.join("drafts"), prefix, file: None, saved: String::new() }
    }

    /// Takes over a draft that a conversation in this folder has left behind.
    pub fn recover(&mut self) -> Option<String> {
        let entries = fs::read_dir(&self.folder).ok()?.flatten();
        for path in entries.filter(|it| it.file_name().to_string_lossy().starts_with(&self.prefix)).map(|it| it.path())
        {
            let Ok(mut file) = File::options().read(true).write(true).open(&path) else { continue };
            let mut bytes = Vec::new();
            if file.try_lock().is_ok() && file.read_to_end(&mut bytes).is_ok() {
                self.saved = brant_sdk::text::decode(&bytes).into();
                self.file = Some((file, path));
                return Some(self.saved.clone());
            }
        }
        None
    }

    pub fn is_current(&self, text: &str) -> bool {
        self.saved == text
    }

    /// It is written in place and not synced, since this follows every key.
    pub fn save(&mut self, text: &str) -> io::Result<()> {
        self.saved = text.into();
        if text.is_empty() {
            return self.file.take().map_or(Ok(()), |(_, path)| fs::remove_file(path));
        }
        let (file, _) = match &mut self.file {
            Some(open) => open,
            none => {
                fs::create_dir_all(&self.folder)?;
                // Only its owner can read a temporary file.
                let new = tempfile::Builder::new().prefix(&self.prefix).tempfile_in(&self.folder)?.keep()?;
                new.0.lock()?;
                none.insert(new)
            }
        };
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }
}
