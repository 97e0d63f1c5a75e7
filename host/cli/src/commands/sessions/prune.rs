//! `session prune`.

use std::collections::HashSet;

use brant_context::App;
use brant_sdk::Result;
use brant_store::pruning::{Keep, Stale, stale};
use jiff::{SignedDuration, Timestamp};

use super::remove::{confirm, report, wipe_sessions};
use super::title;
use crate::{Status, out};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true))]
pub struct Args {
    /// Those not used for so many hours, days or weeks, such as 12h, 90d or 8w
    #[arg(long, group = "which", value_name = "AGE", value_parser = age)]
    older_than: Option<SignedDuration>,
    /// Spare the newest N, however old they are
    #[arg(long, group = "which", value_name = "N")]
    keep: Option<usize>,
    /// Only say which would go
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let store = app.sessions()?;
        let since = self.older_than.map(|age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN));
        let keep = Keep { newest: self.keep.unwrap_or(0), since };
        let Stale { sessions: mut doomed, in_use } = stale(store, &app.paths, keep)?;
        for session in &in_use {
            out::note(format_args!("Kept {}, which is in use", title(session)));
        }
        if doomed.is_empty() {
            out::line("No sessions to remove")?;
            return Ok(Status::DONE);
        }
        if self.dry_run {
            for session in &doomed {
                out::line(format_args!("Would remove {}", title(session)))?;
            }
            return Ok(Status::DONE);
        }
        if !self.yes {
            if !confirm(&doomed)? {
                return Ok(Status::DONE);
            }
            // One may have been resumed while the question waited.
            let still: HashSet<_> = stale(store, &app.paths, keep)?.sessions.into_iter().map(|it| it.id).collect();
            doomed.retain(|session| still.contains(&session.id));
        }
        let (removal, signal) = wipe_sessions(app, doomed);
        let mut removal = removal?;
        if signal.is_none() {
            removal.failures.extend(store.shrink().err());
        }
        report(removal, signal)
    }
}

/// There is no `m`, which some would take for minutes and some for months.
fn age(text: &str) -> Result<SignedDuration, &'static str> {
    let in_unit = |(unit, hours): (char, i64)| Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * hours);
    let hours = [('h', 1), ('d', 24), ('w', 7 * 24)].into_iter().find_map(in_unit);
    hours.map(SignedDuration::from_hours).ok_or("write a number and h, d or w, such as 90d")
}
