//! Reads goose's `sessions.db` into the shape of its JSON export.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

const NOT_IMPORTABLE: &str = "it is damaged, or not a kind of session database that can be imported";

/// A private copy of the database. Even a read-only connection would create and change files beside the original.
pub struct Snapshot {
    db: Connection,
    _folder: TempDir,
}

impl Snapshot {
    /// Copies `source` and its write-ahead log into a temporary folder under `scratch`.
    pub fn take(source: &Path, scratch: &Path) -> Result<Self> {
        // SQLite keeps the log beside a link's target.
        let source = source.real_path()?;
        for _ in 0..5 {
            let folder = TempDir::new_in(scratch)?;
            let copy = folder.path().join("copy.db");
            let before = stamps(&source);
            copy_file(&source, &copy)?;
            match copy_file(&log_of(&source), &log_of(&copy)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                _ if stamps(&source) != before => {}
                _ => return Self::open(&copy, folder),
            }
        }
        Err(Error::other("it keeps changing; let the program that is using it finish, and try again"))
    }

    fn open(copy: &Path, folder: TempDir) -> Result<Self> {
        let db = Connection::open(copy).map_err(Error::other)?;
        // After a first read its files are open, and need no names. Without them, an import that is killed leaves no copy
        // behind. Windows refuses, so there the folder goes when this is dropped.
        db.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(())).context(NOT_IMPORTABLE)?;
        let _ = fs::remove_dir_all(folder.path());
        Ok(Self { db, _folder: folder })
    }

    /// Every session without its conversation, oldest first.
    pub fn sessions(&self) -> Result<Vec<Value>> {
        let mut sessions = Vec::new();
        self.for_each_row("SELECT * FROM sessions ORDER BY created_at, rowid", [], |row| sessions.push(row))?;
        Ok(sessions)
    }

    pub fn for_each_message(&self, id: &str, mut visit: impl FnMut(&Value)) -> Result<()> {
        let message = |mut row: Value| {
            // A damaged row is shown to the user as it is, and costs no other.
            let content = match row["content"].take() {
                blocks @ Value::Array(_) => blocks,
                other => json!([{"type": "error", "message": format!("A message could not be read: {other}")}]),
            };
            let role = if row["role"] == "assistant" { "assistant" } else { "user" };
            json!({
                "id": row["message_id"],
                "role": role,
                "created": row["created_timestamp"],
                "content": content,
                "metadata": row["metadata"],
            })
        };
        let query = "SELECT * FROM messages WHERE session_id = ? ORDER BY created_timestamp, id";
        self.for_each_row(query, [id], |row| visit(&message(row)))
    }

    fn for_each_row(&self, query: &str, values: impl Params, mut visit: impl FnMut(Value)) -> Result<()> {
        let rows = || self.db.prepare(query)?.query_map(values, object)?.try_for_each(|row| row.map(&mut visit));
        rows().context(NOT_IMPORTABLE)
    }
}

/// A row by its columns' names, as versions differ in their columns. `recipe_json` becomes a parsed `recipe`.
fn object(row: &Row) -> rusqlite::Result<Value> {
    let mut object = Map::new();
    for (index, name) in row.as_ref().column_names().enumerate() {
        let holds_json = name.ends_with("_json") || name == "extension_data";
        let value = match row.get_ref(index)? {
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            ValueRef::Text(text) | ValueRef::Blob(text) => {
                let parsed = holds_json.then(|| serde_json::from_slice(text).ok()).flatten();
                parsed.unwrap_or_else(|| String::from_utf8_lossy(text).into())
            }
            ValueRef::Null => Value::Null,
        };
        object.insert(name.trim_end_matches("_json").into(), value);
    }
    Ok(object.into())
}

/// Unlike `fs::copy`, leaves a read-only mode behind.
fn copy_file(from: &Path, to: &Path) -> io::Result<u64> {
    io::copy(&mut File::open(from)?, &mut File::create(to)?)
}

fn log_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

fn stamps(database: &Path) -> impl PartialEq + use<> {
    [database, &log_of(database)].map(|path| fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok())))
}
