//! What a user has typed, attached or chosen for a chat, and not yet sent.
//!
//! It lies beside the sessions, not in them, so that no export shows it and no import can bring one. Each field is a
//! file, `ID.FIELD.json`, so that a typed letter does not write the attachments again.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use brant_base::files;
use brant_config::paths::Paths;
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

const MAX_ID_BYTES: usize = 64;

/// One stored field of one draft.
pub struct Stored {
    pub id: String,
    pub field: String,
    pub saved: SystemTime,
    path: PathBuf,
}

pub fn folder(paths: &Paths) -> PathBuf {
    paths.own.state.join("chat-drafts")
}

/// Null if nothing is stored.
pub fn get(paths: &Paths, id: &str, field: &str) -> Result<Value> {
    let path = file(paths, id, field)?;
    match fs::read(&path) {
        Ok(bytes) => serde_json::from_slice(&bytes).context(path.display()),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Value::Null),
        Err(error) => Err(error).context(path.display()),
    }
}

/// Null removes the field.
pub fn set(paths: &Paths, id: &str, field: &str, value: &Value) -> Result<()> {
    let path = file(paths, id, field)?;
    if value.is_null() {
        return files::optional(fs::remove_file(&path).context(path.display())).map(drop);
    }
    files::create_private_folder(&folder(paths)).context(folder(paths).display())?;
    files::write_atomic(&path, value.to_string())
}

pub fn remove(paths: &Paths, id: &str) -> Result<()> {
    for Stored { path, .. } in all(paths).into_iter().filter(|stored| stored.id == id) {
        files::optional(fs::remove_file(&path).context(path.display()))?;
    }
    Ok(())
}

/// The last saved first.
pub fn all(paths: &Paths) -> Vec<Stored> {
    let stored = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (id, field) = name.strip_suffix(".json")?.split_once('.').filter(|(id, _)| is_id(id))?;
        let saved = entry.metadata().ok()?.modified().ok()?;
        Some(Stored { id: id.into(), field: field.into(), saved, path: entry.path() })
    };
    let mut all: Vec<_> = fs::read_dir(folder(paths)).into_iter().flatten().flatten().filter_map(stored).collect();
    all.sort_by_key(|stored| std::cmp::Reverse(stored.saved));
    all
}

fn file(paths: &Paths, id: &str, field: &str) -> Result<PathBuf> {
    if !is_id(id) {
        return Err(Error::invalid(format_args!("a draft's id is up to {MAX_ID_BYTES} letters, digits, `-` and `_`")));
    }
    Ok(folder(paths).join(format!("{id}.{field}.json")))
}

fn is_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
}
