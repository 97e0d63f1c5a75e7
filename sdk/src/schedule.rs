//! The user's scheduled recipes (service group `schedules`). Only for a trusted plugin.

use std::collections::BTreeMap;
use std::path::PathBuf;

messages! {
    /// Asks for the user's schedules. Only for a trusted plugin.
    pub struct ListSchedules {
        /// This one alone.
        pub id: Option<String>,
        /// How many of the latest runs to give for each, up to 100.
        pub runs: u32,
    }

    /// Schedules a recipe, to run in this session's folder and under its mode. Only for a trusted plugin.
    pub struct AddSchedule {
        /// A name that no other has.
        pub id: String,
        /// The recipe's file.
        pub recipe: PathBuf,
        /// When it runs.
        pub cron: String,
        /// An IANA name; by default the machine's.
        pub time_zone: Option<String>,
        /// Values for the recipe.
        pub parameters: BTreeMap<String, String>,
    }

    /// Acts on a schedule. Only for a trusted plugin.
    pub struct ChangeSchedule {
        /// Its id.
        pub id: String,
        /// `pause`, `resume`, `run`, `stop` or `remove`.
        pub action: String,
    }

    /// The schedules that were asked for, or acted on.
    pub struct ScheduleList {
        /// In the order of their ids.
        pub schedules: Vec<ScheduleInfo>,
        /// Whether anything is there to run them.
        pub has_daemon: bool,
    }

    /// One schedule. Its times are for reading, in its own zone.
    pub struct ScheduleInfo {
        /// Its name.
        pub id: String,
        /// When it runs.
        pub cron: String,
        /// Where its recipe was read.
        pub recipe: PathBuf,
        /// Whether it is paused.
        pub paused: bool,
        /// When it is due.
        pub next_run: Option<String>,
        /// The newest first.
        pub runs: Vec<ScheduledRun>,
    }

    /// One run of a schedule.
    pub struct ScheduledRun {
        /// When it began.
        pub began: String,
        /// `running`, `succeeded`, `failed`, `interrupted` or `skipped`.
        pub outcome: String,
        /// Why it did not succeed.
        pub reason: String,
        /// Its stored session.
        pub session_id: Option<String>,
    }
}

methods! {
    "schedules/list": ListSchedules => ScheduleList;
    "schedules/add": AddSchedule => ScheduleList;
    "schedules/change": ChangeSchedule => ScheduleList;
}
