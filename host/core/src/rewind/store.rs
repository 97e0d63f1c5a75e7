//! One working folder's copies of files, and the changes that each turn made. Sessions in that folder share it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::shelf::{MAX_AGE, Place};
use super::version::{self, Change, Hash, Version};
use crate::{Context, Error, Result};

/// A turn is named by the id of its first entry, which a fork of the session keeps. Nothing waits for the disk:
/// a copy is checked against its hash before it is used.
const SCHEMA: &str = "
    PRAGMA auto_vacuum = FULL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS copies (hash BLOB NOT NULL UNIQUE, deflated BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp INTEGER, version BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS turns (id TEXT NOT NULL UNIQUE, began INTEGER NOT NULL, open_steps INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS changes (turn TEXT NOT NULL, path BLOB NOT NULL, old BLOB, new BLOB);
    CREATE INDEX IF NOT EXISTS changes_by_turn ON changes (turn);";

const SWEEP: &str = "
    DELETE FROM changes WHERE turn NOT IN (SELECT id FROM turns);
    DELETE FROM copies WHERE hash NOT IN (
        SELECT substr(version, 1, 32) FROM files
        UNION ALL SELECT substr(old, 1, 32) FROM changes WHERE old IS NOT NULL
        UNION ALL SELECT substr(new, 1, 32) FROM changes WHERE new IS NOT NULL);";

pub struct Store {
    db: Connection,
    /// None for a temporary database, which SQLite deletes when it is closed.
    place: Option<Place>,
    name: String,
    max_bytes: u64,
}

impl Store {
    pub fn open(shelf: Option<&Path>, root: &Path, max_bytes: u64) -> Result<Self> {
        let place = shelf.map(|shelf| Place::take(shelf, root).context(shelf.display())).transpose()?;
        let path = place.as_ref().map_or_else(PathBuf::new, Place::database);
        let name = format!("the checkpoints in {} (deleting that file starts them anew)", path.display());
        let db = Connection::open(path).context(&name)?;
        db.busy_timeout(Duration::from_secs(60)).and_then(|()| db.execute_batch(SCHEMA)).context(&name)?;
        let store = Self { db, place, name, max_bytes };
        let oldest = Timestamp::now().as_second() - MAX_AGE.as_secs().cast_signed();
        if store.execute("DELETE FROM turns WHERE began < ?", params![oldest])? > 0 {
            store.batch(SWEEP)?;
        }
        Ok(store)
    }

    /// Runs `work` whole or not at all.
    pub fn transact<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.batch("BEGIN IMMEDIATE")?;
        let outcome = work(self).and_then(|value| self.batch("COMMIT").map(|()| value));
        outcome.inspect_err(|_| drop(self.batch("ROLLBACK")))
    }

    pub fn has(&self, hash: &Hash) -> Result<bool> {
        let query = self.db.prepare_cached("SELECT 1 FROM copies WHERE hash = ?");
        query.and_then(|mut query| query.exists([hash])).context(&self.name)
    }

    pub fn put(&self, hash: &Hash, bytes: &[u8]) -> Result<()> {
        if !self.has(hash)? {
            let mut deflated = Vec::new();
            DeflateEncoder::new(bytes, Compression::fast()).read_to_end(&mut deflated)?;
            self.execute("INSERT INTO copies VALUES (?, ?)", params![hash, deflated])?;
        }
        Ok(())
    }

    pub fn get(&self, hash: &Hash) -> Result<Vec<u8>> {
        let found = self.db.query_row("SELECT deflated FROM copies WHERE hash = ?", [hash], |row| row.get(0));
        let deflated: Vec<u8> = found.optional().context(&self.name)?.unwrap_or_default();
        let mut bytes = Vec::new();
        match DeflateDecoder::new(&deflated[..]).take(version::MAX_FILE_BYTES).read_to_end(&mut bytes) {
            Ok(_) if version::hash(&bytes) == *hash => Ok(bytes),
            _ => Err(Error::not_found("its copy is lost")),
        }
    }

    /// What the last scan of any session saw.
    pub fn each_file(&self, mut take: impl FnMut(Vec<u8>, Option<i64>, Version)) -> Result<()> {
        let mut read = || -> rusqlite::Result<()> {
            let mut statement = self.db.prepare("SELECT path, stamp, version FROM files")?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                take(row.get(0)?, row.get(1)?, row.get(2)?);
            }
            Ok(())
        };
        read().context(&self.name)
    }

    pub fn set_file(&self, path: &[u8], stamp: Option<i64>, version: Option<Version>) -> Result<()> {
        match version {
            Some(version) => self.execute("REPLACE INTO files VALUES (?, ?, ?)", params![path, stamp, version]),
            None => self.execute("DELETE FROM files WHERE path = ?", params![path]),
        }
        .map(drop)
    }

    /// A step that is opened and never closed marks its turn as not wholly recorded.
    pub fn count_open_steps(&self, turn: &str, more: i64) -> Result<()> {
        let count = "INSERT INTO turns VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET open_steps = open_steps + ?3";
        self.execute(count, params![turn, Timestamp::now().as_second(), more]).map(drop)
    }

    pub fn is_whole(&self, turn: &str) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM turns WHERE id = ? AND open_steps = 0)";
        self.db.query_row(query, [turn], |row| row.get(0)).context(&self.name)
    }

    pub fn add_change(&self, turn: &str, Change { path, from, to }: &Change) -> Result<()> {
        self.execute("INSERT INTO changes VALUES (?, ?, ?, ?)", params![turn, path, from, to]).map(drop)
    }

    /// Oldest first.
    pub fn changes(&self, turn: &str) -> Result<Vec<Change>> {
        let read = || -> rusqlite::Result<_> {
            let mut query =
                self.db.prepare_cached("SELECT path, old, new FROM changes WHERE turn = ? ORDER BY rowid")?;
            query
                .query_map([turn], |row| Ok(Change { path: row.get(0)?, from: row.get(1)?, to: row.get(2)? }))?
                .collect()
        };
        read().context(&self.name)
    }

    /// Keeps all stores within the limit. Copies that nothing needs go first, then this folder's oldest turns.
    pub fn trim(&self) -> Result<()> {
        if self.bytes()? > self.max_bytes {
            let oldest = "DELETE FROM turns WHERE rowid IN
                (SELECT rowid FROM turns ORDER BY rowid LIMIT (SELECT count(*) / 8 + 1 FROM turns))";
            self.batch(SWEEP)?;
            while self.bytes()? > self.max_bytes && self.execute(oldest, params![])? > 0 {
                self.batch(SWEEP)?;
            }
        }
        let room = self.max_bytes.saturating_sub(self.bytes()?);
        self.place.iter().try_for_each(|place| place.clear_others(room)).context("old checkpoints")
    }

    fn bytes(&self) -> Result<u64> {
        let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        self.db.query_row(query, [], |row| row.get(0).map(i64::cast_unsigned)).context(&self.name)
    }

    fn execute(&self, sql: &str, values: &[&dyn rusqlite::ToSql]) -> Result<usize> {
        self.db.prepare_cached(sql).and_then(|mut statement| statement.execute(values)).context(&self.name)
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.db.execute_batch(sql).context(&self.name)
    }
}
