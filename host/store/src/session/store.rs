//! Reading and writing sessions.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use brant_config::goose::EXTENSIONS_STATE;
use brant_sdk::chat::Usage;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::{Value, to_string};

use super::{FOLDERS, Filter, Kind, Lock, PluginRecord, Selector, Session};
use crate::database::{Database, Outcome, SESSIONS_FILE, records};
use crate::entry::Entry;

const MIGRATIONS: &[&str] = &[include_str!("schema_1.sql")];

/// Every session of one user. Any number of threads and processes may use it at once.
pub struct Store {
    pub(super) db: Database,
}

/// A store that is opened on first use. A failure is not remembered, as its cause may be mended.
#[derive(Default)]
pub struct LazyStore {
    store: OnceLock<Store>,
    opening: Mutex<()>,
}

impl LazyStore {
    pub fn get(&self, folder: &Path) -> Result<&Store> {
        let _alone = brant_base::sync::lock(&self.opening);
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        Store::open(folder).map(|store| self.store.get_or_init(|| store))
    }
}

/// Enough of a [`Session`] to tell it from the others.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heading {
    pub id: String,
    pub name: String,
    pub working_dir: String,
    pub updated: Timestamp,
}

/// A session with all that belongs to it, but its log.
#[derive(Default)]
pub struct Outline {
    pub session: Session,
    pub state: BTreeMap<String, Value>,
    pub plugins: Vec<PluginRecord>,
}

