//! Importing goose's `schedule.json`.

use std::path::{Path, PathBuf};

use brant_base::files;
use brant_sdk::{Context, Result};
use serde::Deserialize;

use super::{Schedule, Schedules, Timetable};
use crate::recipe::Template;

#[derive(Deserialize)]
struct Row {
    id: String,
    source: PathBuf,
    cron: String,
    paused: Option<bool>,
    parameters: Option<Vec<(String, String)>>,
    recipe_base_dir: Option<PathBuf>,
}

impl Schedules {
    /// Adds each of the file's that is not here yet. One that fails does not hold up the others.
    pub fn import(&self, file: &Path, time_zone: Option<&str>, working_dir: &Path) -> Result<Vec<Result<Schedule>>> {
        let mut rows: Vec<Row> = serde_json::from_str(&files::read_text(file)?).context(file.display())?;
        rows.retain(|row| self.get(&row.id).is_err());
        let add = |row: &Row| {
            let mut recipe = Template::open(&file.with_file_name("").join(&row.source))?;
            recipe.dir = row.recipe_base_dir.clone().unwrap_or(recipe.dir);
            let values = row.parameters.iter().flatten().cloned().collect();
            let schedule = Schedule::new(&row.id, Timetable::new(&row.cron, time_zone)?, recipe, values, working_dir)?;
            self.add(Schedule { paused: row.paused.unwrap_or_default(), ..schedule })
        };
        Ok(rows.iter().map(|row| add(row).context(&row.id)).collect())
    }
}
