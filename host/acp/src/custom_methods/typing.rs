//! What a message box needs: suggestions, the meaning of a line, and the messages that wait for the model.

use std::cell::OnceCell;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brant_agent::Scope;
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_sdk::Result;
use brant_slash::{Listed, Meaning, Place, files};
use brant_store::entry::Waiting;
use serde_json::{Value, json};

use super::{Method, Request, Server};
use crate::content;
use crate::live::Live;

pub const METHODS: &[Method] = &[
    ("_agent/session/commands", commands, &[]),
    ("_agent/session/suggest", suggest, &[]),
    ("_agent/session/meaning", meaning, &[]),
    ("_agent/session/waiting", waiting, &[]),
    ("_agent/session/take_back", take_back, &[]),
];

/// How long the extensions have to list their prompts.
const PROMPTS_TIMEOUT: Duration = Duration::from_secs(1);
/// For how long a list serves the letters of one word.
const FRESH_FOR: Duration = Duration::from_secs(3);

/// The lists that suggestions come from, which are slow to make.
#[derive(Default)]
pub struct Vocabulary {
    commands: Recent<Vec<Listed>>,
    files: Recent<Vec<String>>,
    /// With the part of the line that they follow.
    arguments: Recent<(String, Vec<String>)>,
}

#[derive(Default)]
struct Recent<T>(Mutex<Option<(Instant, Arc<T>)>>);

impl<T> Recent<T> {
    fn get(&self, fits: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> Arc<T> {
        let mut last = lock(&self.0);
        if let Some((_, value)) = last.as_ref().filter(|(made, value)| made.elapsed() < FRESH_FOR && fits(value)) {
            return value.clone();
        }
        let value = Arc::new(make());
        *last = Some((Instant::now(), value.clone()));
        value
    }
}

fn all_commands(scope: &Scope) -> Vec<Listed> {
    brant_slash::list_with_prompts(scope, Place::App, &Cancel::after(PROMPTS_TIMEOUT))
}

fn commands(server: &Server, request: &Request) -> Result<Value> {
    let all = all_commands(&server.sessions.get(request.session_id())?.scope).into_iter();
    let all = all.map(|Listed { names, usage, about }| json!({"names": names, "usage": usage, "about": about}));
    Ok(json!({"commands": Value::from_iter(all)}))
}

/// What could stand in place of the last word of `line`, which ends at the cursor.
fn suggest(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let line = request.text("line")?;
    let word = line.rsplit(char::is_whitespace).next().unwrap_or_default();
    let items = if brant_slash::is_in_name(line) {
        suggest_commands(&live, line)
    } else if let Some(wanted) = word.strip_prefix('@') {
        suggest_files(&live, wanted)
    } else {
        suggest_arguments(&live, line, word)
    };
    Ok(json!({"word": word, "items": items}))
}

fn suggest_commands(live: &Live, line: &str) -> Vec<Value> {
    let all = live.vocabulary.commands.get(|_| true, || all_commands(&live.scope));
    let item = |Listed { names, usage, about }: &Listed| json!({"value": format!("{} ", names[0]), "label": names[0], "usage": usage, "about": about});
    brant_slash::named_like(&all, line, |command| &command.names[0]).into_iter().map(item).collect()
}

fn suggest_files(live: &Live, wanted: &str) -> Vec<Value> {
    let folder = &live.scope.working_dir;
    let all = OnceCell::new();
    let listed = || Some(all.get_or_init(|| live.vocabulary.files.get(|_| true, || files::list(folder))).as_slice());
    let paths = files::offered(folder, &live.scope.app.paths.home, wanted, listed).unwrap_or_default();
    paths.into_iter().map(|path| json!({"value": files::mention(&path), "label": path})).collect()
}

fn suggest_arguments(live: &Live, line: &str, word: &str) -> Vec<Value> {
    let Some((name, rest)) = line.split_once(' ').filter(|(name, _)| brant_slash::is_in_name(name)) else {
        return Vec::new();
    };
    let before_word = &line[..line.len() - word.len()];
    let complete = || (before_word.into(), brant_slash::complete(&live.scope, &name.to_lowercase(), rest.trim_start()));
    let all = live.vocabulary.arguments.get(|(made_for, _)| made_for == before_word, complete);
    all.1.iter().filter(|it| it.starts_with(word)).map(|it| json!({"value": it, "label": it})).collect()
}

fn meaning(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    Ok(match brant_slash::meaning(&live.scope, request.text("line")?, &server.cancel)? {
        Meaning::Message => json!({"kind": "message"}),
        Meaning::Command => json!({"kind": "command"}),
        Meaning::FrontEnd(command, rest) => json!({"kind": command, "rest": rest}),
    })
}

fn waiting(server: &Server, request: &Request) -> Result<Value> {
    let messages = server.sessions.get(request.session_id())?.inbox.waiting(
        |waits_as, message| json!({"text": brant_slash::typed_text(message), "followUp": waits_as == Waiting::FollowUp}),
    );
    Ok(json!({"messages": messages}))
}

fn take_back(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let messages = live.inbox.take_back()?;
    live.audience.stage().announce_waiting();
    // What an `@` has attached is attached again when the text is sent again.
    let parts = messages.iter().flat_map(|message| &message.parts).filter(|part| !brant_slash::is_attached(part));
    Ok(json!({"content": Vec::from_iter(parts.filter_map(content::of_part))}))
}
