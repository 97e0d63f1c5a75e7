//! Managing schedules.

use brant_automation::recipe::{Template, Values};
use brant_automation::schedule::{Edit, Schedule, Schedules, Timetable};
use brant_sdk::{Error, Result};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic, recipes};

pub const METHODS: &[Method] = &[
    ("_agent/schedules", list, &[]),
    ("_agent/schedules/add", add, &[Topic::Schedules]),
    ("_agent/schedules/edit", edit, &[Topic::Schedules]),
    ("_agent/schedules/change", change, &[Topic::Schedules]),
    ("_agent/schedules/runs", runs, &[]),
    ("_agent/schedules/zones", zones, &[]),
];

const MAX_RUNS: u32 = 50;

/// Gives `hasScheduler`, and `schedules` as `schedule list --format json` has them. Each also has the run that is
/// `running?`, and its copy of the `recipe`: `title`, `parameters`, `values`, `hidden` (keys whose values are secrets),
/// `file` (`same`, `changed` or `gone`).
fn list(server: &Server, _: &Request) -> Result<Value> {
    let store = Schedules::open(&server.app)?;
    let schedules = store.all()?.iter().map(|it| describe(server, &store, it)).collect::<Result<Value>>()?;
    Ok(json!({"hasScheduler": store.has_daemon(), "schedules": schedules}))
}

fn describe(server: &Server, store: &Schedules, schedule: &Schedule) -> Result<Value> {
    let mut described = schedule.to_json(store.runs(&schedule.id, 1)?.first());
    described["running"] = json!(store.run_under_way(&schedule.id)?);
    described["recipe"] = describe_recipe(server, schedule);
    Ok(described)
}

/// Its copy of the recipe, and the values that are no secrets.
fn describe_recipe(server: &Server, schedule: &Schedule) -> Value {
    let copy = schedule.template();
    let parameters = copy.parameters();
    let is_secret = |key: &str, value: &str| {
        let takes_secret = parameters.iter().any(|parameter| parameter.key == key && parameter.is_secret());
        !value.is_empty() && (takes_secret || server.app.secrets.redact_for_export(value) != value)
    };
    let used = schedule.parameters.clone().into_iter().filter(|(key, _)| parameters.iter().any(|it| it.key == *key));
    let (hidden, values): (Values, Values) = used.partition(|(key, value)| is_secret(key, value));
    let file = match Template::open(&schedule.source) {
        Ok(file) if file.text == copy.text => "same",
        Ok(_) => "changed",
        Err(_) => "gone",
    };
    json!({
        "title": copy.validate().recipe.title, "parameters": recipes::fields(&parameters), "values": values,
        "hidden": Vec::from_iter(hidden.keys()), "file": file,
    })
}

/// Takes `id`, `cron`, `cwd`, `recipe`, `values?`, `timeZone?`. Gives nothing.
fn add(server: &Server, request: &Request) -> Result<Value> {
    server.app.refresh_policy()?;
    let timetable = Timetable::new(request.text("cron")?, request.params["timeZone"].as_str())?;
    let folder = request.folder("cwd")?;
    let (template, values) = recipes::find(server, &request.params, &folder)?;
    Schedules::open(&server.app)?.add(Schedule::new(request.text("id")?, timetable, template, values, &folder)?)?;
    Ok(Value::Null)
}

/// Takes `id`, `cron?`, `timeZone?`, `cwd?`, `values?`, `renewCopy?`. What is left out stays, in `values` too. Gives
/// nothing.
fn edit(server: &Server, request: &Request) -> Result<Value> {
    server.app.refresh_policy()?;
    let edit = Edit {
        cron: request.get("cron")?,
        time_zone: request.get("timeZone")?,
        working_dir: if request.params["cwd"].is_null() { None } else { Some(request.folder("cwd")?) },
        values: recipes::values(&request.params),
        renews_copy: request.params["renewCopy"] == true,
    };
    Schedules::open(&server.app)?.edit(request.text("id")?, edit)?;
    Ok(Value::Null)
}

/// Takes `id`, and an `action`: `pause`, `resume`, `run`, `stop` or `remove`. `run` does nothing while a run is under
/// way. Gives nothing.
fn change(server: &Server, request: &Request) -> Result<Value> {
    let store = Schedules::open(&server.app)?;
    let id = request.text("id")?;
    match request.text("action")? {
        "pause" => drop(store.set_paused(id, true)?),
        "resume" => drop(store.set_paused(id, false)?),
        "stop" => drop(store.stop(id)?),
        "remove" => store.remove(id)?,
        "run" => store.start(id, server.console.clone(), server.cancel.clone())?,
        _ => return Err(Error::invalid("`action` must be pause, resume, run, stop or remove")),
    }
    Ok(Value::Null)
}

/// Takes `id`. Gives the last 50 `runs`, as `schedule runs --format json` has them.
fn runs(server: &Server, request: &Request) -> Result<Value> {
    Ok(json!({"runs": Schedules::open(&server.app)?.runs(request.text("id")?, MAX_RUNS)?}))
}

/// Gives `zones`, the names of the time zones.
fn zones(_: &Server, _: &Request) -> Result<Value> {
    Ok(json!({"zones": Timetable::zones()}))
}