impl Store {
    /// Opens the database in `folder`, creating both if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { db: Database::open(folder.join(SESSIONS_FILE), MIGRATIONS)? })
    }

    pub fn path(&self) -> &Path {
        self.db.path()
    }

    /// Stores a new session, and gives it back with its id and times.
    pub fn create(&self, session: Session) -> Result<Session> {
        let now = Timestamp::now();
        let session = Session { created: now, updated: now, message_count: 0, has_notes: false, ..session };
        self.db.write(|db| insert(db, Outline { session, ..Outline::default() }))
    }

    pub fn get(&self, id: &str) -> Result<Session> {
        self.db.read(|db| load(db, number(db, id)?))
    }

    /// Here [`Selector::Newest`] is the newest in any folder.
    pub fn find(&self, selector: &Selector) -> Result<Session> {
        let name = match selector {
            Selector::Id(id) => return self.get(id),
            Selector::Newest => {
                return self.newest_where(|_| true)?.ok_or_else(|| Error::not_found("there is no session yet"));
            }
            Selector::Name(name) => name,
        };
        let query = "SELECT number FROM sessions WHERE name = ?1 OR id = ?1
            ORDER BY name = ?1 DESC, updated DESC, number DESC LIMIT 1";
        self.db.read(|db| match db.query_row(query, [name], |row| row.get(0)).optional()? {
            Some(found) => load(db, found),
            None => Err(Error::not_found(format_args!("no session is named `{name}`; see `session list`")).into()),
        })
    }

    /// The sessions, without their `extensions`.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Session>> {
        self.select(filter, "data", |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))
    }

    /// The same, each as the JSON in which it is stored.
    pub(super) fn list_as_stored(&self, filter: &Filter) -> Result<Vec<String>> {
        self.select(filter, "data", |row| Ok(row.get(0)?))
    }

    /// What a line of a list shows of each, which is many times quicker to read.
    pub fn headings(&self, filter: &Filter) -> Result<Vec<Heading>> {
        self.select(filter, "id, name, working_dir, updated", |row| {
            let (id, name, working_dir, updated) = row.try_into()?;
            Ok(Heading { id, name, working_dir, updated: Timestamp::from_microsecond(updated).unwrap_or_default() })
        })
    }

    fn select<T>(&self, filter: &Filter, columns: &str, read: impl Fn(&Row<'_>) -> Outcome<T>) -> Result<Vec<T>> {
        let order = if filter.oldest_first { "ASC" } else { "DESC" };
        let query = format!(
            "SELECT {columns} FROM sessions
             WHERE (?1 = '[]' OR kind IN (SELECT value FROM json_each(?1))) AND (?2 IS NULL OR instr(lower(working_dir), lower(?2)))
             ORDER BY updated {order}, number {order} LIMIT coalesce(?3, -1)"
        );
        let kinds = to_string(&filter.kinds)?;
        let values = params![kinds, filter.working_dir, filter.limit];
        self.db.read(|db| db.prepare_cached(&query)?.query_and_then(values, read)?.collect())
    }

    /// The whole log at once, oldest first. [`entries_from`](Self::entries_from) needs less memory.
    pub fn entries(&self, id: &str) -> Result<Vec<Entry>> {
        self.entries_from(id, 0)?.collect()
    }

    pub fn outline(&self, id: &str) -> Result<Outline> {
        self.db.read(|db| outline(db, number(db, id)?))
    }

    /// Adds to the log and moves the session's time, count and usage, all at once or not at all.
    pub fn append(&self, id: &str, entries: &[Entry]) -> Result<()> {
        self.db.write(|db| {
            let number = number(db, id)?;
            let mut session = load_brief(db, number)?;
            session.updated = Timestamp::now();
            for entry in entries {
                add_entry(db, number, &to_string(entry)?)?;
                account(&mut session, entry);
            }
            save_brief(db, number, &session)
        })?;
        if entries.iter().any(|entry| entry.meta.restarts_context) {
            self.move_bookmark(id);
        }
        Ok(())
    }

    /// Changes anything but the id, and gives the result. `change` must not use the store.
    pub fn update(&self, id: &str, change: impl FnOnce(&mut Session)) -> Result<Session> {
        self.db.write(|db| {
            let number = number(db, id)?;
            let mut session = load(db, number)?;
            change(&mut session);
            session.id = id.into();
            save_brief(db, number, &session)?;
            set_state(db, number, EXTENSIONS_STATE, session.extensions.as_ref().unwrap_or_default())?;
            Ok(session)
        })
    }

    /// Has a session work in `folder` from now on.
    pub fn relocate(&self, id: &str, folder: &Path) -> Result<()> {
        self.db.write(|db| {
            let number = number(db, id)?;
            let mut session = load_brief(db, number)?;
            let mut others: Vec<PathBuf> =
                serde_json::from_value(state(db, number, FOLDERS)?.unwrap_or_default()).unwrap_or_default();
            others.push(std::mem::replace(&mut session.working_dir, folder.into()));
            set_state(db, number, FOLDERS, &serde_json::to_value(others)?)?;
            save_brief(db, number, &session)
        })
    }

    /// Deletes a session that nobody is using.
    pub fn remove(&self, id: &str) -> Result<()> {
        let _lock = self.lock(id)?;
        self.db.write(|db| {
            let number = number(db, id)?;
            remove_from_index(db, number)?;
            db.execute("DELETE FROM sessions WHERE number = ?", [number])?;
            Ok(())
        })
    }

    /// Leaves no trace of the sessions that have been removed.
    pub fn scrub(&self) -> Result<()> {
        // Until then the index only marks their words as deleted.
        self.db.write(|db| Ok(db.execute_batch("INSERT INTO words (words) VALUES ('optimize')")?))?;
        self.db.scrub()
    }

    /// Gives the disk back the space of removed sessions, where [`scrub`](Self::scrub) has too much to rebuild.
    pub fn shrink(&self) -> Result<()> {
        self.db.shrink()
    }

    /// The ids of all entries in the sessions whose first entry has one of the ids `firsts`.
    pub fn entry_ids_of_logs_from(&self, firsts: &[&str]) -> Result<HashSet<String>> {
        let query = "SELECT data -> 'id' FROM entries WHERE json_valid(data)
            AND session IN (SELECT number FROM sessions WHERE
            (SELECT iif(json_valid(data), data ->> 'id', NULL) FROM entries WHERE session = sessions.number ORDER BY number LIMIT 1)
            IN (SELECT value FROM json_each(?)))";
        self.db.read(|db| Ok(records(db, query, [to_string(firsts)?])?.into_iter().collect()))
    }

    /// The newest session in which a person has said something, and for whose folder `is_it` holds.
    pub fn newest_where(&self, is_it: impl Fn(&Path) -> bool) -> Result<Option<Session>> {
        // A process that was killed at its first prompt leaves a session with nothing in it, and a command one with notes alone.
        let query = "SELECT number, working_dir FROM sessions WHERE kind IN (SELECT value FROM json_each(?))
            AND data ->> 'message_count' > 0 ORDER BY updated DESC, number DESC";
        self.db.read(|db| {
            let mut statement = db.prepare(query)?;
            for row in
                statement.query_map([to_string(&[Kind::User, Kind::Acp])?], |row| <(i64, String)>::try_from(row))?
            {
                let (number, folder) = row?;
                if is_it(Path::new(&folder)) {
                    return load(db, number).map(Some);
                }
            }
            Ok(None)
        })
    }

    /// A value that the host or an extension keeps with the session, such as a to-do list.
    pub fn state(&self, id: &str, key: &str) -> Result<Option<Value>> {
        self.db.read(|db| state(db, number(db, id)?, key))
    }

    /// Sets such a value; null removes it.
    pub fn set_state(&self, id: &str, key: &str, value: &Value) -> Result<()> {
        self.db.write(|db| set_state(db, number(db, id)?, key, value))
    }

    /// Notes that a plugin served the session. Saying so again changes nothing.
    pub fn record_plugin(&self, id: &str, name: &str, version: &str, hash: &str) -> Result<()> {
        self.db.write(|db| add_plugin(db, number(db, id)?, name, version, hash))
    }

    /// Claims a session until the guard is dropped, or fails at once if it is in use.
    pub fn lock(&self, id: &str) -> Result<Lock> {
        // This also keeps a made-up id out of the file's name.
        self.db.read(|db| number(db, id))?;
        let path = self.path().with_file_name(format!("{id}.lock"));
        Lock::take(path.clone()).context(format_args!("cannot lock {}", path.display()))?.ok_or_else(|| {
            Error::denied(format_args!(
                "session {id} is in use; close it there, `attach` to it if it is detached, or work on a copy with `session --resume --fork`"
            ))
        })
    }
}

