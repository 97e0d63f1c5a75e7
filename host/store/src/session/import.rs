//! Brings in sessions from an export, another agent's transcript or goose's database.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use brant_sdk::{Context, Error, Result};
use rusqlite::params;
use serde_json::Value;

use super::goose::{self, Snapshot};
use super::store::insert;
use super::{Session, Store, Whole, export, transcripts};
use crate::database::records;

/// Limit: a session's export that you import, in bytes. Past it: refused.
const MAX_BYTES: u64 = 512 << 20;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// A session that an import found.
#[derive(Clone, Debug)]
pub struct Imported {
    /// As it is stored here, under its new id.
    pub session: Session,
    /// False if an earlier import brought it.
    pub is_new: bool,
}

impl Store {
    /// Imports an export (JSON, YAML, or goose's old JSON lines), a transcript, or all of goose's database. `path` is only read.
    pub fn import(&self, path: &Path) -> Result<Vec<Imported>> {
        let attempt = || {
            let mut bytes = Vec::new();
            let mut file = File::open(path)?;
            file.by_ref().take(SQLITE_MAGIC.len() as u64).read_to_end(&mut bytes)?;
            if bytes == SQLITE_MAGIC {
                return self.import_database(path);
            }
            if file.metadata()?.len() > MAX_BYTES || file.take(MAX_BYTES).read_to_end(&mut bytes)? as u64 == MAX_BYTES {
                return Err(Error::invalid(format_args!("it is over {} MB", MAX_BYTES >> 20)));
            }
            if brant_sdk::text::is_binary(&bytes) {
                return Err(Error::invalid("it is neither a database nor text"));
            }
            let text = brant_sdk::text::decode(&bytes);
            if let Some((origin, whole)) = transcripts::read(&text)? {
                return Ok(vec![self.import_once(&origin, whole)?]);
            }
            let mut whole = goose::whole(&document(&text)?)?;
            // Here that id is nobody's, or a stranger's.
            whole.session.parent = None;
            if let Some(extensions) = &mut whole.session.extensions {
                export::drop_masked(extensions);
            }
            Ok(vec![Imported { session: self.db.write(|db| insert(db, whole))?, is_new: true }])
        };
        attempt().context(format_args!("cannot import {}", path.display()))
    }

    fn import_database(&self, path: &Path) -> Result<Vec<Imported>> {
        let snapshot = Snapshot::take(path, self.path().parent().unwrap_or(path))?;
        let mut new_ids = HashMap::new();
        let mut all = Vec::new();
        for mut row in snapshot.sessions()? {
            let id = row["id"].as_str().unwrap_or_default().to_owned();
            row["conversation"] = snapshot.conversation(&id)?;
            let mut whole = goose::whole(&row).context(format_args!("session {id}"))?;
            whole.session.parent = whole.session.parent.and_then(|parent| new_ids.get(&parent).cloned());
            let last = whole.entries.iter().map(|entry| entry.created).max().unwrap_or_default();
            let origin = format!("{id} {} {} {last}", row["created_at"], whole.entries.len());
            let imported = self.import_once(&origin, whole)?;
            new_ids.insert(id, imported.session.id.clone());
            all.push(imported);
        }
        self.catch_up()?;
        Ok(all)
    }

    fn import_once(&self, origin: &str, whole: Whole) -> Result<Imported> {
        self.db.write(|db| {
            let earlier = "SELECT data FROM imports JOIN sessions ON number = session WHERE origin = ?";
            if let Some(session) = records(db, earlier, [origin])?.pop() {
                return Ok(Imported { session, is_new: false });
            }
            let session = insert(db, whole)?;
            db.execute("INSERT INTO imports SELECT number, ? FROM sessions WHERE id = ?", params![origin, session.id])?;
            Ok(Imported { session, is_new: true })
        })
    }
}

fn document(text: &str) -> Result<Value> {
    if !text.trim_start().starts_with(['{', '[']) {
        return serde_yaml::from_str(text).map_err(Error::invalid);
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut first = values.next().transpose()?.unwrap_or_default();
    let messages = values.collect::<Result<Vec<_>, _>>()?;
    if !messages.is_empty() {
        // goose once wrote the session on the first line, and a message on each of the others.
        if first.get("working_dir").is_none() || first.get("conversation").is_some() {
            return Err(Error::invalid("these JSON lines are not a kind of session that can be imported"));
        }
        first["conversation"] = messages.into();
    }
    Ok(first)
}
