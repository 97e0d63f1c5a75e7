//! `session remove`.

use brant_context::App;
use brant_sdk::{Error, Result};
use brant_store::removal::Removal;
use brant_store::session::{Filter, Session, Store};
use regex::Regex;

use super::{can_ask, choices, title};
use crate::commands::selector::Selector;
use crate::signals::{self, Signal};
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,
    /// Every session whose id matches this regular expression
    #[arg(short, long, conflicts_with = "Selector")]
    regex: Option<Regex>,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let store = app.sessions()?;
        let doomed = brant_store::removal::with_descendants(app.sessions()?, self.chosen(store)?)?;
        if doomed.is_empty() {
            out::line("No sessions found")?;
            return Ok(Status::DONE);
        }
        if !self.yes && !confirm(&doomed)? {
            return Ok(Status::DONE);
        }
        let (removal, signal) = wipe_sessions(app, doomed);
        report(removal?, signal)
    }

    fn chosen(&self, store: &Store) -> Result<Vec<String>> {
        Ok(match (&self.regex, self.selector.given()) {
            (Some(regex), _) => store
                .headings(&Filter::default())?
                .into_iter()
                .map(|it| it.id)
                .filter(|id| regex.is_match(id))
                .collect(),
            (_, Some(selector)) => vec![store.find(&selector)?.id],
            _ => cliclack::multiselect("Which sessions?").items(&choices(store)?).max_rows(12).interact()?,
        })
    }
}

/// Removes sessions, and takes what was typed in them out of the terminal's history too.
///
/// A signal spares those that are left. Nothing would find the traces of the others later, so they are still wiped.
pub(super) fn wipe_sessions(app: &App, sessions: Vec<Session>) -> (Result<Removal>, Option<Signal>) {
    signals::interruptible(|cancel| {
        // A subagent's session follows its parent's, without which no list shows it.
        let sessions = sessions.into_iter().take_while(|session| !cancel.is_cancelled() || session.parent.is_some());
        let mut removal = brant_store::removal::remove(app.sessions()?, &app.paths, sessions)?;
        removal.failures.extend(crate::terminal::forget_typed(app, &removal.messages).err());
        Ok(removal)
    })
}

pub(super) fn report(removal: Removal, signal: Option<Signal>) -> Result<Status> {
    for session in &removal.removed {
        out::line(format_args!("Removed {}", title(session)))?;
    }
    let mut failures: Vec<_> = removal.failures.into_iter().map(|error| error.message).collect();
    failures.dedup();
    if !failures.is_empty() {
        return Err(Error::other(failures.join("\n")));
    }
    Ok(signal.map_or(Status::DONE, Signal::status))
}

pub(super) fn confirm(doomed: &[Session]) -> Result<bool> {
    for session in doomed {
        out::note(title(session));
    }
    if !can_ask() {
        return Err(Error::invalid("there is no terminal to ask at; add --yes to remove these sessions"));
    }
    Ok(cliclack::confirm("Remove these sessions for good?").initial_value(false).interact()?)
}
