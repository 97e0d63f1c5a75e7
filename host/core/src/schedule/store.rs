//! The stored schedules and their runs, which any number of processes share.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::to_string;

use super::{Outcome, Run, Schedule};
use crate::session::Lock;
use crate::session::database::{self, Database, records};
use crate::{App, Context, Error, Result};

const MIGRATIONS: &[&str] = &[include_str!("schema_1.sql")];

pub struct Schedules {
    pub(super) app: Arc<App>,
    db: Database,
}

/// The right to run a schedule once. The lock goes with the process, which tells a run under way from one that died.
pub(super) struct Claim {
    pub schedule: Schedule,
    pub run: Run,
    number: i64,
    _lock: Option<Lock>,
}

impl Schedules {
    pub fn open(app: &Arc<App>) -> Result<Self> {
        Ok(Self {
            app: app.clone(),
            db: Database::open(app.paths.own.data.join("schedules/schedules.db"), MIGRATIONS)?,
        })
    }

    /// Checks that its recipe can run unattended, and stores it.
    pub fn add(&self, schedule: Schedule) -> Result<Schedule> {
        schedule.job(&self.app)?;
        schedule.mode.as_deref().map(str::parse::<crate::settings::Mode>).transpose()?;
        self.db.write(|db| {
            if db.execute("INSERT OR IGNORE INTO schedules VALUES (NULL, ?, NULL, '')", [&schedule.id])? == 0 {
                let id = &schedule.id;
                return Err(
                    Error::invalid(format_args!("the schedule `{id}` exists; remove it, or take another id")).into()
                );
            }
            plan(db, schedule)
        })
    }

    pub fn all(&self) -> Result<Vec<Schedule>> {
        self.db.read(|db| records(db, "SELECT data FROM schedules ORDER BY id", []))
    }

    pub fn get(&self, id: &str) -> Result<Schedule> {
        self.db.read(|db| Ok(find(db, id)?.1))
    }

    /// Its sessions stay. A run under way is stopped.
    pub fn remove(&self, id: &str) -> Result<()> {
        self.db.write(|db| Ok(db.execute("DELETE FROM schedules WHERE number = ?", [find(db, id)?.0]).map(drop)?))
    }

    /// What fell due during a pause is not made up.
    pub fn set_paused(&self, id: &str, paused: bool) -> Result<Schedule> {
        self.db.write(|db| match find(db, id)?.1 {
            schedule if schedule.paused == paused => Ok(schedule),
            schedule => plan(db, Schedule { paused, ..schedule }),
        })
    }

    /// Has the daemon run it at once, even if it is paused.
    pub fn make_due(&self, id: &str) -> Result<Schedule> {
        self.db.write(|db| save(db, Schedule { next_run: Some(Timestamp::now()), ..find(db, id)?.1 }))
    }

    /// Asks its run to stop. False if none is under way.
    pub fn stop(&self, id: &str) -> Result<bool> {
        self.db.write(|db| {
            self.close_dead_runs(db)?;
            Ok(db.execute("UPDATE runs SET state = 2 WHERE schedule = ? AND state > 0", [find(db, id)?.0])? > 0)
        })
    }

    /// Newest first.
    pub fn runs(&self, id: &str, limit: u32) -> Result<Vec<Run>> {
        self.db.write(|db| {
            self.close_dead_runs(db)?;
            let query = "SELECT data FROM runs WHERE schedule = ? ORDER BY number DESC LIMIT ?";
            records(db, query, params![find(db, id)?.0, limit])
        })
    }

    /// Whether a daemon is there to run them.
    pub fn has_daemon(&self) -> bool {
        File::open(self.beside("daemon.lock")).is_ok_and(|file| file.try_lock().is_err())
    }

    pub(super) fn announce_daemon(&self) -> Result<File> {
        let path = self.beside("daemon.lock");
        File::create(&path).and_then(|file| file.lock_shared().map(|()| file)).context(path.display())
    }

