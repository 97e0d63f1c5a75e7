//! What the session asks its clients.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use brant_agent::planning;
use brant_base::Cancel;
use brant_config::settings::{Mode, Settings};
use brant_context::event::{Answer, Approval};
use brant_sdk::service::{AskUser, UserAnswer};
use brant_sdk::{Error, Result};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Audience;
use crate::changes::Topic;
use crate::client::Answers;
use crate::schema::{self, CLIENT_METHOD_NAMES as NAMES, PermissionOption, PermissionOptionKind as Kind};
use crate::{Client, meta, updates, value};

/// How long an editor gets to give a file's text, before the disk is read instead.
const BUFFER_TIME: Duration = Duration::from_secs(10);

/// It waits for the first answer, of a follower or of a client that comes later.
pub struct Question {
    method: &'static str,
    params: Value,
    answers: Answers,
    asked: Vec<(Arc<Client>, u64)>,
}

impl Question {
    pub fn put_to(&mut self, client: &Arc<Client>) {
        if self.method != NAMES.elicitation_create || client.can().has_forms {
            self.asked.push((client.clone(), client.ask(self.method, &self.params, self.answers.clone())));
        }
    }

    pub fn spare(&mut self, client: &Arc<Client>) {
        for (it, id) in self.asked.extract_if(.., |(it, _)| Arc::ptr_eq(it, client)) {
            it.withdraw(id);
        }
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        for (client, id) in &self.asked {
            client.withdraw(*id);
        }
    }
}

/// None if all who were asked answer with an error. A background job's question is cancelled with the turn too.
fn ask(audience: &Audience, method: &'static str, params: Value, cancel: &Cancel) -> Result<Option<Value>> {
    let (answers, mut answered) = mpsc::unbounded_channel();
    let mut question = Question { method, params, answers, asked: Vec::new() };
    let mut stage = audience.stage();
    for client in &stage.followers {
        question.put_to(client);
    }
    stage.question = Some(question);
    stage.changes.announce(Topic::Chats);
    let turn = stage.turn.clone();
    drop(stage);
    let answer = loop {
        let answer = cancel.wait(async {
            tokio::select! {
                () = turn.cancelled() => None,
                answer = answered.recv() => answer,
            }
        });
        let stage = audience.stage();
        let is_open = stage.question.iter().flat_map(|it| &it.asked).any(|(client, id)| client.owes(*id));
        match answer {
            Ok(Some(None)) if is_open || !answered.is_empty() => {}
            Ok(Some(answer)) => break Ok(answer),
            _ => break Err(Error::cancelled()),
        }
    };
    let mut stage = audience.stage();
    stage.question = None;
    stage.changes.announce(Topic::Chats);
    answer
}

/// Metadata of `session/request_permission`: The `reason`, and the `rules` that `allow_always` would store.
pub fn approve(audience: &Audience, request: &Approval<'_>, cancel: &Cancel) -> Answer {
    let Approval { call_id, action, reason, rules } = *request;
    // A subagent's call, or a plugin's own, is not among those that the client knows.
    let id = if call_id.is_empty() { id_for_question() } else { call_id.into() };
    let stage = audience.stage();
    let call = updates::call(&id, &action.tool, action.arguments.clone().into(), &action.preview, &stage.apps);
    let lasting = [
        ("allow_always", "Always allow", Answer::Always),
        ("allow_project", "In this project, always allow", Answer::ForProject),
        ("allow_session", "In this session, allow", Answer::ForSession),
    ];
    let lasting = if rules.is_empty() { &[] } else { &lasting[..] };
    let mut options = vec![PermissionOption::new("allow_once", "Allow", Kind::AllowOnce)];
    for (id, name, _) in lasting {
        options.push(PermissionOption::new(*id, format!("{name} {}", rules.join(", ")), Kind::AllowAlways));
    }
    options.push(PermissionOption::new("reject_once", "Deny", Kind::RejectOnce));
    let question = schema::RequestPermissionRequest::new(stage.session_id.clone(), call.into(), options);
    drop(stage);
    let question = value(question.meta(meta(json!({"reason": reason, "rules": rules}))));
    let Ok(reply) = ask(audience, NAMES.session_request_permission, question, cancel) else { return Answer::Cancel };
    let outcome = &reply.unwrap_or_default()["outcome"];
    let answer = match (outcome["outcome"].as_str(), outcome["optionId"].as_str()) {
        (Some("cancelled"), _) => return Answer::Cancel,
        (Some("selected"), Some("allow_once")) => Answer::Once,
        (Some("selected"), Some(chosen)) if let Some((.., answer)) = lasting.iter().find(|it| it.0 == chosen) => {
            *answer
        }
        (None, _) => return Answer::Nobody,
        _ => return Answer::Deny,
    };
    audience
        .stage()
        .change_call(&id, |_| schema::ToolCallUpdateFields::new().status(schema::ToolCallStatus::InProgress));
    answer
}

