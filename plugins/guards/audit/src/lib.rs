//! The `audit` plugin: a guard that spools the host's records and sends them as OpenTelemetry logs, and the subcommand
//! that shows them.
#![forbid(unsafe_code)]

mod attribute;
mod command;
mod cursor;
mod delivery;
mod entry;
mod journal;
mod otlp;
mod sender;
mod spool;

use std::sync::Arc;
use std::time::{Duration, Instant};

use brant_sdk::audit::{Record, Setup};
use brant_sdk::guard::{Action, Judgement, Observation};
use brant_sdk::{Call, Error, Guard, Host, Open, Result};
use delivery::Delivery;
use journal::Journal;
use sender::{Sender, Urgency};
use spool::Appended;

brant_sdk::export!(include_str!("../manifest.json"), guard: Audit, command: command::AuditCommand);

/// How long a session's end, or a record that finds no room, waits for the collectors.
const PATIENCE: Duration = Duration::from_secs(2);

struct Audit {
    journal: Arc<Journal>,
    senders: Vec<Sender>,
}

impl Guard for Audit {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let setup = setup(open)?;
        let journal = Arc::new(Journal::open(host, &setup)?);
        let deliveries = Delivery::for_each(host, &journal, setup)?;
        Ok(Self { journal, senders: deliveries.into_iter().map(Sender::start).collect::<Result<_>>()? })
    }

    fn check(&self, _: &Call, _: Action) -> Result<Judgement> {
        Ok(Judgement::allow())
    }

    fn record(&self, _: &Call, record: Record) -> Result<()> {
        let may_be_refused = record.is_ahead;
        let entry = entry::of_record(record);
        if self.journal.append(&entry, may_be_refused)? == Appended::NoRoom {
            self.flush(Urgency::SpoolIsFull);
            if self.journal.append(&entry, may_be_refused)? == Appended::NoRoom {
                return Err(self.full());
            }
        }
        self.senders.iter().for_each(Sender::wake);
        Ok(())
    }

    fn observe(&self, _: &Call, event: Observation) -> Result<()> {
        if event.event == "session_end" {
            self.flush(Urgency::SessionEnds);
        }
        Ok(())
    }
}

impl Audit {
    fn flush(&self, urgency: Urgency) {
        let deadline = Instant::now() + PATIENCE;
        for sender in &self.senders {
            sender.hurry(urgency);
        }
        for sender in &self.senders {
            sender.wait_until(deadline);
        }
    }

    fn full(&self) -> Error {
        let megabytes = self.journal.spool.max_bytes >> 20;
        let command = &self.journal.product;
        Error::denied(format_args!(
            "its {megabytes} MB are full of records that the collector has yet to get; \
             connect to your network, and run `{command} audit --send`"
        ))
    }
}

/// An empty one if audit is off.
fn setup(open: Open) -> Result<Setup> {
    Ok(serde_json::from_value::<Option<Setup>>(open.config)?.unwrap_or_default())
}
