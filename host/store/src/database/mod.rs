//! A SQLite file: opening, migrating and sharing it, and saying what went wrong with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, thread};

use brant_base::files;
use brant_base::sync::lock;
use brant_sdk::{Context, Error, Result};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, TransactionBehavior};
use serde::de::DeserializeOwned;

/// The database of sessions, the one that a run can do without.
pub const SESSIONS_FILE: &str = "sessions.db";

/// How long to wait for another process's write.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The first process to open the database reads the whole write-ahead log, so a longer one is not left behind.
const LONG_LOG_BYTES: u64 = 256 * 1024;

pub struct Database {
    path: PathBuf,
    connection: Mutex<Connection>,
}

/// Why a query failed. `?` works on each of the three, and [`Database`] adds the file and the fix.
pub enum Fault {
    Sqlite(rusqlite::Error),
    Json(serde_json::Error),
    Own(Error),
}

pub type Outcome<T> = Result<T, Fault>;

impl Database {
    /// Schema version N is the result of the first N `migrations`. Add to the end; never change a released one.
    pub fn open(path: PathBuf, migrations: &[&str]) -> Result<Self> {
        create_private(&path).map_err(|error| {
            let way_out = way_out(&path);
            Error::other(format_args!("cannot create {}: {error}. Make its folder writable{way_out}", path.display()))
        })?;
        let connection = connect(&path, migrations).map_err(|fault| fault.explain(&path))?;
        Ok(Self { path, connection: Mutex::new(connection) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `work` on one snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// Runs `work` whole or not at all. The lock is taken first, as SQLite does not wait to upgrade a read lock.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }

    fn transact<T>(&self, behavior: TransactionBehavior, work: impl FnOnce(&Connection) -> Outcome<T>) -> Result<T> {
        transact(&mut lock(&self.connection), behavior, work).map_err(|fault| fault.explain(&self.path))
    }

    pub fn log_is_long(&self) -> bool {
        fs::metadata(self.path.with_extension("db-wal")).is_ok_and(|log| log.len() > LONG_LOG_BYTES)
    }

    /// From now on, fails instead of waiting for another process.
    pub fn lose_patience(&self) {
        let _ = lock(&self.connection).busy_timeout(Duration::ZERO);
    }

    /// Leaves nothing of deleted rows in the files. Deleting overwrites them, but the log has the pages as they were,
    /// and a page that was once split may have older copies of its rows.
    pub fn scrub(&self) -> Result<()> {
        /// Rebuilding more than this would keep other processes waiting too long.
        const MAX_REBUILT_BYTES: u64 = 64 << 20;
        if fs::metadata(&self.path).is_ok_and(|file| file.len() <= MAX_REBUILT_BYTES) {
            lock(&self.connection).execute_batch("VACUUM").context(self.path.display())?;
        }
        self.shorten_log()
    }

    /// Rebuilds the file without its free pages, if they are a tenth of it. Others wait meanwhile, so what is left
    /// must take far less than their [`PATIENCE`] to write.
    pub fn shrink(&self) -> Result<()> {
        const QUICKLY_WRITTEN_BYTES: i64 = 1 << 30;
        let query = "SELECT freelist_count * page_size, page_count * page_size
            FROM pragma_freelist_count, pragma_page_count, pragma_page_size";
        let (free, all) = self.read(|db| Ok(db.query_row(query, [], |row| <(i64, i64)>::try_from(row))?))?;
        if free < all / 10 || all - free > QUICKLY_WRITTEN_BYTES {
            return Ok(());
        }
        lock(&self.connection).execute_batch("VACUUM").context(self.path.display())?;
        self.shorten_log()
    }

    /// Moves the log into the database. The first write to an empty log waits for the disk, so that is done here too.
    pub fn shorten_log(&self) -> Result<()> {
        let emptied = lock(&self.connection).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        emptied.context(self.path.display())?;
        self.write(|db| Ok(db.pragma_update(None, "user_version", version(db)?)?))
    }
}

/// Creates the folder and the file for the owner alone. SQLite gives its side files the same mode.
fn create_private(path: &Path) -> io::Result<()> {
    // Closing a second descriptor of an existing database would drop this process's locks on it.
    if path.exists() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), files::create_private_folder)?;
    match brant_system::files::options_with_mode(0o600).write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn connect(path: &Path, migrations: &[&str]) -> Outcome<Connection> {
    let mut db =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(PATIENCE)?;
    // A checkpoint at every exit would cost each run several waits for the disk.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let found = version(&db)?;
    if found == 0 {
        // There is nothing to lose yet.
        db.execute_batch("PRAGMA synchronous = OFF")?;
    }
    choose_journal(&db, path, found == 0)?;
    if found as usize != migrations.len() {
        transact(&mut db, TransactionBehavior::Immediate, |db| migrate(db, path, migrations))?;
    }
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")?;
    Ok(db)
}

/// A write-ahead log is quicker, but rests on shared memory, which two machines that mount one folder do not have.
pub(crate) fn choose_journal(db: &Connection, path: &Path, is_new: bool) -> rusqlite::Result<()> {
    let switch = if brant_system::mounts::is_on_network(path) {
        "PRAGMA journal_mode = DELETE"
    } else if is_new {
        "PRAGMA journal_mode = WAL"
    } else {
        return Ok(());
    };
    // SQLite does not call the busy handler for this switch, so the waiting is done here.
    let start = Instant::now();
    loop {
        match db.execute_batch(switch) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < PATIENCE => {
                thread::sleep(Duration::from_millis(fastrand::u64(1..20)));
            }
            done => return done,
        }
    }
}

/// Reads the version again under the write lock, since another process may have got there first.
fn migrate(db: &Connection, path: &Path, migrations: &[&str]) -> Outcome<()> {
    let found = version(db)?;
    let known = migrations.len();
    let Some(pending) = migrations.get(found as usize..) else {
        return Err(Fault::Own(Error::invalid(format_args!(
            "{} was written by a newer version (schema {found}; this one knows up to {known}). Upgrade to open it.",
            path.display()
        ))));
    };
    for migration in pending {
        db.execute_batch(migration)?;
    }
    Ok(db.pragma_update(None, "user_version", known as u32)?)
}

fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn transact<T>(
    db: &mut Connection,
    behavior: TransactionBehavior,
    work: impl FnOnce(&Connection) -> Outcome<T>,
) -> Outcome<T> {
    let transaction = db.transaction_with_behavior(behavior)?;
    let value = work(&transaction)?;
    transaction.commit()?;
    Ok(value)
}

/// The rows of a query that selects one column of JSON.
pub fn records<T: DeserializeOwned>(db: &Connection, query: &str, values: impl Params) -> Outcome<Vec<T>> {
    let mut statement = db.prepare_cached(query)?;
    statement.query_and_then(values, |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))?.collect()
}

/// An aside for a database that cannot be written.
fn way_out(path: &Path) -> &'static str {
    if path.ends_with(SESSIONS_FILE) { ", or run with --no-session" } else { "" }
}

impl Fault {
    pub(super) fn explain(self, path: &Path) -> Error {
        let way_out = way_out(path);
        let path = path.display();
        let error = match self {
            Self::Own(error) => return error,
            Self::Json(error) => return Error::invalid(format_args!("{path}: a record is not valid: {error}")),
            Self::Sqlite(error) => error,
        };
        let fix = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                ". Move it aside, with its -wal and -shm files, to start afresh; `.recover` in sqlite3 may save its contents"
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                &format!(". Make it and its folder writable{way_out}")
            }
            Some(ErrorCode::SystemIoFailure) => ". Check that its disk works and has space",
            Some(ErrorCode::DiskFull) => ". Free some space; what was stored before is safe",
            Some(ErrorCode::DatabaseBusy) => {
                ". Another program has been writing to it for a minute; close it and try again"
            }
            _ => "",
        };
        Error::other(format_args!("the database {path}: {error}{fix}"))
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}
