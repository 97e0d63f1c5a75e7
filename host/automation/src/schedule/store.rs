//! The stored schedules and their runs, which any number of processes share.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::{Context, Error, Result};
use brant_store::database::{self, Database, records};
use brant_store::session::Lock;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};
use serde_json::to_string;

use super::{Edit, Outcome, Run, Safety, Schedule};

const MIGRATIONS: &[&str] = &[include_str!("schema_1.sql"), include_str!("schema_2.sql")];
/// How late a run may start, unless its schedule catches up.
const MAX_LATENESS: SignedDuration = SignedDuration::from_hours(1);
/// As in Vixie cron, a clock that is set back by less than this does not repeat a set time. More is a correction.
const MAX_SETBACK: SignedDuration = SignedDuration::from_hours(3);
/// Limit: runs of one schedule that stay on record. Past it: the oldest go, and their sessions stay.
const KEPT_RUNS: i64 = 1000;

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
    pub fn add(&self, mut schedule: Schedule) -> Result<Schedule> {
        if schedule.safety.is_none() {
            schedule.safety = Some(Safety::of(&self.app, &Settings::load(&self.app, &schedule.working_dir)?)?);
        }
        schedule.job(&self.app)?;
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

    /// Stores the change if its recipe can still run unattended. It keeps its runs, its pause and its safety
    /// settings, and its next run unless its times change. A run under way goes on as it began.
    pub fn edit(&self, id: &str, edit: Edit) -> Result<Schedule> {
        self.db.write(|db| {
            let before = find(db, id)?.1;
            let after = edit.apply(before.clone())?;
            after.job(&self.app)?;
            if after.timetable == before.timetable { save(db, after) } else { plan(db, after) }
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
            schedule if !paused && let Err(error) = schedule.timetable.check_zone() => Err(error.into()),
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

    /// It need not be the last, as others may have been skipped since it began.
    pub fn run_under_way(&self, id: &str) -> Result<Option<Run>> {
        self.db.write(|db| {
            self.close_dead_runs(db)?;
            Ok(records(db, "SELECT data FROM runs WHERE schedule = ? AND state > 0", [find(db, id)?.0])?.pop())
        })
    }

    /// Whether a daemon is there to run them.
    pub fn has_daemon(&self) -> bool {
        let file = File::options().write(true).open(self.beside("daemon.lock"));
        file.is_ok_and(|file| file.try_lock().is_err())
    }

    pub(super) fn announce_daemon(&self) -> Result<File> {
        let path = self.beside("daemon.lock");
        brant_base::files::open_for_locking(&path)
            .and_then(|file| file.lock_shared().map(|()| file))
            .context(path.display())
    }

    /// Takes every schedule that is due. Its next run is set in the same transaction, so no other process takes it too.
    pub(super) fn claim_due(&self) -> Result<Vec<Claim>> {
        self.db.write(|db| {
            self.close_dead_runs(db)?;
            follow_clock(db)?;
            let now = Timestamp::now();
            let query = "SELECT json_array(next, json(data)) FROM schedules WHERE next <= ?";
            let mut claims = Vec::new();
            for (due, schedule) in records::<(i64, Schedule)>(db, query, [now.as_second()])? {
                let obstacle = obstacle(&schedule, due, now);
                claims.push(self.begin(db, plan(db, schedule)?, obstacle)?);
            }
            Ok(claims)
        })
    }

    pub(super) fn claim(&self, id: &str) -> Result<Claim> {
        self.db.write(|db| self.close_dead_runs(db).and_then(|()| self.begin(db, find(db, id)?.1, None)))
    }

    /// None, and no record of it, if a run is under way.
    pub(super) fn claim_if_idle(&self, id: &str) -> Result<Option<Claim>> {
        self.db.write(|db| {
            self.close_dead_runs(db)?;
            let (number, schedule) = find(db, id)?;
            if self.lock(number)?.is_none() {
                return Ok(None);
            }
            self.begin(db, schedule, None).map(Some)
        })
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

    /// With an `obstacle`, the run is only recorded.
    fn begin(
        &self,
        db: &Connection,
        schedule: Schedule,
        obstacle: Option<(Outcome, String)>,
    ) -> database::Outcome<Claim> {
        let owner = find(db, &schedule.id)?.0;
        let began = Timestamp::now();
        let lock = self.lock(owner)?;
        let run = Run { began, ended: None, outcome: Outcome::Running, reason: String::new(), session_id: None };
        let run = match obstacle {
            Some((outcome, reason)) => run.end(outcome, &reason),
            None if lock.is_none() => run.end(Outcome::Skipped, "the run before it was still under way"),
            None => run,
        };
        db.execute("INSERT INTO runs VALUES (NULL, ?, 1, '')", [owner])?;
        let number = db.last_insert_rowid();
        save_run(db, number, &run)?;
        forget_old_runs(db, owner)?;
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

/// Why a schedule that has been due since the second `due` does not run now, and the outcome to record.
fn obstacle(schedule: &Schedule, due: i64, now: Timestamp) -> Option<(Outcome, String)> {
    if let Err(error) = schedule.timetable.check_zone() {
        return Some((Outcome::Failed, error.message));
    }
    let earliest = now - MAX_LATENESS;
    let was_due_lately =
        due >= earliest.as_second() || schedule.timetable.next_after(earliest).is_ok_and(|it| it <= now);
    if schedule.catches_up || was_due_lately {
        return None;
    }
    Some((Outcome::Skipped, "its time passed over an hour ago; a schedule added with --catch-up would run".into()))
}

/// Brings forward each next run that was planned by a clock that was ahead, or could not be planned at all.
fn follow_clock(db: &Connection) -> database::Outcome<()> {
    let now = Timestamp::now();
    for schedule in records::<Schedule>(db, "SELECT data FROM schedules", [])? {
        let is_sooner = |next: &Timestamp| !schedule.paused && schedule.next_run.is_none_or(|planned| *next < planned);
        let Some(mut next) = schedule.timetable.next_after(now).ok().filter(is_sooner) else { continue };
        let query = "SELECT data FROM runs WHERE schedule = ? ORDER BY number DESC LIMIT 1";
        if let Some(last) = records::<Run>(db, query, [find(db, &schedule.id)?.0])?.pop()
            && last.began >= next
            && last.began < now + MAX_SETBACK
            && schedule.timetable.has_set_times()
        {
            next = schedule.timetable.next_after(last.began).unwrap_or(next);
        }
        if is_sooner(&next) {
            save(db, Schedule { next_run: Some(next), ..schedule })?;
        }
    }
    Ok(())
}

/// Saves it with its next run, if it has one.
fn plan(db: &Connection, schedule: Schedule) -> database::Outcome<Schedule> {
    let next_run = if schedule.paused { None } else { schedule.timetable.next_after(Timestamp::now()).ok() };
    save(db, Schedule { next_run, ..schedule })
}

fn save(db: &Connection, schedule: Schedule) -> database::Outcome<Schedule> {
    let values = params![schedule.next_run.map(Timestamp::as_second), to_string(&schedule)?, schedule.id];
    db.execute("UPDATE schedules SET next = ?, data = ? WHERE id = ?", values)?;
    Ok(schedule)
}

/// One that is still under way stays, however many have been skipped since it began.
fn forget_old_runs(db: &Connection, schedule: i64) -> database::Outcome<()> {
    let forget = "DELETE FROM runs WHERE schedule = ?1 AND state = 0
        AND number <= (SELECT number FROM runs WHERE schedule = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)";
    Ok(db.execute(forget, [schedule, KEPT_RUNS]).map(drop)?)
}

fn save_run(db: &Connection, number: i64, run: &Run) -> database::Outcome<()> {
    let values = params![run.outcome == Outcome::Running, to_string(run)?, number];
    Ok(db.execute("UPDATE runs SET state = state * ?, data = ? WHERE number = ?", values).map(drop)?)
}
