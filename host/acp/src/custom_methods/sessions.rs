//! Searching, renaming, leaving and rewinding sessions.

use std::collections::HashSet;

use brant_agent::Restore;
use brant_sdk::{Error, Result};
use brant_store::rewind::{FileChange, Side};
use brant_store::session::{Hit, Kind, Search};
use serde_json::{Value, json};

use super::{Request, Server};
use crate::{meta, updates};

/// How many messages a search looks at, and how many characters of one it shows.
const MAX_HITS: u32 = 500;
const EXCERPT: usize = 160;

pub fn search(server: &Server, request: &Request) -> Result<Value> {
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

pub fn rename(server: &Server, request: &Request) -> Result<Value> {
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

pub fn leave(server: &Server, request: &Request) -> Result<Value> {
    let id = request.text("sessionId")?;
    let claim = server.sessions.claim(id);
    if let Ok(live) = server.sessions.get(id) {
        live.audience.stage().remove(&request.client);
        claim.close_unless(|| server.is_running(id) || live.audience.stage().is_followed() || live.has_jobs());
    }
    Ok(Value::Null)
}

pub fn turns(server: &Server, request: &Request) -> Result<Value> {
    server.sessions.get(request.session_id())?.between_turns(|agent| {
        let turns = (1..).zip(agent.turns()).map(|(turn, entry)| json!({"turn": turn, "text": entry.message.text()}));
        Ok(json!({"turns": Value::from_iter(turns)}))
    })
}

pub fn plan_rewind(server: &Server, request: &Request) -> Result<Value> {
    let plan =
        server.sessions.get(request.session_id())?.between_turns(|agent| agent.plan_rewind(request.get("turn")?))?;
    let describe = |file: &FileChange| {
        let change = match (&file.now, &file.then) {
            _ if !file.acts() => "keep",
            (None, _) => "create",
            (_, None) => "delete",
            _ => "restore",
        };
        let text = |side: &Option<Side>| side.as_ref().and_then(|side| side.text.clone());
        json!({
            "path": file.path.to_string_lossy(), "change": change, "now": text(&file.now), "then": text(&file.then),
            "kept": file.kept.map(|reason| reason.to_string()), "presumed": file.is_presumed,
        })
    };
    Ok(json!({"files": Value::from_iter(plan.files.iter().map(describe)), "unrecorded": plan.unrecorded}))
}

pub fn rewind(server: &Server, request: &Request) -> Result<Value> {
    let restore = match request.text("restore")? {
        "files" => Restore::Files,
        "chat" => Restore::Chat,
        "both" => Restore::Both,
        _ => return Err(Error::invalid("`restore` must be files, chat or both")),
    };
    let failures = server.sessions.get(request.session_id())?.between_turns(|agent| {
        let plan = agent.plan_rewind(request.get("turn")?)?;
        agent.rewind(&plan, restore)
    })?;
    Ok(json!({"failures": Value::from_iter(failures.into_iter().map(|error| error.message))}))
}
