//! Going back to an earlier turn.

use brant_agent::Restore;
use brant_sdk::{Error, Result};
use brant_store::rewind::{FileChange, Side};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};

pub const METHODS: &[Method] = &[
    ("_agent/rewind/turns", turns, &[]),
    ("_agent/rewind/plan", plan, &[]),
    ("_agent/rewind", rewind, &[Topic::Chats]),
];

fn turns(server: &Server, request: &Request) -> Result<Value> {
    server.sessions.get(request.session_id())?.between_turns(|agent| {
        let turns = (1..).zip(agent.turns()).map(|(turn, entry)| json!({"turn": turn, "text": entry.message.text()}));
        Ok(json!({"turns": Value::from_iter(turns)}))
    })
}

fn plan(server: &Server, request: &Request) -> Result<Value> {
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

fn rewind(server: &Server, request: &Request) -> Result<Value> {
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
