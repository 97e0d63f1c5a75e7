//! Brings in sessions from an export, another agent's transcript or goose's database.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use brant_sdk::{Context, Error, Result};
use rusqlite::{Connection, params};

use super::goose::{self, Conversation, Snapshot};
use super::input::Input;
use super::spool::Staged;
use super::store::{add_entry, insert, number};
use super::{Session, Store, export, transcripts};
use crate::database::{Outcome, records};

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
            let mut start = Vec::new();
            let mut file = File::open(path)?;
            file.by_ref().take(SQLITE_MAGIC.len() as u64).read_to_end(&mut start)?;
            if start == SQLITE_MAGIC {
                return self.import_database(path);
            }
            let too_long = || Error::invalid(format_args!("it is over {} MB", MAX_BYTES >> 20));
            if file.metadata()?.len() > MAX_BYTES {
                return Err(too_long());
            }
            let input = Input::copy(start.as_slice().chain(file), MAX_BYTES + 1, self.folder())?;
            let imported = self.import_text(input.ok_or_else(too_long)?)?;
            self.move_bookmark(&imported.session.id);
            Ok(vec![imported])
        };
        attempt().context(format_args!("cannot import {}", path.display()))
    }

    /// Scratch files go here, as the system's temporary folder may be in memory.
    fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new("."))
    }

    fn import_text(&self, mut input: Input) -> Result<Imported> {
        if let Some((origin, staged)) = transcripts::read(&mut input, self.folder())? {
            return self.import_once(&origin, staged);
        }
        let mut staged = goose::read_file(&mut input, self.folder())?;
        drop(input);
        let session = &mut staged.outline.session;
        // Here that id is nobody's, or a stranger's.
        session.parent = None;
        if let Some(extensions) = &mut session.extensions {
            export::drop_masked(extensions);
        }
        Ok(Imported { session: self.db.write(|db| insert_staged(db, staged))?, is_new: true })
    }

    fn import_database(&self, path: &Path) -> Result<Vec<Imported>> {
        let snapshot = Snapshot::take(path, self.folder())?;
        let mut new_ids = HashMap::new();
        let mut all = Vec::new();
        for row in snapshot.sessions()? {
            let id = row["id"].as_str().unwrap_or_default().to_owned();
            let mut conversation = Conversation::new(self.folder());
            snapshot.for_each_message(&id, |message| conversation.add(message))?;
            let mut staged = conversation.finish(&row).context(format_args!("session {id}"))?;
            let parent = &mut staged.outline.session.parent;
            *parent = parent.as_ref().and_then(|parent| new_ids.get(parent).cloned());
            let origin = format!("{id} {} {} {}", row["created_at"], staged.log.count(), staged.latest);
            let imported = self.import_once(&origin, staged)?;
            new_ids.insert(id, imported.session.id.clone());
            all.push(imported);
        }
        self.catch_up()?;
        Ok(all)
    }

    fn import_once(&self, origin: &str, staged: Staged) -> Result<Imported> {
        self.db.write(|db| {
            let earlier = "SELECT data FROM imports JOIN sessions ON number = session WHERE origin = ?";
            if let Some(session) = records(db, earlier, [origin])?.pop() {
                return Ok(Imported { session, is_new: false });
            }
            let session = insert_staged(db, staged)?;
            db.execute("INSERT INTO imports SELECT number, ? FROM sessions WHERE id = ?", params![origin, session.id])?;
            Ok(Imported { session, is_new: true })
        })
    }
}

fn insert_staged(db: &Connection, Staged { outline, mut log, .. }: Staged) -> Outcome<Session> {
    let session = insert(db, outline)?;
    let number = number(db, &session.id)?;
    for at in 0..log.count() {
        add_entry(db, number, &log.json(at)?)?;
    }
    Ok(session)
}
