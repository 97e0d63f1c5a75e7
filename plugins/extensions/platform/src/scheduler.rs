//! The `scheduler` extension: the model's way to the user's schedules.

use std::collections::BTreeMap;
use std::path::PathBuf;

use brant_sdk::schedule::{AddSchedule, ChangeSchedule, ListSchedules};
use brant_sdk::{Call, Error, Extension, Host, Open, Preview, Result, Tool, ToolResult, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

pub struct Scheduler {
    working_dir: PathBuf,
}

impl Extension for Scheduler {
    fn open(_host: &Host, open: Open) -> Result<Self> {
        Ok(Self { working_dir: open.working_dir })
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Manage>()
    }
}

/// Manage the recipes that run at set times.
#[derive(Deserialize, JsonSchema)]
struct Manage {
    action: Action,
    /// For `create`, by default the recipe's name.
    job_id: Option<String>,
    recipe_path: Option<PathBuf>,
    /// Five fields, or a word such as @daily.
    cron_expression: Option<String>,
    /// Such as Europe/Paris; by default the user's.
    time_zone: Option<String>,
    parameters: Option<BTreeMap<String, String>>,
    /// How many runs `sessions` shows.
    limit: Option<u32>,
    /// For `session_content`.
    session_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Create,
    RunNow,
    Pause,
    Unpause,
    Delete,
    Kill,
    Inspect,
    Sessions,
    SessionContent,
}

impl Tool<Scheduler> for Manage {
    const NAME: &'static str = "manage_schedule";

    fn run(self, _: &Scheduler, call: &Call) -> Result<ToolResult> {
        let id = || given(self.job_id.clone(), "job_id");
        let change = |action: &str| call.request(&ChangeSchedule { id: id()?, action: action.into() });
        let list = match self.action {
            Action::List => call.request(&ListSchedules { id: None, runs: 1 }),
            Action::Inspect => call.request(&ListSchedules { id: Some(id()?), runs: 1 }),
            Action::Sessions => call.request(&ListSchedules { id: Some(id()?), runs: self.limit.unwrap_or(50) }),
            Action::Create => {
                let recipe = given(self.recipe_path, "recipe_path")?;
                let id = id().unwrap_or_else(|_| recipe.file_stem().unwrap_or_default().to_string_lossy().into());
                let (cron, parameters) =
                    (given(self.cron_expression, "cron_expression")?, self.parameters.unwrap_or_default());
                call.request(&AddSchedule { id, recipe, cron, time_zone: self.time_zone, parameters })
            }
            Action::RunNow => change("run"),
            Action::Pause => change("pause"),
            Action::Unpause => change("resume"),
            Action::Delete => change("remove"),
            Action::Kill => change("stop"),
            Action::SessionContent => {
                return crate::chatrecall::session(call, given(self.session_id, "session_id")?).map(ToolResult::text);
            }
        }?;
        let idle = "\nNothing runs until the user starts a scheduler, with the command `schedule daemon` or `schedule install`.";
        let schedules = serde_json::to_string(&list.schedules)?;
        Ok(ToolResult::text(format!("Done. {schedules}{}", if list.has_daemon { "" } else { idle })))
    }

    fn preview(self, scheduler: &Scheduler, _call: &Call) -> Result<Preview> {
        let reads = self.recipe_path.iter().map(|path| scheduler.working_dir.join(path)).collect();
        Ok(Preview { reads, ..Preview::default() })
    }
}

fn given<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| Error::invalid(format_args!("This action needs `{name}`.")))
}