    /// Takes every schedule that is due. Its next run is set in the same transaction, so no other process takes it too.
    pub(super) fn claim_due(&self) -> Result<Vec<Claim>> {
        self.db.write(|db| {
            self.close_dead_runs(db)?;
            let now = Timestamp::now().as_second();
            let due: Vec<Schedule> = records(db, "SELECT data FROM schedules WHERE next <= ?", [now])?;
            due.into_iter().map(|schedule| self.begin(db, plan(db, schedule)?)).collect()
        })
    }

    pub(super) fn claim(&self, id: &str) -> Result<Claim> {
        self.db.write(|db| self.close_dead_runs(db).and_then(|()| self.begin(db, find(db, id)?.1)))
    }

    /// Stores what is known of a run so far.
    pub(super) fn note(&self, claim: &Claim) -> Result<()> {
        self.db.write(|db| save_run(db, claim.number, &claim.run))
    }

    pub(super) fn may_go_on(&self, claim: &Claim) -> Result<bool> {
        self.db.read(|db| {
            Ok(db.prepare_cached("SELECT 1 FROM runs WHERE number = ? AND state = 1")?.exists([claim.number])?)
        })
    }

    fn begin(&self, db: &Connection, schedule: Schedule) -> database::Outcome<Claim> {
        let (owner, began) = (find(db, &schedule.id)?.0, Timestamp::now());
        let lock = self.lock(owner)?;
        let run = Run { began, ended: None, outcome: Outcome::Running, reason: String::new(), session_id: None };
        let run = if lock.is_some() { run } else { run.end(Outcome::Skipped, "the run before it was still under way") };
        db.execute("INSERT INTO runs VALUES (NULL, ?, 1, '')", [owner])?;
        let number = db.last_insert_rowid();
        save_run(db, number, &run)?;
        Ok(Claim { schedule, run, number, _lock: lock })
    }

    fn close_dead_runs(&self, db: &Connection) -> database::Outcome<()> {
        let query = "SELECT json_array(number, schedule, json(data)) FROM runs WHERE state > 0";
        for (number, owner, run) in records::<(i64, i64, Run)>(db, query, [])? {
            if self.lock(owner)?.is_some() {
                save_run(db, number, &Run { ended: None, ..run.end(Outcome::Interrupted, "its process ended") })?;
            }
        }
        Ok(())
    }

    /// It is only ever tried inside a write, so one process's look at it is never taken by another for a run.
    fn lock(&self, schedule: i64) -> Result<Option<Lock>> {
        let path = self.beside(&format!("{schedule}.lock"));
        Lock::take(path.clone()).context(path.display())
    }

    fn beside(&self, name: &str) -> PathBuf {
        self.db.path().with_file_name(name)
    }
}

fn find(db: &Connection, id: &str) -> database::Outcome<(i64, Schedule)> {
    let row =
        db.query_row("SELECT number, data FROM schedules WHERE id = ?", [id], |row| Ok((row.get(0)?, row.get(1)?)));
    let unknown = || Error::not_found(format_args!("no schedule has the id `{id}`; see `schedule list`"));
    let (number, data): (i64, String) = row.optional()?.ok_or_else(unknown)?;
    Ok((number, serde_json::from_str(&data)?))
}

/// Saves it with its next run, if it has one.
fn plan(db: &Connection, schedule: Schedule) -> database::Outcome<Schedule> {
    let next_run = schedule.timetable.next_after(Timestamp::now()).ok().filter(|_| !schedule.paused);
    save(db, Schedule { next_run, ..schedule })
}

fn save(db: &Connection, schedule: Schedule) -> database::Outcome<Schedule> {
    let values = params![schedule.next_run.map(Timestamp::as_second), to_string(&schedule)?, schedule.id];
    db.execute("UPDATE schedules SET next = ?, data = ? WHERE id = ?", values)?;
    Ok(schedule)
}

fn save_run(db: &Connection, number: i64, run: &Run) -> database::Outcome<()> {
    let values = params![run.outcome == Outcome::Running, to_string(run)?, number];
    Ok(db.execute("UPDATE runs SET state = state * ?, data = ? WHERE number = ?", values).map(drop)?)
}
