//! Managing schedules.

use std::sync::Arc;

use brant_automation::schedule::{Schedule, Schedules, Timetable};
use brant_context::Frontend;
use brant_sdk::{Error, Result};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};

pub const METHODS: &[Method] = &[
    ("_agent/schedules", list, &[]),
    ("_agent/schedules/add", add, &[Topic::Schedules]),
    ("_agent/schedules/change", change, &[Topic::Schedules]),
    ("_agent/schedules/runs", runs, &[]),
];

const MAX_RUNS: u32 = 50;

fn list(server: &Server, _: &Request) -> Result<Value> {
    let store = Schedules::open(&server.app)?;
    let with_last_run = |schedule: &Schedule| Ok(schedule.to_json(store.runs(&schedule.id, 1)?.first()));
    let schedules = store.all()?.iter().map(with_last_run).collect::<Result<Value>>()?;
    Ok(json!({"hasScheduler": store.has_daemon(), "schedules": schedules}))
}

fn add(server: &Server, request: &Request) -> Result<Value> {
    let timetable = Timetable::new(request.text("cron")?, request.params["timeZone"].as_str())?;
    let folder = request.folder("cwd")?;
    let (template, values) = super::recipes::find(server, &request.params, &folder)?;
    Schedules::open(&server.app)?.add(Schedule::new(request.text("id")?, timetable, template, values, &folder)?)?;
    Ok(Value::Null)
}

fn change(server: &Server, request: &Request) -> Result<Value> {
    let store = Schedules::open(&server.app)?;
    let id = request.text("id")?;
    match request.text("action")? {
        "pause" => drop(store.set_paused(id, true)?),
        "resume" => drop(store.set_paused(id, false)?),
        "stop" => drop(store.stop(id)?),
        "remove" => store.remove(id)?,
        "run" => {
            let id = store.get(id)?.id;
            let cancel = server.cancel.clone();
            let frontend: Arc<dyn Frontend> = server.console.clone();
            std::thread::spawn(move || {
                if let Err(error) = store.run_now(&id, &frontend, &cancel) {
                    frontend.event(brant_context::Event::Warning(&error.message));
                }
            });
        }
        _ => return Err(Error::invalid("`action` must be pause, resume, run, stop or remove")),
    }
    Ok(Value::Null)
}

fn runs(server: &Server, request: &Request) -> Result<Value> {
    Ok(json!({"runs": Schedules::open(&server.app)?.runs(request.text("id")?, MAX_RUNS)?}))
}
