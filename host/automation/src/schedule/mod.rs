//! Recipes that run at set times. `docs/schedules.md` gives the rules.

mod cron;
mod edit;
mod import;
mod run;
mod safety;
mod service;
mod store;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brant_agent::Options;
use brant_agent::jobs::Job;
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::{Error, Result};
use brant_store::session::Kind;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::cron::Timetable;
pub use self::edit::Edit;
pub use self::safety::Safety;
pub(crate) use self::service::serve;
pub use self::store::Schedules;
pub use crate::goose::schedules_file as goose_file;
use crate::recipe::{Template, Values};

/// This is a stored format: fields may be added, never changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Schedule {
    pub id: String,
    #[serde(flatten)]
    pub timetable: Timetable,
    /// Where the recipe was read.
    pub source: PathBuf,
    /// The recipe as it was then.
    pub recipe: String,
    /// Where its includes and sub-recipes are read at each run.
    pub recipe_dir: PathBuf,
    pub parameters: Values,
    pub working_dir: PathBuf,
    /// What it was added under. [`Schedules::add`] takes that of its folder, unless this is set.
    pub safety: Option<Safety>,
    /// Whether a missed run is made up for at any hour.
    pub catches_up: bool,
    pub paused: bool,
    pub next_run: Option<Timestamp>,
}

/// This is a stored format too.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    pub outcome: Outcome,
    /// Why it did not succeed.
    pub reason: String,
    pub session_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    Running,
    Succeeded,
    Failed,
    /// It was stopped, or its process ended.
    Interrupted,
    /// The run before it was still under way, or its time was long past.
    Skipped,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Schedule {
    pub fn new(id: &str, timetable: Timetable, recipe: Template, values: Values, working_dir: &Path) -> Result<Self> {
        if id.trim().is_empty() || id.contains(char::is_control) {
            return Err(Error::invalid("a schedule's id must be one line of text"));
        }
        let source = if !recipe.origin.needs_consent() { recipe.path } else { None };
        let Some(source) = source else {
            return Err(Error::denied("a recipe from elsewhere cannot be scheduled; read it, and save it as a file"));
        };
        let id = id.into();
        let working_dir = working_dir.into();
        let recipe_dir = recipe.dir;
        Ok(Self {
            id,
            timetable,
            source,
            recipe: recipe.text,
            recipe_dir,
            parameters: values,
            working_dir,
            ..Self::default()
        })
    }

    /// The copy of the recipe that it runs.
    pub fn template(&self) -> Template {
        let path = Some(self.source.clone());
        Template { path, dir: self.recipe_dir.clone(), text: self.recipe.clone(), ..Template::default() }
    }

    fn job(&self, app: &Arc<App>) -> Result<Job> {
        let settings = Settings::load(app, &self.working_dir)?;
        let options = Options {
            kind: Kind::Scheduled,
            working_dir: Some(self.working_dir.clone()),
            flags: self.safety.clone().unwrap_or_default().flags(app, &settings)?,
            ..Options::default()
        };
        self.template().render(&self.parameters, &self.working_dir)?.job(app, &self.id, options)
    }
}

impl Schedule {
    /// As lists and clients get it.
    pub fn to_json(&self, last_run: Option<&Run>) -> Value {
        json!({"id": self.id, "cron": self.timetable.cron, "time_zone": self.timetable.time_zone, "source": self.source,
        "working_dir": self.working_dir, "paused": self.paused, "next_run": self.next_run, "last_run": last_run,
        "catches_up": self.catches_up, "safety": self.safety, "error": self.timetable.check_zone().err().map(|error| error.message)})
    }
}