impl Drop for Store {
    /// Does the work that turns put off, once enough has gathered. What fails is left for the next process.
    fn drop(&mut self) {
        if self.db.log_is_long() {
            self.db.lose_patience();
            let _ = self.catch_up().and_then(|()| self.db.shorten_log());
        }
    }
}

fn account(session: &mut Session, entry: &Entry) {
    session.message_count += u64::from(entry.user_sees());
    session.has_notes |= entry.note().is_some();
    if let Some(usage) = entry.meta.usage {
        session.usage = usage;
        session.total_usage += usage;
    }
    if entry.meta.restarts_context {
        session.usage = Usage::default();
    }
}

/// Stores a session under the next id of the day on which it was created.
pub(super) fn insert(db: &Connection, outline: Outline) -> Outcome<Session> {
    let Outline { mut session, state, plugins } = outline;
    let day = session.created.strftime("%Y%m%d").to_string();
    let next = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1 RETURNING value";
    let count: i64 = db.query_row(next, [&day], |row| row.get(0))?;
    session.id = format!("{day}_{count}");
    db.execute("INSERT INTO sessions VALUES (NULL, ?, '', '', '', 0, '')", [&session.id])?;
    let number = db.last_insert_rowid();
    save_brief(db, number, &session)?;
    for (key, value) in &state {
        set_state(db, number, key, value)?;
    }
    if let Some(value) = &session.extensions {
        set_state(db, number, EXTENSIONS_STATE, value)?;
    }
    for plugin in &plugins {
        add_plugin(db, number, &plugin.name, &plugin.version, &plugin.hash)?;
    }
    Ok(session)
}

pub(super) fn outline(db: &Connection, number: i64) -> Outcome<Outline> {
    let state = "SELECT json_array(key, json(data)) FROM state WHERE session = ? AND key != ?";
    let plugins = "SELECT json_object('name', name, 'version', version, 'hash', hash) FROM plugins WHERE session = ?";
    Ok(Outline {
        session: load(db, number)?,
        state: records(db, state, params![number, EXTENSIONS_STATE])?.into_iter().collect(),
        plugins: records(db, plugins, [number])?,
    })
}

pub(super) fn number(db: &Connection, id: &str) -> Outcome<i64> {
    let found = db.prepare_cached("SELECT number FROM sessions WHERE id = ?")?.query_row([id], |row| row.get(0));
    Ok(found
        .optional()?
        .ok_or_else(|| Error::not_found(format_args!("no session has the id `{id}`; see `session list`")))?)
}

fn load(db: &Connection, number: i64) -> Outcome<Session> {
    Ok(Session { extensions: state(db, number, EXTENSIONS_STATE)?, ..load_brief(db, number)? })
}

fn load_brief(db: &Connection, number: i64) -> Outcome<Session> {
    let data: String =
        db.prepare_cached("SELECT data FROM sessions WHERE number = ?")?.query_row([number], |row| row.get(0))?;
    Ok(serde_json::from_str(&data)?)
}

fn save_brief(db: &Connection, number: i64, session: &Session) -> Outcome<()> {
    let update = "UPDATE sessions SET name = ?, kind = ?, working_dir = ?, updated = ?, data = ? WHERE number = ?";
    db.prepare_cached(update)?.execute(params![
        session.name,
        session.kind.to_string(),
        session.working_dir.to_string_lossy(),
        session.updated.as_microsecond(),
        to_string(session)?,
        number
    ])?;
    Ok(())
}

pub(super) fn add_entry(db: &Connection, number: i64, json: &str) -> Outcome<()> {
    db.prepare_cached("INSERT INTO entries VALUES (NULL, ?, ?)")?.execute(params![number, json])?;
    Ok(())
}

fn state(db: &Connection, number: i64, key: &str) -> Outcome<Option<Value>> {
    Ok(records(db, "SELECT data FROM state WHERE session = ? AND key = ?", params![number, key])?.pop())
}

fn set_state(db: &Connection, number: i64, key: &str, value: &Value) -> Outcome<()> {
    match value {
        Value::Null => db.execute("DELETE FROM state WHERE session = ? AND key = ?", params![number, key])?,
        value => db.execute("REPLACE INTO state VALUES (?, ?, ?)", params![number, key, to_string(value)?])?,
    };
    Ok(())
}

fn add_plugin(db: &Connection, number: i64, name: &str, version: &str, hash: &str) -> Outcome<()> {
    db.prepare_cached("INSERT OR IGNORE INTO plugins VALUES (?, ?, ?, ?)")?
        .execute(params![number, name, version, hash])?;
    Ok(())
}

/// Takes a session that is about to be deleted out of the index. Its entries' numbers may be used again.
fn remove_from_index(db: &Connection, session: i64) -> Outcome<()> {
    db.execute("DELETE FROM words WHERE rowid IN (SELECT number FROM entries WHERE session = ?)", [session])?;
    let last_kept = "coalesce((SELECT number FROM entries WHERE session != ? ORDER BY number DESC LIMIT 1), 0)";
    db.execute(&format!("UPDATE counters SET value = min(value, {last_kept}) WHERE name = 'indexed'"), [session])?;
    Ok(())
}
