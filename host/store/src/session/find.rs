//! Finding sessions by their names and by any part of any word that was said in them, in any script.
//!
//! An index of words cannot do that: it knows no parts, and a sentence of Japanese is one word to it. So each session
//! has a row with its different words, which is a fraction of its text, and a search reads all the rows.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use brant_sdk::Result;
use icu_normalizer::DecomposingNormalizerBorrowed;
use memchr::memmem::Finder;
use rusqlite::{Connection, OptionalExtension, params};

use super::{Kind, Session, Store};
use crate::attachment;
use crate::database::Outcome;
use crate::entry::Entry;

/// Each session's different words, for the app's search. It is made from the logs at the first search.
///
/// It can be made again from the logs, so it is no part of the format's version. `updated` is the session's when the
/// row was made, and `through` the last entry that it covers. The index spares reading each large row for its time.
const TABLE: &str = "CREATE TABLE IF NOT EXISTS vocabularies (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    updated INTEGER NOT NULL, through INTEGER NOT NULL, words TEXT NOT NULL, sources TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS vocabularies_by_time ON vocabularies (session, updated)";
/// For how long one transaction adds rows, so that other writers never wait long.
const BATCH_TIME: Duration = Duration::from_millis(100);
/// How many characters an excerpt has, and how many of them may come before what was found.
const EXCERPT: usize = 160;
const LEAD: usize = 24;

pub struct Found {
    pub session: Session,
    /// From the first message that has one of the words; empty if only the name has them.
    pub excerpt: String,
}

/// The different words of a session, folded, each followed by a space.
#[derive(Default)]
struct Vocabulary {
    through: i64,
    words: String,
    /// For each message that brought new words: where in `words` they start, and its entry's number.
    sources: Vec<(usize, i64)>,
}

/// A session that has all the words, and where in its vocabulary the first that its name lacks is.
struct Match {
    session: i64,
    word: Option<(usize, usize)>,
}

impl Store {
    /// At most `most` listed sessions that have every one of `words`: those that have them in their names first, and
    /// else the newest.
    pub fn find_by_words(&self, words: &str, most: usize) -> Result<Vec<Found>> {
        let words = fold(words);
        let words: Vec<_> = words.split_whitespace().collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        self.update_vocabularies()?;
        self.db.read(|db| {
            let mut matches = matches(db, &words)?;
            matches.sort_by_key(|it| it.word.is_some());
            matches.iter().take(most).map(|it| describe(db, it, &words)).collect()
        })
    }

