//! What a user has typed, attached or chosen for a chat, and not yet sent.
//!
//! It lies beside the sessions, not in them, so that no export shows it and no import can bring one. Each field is a
//! file, `ID.FIELD.json`, so that a typed letter does not write the attachments again.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use brant_base::files;
use brant_config::paths::Paths;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use serde_json::Value;

/// Those that a client keeps.
pub const FIELDS: [&str; 3] = ["text", "attachments", "choices"];
/// The mode that the user has chosen for a session.
pub const MODE: &str = "mode";

const MAX_ID_BYTES: usize = 64;

pub fn folder(paths: &Paths) -> PathBuf {
    paths.own.state.join("chat-drafts")
}

/// Null if nothing is stored.
pub fn get(paths: &Paths, id: &str, field: &str) -> Result<Value> {
    let path = file(paths, id, field)?;
    let Some(bytes) = files::optional(fs::read(&path).context(path.display()))? else { return Ok(Value::Null) };
    serde_json::from_slice(&bytes).context(path.display())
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

/// Another each time that the field is stored; none if it is not.
pub fn version(paths: &Paths, id: &str, field: &str) -> Option<String> {
    let file = fs::metadata(file(paths, id, field).ok()?).ok()?;
    let saved = file.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", saved.as_nanos(), file.len()))
}

/// When a client last stored any of it.
pub(crate) fn last_saved(paths: &Paths, id: &str) -> Option<Timestamp> {
    let saved = |field: &str| fs::metadata(file(paths, id, field).ok()?).ok()?.modified().ok();
    Timestamp::try_from(FIELDS.into_iter().filter_map(saved).max()?).ok()
}

pub fn remove(paths: &Paths, id: &str) -> Result<()> {
    FIELDS.iter().chain([&MODE]).try_for_each(|field| set(paths, id, field, &Value::Null))
}

/// The ids that start with `prefix`, the last saved first.
pub fn ids(paths: &Paths, prefix: &str) -> Vec<String> {
    let stored = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (id, _) = name.split_once('.').filter(|(id, _)| id.starts_with(prefix) && is_id(id))?;
        Some((Reverse(entry.metadata().ok()?.modified().ok()?), id.to_owned()))
    };
    let mut all: Vec<_> = files::entries(&folder(paths)).filter_map(stored).collect();
    all.sort();
    let mut seen = HashSet::new();
    all.into_iter().map(|(_, id)| id).filter(|id| seen.insert(id.clone())).collect()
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
