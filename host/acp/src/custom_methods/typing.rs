//! What a message box needs: suggestions, the meaning of a line, and the messages that wait for the model.

use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use brant_slash::{Listed, Meaning};
use brant_store::entry::Waiting;
use serde_json::{Value, json};

use super::{Method, Request, Server};
use crate::content;
use crate::vocabulary::all_commands;

pub const METHODS: &[Method] = &[
    ("_agent/session/commands", commands, &[]),
    ("_agent/session/suggest", suggest, &[]),
    ("_agent/session/meaning", meaning, &[]),
    ("_agent/session/waiting", waiting, &[]),
    ("_agent/session/take_back", take_back, &[]),
];

fn commands(server: &Server, request: &Request) -> Result<Value> {
    let all = all_commands(&server.sessions.get(request.session_id())?.scope).into_iter();
    let all = all.map(|Listed { names, usage, about }| json!({"names": names, "usage": usage, "about": about}));
    Ok(json!({"commands": Value::from_iter(all)}))
}

fn suggest(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let line = request.text("line")?;
    Ok(live.vocabulary.suggest(&live.scope, line))
}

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

fn waiting(server: &Server, request: &Request) -> Result<Value> {
    let messages = server.sessions.get(request.session_id())?.inbox.waiting(
        |waits_as, message| json!({"text": brant_store::attachment::words_or_names(message), "followUp": waits_as == Waiting::FollowUp}),
    );
    Ok(json!({"messages": messages}))
}

fn take_back(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let messages = live.inbox.take_back()?;
    live.audience.stage().announce_waiting();
    Ok(json!({"content": content::as_typed(&messages)}))
}