    /// The first time, this reads every log.
    fn update_vocabularies(&self) -> Result<()> {
        let exists = self.db.read(|db| Ok(db.table_exists(None, "vocabularies")?))?;
        if !exists {
            self.db.write(|db| Ok(db.execute_batch(TABLE)?))?;
        }
        let query =
            "SELECT number FROM sessions LEFT JOIN vocabularies INDEXED BY vocabularies_by_time ON session = number
            WHERE kind IN (SELECT value FROM json_each(?)) AND vocabularies.updated IS NOT sessions.updated";
        let mut behind: Vec<i64> = self.db.read(|db| {
            let kinds = serde_json::to_string(Kind::LISTED)?;
            Ok(db.prepare_cached(query)?.query_map([kinds], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })?;
        while !behind.is_empty() {
            self.db.write(|db| {
                let began = Instant::now();
                while began.elapsed() < BATCH_TIME
                    && let Some(session) = behind.pop()
                {
                    update(db, session)?;
                }
                Ok(())
            })?;
            // SQLite's writers poll for the lock, and would never find it free.
            if !behind.is_empty() {
                std::thread::sleep(BATCH_TIME / 4);
            }
        }
        Ok(())
    }
}

fn update(db: &Connection, session: i64) -> Outcome<()> {
    let Vocabulary { mut through, words: earlier, mut sources } = stored(db, session)?;
    let mut known: HashSet<String> = earlier.split_whitespace().map(String::from).collect();
    let mut words = earlier;
    let mut later =
        db.prepare_cached("SELECT number, data FROM entries WHERE session = ? AND number > ? ORDER BY number")?;
    for row in later.query_map([session, through], |row| <(i64, String)>::try_from(row))? {
        let (number, data) = row?;
        let start = words.len();
        for word in fold(&said(&data)).split_whitespace() {
            if !known.contains(word) {
                known.insert(word.into());
                words.extend([word, " "]);
            }
        }
        if words.len() > start {
            sources.push((start, number));
        }
        through = number;
    }
    // The session may have been removed since it was listed.
    let save = "REPLACE INTO vocabularies SELECT number, updated, ?, ?, ? FROM sessions WHERE number = ?";
    db.prepare_cached(save)?.execute(params![through, words, serde_json::to_string(&sources)?, session])?;
    Ok(())
}

fn stored(db: &Connection, session: i64) -> Outcome<Vocabulary> {
    let mut query = db.prepare_cached("SELECT through, words, sources FROM vocabularies WHERE session = ?")?;
    let row = query.query_row([session], |row| <(i64, String, String)>::try_from(row)).optional()?;
    let Some((through, words, sources)) = row else { return Ok(Vocabulary::default()) };
    Ok(Vocabulary { through, words, sources: serde_json::from_str(&sources)? })
}

/// The words of a stored entry that the user sees, and the names of what is attached. A damaged one has none.
fn said(data: &str) -> String {
    let Some(Entry { message, .. }) = serde_json::from_str(data).ok().filter(Entry::user_sees) else {
        return String::new();
    };
    format!("{} {}", attachment::words(&message), attachment::names(&message).join(" "))
}

/// The newest first.
fn matches(db: &Connection, words: &[&str]) -> Outcome<Vec<Match>> {
    let finders: Vec<_> = words.iter().map(Finder::new).collect();
    let mut query = db.prepare_cached(
        "SELECT number, name, words FROM sessions JOIN vocabularies ON session = number
         WHERE through > 0 ORDER BY sessions.updated DESC, number DESC",
    )?;
    let mut rows = query.query([])?;
    let mut matches = Vec::new();
    while let Some(row) = rows.next()? {
        let name = fold(&row.get::<_, String>(1)?);
        let vocabulary = row.get_ref(2)?.as_bytes().map_err(rusqlite::Error::from)?;
        let not_in_name = finders.iter().enumerate().filter(|(_, it)| it.find(name.as_bytes()).is_none());
        let places: Option<Vec<_>> = not_in_name.map(|(word, it)| Some((word, it.find(vocabulary)?))).collect();
        if let Some(places) = places {
            matches.push(Match { session: row.get(0)?, word: places.first().copied() });
        }
    }
    Ok(matches)
}

fn describe(db: &Connection, found: &Match, words: &[&str]) -> Outcome<Found> {
    let data = |query, number: i64| -> Outcome<String> {
        Ok(db.prepare_cached(query)?.query_row([number], |row| row.get(0))?)
    };
    let session = serde_json::from_str(&data("SELECT data FROM sessions WHERE number = ?", found.session)?)?;
    let Some((word, place)) = found.word else { return Ok(Found { session, excerpt: String::new() }) };
    let sources = stored(db, found.session)?.sources;
    let entry = sources.iter().rfind(|(start, _)| *start <= place).map_or(0, |(_, entry)| *entry);
    let text = said(&data("SELECT data FROM entries WHERE number = ?", entry)?);
    Ok(Found { session, excerpt: excerpt(&text, words[word]) })
}

/// The stretch of `text` around the folded `word`, on one line.
fn excerpt(text: &str, word: &str) -> String {
    let characters: Vec<char> = text.split_whitespace().flat_map(|word| word.chars().chain([' '])).collect();
    let mut folded = String::new();
    let mut ends = Vec::new();
    for character in &characters {
        folded += &fold(character.encode_utf8(&mut [0; 4]));
        ends.push(folded.len());
    }
    let found = folded.find(word).map_or(0, |at| ends.partition_point(|end| *end <= at));
    let earliest = found.saturating_sub(LEAD);
    let word_start = (earliest..=found).find(|at| *at == 0 || characters[at - 1] == ' ');
    let shown: String = characters[word_start.unwrap_or(earliest)..].iter().take(EXCERPT).collect();
    shown.trim_end().into()
}

/// Without case, accents or widths, so that `cafe` finds `Café`.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars());
    let without_accents = plain.filter(|character| !('\u{300}'..='\u{36f}').contains(character));
    // Going by capitals makes `ß` and `ss` alike, and Greek's two small sigmas.
    without_accents.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}
