//! `session remove`.

use std::collections::HashSet;

use brant_core::session::{Filter, Session, Store};
use brant_core::{App, Error, Result};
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
        let all = store.list(&Filter::default())?;
        let doomed = with_children(self.chosen(store, &all)?, &all);
        if doomed.is_empty() {
            return out::line("No sessions found");
        }
        if !self.yes && !confirm(&doomed)? {
            return Ok(());
        }
        // One that is in use must not spare the others.
        let mut failures = Vec::new();
        for session in doomed {
            match store.remove(&session.id) {
                Ok(()) => out::line(format_args!("Removed {}", title(session)))?,
                Err(error) => failures.push(error.message),
            }
        }
        failures.dedup();
        if failures.is_empty() { Ok(()) } else { Err(Error::other(failures.join("\n"))) }
    }

    fn chosen(&self, store: &Store, all: &[Session]) -> Result<Vec<String>> {
        Ok(match (&self.regex, self.selector.given()) {
            (Some(regex), _) => all.iter().map(|session| session.id.clone()).filter(|id| regex.is_match(id)).collect(),
            (_, Some(selector)) => vec![store.find(&selector)?.id],
            _ => cliclack::multiselect("Which sessions?").items(&choices(store)?).max_rows(12).interact()?,
        })
    }
}

/// The sessions with these ids and all their descendants, which no list would show once their parents are gone.
fn with_children(ids: Vec<String>, all: &[Session]) -> Vec<&Session> {
    let mut ids: HashSet<_> = ids.into_iter().collect();
    loop {
        let is_child = |session: &Session| session.parent.as_ref().is_some_and(|parent| ids.contains(parent));
        let found: Vec<_> = all.iter().filter(|session| ids.contains(&session.id) || is_child(session)).collect();
        let before = ids.len();
        ids.extend(found.iter().map(|session| session.id.clone()));
        if ids.len() == before {
            return found;
        }
    }
}

fn confirm(doomed: &[&Session]) -> Result<bool> {
    doomed.iter().for_each(|session| out::note(title(session)));
    if !can_ask() {
        return Err(Error::invalid("there is no terminal to ask at; add --yes to remove these sessions"));
    }
    Ok(cliclack::confirm("Remove these sessions for good?").initial_value(false).interact()?)
}
