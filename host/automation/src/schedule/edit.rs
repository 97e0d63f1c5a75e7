//! Changing a schedule that exists.

use std::path::PathBuf;

use brant_sdk::Result;

use super::{Schedule, Timetable};
use crate::recipe::{Template, Values};

/// What is not given stays as it is.
#[derive(Debug, Default)]
pub struct Edit {
    pub cron: Option<String>,
    pub time_zone: Option<String>,
    pub working_dir: Option<PathBuf>,
    /// Each replaces the value of its key.
    pub values: Values,
    /// Whether the copy of the recipe is made again from its file.
    pub renews_copy: bool,
}

impl Edit {
    pub(super) fn apply(self, mut schedule: Schedule) -> Result<Schedule> {
        let timetable = &mut schedule.timetable;
        if self.cron.is_some() || self.time_zone.is_some() {
            let cron = self.cron.as_ref().unwrap_or(&timetable.cron);
            let checked =
                Timetable::new(cron, self.time_zone.as_ref().or(timetable.time_zone.as_ref()).map(String::as_str))?;
            timetable.cron = checked.cron;
            if self.time_zone.is_some() {
                timetable.time_zone = checked.time_zone;
            }
        }
        if let Some(folder) = self.working_dir {
            schedule.working_dir = folder;
        }
        schedule.parameters.extend(self.values);
        if self.renews_copy {
            schedule.recipe = Template::open(&schedule.source)?.text;
            let parameters = schedule.template().parameters();
            schedule.parameters.retain(|key, _| parameters.iter().any(|parameter| parameter.key == *key));
        }
        Ok(schedule)
    }
}
