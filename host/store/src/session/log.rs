//! Reading a log a piece at a time, and from where the model's context last restarted.

use std::collections::VecDeque;

use brant_sdk::Result;
use rusqlite::{Connection, OptionalExtension, params};

use super::Store;
use super::store::number;
use crate::database::{Fault, Outcome};
use crate::entry::Entry;
use crate::recap::Recap;

/// Where a resume starts to read a session's log, with a recap of what came before.
///
/// It can be made again from the logs, so it is no part of the format's version. `recap` is that of the entries before
/// the one that has the number `entry`, of which there are `place`.
const BOOKMARKS: &str = "CREATE TABLE IF NOT EXISTS bookmarks (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    entry INTEGER NOT NULL, place INTEGER NOT NULL, recap TEXT NOT NULL)";
/// How much one transaction reads. None is open while the entries are used, so a slow reader holds nobody up.
const BATCH_BYTES: usize = 64 << 10;

/// Entries of one log, read as they are wanted.
pub struct Entries<'a> {
    store: &'a Store,
    id: &'a str,
    is_backwards: bool,
    /// The entry's number at which the next batch starts; none after the last.
    next: Option<i64>,
    /// Numbers and JSON.
    batch: VecDeque<(i64, String)>,
}

/// Where a log's recap need be taken up.
#[derive(Default)]
struct Bookmark {
    entry: i64,
    recap: Recap,
}

impl Store {
    /// The log, oldest first, without so many entries at its start.
    pub fn entries_from<'a>(&'a self, id: &'a str, place: usize) -> Result<Entries<'a>> {
        let first = self.db.read(|db| entry_at(db, number(db, id)?, place as i64))?;
        Ok(Entries::new(self, id, first))
    }

    /// The log, newest first.
    pub fn entries_backwards<'a>(&'a self, id: &'a str) -> Entries<'a> {
        Entries { is_backwards: true, ..Entries::new(self, id, Some(i64::MAX)) }
    }

    /// That of the whole log. Only the entries from its bookmark on are read, and that is moved to the last restart.
    pub fn recap(&self, id: &str) -> Result<Recap> {
        let Bookmark { entry: start, mut recap } = self.db.read(|db| bookmark(db, number(db, id)?))?;
        let mut entries = Entries::new(self, id, Some(start));
        let mut moved = None;
        while let Some((number, entry)) = entries.next_numbered()? {
            if entry.meta.restarts_context && number > start {
                moved = Some(Bookmark { entry: number, recap: recap.clone() });
            }
            recap.add(&entry);
        }
        if let Some(bookmark) = moved {
            // A database that cannot be written is only slower to read.
            let _ = self.db.write(|db| set_bookmark(db, number(db, id)?, &bookmark));
        }
        Ok(recap)
    }

    /// Spares the next resume the reading of what has just been stored. If it fails, that resume does it.
    pub(super) fn move_bookmark(&self, id: &str) {
        let _ = self.recap(id);
    }
}

impl<'a> Entries<'a> {
    fn new(store: &'a Store, id: &'a str, next: Option<i64>) -> Self {
        Self { store, id, is_backwards: false, next, batch: VecDeque::new() }
    }

    fn next_numbered(&mut self) -> Result<Option<(i64, Entry)>> {
        if self.batch.is_empty()
            && let Some(first) = self.next.take()
        {
            let store = self.store;
            store.db.read(|db| self.read_batch(db, first))?;
        }
        let Some((number, json)) = self.batch.pop_front() else { return Ok(None) };
        let entry = serde_json::from_str(&json).map_err(|error| Fault::from(error).explain(self.store.path()))?;
        Ok(Some((number, entry)))
    }

    fn read_batch(&mut self, db: &Connection, first: i64) -> Outcome<()> {
        let mut query = db.prepare_cached(if self.is_backwards {
            "SELECT number, data FROM entries WHERE session = ? AND number <= ? ORDER BY number DESC"
        } else {
            "SELECT number, data FROM entries WHERE session = ? AND number >= ? ORDER BY number"
        })?;
        let mut bytes = 0;
        for row in query.query_map([number(db, self.id)?, first], |row| <(i64, String)>::try_from(row))? {
            let (number, json) = row?;
            bytes += json.len();
            self.batch.push_back((number, json));
            if bytes >= BATCH_BYTES {
                self.next = Some(if self.is_backwards { number - 1 } else { number + 1 });
                break;
            }
        }
        Ok(())
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_numbered().map(|found| found.map(|(_, entry)| entry)).transpose()
    }
}

/// Gives the session `to`, which has no entries, the log of the session `from`.
pub(super) fn copy(db: &Connection, from: i64, to: i64) -> Outcome<()> {
    db.execute("INSERT INTO entries SELECT NULL, ?, data FROM entries WHERE session = ? ORDER BY number", [to, from])?;
    let Bookmark { recap, .. } = bookmark(db, from)?;
    if recap.length > 0
        && let Some(entry) = entry_at(db, to, recap.length as i64)?
    {
        set_bookmark(db, to, &Bookmark { entry, recap })?;
    }
    Ok(())
}

/// The number of the entry that has `place` entries before it.
fn entry_at(db: &Connection, session: i64, place: i64) -> Outcome<Option<i64>> {
    let mut known = None;
    if has_bookmarks(db)? {
        let mut query = db.prepare_cached("SELECT entry, place FROM bookmarks WHERE session = ? AND place <= ?")?;
        known = query.query_row([session, place], |row| <(i64, i64)>::try_from(row)).optional()?;
    }
    let (start, passed) = known.unwrap_or_default();
    let query = "SELECT number FROM entries WHERE session = ? AND number >= ? ORDER BY number LIMIT 1 OFFSET ?";
    Ok(db.prepare_cached(query)?.query_row([session, start, place - passed], |row| row.get(0)).optional()?)
}

fn has_bookmarks(db: &Connection) -> Outcome<bool> {
    Ok(db.table_exists(None, "bookmarks")?)
}

/// The log's start, if it has none that this version can read.
fn bookmark(db: &Connection, session: i64) -> Outcome<Bookmark> {
    if !has_bookmarks(db)? {
        return Ok(Bookmark::default());
    }
    let mut query = db.prepare_cached("SELECT entry, recap FROM bookmarks WHERE session = ?")?;
    let row = query.query_row([session], |row| <(i64, String)>::try_from(row)).optional()?;
    let read = |(entry, json): (i64, String)| Some(Bookmark { entry, recap: serde_json::from_str(&json).ok()? });
    Ok(row.and_then(read).unwrap_or_default())
}

fn set_bookmark(db: &Connection, session: i64, Bookmark { entry, recap }: &Bookmark) -> Outcome<()> {
    db.execute_batch(BOOKMARKS)?;
    let values = params![session, entry, recap.length as i64, serde_json::to_string(recap)?];
    db.execute("REPLACE INTO bookmarks VALUES (?, ?, ?, ?)", values)?;
    Ok(())
}