/// The mode in which to carry a plan out. None if the user goes on planning, or policy allows no such mode.
pub fn about_plan(audience: &Audience, settings: &Settings, cancel: &Cancel) -> Result<Option<Mode>> {
    let ways = planning::ways_to_accept(settings);
    if ways.is_empty() {
        return Ok(None);
    }
    let accept = |(mode, label): &(Mode, &str)| PermissionOption::new(mode.as_str(), *label, Kind::AllowOnce);
    let mut options: Vec<_> = ways.iter().map(accept).collect();
    options.push(PermissionOption::new("reject_once", planning::DECLINE, Kind::RejectOnce));
    let call = schema::ToolCall::new(id_for_question(), planning::QUESTION).kind(schema::ToolKind::SwitchMode);
    let question = schema::RequestPermissionRequest::new(audience.stage().session_id.clone(), call.into(), options);
    let reply = ask(audience, NAMES.session_request_permission, value(question), cancel)?.unwrap_or_default();
    Ok(ways.into_iter().map(|(mode, _)| mode).find(|mode| reply["outcome"]["optionId"] == mode.as_str()))
}

/// ACP ties each request for permission to a call, and this stands for one that the client has not seen.
fn id_for_question() -> String {
    format!("ask_{:016x}", fastrand::u64(..))
}

pub fn form(audience: &Audience, question: &AskUser, cancel: &Cancel) -> UserAnswer {
    let (session_id, has_forms) = {
        let stage = audience.stage();
        (stage.session_id.clone(), stage.has_forms)
    };
    let fields =
        if question.schema.is_null() { &json!({"type": "object", "properties": {}}) } else { &question.schema };
    let params =
        json!({"sessionId": session_id, "mode": "form", "message": question.message, "requestedSchema": fields});
    let mut answer = has_forms.then(|| ask(audience, NAMES.elicitation_create, params, cancel).ok()?).flatten();
    match answer.take_if(|answer| answer["action"] == "accept") {
        Some(mut answer) => UserAnswer { accepted: true, content: answer["content"].take() },
        None => UserAnswer::default(),
    }
}

pub fn buffer(audience: &Audience, path: &Path) -> Option<String> {
    let request = schema::ReadTextFileRequest::new(audience.stage().session_id.clone(), path);
    let editor = editor(audience)?;
    ask_editor(&editor, NAMES.fs_read_text_file, value(request))?["content"].as_str().map(String::from)
}

pub fn write_buffer(audience: &Audience, path: &Path, text: &str) -> Result<()> {
    let request = schema::WriteTextFileRequest::new(audience.stage().session_id.clone(), path, text);
    let editor = editor(audience).filter(|editor| editor.can().writes_buffers);
    let editor = editor.ok_or_else(|| Error::unsupported(NAMES.fs_write_text_file))?;
    match ask_editor(&editor, NAMES.fs_write_text_file, value(request)) {
        Some(_) => Ok(()),
        None => Err(Error::other(format_args!("the user's editor did not confirm the change to {}", path.display()))),
    }
}

/// The client that holds the user's files.
fn editor(audience: &Audience) -> Option<Arc<Client>> {
    audience.stage().followers.iter().rfind(|client| client.can().reads_buffers && !client.is_gone()).cloned()
}

/// None if it answers with an error, or not in time.
fn ask_editor(editor: &Client, method: &'static str, params: Value) -> Option<Value> {
    let (answers, mut answered) = mpsc::unbounded_channel();
    let id = editor.ask(method, &params, answers);
    let answer = Cancel::new().wait_for(BUFFER_TIME, answered.recv());
    editor.withdraw(id);
    answer.ok()???
}
