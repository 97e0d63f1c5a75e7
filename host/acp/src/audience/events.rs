//! The core's events, as the followers hear them.

use std::sync::Arc;

use brant_context::event::News;
use brant_context::{App, Event};
use brant_sdk::chat::{Part, Role};
use brant_store::entry::Entry;
use serde_json::json;

use super::{Draft, Stage};
use crate::changes::Topic;
use crate::schema::{self, ContentBlock, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdateFields};
use crate::{content, updates};

/// How much of a call's live output is shown, in bytes. Each update repeats all of it.
const LIVE_OUTPUT: usize = 8 << 10;

impl Stage {
    pub(super) fn take(&mut self, event: Event<'_>, app: &App) {
        match event {
            Event::Text { id, text } => {
                self.draft(id).text += text;
                self.tell(SessionUpdate::AgentMessageChunk(updates::chunk(id, content::text(text))));
            }
            Event::Reasoning { id, text } => {
                self.draft(id).thought += text;
                self.tell(SessionUpdate::AgentThoughtChunk(updates::chunk(id, content::text(text))));
            }
            Event::Retry { error, .. } => {
                let Draft { id, .. } = std::mem::take(&mut self.draft);
                if !id.is_empty() && !self.notify_custom("_agent/retry", json!({"messageId": id})) {
                    self.say("\n\n(The reply broke off, and begins again.)\n\n");
                }
                self.notice(&app.secrets.redact(&format!("Trying again: {error}")));
            }
            Event::Recorded(entry) => self.recorded(entry, app),
            Event::ToolStart { call, preview } => {
                let call = updates::model_call(call, preview, &self.apps);
                self.calls.push(call.clone());
                self.tell(SessionUpdate::ToolCall(call));
            }
            Event::Progress { call_id: Some(id), progress } => self.change_call(id, |call| {
                let mut content = call.content.clone();
                let mut shown = match content.pop_if(|it| matches!(it, ToolCallContent::Content(_))) {
                    Some(ToolCallContent::Content(schema::Content { content: ContentBlock::Text(it), .. })) => it.text,
                    _ => String::new(),
                };
                match (progress.output.as_str(), progress.message.as_str()) {
                    ("", "") => {}
                    ("", message) => shown = format!("{message}\n"),
                    (output, _) => shown += output,
                }
                let tail = &shown[shown.ceil_char_boundary(shown.len().saturating_sub(LIVE_OUTPUT))..];
                content.push(content::text(tail).into());
                ToolCallUpdateFields::new().status(ToolCallStatus::InProgress).content(content)
            }),
            Event::Progress { call_id: None, progress } if !progress.message.is_empty() => {
                self.progress_of_model(&progress.message);
            }
            Event::ToolEnd(output) => {
                self.change_call(&output.id, |call| updates::ending(output, call.content.clone()));
                if let Some(plan) = updates::plan(output) {
                    self.tell(plan);
                }
            }
            Event::Meter(meter) => {
                let usage = updates::usage(meter);
                if self.usage.replace(usage.clone()).as_ref() != Some(&usage) {
                    self.tell(usage);
                }
            }
            Event::Compacted { before, after } => {
                self.notice(&format!("The conversation was summarised, from {before} tokens to {after}."));
            }
            Event::Job { job, news: News::Ended(outcome) } if job.in_background => {
                let how = outcome.failure().map_or("is done".into(), |failure| format!("has ended: {failure}"));
                self.notice(&format!("The background task `{}` {how}", job.name));
            }
            Event::Warning(text) => self.warn(text),
            Event::Debug(_) => self.console.event(event),
            _ => {}
        }
    }

    /// Such as a download. Each stage of it is told once.
    fn progress_of_model(&mut self, message: &str) {
        if self.last_progress != message {
            self.last_progress = message.into();
            self.notify_custom("_agent/notice", json!({"text": message}));
        }
    }

    fn draft(&mut self, id: &str) -> &mut Draft {
        if self.draft.id != id {
            self.draft = Draft { id: id.into(), ..Draft::default() };
        }
        &mut self.draft
    }

    pub(super) fn change_call(&mut self, id: &str, change: impl FnOnce(&schema::ToolCall) -> ToolCallUpdateFields) {
        let Some(call) = self.calls.iter_mut().find(|call| *call.tool_call_id.0 == *id) else { return };
        let fields = change(call);
        call.update(fields.clone());
        self.tell(SessionUpdate::ToolCallUpdate(schema::ToolCallUpdate::new(id.to_owned(), fields)));
    }

    fn recorded(&mut self, entry: &Entry, app: &App) {
        self.last_entry = Some(entry.id.clone());
        self.calls.retain(|call| entry.message.tool_outputs().all(|output| *call.tool_call_id.0 != *output.id));
        let was_streamed = self.draft.id == entry.id;
        if was_streamed {
            self.draft = Draft::default();
        }
        let is_news =
            |part: &&Part| entry.user_sees() && !(was_streamed && matches!(part, Part::Text(_) | Part::Reasoning(_)));
        // Every client is told when a steering message goes to the model, its sender too.
        let is_prompt = entry.message.role == Role::User && entry.meta.settles.is_none();
        let author = if is_prompt { self.prompter.as_ref() } else { None };
        for update in entry.message.parts.iter().filter(is_news).filter_map(|part| updates::said(entry, part)) {
            let message = self.wrap(update);
            let spared = author.filter(|_| !self.echoes);
            let others = self.followers.iter().filter(|client| spared.is_none_or(|it| !Arc::ptr_eq(client, it)));
            for client in others {
                client.send(&self.session_id, message.clone());
            }
        }
        if entry.meta.settles.is_some() {
            self.announce_waiting();
        }
        // A session is named after its first message.
        if self.title.is_empty()
            && author.is_some()
            && let Ok(session) = app.sessions().and_then(|store| store.get(&self.session_id))
            && !session.name.is_empty()
        {
            self.tell(updates::title(&session.name));
            self.title = session.name;
            self.changes.announce(Topic::Chats);
        }
    }
}
