//! What a message box needs: suggestions, the meaning of a line, and the messages that wait for the model.

use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use brant_slash::{Listed, Meaning};
use brant_store::entry::Waiting;
use serde_json::{Value, json};

use super::{Method, Request, Server};
use crate::vocabulary::all_commands;
use crate::{content, turn};

pub const METHODS: &[Method] = &[
    ("_agent/session/commands", commands, &[]),
    ("_agent/session/suggest", suggest, &[]),
    ("_agent/session/meaning", meaning, &[]),
    ("_agent/session/steer", turn::steer, &[]),
    ("_agent/session/waiting", waiting, &[]),
    ("_agent/session/take_back", take_back, &[]),
];

/// Takes `sessionId`. Gives the `commands` of a `typed` prompt: `names`, `usage`, `about`.
fn commands(server: &Server, request: &Request) -> Result<Value> {
    let all = all_commands(&server.sessions.get(request.session_id())?.scope).into_iter();
    let all = all.map(|Listed { names, usage, about }| json!({"names": names, "usage": usage, "about": about}));
    Ok(json!({"commands": Value::from_iter(all)}))
}

/// Takes `sessionId`, and the `line` up to the cursor. Gives its last `word`, and the `items` that could replace it:
/// `value`, `label`, `usage?`, `about?`.
fn suggest(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let line = request.text("line")?;
    Ok(live.vocabulary.suggest(&live.scope, line))
}

/// Takes `sessionId`, `line`. Gives its `kind`: `message`, `command`, or one that the client carries out with the
/// `rest` of the line (`help`, `new`, `resume`, `copy`, `effort`, `diff`, `rewind`, `model` or `theme`).
fn meaning(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let line = request.text("line")?;
    let recipes_task = lock(&live.recipe).as_ref().map(|recipe| recipe.prompt.clone().unwrap_or_default());
    if recipes_task.as_ref().is_some_and(|task| task.trim() == line.trim()) {
        return Ok(json!({"kind": "message"}));
    }
    Ok(match brant_slash::meaning(&live.scope, line, &server.cancel)? {
        Meaning::Message => json!({"kind": "message"}),
        Meaning::Command if recipes_task.is_some() => {
            return Err(Error::invalid("the first message is the recipe's task; commands work once that is sent"));
        }
        Meaning::Command => json!({"kind": "command"}),
        Meaning::FrontEnd(command, rest) => json!({"kind": command, "rest": rest}),
    })
}

/// Takes `sessionId`. Gives the `messages` that wait for the model: `text`, `followUp`.
fn waiting(server: &Server, request: &Request) -> Result<Value> {
    let messages = server.sessions.get(request.session_id())?.inbox.waiting(
        |waits_as, message| json!({"text": brant_store::attachment::words_or_names(message), "followUp": waits_as == Waiting::FollowUp}),
    );
    Ok(json!({"messages": messages}))
}

/// Withdraws the messages that wait. Takes `sessionId`. Gives their `content`.
fn take_back(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let messages = live.inbox.take_back()?;
    live.audience.stage().announce_waiting();
    Ok(json!({"content": content::as_typed(&messages)}))
}
