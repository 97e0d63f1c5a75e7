//! One working folder's copies of files, and the changes that each turn made. Sessions in that folder share it.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use brant_sdk::{Context, Error, Result};
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};

use super::folders::{MAX_AGE, Place};
use super::version::{self, Cause, Change, Hash, Record, Version};
use crate::database::{PATIENCE, choose_journal};

/// Format 1. A turn is named by the id of its first entry, which a fork of the session keeps.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS copies (hash BLOB NOT NULL UNIQUE, deflated BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp INTEGER, version BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS turns (id TEXT NOT NULL UNIQUE, began INTEGER NOT NULL, open_steps INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS changes (turn TEXT NOT NULL, path BLOB NOT NULL, old BLOB, new BLOB);
    CREATE INDEX IF NOT EXISTS changes_by_turn ON changes (turn);";

/// Format 2. In format 1 every change came from a scan, and the calls of a turn were not told apart.
const TO_FORMAT_2: &str = "
    ALTER TABLE changes ADD COLUMN step INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE changes ADD COLUMN cause INTEGER NOT NULL DEFAULT 0;
    PRAGMA user_version = 2;";
const FORMAT: u32 = 2;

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
    /// Its size when room was last made for it among the other stores.
    cleared_for: Cell<Option<u64>>,
}

impl Store {
    pub fn open(stores_folder: Option<&Path>, root: &Path, max_bytes: u64) -> Result<Self> {
        let place = stores_folder
            .map(|stores_folder| Place::take(stores_folder, root).context(stores_folder.display()))
            .transpose()?;
        let path = place.as_ref().map_or_else(PathBuf::new, Place::database);
        let name = format!("the checkpoints in {} (deleting that file starts them anew)", path.display());
        let connected = connect(&path).or_else(|error| match error.sqlite_error_code() {
            // Nothing can be brought back from it, and it must not keep later changes from being recorded.
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) if std::fs::remove_file(&path).is_ok() => {
                connect(&path)
            }
            _ => Err(error),
        });
        let (db, format) = connected.context(&name)?;
        if format > FORMAT {
            return Err(Error::other(format_args!("{name} were written by a newer version; upgrade to use them")));
        }
        let store = Self { db, place, name, max_bytes, cleared_for: Cell::new(None) };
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

    /// Says whether the content is new to the store.
    pub fn put(&self, hash: &Hash, bytes: &[u8]) -> Result<bool> {
        let query = self.db.prepare_cached("SELECT 1 FROM copies WHERE hash = ?");
        if query.and_then(|mut query| query.exists([hash])).context(&self.name)? {
            return Ok(false);
        }
        let mut deflated = Vec::new();
        DeflateEncoder::new(bytes, Compression::fast()).read_to_end(&mut deflated)?;
        self.execute("INSERT INTO copies VALUES (?, ?)", params![hash, deflated]).map(|_| true)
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

    /// What the last scan of any session saw, in the order of the paths.
    pub fn each_file(&self, mut take: impl FnMut(&[u8], Option<i64>, Version)) -> Result<()> {
        let mut read = || -> rusqlite::Result<()> {
            let mut statement = self.db.prepare("SELECT path, stamp, version FROM files ORDER BY path")?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                take(row.get_ref(0)?.as_blob()?, row.get(1)?, row.get(2)?);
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

    /// None if there is no record of the turn.
    pub fn is_whole(&self, turn: &str) -> Result<Option<bool>> {
        let query = "SELECT open_steps = 0 FROM turns WHERE id = ?";
        self.db.query_row(query, [turn], |row| row.get(0)).optional().context(&self.name)
    }

    pub fn add(&self, turn: &str, Record { change, step, cause }: &Record) -> Result<()> {
        let values = params![turn, change.path, change.from, change.to, step, *cause as i64];
        self.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    pub fn drop_under_way(&self, turn: &str, step: i64) -> Result<()> {
        let values = params![turn, step, Cause::UnderWay as i64];
        self.execute("DELETE FROM changes WHERE turn = ? AND step = ? AND cause = ?", values).map(drop)
    }

    /// Oldest first.
    pub fn records(&self, turn: &str) -> Result<Vec<Record>> {
        self.select("turn = ?", params![turn])
    }

    /// A mark for [`latest_since`](Self::latest_since). What is under way is left out, as its rows will be used again.
    pub fn last_change(&self) -> Result<i64> {
        let query = "SELECT rowid FROM changes WHERE cause != ? ORDER BY rowid DESC LIMIT 1";
        let last = self.db.query_row(query, [Cause::UnderWay as i64], |row| row.get(0));
        Ok(last.optional().context(&self.name)?.unwrap_or_default())
    }

    /// The last record of each path that any session has changed since `mark`.
    pub fn latest_since(&self, mark: i64) -> Result<HashMap<Vec<u8>, Record>> {
        let records = self.select("rowid > ? AND cause != ?", params![mark, Cause::Source as i64])?;
        Ok(records.into_iter().map(|record| (record.change.path.clone(), record)).collect())
    }

    fn select(&self, test: &str, values: &[&dyn rusqlite::ToSql]) -> Result<Vec<Record>> {
        let record = |row: &rusqlite::Row<'_>| {
            let change = Change { path: row.get(0)?, from: row.get(1)?, to: row.get(2)? };
            Ok(Record { change, step: row.get(3)?, cause: row.get(4)? })
        };
        let query = format!("SELECT path, old, new, step, cause FROM changes WHERE {test} ORDER BY rowid");
        let read = || -> rusqlite::Result<_> { self.db.prepare_cached(&query)?.query_map(values, record)?.collect() };
        read().context(&self.name)
    }

    /// Waits until all is on the disk.
    pub fn flush(&self) -> Result<()> {
        self.batch("PRAGMA wal_checkpoint(TRUNCATE)")
    }

    /// Forgets `turns`, and leaves no trace of the copies that only they needed.
    pub fn wipe(&self, turns: &[String]) -> Result<()> {
        // A session that is open in this folder relies on the copies of the last scan.
        let is_alone = self.place.as_ref().map_or(Ok(true), Place::take_alone).context(&self.name)?;
        self.transact(|store| {
            for turn in turns {
                store.execute("DELETE FROM turns WHERE id = ?", params![turn])?;
            }
            if is_alone {
                store.batch("DELETE FROM files")?;
            }
            store.batch(SWEEP)
        })?;
        self.flush()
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
        // Looking at every other store takes too long to do after each call.
        let bytes = self.bytes()?;
        if self.cleared_for.get().is_some_and(|earlier| bytes <= earlier + self.max_bytes / 64) {
            return Ok(());
        }
        self.cleared_for.set(Some(bytes));
        let Some(place) = &self.place else { return Ok(()) };
        self.batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        place.clear_others(self.max_bytes.saturating_sub(bytes)).context("old checkpoints")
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

/// Opens the database, brings an older format up to ours, and gives the format that it had.
fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(PATIENCE)?;
    let format = |db: &Connection| db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    let found = format(&db)?;
    if found < FORMAT {
        db.execute_batch("PRAGMA auto_vacuum = FULL")?;
    }
    choose_journal(&db, path, found < FORMAT)?;
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 0")?;
    if found < FORMAT {
        let transaction = db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        // Another process may have got there first.
        if format(&transaction)? < FORMAT {
            transaction.execute_batch(SCHEMA)?;
            transaction.execute_batch(TO_FORMAT_2)?;
        }
        transaction.commit()?;
    }
    Ok((db, found))
}
