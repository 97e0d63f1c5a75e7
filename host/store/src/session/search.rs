//! Full-text search of what users and models said. The index is brought up to date before a search and now and then
//! at exit, so that a turn pays nothing for it.

use brant_sdk::Result;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::{Session, Store};
use crate::database::Outcome;
use crate::entry::Entry;

/// How many entries one transaction indexes, so that other writers never wait long.
const BATCH: i64 = 2000;

#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Plain words, never query syntax. A message must hold them all, in any order, case or English inflection.
    pub words: String,
    pub after: Option<Timestamp>,
    pub before: Option<Timestamp>,
    /// A session to leave out, such as the one that asks.
    pub except: Option<String>,
    pub limit: u32,
}

/// A message that was found.
#[derive(Clone, Debug)]
pub struct Hit {
    pub session: Session,
    pub entry: Entry,
}

impl Store {
    /// The matching messages, the last stored first.
    pub fn search(&self, search: &Search) -> Result<Vec<Hit>> {
        let quote = |word: &str| format!("\"{}\"", word.replace('"', "\"\"").replace('\0', " "));
        let words = search.words.split_whitespace().map(quote).collect::<Vec<_>>().join(" ");
        if words.is_empty() {
            return Ok(Vec::new());
        }
        self.catch_up()?;
        let query = "SELECT sessions.data, entries.data
            FROM words JOIN entries ON entries.number = words.rowid JOIN sessions ON sessions.number = entries.session
            WHERE words MATCH ?1 AND sessions.id IS NOT ?2
              AND (?3 IS NULL OR unixepoch(entries.data ->> 'created') >= ?3)
              AND (?4 IS NULL OR unixepoch(entries.data ->> 'created') <= ?4)
            ORDER BY words.rowid DESC LIMIT ?5";
        let [after, before] = [search.after, search.before].map(|time| time.map(Timestamp::as_second));
        self.db.read(|db| {
            let mut statement = db.prepare(query)?;
            let hits = statement.query_and_then(params![words, search.except, after, before, search.limit], |row| {
                let (session, entry): (String, String) = row.try_into()?;
                Ok(Hit { session: serde_json::from_str(&session)?, entry: serde_json::from_str(&entry)? })
            });
            hits?.collect()
        })
    }

    pub(super) fn catch_up(&self) -> Result<()> {
        let behind =
            "SELECT EXISTS (SELECT 1 FROM entries WHERE number > (SELECT value FROM counters WHERE name = 'indexed'))";
        while self.db.read(|db| Ok(db.query_row(behind, [], |row| row.get(0))?))? {
            self.db.write(index_batch)?;
        }
        Ok(())
    }
}

fn index_batch(db: &Connection) -> Outcome<()> {
    let mut pending = db.prepare_cached(
        "SELECT number, data FROM entries WHERE number > (SELECT value FROM counters WHERE name = 'indexed')
         ORDER BY number LIMIT ?",
    )?;
    let mut insert = db.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?;
    let mut last = None;
    for row in pending.query_map([BATCH], |row| <(i64, String)>::try_from(row))? {
        let (number, data) = row?;
        // One damaged entry must not keep all later ones from being found.
        let entry = serde_json::from_str::<Entry>(&data).ok().filter(Entry::user_sees);
        if let Some(text) = entry.map(|entry| entry.message.text()).filter(|text| !text.is_empty()) {
            insert.execute(params![number, text])?;
        }
        last = Some(number);
    }
    db.execute("UPDATE counters SET value = coalesce(?, value) WHERE name = 'indexed'", [last])?;
    Ok(())
}
