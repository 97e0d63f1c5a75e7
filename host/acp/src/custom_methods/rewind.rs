//! What a session has changed, and going back to an earlier turn. These are refused while a turn runs.

use brant_agent::Restore;
use brant_context::Stop;
use brant_sdk::{Error, Result};
use brant_store::attachment::words_or_names;
use brant_store::entry::Note;
use brant_store::rewind::{FileChange, Kind, Side};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};

pub const METHODS: &[Method] = &[
    ("_agent/session/diff", diff, &[]),
    ("_agent/rewind/turns", turns, &[]),
    ("_agent/rewind/plan", plan, &[]),
    ("_agent/rewind", rewind, &[Topic::Chats]),
];

/// Takes `sessionId`. Gives the `files` that the session has changed: `path`, `change` (`new`, `deleted` or `changed`),
/// `isText`, `before?`, `after?`. Also the `unrecorded` turns.
fn diff(server: &Server, request: &Request) -> Result<Value> {
    let plan = server.sessions.get(request.session_id())?.between_turns(|agent| {
        let has_turns = agent.turn_count() > 0;
        has_turns.then(|| agent.plan_rewind(1)).transpose()
    })?;
    let (files, unrecorded) = plan.map(|plan| (plan.files, plan.unrecorded)).unwrap_or_default();
    let describe = |file: &FileChange| {
        let change = match (&file.then, &file.now) {
            (None, _) => "new",
            (_, None) => "deleted",
            _ => "changed",
        };
        let sides = [&file.then, &file.now];
        let is_text = sides.into_iter().flatten().all(|side| side.text.is_some());
        let [before, after] = sides.map(|side| side.as_ref().and_then(|side| side.text.as_deref()));
        json!({"path": file.path.to_string_lossy(), "change": change, "isText": is_text, "before": before, "after": after})
    };
    // A folder is made or removed for the sake of its files.
    let is_folder = |file: &FileChange| file.then.iter().chain(&file.now).all(|side| side.kind == Kind::Folder);
    let files = files.iter().filter(|file| !is_folder(file)).map(describe);
    Ok(json!({"files": Value::from_iter(files), "unrecorded": unrecorded}))
}

/// Takes `sessionId`. Gives `turns`: `turn`, `text`.
fn turns(server: &Server, request: &Request) -> Result<Value> {
    server.sessions.get(request.session_id())?.between_turns(|agent| {
        let turns = (1..)
            .zip(agent.turns()?)
            .map(|(turn, entry)| json!({"turn": turn, "text": words_or_names(&entry.message)}));
        Ok(json!({"turns": Value::from_iter(turns)}))
    })
}

/// Shows what a rewind would do. Takes `sessionId`, `turn`. Gives `files`: `path`, `change` (`restore`, `delete`,
/// `create` or `keep`), the text `now?` and `then?`, `kept?` (why it does not go back), `presumed` (no call named it).
/// Also the `unrecorded` turns.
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

/// Takes `sessionId`, `turn`, and what to `restore`: `files`, `chat` or `both`. Gives `failures`. A note joins the
/// history, which keeps the earlier messages.
fn rewind(server: &Server, request: &Request) -> Result<Value> {
    let restore = match request.text("restore")? {
        "files" => Restore::Files,
        "chat" => Restore::Chat,
        "both" => Restore::Both,
        _ => return Err(Error::invalid("`restore` must be files, chat or both")),
    };
    let mut failures = Vec::new();
    server.sessions.get(request.session_id())?.between_turns(|agent| {
        let plan = agent.plan_rewind(request.get("turn")?)?;
        agent.with_notes(false, |agent| {
            failures.extend(agent.rewind(&plan, restore)?.into_iter().map(|error| error.message));
            if !failures.is_empty() {
                let text = format!("Some files could not be taken back:\n{}", failures.join("\n"));
                agent.scope().user.notes.add_text(Note::Error, text);
            }
            Ok(Stop::Done)
        })
    })?;
    Ok(json!({"failures": failures}))
}
