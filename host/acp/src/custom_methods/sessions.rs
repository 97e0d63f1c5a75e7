//! Searching, renaming and leaving sessions.

use std::collections::HashSet;

use brant_sdk::{Error, Result};
use brant_store::session::{Hit, Kind, Search};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};
use crate::{meta, updates};

pub const METHODS: &[Method] = &[
    ("_agent/sessions/search", search, &[]),
    ("_agent/session/rename", rename, &[Topic::Chats]),
    ("_agent/session/leave", leave, &[]),
];

/// How many messages a search looks at, and how many characters of one it shows.
const MAX_HITS: u32 = 500;
const EXCERPT: usize = 160;

fn search(server: &Server, request: &Request) -> Result<Value> {
    let words = request.text("words")?;
    let hits = server.app.sessions()?.search(&Search { words: words.into(), limit: MAX_HITS, ..Search::default() })?;
    let mut seen = HashSet::new();
    let hits = hits.iter().filter(|hit| Kind::LISTED.contains(&hit.session.kind) && seen.insert(&hit.session.id));
    let first = words.split_whitespace().next().unwrap_or_default().to_lowercase();
    let describe = |Hit { session, entry }: &Hit| {
        let text = entry.message.text();
        let words: Vec<_> = text.split_whitespace().collect();
        let found = words.iter().position(|word| word.to_lowercase().contains(&first)).unwrap_or_default();
        let excerpt: String = words[found.saturating_sub(4)..].join(" ").chars().take(EXCERPT).collect();
        updates::describe(session).meta(meta(json!({"excerpt": excerpt})))
    };
    Ok(json!({"sessions": Vec::from_iter(hits.map(describe))}))
}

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

fn leave(server: &Server, request: &Request) -> Result<Value> {
    let id = request.text("sessionId")?;
    let claim = server.sessions.claim(id);
    if let Ok(live) = server.sessions.get(id) {
        live.audience.stage().remove(&request.client);
        claim.close_unless(|| server.is_running(id) || live.audience.stage().is_followed() || live.has_jobs());
    }
    Ok(Value::Null)
}
