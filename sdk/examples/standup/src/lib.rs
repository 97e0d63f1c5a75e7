//! Middleware that adds `/standup`, which has the model sum up the latest commits.
//!
//! It never sees the conversation, and is not loaded until the command is used.
#![forbid(unsafe_code)]

use brant_sdk::middleware::{CompleteSlash, RunSlash, SlashOutcome};
use brant_sdk::process::Spawn;
use brant_sdk::{Call, Error, Host, Middleware, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), middleware: Standup);

const PERIODS: [&str; 3] = ["day", "week", "month"];

struct Standup;

impl Middleware for Standup {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn slash(&self, call: &Call, RunSlash { arguments, .. }: RunSlash) -> Result<SlashOutcome> {
        let period = if arguments.is_empty() { "day" } else { &arguments };
        if !PERIODS.contains(&period) {
            return Err(Error::invalid(format_args!("give one of: {}", PERIODS.join(", "))));
        }
        let since = format!("--since=1 {period} ago");
        let (exit, commits) = Spawn::new("git").args(["log", &since, "--format=- %an: %s"]).capture(call)?;
        if !exit.success() {
            return Err(Error::other(commits.trim()));
        }
        if commits.is_empty() {
            return Ok(SlashOutcome {
                say: format!("There is no commit in the last {period}."),
                ..SlashOutcome::default()
            });
        }
        let send = format!("Write a short stand-up report from the commits of the last {period}:\n{commits}");
        Ok(SlashOutcome { send, ..SlashOutcome::default() })
    }

    fn complete(&self, _: &Call, _: CompleteSlash) -> Result<Vec<String>> {
        Ok(PERIODS.map(String::from).into())
    }
}
