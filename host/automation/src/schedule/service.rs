//! The `schedules` services, for trusted plugins.

use brant_agent::Scope;
use brant_loader::{Served, ServiceCall};
use brant_sdk::schedule::{AddSchedule, ChangeSchedule, ListSchedules, ScheduleInfo, ScheduleList, ScheduledRun};
use brant_sdk::wire::Method;
use brant_sdk::{Error, Result};

use crate::recipe::Template;
use crate::schedule::{Run, Safety, Schedule, Schedules, Timetable};

const MAX_RUNS: u32 = 100;

pub fn serve(scope: &Scope, is_trusted: bool, call: &ServiceCall<'_>) -> Result<Served> {
    if !is_trusted {
        return Err(Error::denied("only a trusted plugin may use the schedules"));
    }
    if call.method != ListSchedules::NAME && scope.sandbox().is_some() {
        return Err(Error::denied("a session in the sandbox cannot change the schedules, which run outside it"));
    }
    let store = Schedules::open(&scope.app)?;
    match call.method {
        ListSchedules::NAME => call.answer(|ListSchedules { id, runs }| {
            list(&store, id.map_or_else(|| store.all(), |id| Ok(vec![store.get(&id)?]))?, runs.min(MAX_RUNS))
        }),
        AddSchedule::NAME => call.answer(|AddSchedule { id, recipe, cron, time_zone, parameters }| {
            let timetable = Timetable::new(&cron, time_zone.as_deref())?;
            let recipe = Template::open(&scope.working_dir.join(recipe))?;
            let schedule = Schedule::new(&id, timetable, recipe, parameters, &scope.working_dir)?;
            // The job is asked whatever this session would be.
            let safety = Safety { mode: scope.mode(), ..Safety::of(&scope.app, &scope.settings)? };
            list(&store, vec![store.add(Schedule { safety: Some(safety), ..schedule })?], 0)
        }),
        ChangeSchedule::NAME => call.answer(|ChangeSchedule { id, action }| {
            let changed = match action.as_str() {
                "pause" | "resume" => Some(store.set_paused(&id, action == "pause")?),
                "run" if store.has_daemon() => Some(store.make_due(&id)?),
                "run" => return Err(Error::other("no scheduler is running")),
                "stop" if store.stop(&id)? => Some(store.get(&id)?),
                "stop" => return Err(Error::not_found("no run of it is under way")),
                "remove" => store.remove(&id).map(|()| None)?,
                unknown => return Err(Error::unsupported(unknown)),
            };
            list(&store, changed.into_iter().collect(), 0)
        }),
        unknown => Err(Error::unsupported(unknown)),
    }
}

fn list(store: &Schedules, schedules: Vec<Schedule>, runs: u32) -> Result<ScheduleList> {
    let describe = |Schedule { id, timetable, source, paused, next_run, .. }| {
        let run = |Run { began, outcome, reason, session_id, .. }| ScheduledRun {
            began: timetable.show(began),
            outcome: outcome.to_string(),
            reason,
            session_id,
        };
        let runs = store.runs(&id, runs)?.into_iter().map(run).collect();
        let next_run = next_run.map(|it| timetable.show(it));
        Ok(ScheduleInfo { id, cron: timetable.cron, recipe: source, paused, next_run, runs })
    };
    Ok(ScheduleList {
        schedules: schedules.into_iter().map(describe).collect::<Result<_>>()?,
        has_daemon: store.has_daemon(),
    })
}
