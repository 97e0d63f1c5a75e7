//! `schedule`: recipes that run at set times.

mod unit;

use std::path::PathBuf;
use std::sync::Arc;

use brant_automation::schedule::{Outcome, Run, Schedule, Schedules, Timetable, goose_file};
use brant_context::{App, Event, Frontend};
use brant_sdk::{Error, Result};
use jiff::Timestamp;
use serde_json::Value;

use super::recipe_args;
use crate::signals::{self, Signal};
use crate::{Status, out};

const CRON_HELP: &str = "\
minute hour day-of-month month day-of-week; a sixth field in front is the second

  0 9 * * MON-FRI   at 9:00 on weekdays
  */15 * * * *      every quarter of an hour
  0 0 1,15 * *      on the 1st and the 15th
  0 18 L * *        on the last day of the month
  @hourly @daily @weekly @monthly @yearly
";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Have a recipe run at set times, in this folder
    Add(Add),
    /// Show the schedules, with each one's next and last run
    List(Format),
    /// Delete a schedule; its sessions stay
    Remove(Id),
    /// Keep a schedule from running
    Pause(Id),
    /// Let it run again
    #[command(alias = "unpause")]
    Resume(Id),
    /// Run it once, and wait
    RunNow(Id),
    /// Stop its run that is under way
    #[command(alias = "kill")]
    Stop(Id),
    /// Show its runs, newest first
    #[command(visible_alias = "runs")]
    Sessions {
        #[command(flatten)]
        id: Id,
        /// At most so many
        #[arg(short, long, value_name = "N", default_value_t = 50)]
        limit: u32,
        #[command(flatten)]
        format: Format,
    },
    /// Run the schedules as they fall due, until stopped
    Daemon,
    /// Write the service that starts the daemon when you log in
    Install,
    /// Add the schedules of a schedule.json, to run in this folder
    Import {
        file: Option<PathBuf>,
        /// The zone of their times [default: this machine's]
        #[arg(long, value_name = "NAME", alias = "timezone")]
        time_zone: Option<String>,
    },
    /// Explain cron expressions, or show when one is due
    CronHelp {
        cron: Option<String>,
        /// [default: this machine's]
        #[arg(long, value_name = "NAME", alias = "timezone")]
        time_zone: Option<String>,
        /// Look on from this moment, such as 2027-03-28T00:00Z
        #[arg(long, value_name = "TIME")]
        after: Option<Timestamp>,
    },
}

#[derive(clap::Args)]
pub struct Id {
    /// The schedule's name
    #[arg(long = "schedule-id", visible_alias = "id", value_name = "ID")]
    name: String,
}

#[derive(clap::Args)]
pub struct Format {
    #[arg(long, value_parser = ["text", "json"], default_value = "text")]
    format: String,
}

#[derive(clap::Args)]
pub struct Add {
    #[command(flatten)]
    id: Id,
    /// When it runs; see cron-help
    #[arg(long, value_name = "EXPRESSION")]
    cron: String,
    /// The recipe, of which a copy is kept
    #[arg(long, value_name = "RECIPE", alias = "recipe")]
    recipe_source: String,
    /// A value for one of its parameters
    #[arg(long, value_name = "KEY=VALUE", value_parser = recipe_args::pair)]
    params: Vec<(String, String)>,
    /// The zone of its times, such as Europe/Paris [default: this machine's]
    #[arg(long, value_name = "NAME", alias = "timezone")]
    time_zone: Option<String>,
    /// Make up for a missed run however late, and not only within an hour
    #[arg(long)]
    catch_up: bool,
}

/// Nobody is there to ask, and only warnings are of use in a log.
pub struct Unattended;

impl Frontend for Unattended {
    fn event(&self, event: Event<'_>) {
        if let Event::Warning(text) = event {
            out::warning(text);
        }
    }
}

