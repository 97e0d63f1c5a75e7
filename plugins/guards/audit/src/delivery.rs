//! Getting what waits in the spool to one collector. Any of the user's processes may do it, one at a time.

use std::sync::Arc;
use std::time::Duration;

use brant_sdk::audit::{Collector, Setup};
use brant_sdk::service::Level;
use brant_sdk::{Context, Error, Host, Result};
use jiff::Timestamp;

use crate::attribute;
use crate::cursor::{self, Cursor};
use crate::entry::{self, Entry};
use crate::journal::Journal;
use crate::otlp::{self, Answer};
use crate::spool::{Line, Position};

/// The longest pause that a collector can ask for.
const MAX_PAUSE: Duration = Duration::from_secs(3600);

pub struct Delivery {
    host: Host,
    journal: Arc<Journal>,
    collector: Collector,
    cursor_name: String,
    /// The most records in one request. It is halved whenever the collector finds one too large.
    batch_size: usize,
    /// All before this outlasts a loss of power.
    synced: Position,
    has_warned: bool,
}

/// How an attempt ended.
pub enum Outcome {
    AllSent,
    /// Another process is sending.
    Occupied,
    /// The records wait for a later attempt.
    Failed(Error),
    /// They wait for longer, as the protocol forbids repeating the request at once.
    Refused(Error),
}

impl Delivery {
    pub fn for_each(host: &Host, journal: &Arc<Journal>, setup: Setup) -> Result<Vec<Self>> {
        let names: Vec<_> = setup.collectors.iter().map(cursor::name_of).collect();
        if !names.is_empty() {
            cursor::keep_only(&journal.spool, &names).context(journal.spool.dir.display())?;
        }
        let delivery = |(collector, cursor_name)| Self {
            host: host.unbound(),
            journal: journal.clone(),
            collector,
            cursor_name,
            batch_size: 512,
            synced: Position::default(),
            has_warned: false,
        };
        Ok(setup.collectors.into_iter().zip(names).map(delivery).collect())
    }

    pub fn endpoint(&self) -> &str {
        &self.collector.endpoint
    }

    pub fn attempt(&mut self) -> Outcome {
        self.check_not_paused().map_or_else(Outcome::Failed, |()| self.attempt_despite_pause())
    }

    pub fn attempt_despite_pause(&mut self) -> Outcome {
        self.send_all().unwrap_or_else(Outcome::Failed)
    }

    /// Has what waits outlast a loss of power.
    pub fn sync(&mut self) -> Result<()> {
        let spool = &self.journal.spool;
        let end = spool.end()?;
        spool.sync_after(self.synced.max(Cursor::read(spool, &self.cursor_name)?.delivered))?;
        self.synced = end;
        Ok(())
    }

    /// An outage is no news on a laptop, until it threatens to stop the work.
    pub fn report_failure(&mut self, error: &Error) {
        let spool = &self.journal.spool;
        let waiting = Cursor::read(spool, &self.cursor_name).and_then(|cursor| spool.bytes_after(cursor.delivered));
        if waiting.is_ok_and(|bytes| bytes < spool.max_bytes / 2) {
            self.host.log(Level::Debug, format!("records wait: {error}"));
        } else {
            self.warn_once(&format!("records wait, and work will stop once there is no room for more: {error}"));
        }
    }

    pub fn warn_once(&mut self, message: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            self.host.log(Level::Warning, message);
        }
    }

    fn check_not_paused(&self) -> Result<()> {
        let cursor = Cursor::read(&self.journal.spool, &self.cursor_name)?;
        let pause = cursor.paused_until.saturating_sub(Timestamp::now().as_millisecond());
        if (1..=MAX_PAUSE.as_millis() as i64).contains(&pause) {
            let error = Error::transient(format_args!("{} has asked for a pause", self.endpoint()));
            return Err(error.retry_after(Duration::from_millis(pause as u64)));
        }
        Ok(())
    }

    fn send_all(&mut self) -> Result<Outcome> {
        let journal = self.journal.clone();
        let spool = &journal.spool;
        let Some(_lock) = spool.try_lock(&self.cursor_name)? else { return Ok(Outcome::Occupied) };
        let mut cursor = Cursor::read(spool, &self.cursor_name)?;
        loop {
            let mut lines = spool.lines_after(cursor.delivered)?;
            lines.truncate(self.batch_size);
            let Some(end) = lines.last().map(|line| line.end) else { return Ok(Outcome::AllSent) };
            let entries = parse(&lines);
            let answer = if entries.is_empty() {
                Answer::Taken { rejected: 0 }
            } else {
                otlp::post(&self.host, &self.collector, &journal.product, &entries)?
            };
            match answer {
                Answer::Taken { rejected } => self.give_up(rejected, &entries, "it rejected them")?,
                Answer::TooLarge if lines.len() > 1 => {
                    self.batch_size = lines.len() / 2;
                    continue;
                }
                Answer::TooLarge => self.give_up(1, &entries, "it found them too large")?,
                Answer::BadData => self.give_up(entries.len() as u64, &entries, "it answered with status 400")?,
                Answer::Busy { status, retry_after } => return Err(self.pause(cursor, status, retry_after)?),
                Answer::Refused { status } => return Ok(Outcome::Refused(self.answered(status))),
            }
            self.give_up((lines.len() - entries.len()) as u64, &[], "they were damaged on disk")?;
            cursor = Cursor { delivered: end, paused_until: 0 };
            cursor.write(spool, &self.cursor_name)?;
        }
    }

    /// Has every process keep to the pause that the collector asks for, and gives the reason for it.
    fn pause(&self, mut cursor: Cursor, status: u16, asked: Option<Duration>) -> Result<Error> {
        let Some(pause) = asked.map(|pause| pause.min(MAX_PAUSE)) else { return Ok(self.answered(status)) };
        cursor.paused_until = Timestamp::now().as_millisecond() + pause.as_millis() as i64;
        cursor.write(&self.journal.spool, &self.cursor_name)?;
        Ok(self.answered(status).retry_after(pause))
    }

    fn answered(&self, status: u16) -> Error {
        Error::other(format_args!("{} did not take them (status {status})", self.endpoint()))
    }

    /// Tells the user and the trail itself of records that cannot be sent again.
    fn give_up(&mut self, count: u64, among: &[Entry], reason: &str) -> Result<()> {
        // A collector that rejects everything would otherwise be sent notes about notes for ever.
        let is_note = |entry: &Entry| entry::text(entry, attribute::EVENT) == entry::UNDELIVERED;
        if count == 0 || (!among.is_empty() && among.iter().all(is_note)) {
            return Ok(());
        }
        self.warn_once(&format!("{count} records will not reach {}, as {reason}", self.endpoint()));
        self.journal.note_undelivered(self.endpoint(), count, among, reason)
    }
}

/// Without the lines that are damaged.
pub fn parse(lines: &[Line]) -> Vec<Entry> {
    lines.iter().filter_map(|line| serde_json::from_slice(&line.bytes).ok()).collect()
}
