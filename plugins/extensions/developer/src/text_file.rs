//! A text file that is about to be changed. Its text goes back in the encoding and line endings that it had.

use std::path::{Path, PathBuf};

use brant_sdk::extension::Diff;
use brant_sdk::service::WriteBuffer;
use brant_sdk::{Call, Context, Error, ErrorKind, Result, text};

use crate::files;

pub struct TextFile {
    path: PathBuf,
    /// What is on the disk, with any changes that the user has not saved.
    bytes: Vec<u8>,
    is_unsaved: bool,
    pub text: String,
}

impl TextFile {
    pub fn open(path: &Path, call: &Call) -> Result<Self> {
        let saved = files::read_whole(files::open(path, call)?, path.display(), files::MAX_WHOLE_BYTES)?;
        files::check_text(path, &saved)?;
        // An editor hands over UTF-8 with endings of its own choice, which says nothing of how the file is stored.
        // If that does not fit the file's encoding, the editor has read the file otherwise than it is.
        let in_editor = files::editor_buffer(path, call).and_then(|buffer| text::rewrite(&saved, &buffer).ok());
        let is_unsaved = in_editor.as_ref().is_some_and(|bytes| *bytes != saved);
        let bytes = in_editor.unwrap_or(saved);
        Ok(Self { path: path.into(), text: text::decode(&bytes).into_owned(), bytes, is_unsaved })
    }

    /// None if the file is too large to show.
    pub fn diff(&self, new: &str) -> Option<Diff> {
        let after =
            text::rewrite(&self.bytes, new).map_or_else(|_| new.into(), |bytes| text::decode(&bytes).into_owned());
        let is_small = self.bytes.len() <= files::MAX_DIFF_BYTES;
        is_small.then(|| Diff { path: self.path.clone(), before: Some(self.text.clone()), after })
    }

    /// Renames the file, which so keeps its permissions, and then gives it the text `new`.
    pub fn move_to(&self, destination: &Path, new: &str) -> Result<()> {
        let unchanged = format!("{} is unchanged", self.path.display());
        if self.is_unsaved || self.path.is_symlink() || destination.is_symlink() {
            return Err(Error::denied("a link, or a file with unsaved changes in the editor, cannot be moved"))
                .context(unchanged);
        }
        let bytes = text::rewrite(&self.bytes, new).context(&unchanged)?;
        std::fs::create_dir_all(destination.parent().unwrap_or(destination)).context(&unchanged)?;
        std::fs::rename(&self.path, destination).context(&unchanged)?;
        brant_save::save(destination, &bytes)
    }

    /// As [`Self::save`], for a text whose line endings are already as they should be.
    pub fn save_with_endings(&self, new: &str, call: &Call) -> Result<()> {
        let is_plain_utf8 = self.bytes == self.text.as_bytes();
        if is_plain_utf8 && !self.is_unsaved {
            return brant_save::save(&self.path, new.as_bytes());
        }
        self.save(new, call).map(drop)
    }

    /// Gives the text as it was saved, with the file's own line endings.
    pub fn save(&self, new: &str, call: &Call) -> Result<String> {
        let bytes = text::rewrite(&self.bytes, new).context(format_args!("{} is unchanged", self.path.display()))?;
        let saved = text::Format::of(&self.bytes).decode(&bytes).into_owned();
        if !self.is_unsaved {
            brant_save::save(&self.path, &bytes)?;
            return Ok(saved);
        }
        // Whether the user's own changes are saved is for them and their editor to decide.
        match call.request(&WriteBuffer { path: self.path.clone(), text: saved.clone() }) {
            Ok(_) => Ok(saved),
            Err(error) if error.kind == ErrorKind::Unsupported => Err(Error::denied(format_args!(
                "{} has unsaved changes in the user's editor; ask them to save it",
                self.path.display()
            ))),
            Err(error) => Err(error),
        }
    }
}
