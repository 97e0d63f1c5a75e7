//! Which sessions are old enough to go.

use brant_config::paths::Paths;
use brant_sdk::{ErrorKind, Result};
use jiff::Timestamp;

use crate::drafts;
use crate::families::families;
use crate::session::{Filter, Kind, Session, Store};

/// What spares a session. Either is enough.
#[derive(Clone, Copy)]
pub struct Keep {
    /// It is no older than so many of the newest that a list shows.
    pub newest: usize,
    /// Its log or its draft has been written since then.
    pub since: Option<Timestamp>,
}

#[derive(Default)]
pub struct Stale {
    /// With their subagents' sessions, newest first.
    pub sessions: Vec<Session>,
    /// Those that are as old, but open somewhere.
    pub in_use: Vec<Session>,
}

/// A session and those of its subagents go or stay together.
pub fn stale(store: &Store, paths: &Paths, keep: Keep) -> Result<Stale> {
    let mut stale = Stale::default();
    let mut kept = 0;
    for mut family in families(store.list(&Filter::default())?) {
        if kept < keep.newest {
            kept += usize::from(Kind::LISTED.contains(&family[0].kind));
            continue;
        }
        if keep.since.is_some_and(|since| family.iter().any(|session| last_use(paths, session) >= since)) {
            continue;
        }
        let is_in_use = |session: &Session| store.lock(&session.id).is_err_and(|error| error.kind == ErrorKind::Denied);
        if family.iter().any(is_in_use) {
            stale.in_use.push(family.swap_remove(0));
        } else {
            stale.sessions.append(&mut family);
        }
    }
    Ok(stale)
}

fn last_use(paths: &Paths, session: &Session) -> Timestamp {
    drafts::last_saved(paths, &session.id).unwrap_or(session.updated).max(session.updated)
}