impl Command {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let store = Schedules::open(app)?;
        let frontend = Arc::new(Unattended) as Arc<dyn Frontend>;
        match self {
            Self::Add(Add { id, cron, recipe_source, params, time_zone, catch_up }) => {
                let timetable = Timetable::new(&cron, time_zone.as_deref())?;
                let recipe = recipe_args::find(app, &recipe_source)?;
                let values = params.into_iter().collect();
                let folder = std::env::current_dir()?;
                let mut schedule = Schedule::new(&id.name, timetable, recipe, values, &folder)?;
                schedule.catches_up = catch_up;
                announce(&store.add(schedule)?)?;
                warn_if_idle(app, &store);
            }
            Self::List(format) => list(app, &store, &format)?,
            Self::Remove(id) => store.remove(&id.name).and_then(|()| say(&id.name, "removed"))?,
            Self::Pause(id) => announce(&store.set_paused(&id.name, true)?)?,
            Self::Resume(id) => announce(&store.set_paused(&id.name, false)?)?,
            Self::Stop(id) if store.stop(&id.name)? => say(&id.name, "stopping")?,
            Self::Stop(id) => return Err(Error::not_found(format_args!("no run of `{}` is under way", id.name))),
            Self::RunNow(id) => {
                let (run, signal) = signals::interruptible(|cancel| store.run_now(&id.name, &frontend, cancel));
                let run = run?;
                if let Some(id) = &run.session_id {
                    out::line(id)?;
                }
                return match signal {
                    Some(signal) => Ok(signal.status()),
                    None if run.outcome == Outcome::Succeeded => Ok(Status::DONE),
                    None => Err(Error::other(format_args!("{}: {}", run.outcome, run.reason))),
                };
            }
            Self::Sessions { id, limit, format } => {
                let schedule = store.get(&id.name)?;
                let runs = store.runs(&id.name, limit)?;
                match format.format.as_str() {
                    "json" => out::line(serde_json::to_string(&runs)?)?,
                    _ if runs.is_empty() => say(&id.name, "has not run yet")?,
                    _ => out::write(out::columns("", runs.iter().map(|run| row(&schedule, run))))?,
                }
            }
            Self::Daemon => {
                let report =
                    |schedule: &Schedule, run: &Run| _ = say(&schedule.id, row(schedule, run).join("  ").trim_end());
                out::note(format_args!("Schedules to run: {}. Ctrl-C stops.", store.all()?.len()));
                let (served, signal) = signals::interruptible(|cancel| store.serve(&frontend, &report, cancel));
                served?;
                return Ok(signal.map_or(Status::DONE, Signal::status));
            }
            Self::Install => unit::install(app)?,
            Self::Import { file, time_zone } => {
                let file =
                    file.or_else(|| goose_file(app)).ok_or_else(|| Error::not_found("name the file to import"))?;
                let outcomes = store.import(&file, time_zone.as_deref(), &std::env::current_dir()?)?;
                for schedule in outcomes.iter().flatten() {
                    announce(schedule)?;
                }
                for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
                    out::error(error);
                }
                warn_if_idle(app, &store);
                return Ok(if outcomes.iter().all(Result::is_ok) { Status::DONE } else { Status::FAILED });
            }
            Self::CronHelp { cron: None, .. } => out::write(CRON_HELP)?,
            Self::CronHelp { cron: Some(cron), time_zone, after } => {
                let timetable = Timetable::new(&cron, time_zone.as_deref())?;
                let moments = std::iter::successors(Some(after.unwrap_or_else(Timestamp::now)), |at| {
                    timetable.next_after(*at).ok()
                });
                for moment in moments.skip(1).take(5) {
                    out::line(timetable.show(moment))?;
                }
            }
        }
        Ok(Status::DONE)
    }
}

fn list(app: &App, store: &Schedules, format: &Format) -> Result<()> {
    let with_last_run = |schedule: Schedule| Ok((store.runs(&schedule.id, 1)?.pop(), schedule));
    let all: Vec<_> = store.all()?.into_iter().map(with_last_run).collect::<Result<_>>()?;
    if format.format == "json" {
        return out::line(Value::from_iter(all.iter().map(|(last_run, it)| it.to_json(last_run.as_ref()))));
    }
    if all.is_empty() {
        if let Some(file) = &goose_file(app) {
            out::note(format_args!("`schedule import` adds those of {}", file.display()));
        }
        return out::line("No schedules");
    }
    let describe = |(last, it): &(Option<Run>, Schedule)| {
        let last = last.as_ref().map(|run| format!("last: {}, {}", run.outcome, it.timetable.show(run.began)));
        vec![it.id.clone(), it.timetable.cron.clone(), prospect(it), last.unwrap_or_default()]
    };
    out::write(out::columns("", all.iter().map(describe)))?;
    warn_if_idle(app, store);
    Ok(())
}

fn row(schedule: &Schedule, run: &Run) -> Vec<String> {
    let session = run.session_id.clone().unwrap_or_default();
    let reason = run.reason.replace('\n', " ");
    vec![schedule.timetable.show(run.began), run.outcome.to_string(), session, reason]
}

fn prospect(schedule: &Schedule) -> String {
    if let Err(error) = schedule.timetable.check_zone() {
        return format!("cannot run: {error}");
    }
    match schedule.next_run {
        Some(next) => format!("next run: {}", schedule.timetable.show(next)),
        None if schedule.paused => "paused".into(),
        None => "never due again".into(),
    }
}

fn announce(schedule: &Schedule) -> Result<()> {
    say(&schedule.id, &prospect(schedule))
}

fn say(id: &str, news: &str) -> Result<()> {
    out::line(out::inert(&format!("{id}  {news}")))
}

fn warn_if_idle(app: &App, store: &Schedules) {
    if !store.has_daemon() {
        let name = &app.brand.name;
        out::warning(format_args!(
            "nothing is there to run it: start `{name} schedule daemon`, or see `{name} schedule install`"
        ));
    }
}
