//! Stamping entries with their time, id, user and machine, and putting them into the spool.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use brant_sdk::audit::Setup;
use brant_sdk::{Context, Error, Host, Result};
use jiff::Timestamp;

use crate::attribute;
use crate::entry::{self, Entry};
use crate::spool::{Appended, Spool};

pub struct Journal {
    pub spool: Spool,
    /// The name of the product's command.
    pub product: String,
    /// What every entry has.
    common: Entry,
    /// An id is this and a number that counts up, so that a collector can tell a repeat, and a gap too.
    series: String,
    stored: Mutex<u64>,
}

/// The user's own trail has a spool apart, so that its collector can neither get nor use up a policy's records.
pub fn spool_folder(data_dir: &Path, is_required: bool) -> PathBuf {
    if is_required { data_dir.into() } else { data_dir.join("own") }
}

impl Journal {
    pub fn open(host: &Host, setup: &Setup) -> Result<Self> {
        let info = host.info()?;
        let mut series = [0; 12];
        getrandom::fill(&mut series).map_err(Error::other)?;
        // These come from the system, as a variable such as USER is anyone's to set.
        let common = [
            (attribute::OWNER, whoami::fallible::username().unwrap_or_else(|_| "unknown".into())),
            (attribute::HOST, whoami::fallible::hostname().unwrap_or_else(|_| "unknown".into())),
            (attribute::VERSION, info.version),
        ];
        Ok(Self {
            spool: Spool::new(spool_folder(&info.data_dir, setup.is_required), setup.max_bytes),
            product: info.name,
            common: common.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            series: hex::encode(series),
            stored: Mutex::default(),
        })
    }

    /// An entry that tells of what has happened already may not be refused: it goes past the bound if it must.
    pub fn append(&self, entry: &Entry, may_be_refused: bool) -> Result<Appended> {
        #[derive(serde::Serialize)]
        struct Stamped<'a> {
            time: String,
            #[serde(rename = "log.record.uid")]
            uid: String,
            #[serde(flatten)]
            entry: &'a Entry,
            #[serde(flatten)]
            common: &'a Entry,
        }
        let mut stored = self.stored.lock().unwrap_or_else(PoisonError::into_inner);
        let time = format!("{:.6}", Timestamp::now());
        let uid = format!("{}-{}", self.series, *stored + 1);
        let mut line = serde_json::to_vec(&Stamped { time, uid, entry, common: &self.common })?;
        line.push(b'\n');
        let appended = self.spool.append(&line, may_be_refused).context(self.spool.dir.display())?;
        if appended == Appended::Stored {
            *stored += 1;
        }
        Ok(appended)
    }

    /// Records that `count` of `entries` will never reach `collector`.
    pub fn note_undelivered(&self, collector: &str, count: u64, entries: &[Entry], reason: &str) -> Result<()> {
        let mut note = Entry::new();
        note.insert(attribute::EVENT.into(), entry::UNDELIVERED.into());
        note.insert(attribute::UNDELIVERED_COUNT.into(), count.into());
        note.insert(attribute::UNDELIVERED_COLLECTOR.into(), collector.into());
        note.insert(attribute::UNDELIVERED_REASON.into(), reason.into());
        if let Some((first, last)) = entries.first().zip(entries.last()) {
            let range = [first, last].map(|entry| entry::text(entry, attribute::UID));
            note.insert(attribute::UNDELIVERED_RANGE.into(), range.as_slice().into());
        }
        self.append(&note, false).map(drop)
    }
}
