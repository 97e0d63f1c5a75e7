//! `session remove`.

use brant_context::App;
use brant_sdk::{Error, Result};
use brant_store::removal::Removal;
use brant_store::session::{Filter, Session, Store};
use regex::Regex;

use super::{can_ask, choices, title};
use crate::commands::selector::Selector;
use crate::out;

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
    pub fn run(self, app: &App) -> Result<()> {
        let store = app.sessions()?;
        let doomed = brant_store::removal::with_descendants(app.sessions()?, self.chosen(store)?)?;
        if doomed.is_empty() {
            return out::line("No sessions found");
        }
        if !self.yes && !confirm(&doomed)? {
            return Ok(());
        }
        report(wipe_sessions(app, doomed)?)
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
pub fn wipe_sessions(app: &App, sessions: Vec<Session>) -> Result<Removal> {
    let mut removal = brant_store::removal::remove(app.sessions()?, &app.paths, sessions)?;
    removal.failures.extend(crate::terminal::forget_typed(app, &removal.messages).err());
    Ok(removal)
}

pub(super) fn report(removal: Removal) -> Result<()> {
    for session in &removal.removed {
        out::line(format_args!("Removed {}", title(session)))?;
    }
    let mut failures: Vec<_> = removal.failures.into_iter().map(|error| error.message).collect();
    failures.dedup();
    if failures.is_empty() { Ok(()) } else { Err(Error::other(failures.join("\n"))) }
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
