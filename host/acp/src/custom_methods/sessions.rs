//! Searching, renaming and leaving sessions.

use brant_sdk::{Error, Result};
use brant_store::session::{Found, Kind, Session};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};
use crate::{meta, schema, updates};

pub const METHODS: &[Method] = &[
    ("_agent/sessions/search", search, &[]),
    ("_agent/session/rename", rename, &[Topic::Chats]),
    ("_agent/session/leave", leave, &[]),
];

/// Limit: sessions that a client's search finds. Past it: the answer says that there are more.
const MAX_FOUND: usize = 100;

/// A session as a list shows it.
///
/// Metadata of a session in `session/list`: `running: true` during a turn, `needsUser: true` while it asks, and the
/// `schedule?` that ran it.
pub fn describe(server: &Server, session: &Session, excerpt: Option<&str>) -> schema::SessionInfo {
    let mut ours = serde_json::Map::new();
    if server.is_running(&session.id) {
        ours.insert("running".into(), true.into());
    }
    if server.sessions.get(&session.id).is_ok_and(|live| live.audience.stage().needs_user()) {
        ours.insert("needsUser".into(), true.into());
    }
    if session.kind == Kind::Scheduled {
        ours.insert("schedule".into(), session.schedule.clone().unwrap_or_default().into());
    }
    if let Some(excerpt) = excerpt {
        ours.insert("excerpt".into(), excerpt.into());
    }
    let info = schema::SessionInfo::new(session.id.clone(), &session.working_dir);
    let info = info.title(session.name.clone()).updated_at(session.updated.to_string());
    info.meta((!ours.is_empty()).then(|| meta(ours.into())))
}

/// Takes `words`. Gives at most 100 `sessions`, as `session/list` has them but with `_meta.agent.excerpt`. Also
/// `hasMore`.
fn search(server: &Server, request: &Request) -> Result<Value> {
    let found = server.app.sessions()?.find_by_words(request.text("words")?, MAX_FOUND + 1)?;
    let shown = found.iter().take(MAX_FOUND).map(|Found { session, excerpt }| describe(server, session, Some(excerpt)));
    Ok(json!({"sessions": Vec::from_iter(shown), "hasMore": found.len() > MAX_FOUND}))
}

/// Takes `sessionId`, `title`. Gives nothing.
fn rename(server: &Server, request: &Request) -> Result<Value> {
    let id = request.text("sessionId")?;
    let title = request.text("title")?.trim();
    if title.is_empty() {
        return Err(Error::invalid("the title is empty"));
    }
    server.app.sessions()?.update(id, |session| (session.name, session.user_set_name) = (title.into(), true))?;
    if let Ok(live) = server.sessions.get(id) {
        let mut stage = live.audience.stage();
        stage.title = title.into();
        stage.tell(updates::title(title));
    }
    Ok(Value::Null)
}

/// Stops following a session. Unlike `session/close`, it lets a turn finish. Takes `sessionId`. Gives nothing.
fn leave(server: &Server, request: &Request) -> Result<Value> {
    let id = request.text("sessionId")?;
    let claim = server.sessions.claim(id);
    if let Ok(live) = server.sessions.get(id) {
        live.audience.stage().remove(&request.client);
        claim.close_unless(|| server.is_running(id) || live.audience.stage().is_followed() || live.has_jobs());
    }
    Ok(Value::Null)
}
