//! The core's events, as the followers hear them.

use brant_context::Event;
use brant_context::event::News;
use brant_sdk::service::Progress;
use brant_store::history::{summarised, without_colours};
use serde_json::json;

use super::{Draft, Stage};
use crate::schema::{self, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdateFields};
use crate::{content, updates};

/// Limit: a call's live output in one update, in bytes. Past it: the end is kept.
/// Each update repeats all of it.
const LIVE_OUTPUT: usize = 8 << 10;

impl Stage {
    /// Notification `_agent/retry`: The reply begins again, so the chunks with this `messageId` are void.
    pub(super) fn take(&mut self, event: Event<'_>) {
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
                let text = self.app.secrets.redact(&format!("Trying again: {error}")).into_owned();
                if !self.notify_passing(&text) {
                    self.console.event(Event::Warning(&text));
                }
            }
            Event::Recorded(entry) => self.recorded(entry),
            Event::ToolStart { call, preview } => {
                let call = updates::model_call(call, preview, &self.apps);
                self.calls.push(call.clone());
                self.tell(SessionUpdate::ToolCall(call));
            }
            Event::Progress { call_id: Some(id), progress } => self.progress_of_call(id, progress),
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
            Event::Compacted { before, after } if self.is_followed() => self.notice(&summarised(before, after)),
            Event::Job { job, news: News::Ended(outcome) } if job.in_background => {
                let news = outcome.news_of(job);
                self.notice(&self.app.secrets.redact(&news));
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
            self.notify_passing(message);
        }
    }

    /// A notice that is over once the turn gets on. False if no client takes it.
    fn notify_passing(&self, text: &str) -> bool {
        self.notify_custom("_agent/notice", json!({"text": text, "passing": true}))
    }

    fn progress_of_call(&mut self, id: &str, progress: &Progress) {
        // It is kept with its colours, as a code may come in two pieces.
        let printed = self.live_output.entry(id.into()).or_default();
        match (progress.output.as_str(), progress.message.as_str()) {
            ("", "") => {}
            ("", message) => *printed = format!("{message}\n"),
            (output, _) => *printed += output,
        }
        let excess = printed.ceil_char_boundary(printed.len().saturating_sub(LIVE_OUTPUT));
        printed.drain(..excess);
        let shown = content::text(&without_colours(printed));
        let update = self.changed_call(id, |call| {
            let mut content = call.content.clone();
            content.pop_if(|it| matches!(it, ToolCallContent::Content(_)));
            content.push(shown.into());
            ToolCallUpdateFields::new().status(ToolCallStatus::InProgress).content(content)
        });
        let Some(message) = update.map(|update| self.wrap(update)) else { return };
        for client in &self.followers {
            client.send_progress(&self.session_id, id, message.clone());
        }
    }

    fn draft(&mut self, id: &str) -> &mut Draft {
        if self.draft.id != id {
            self.draft = Draft { id: id.into(), ..Draft::default() };
        }
        &mut self.draft
    }

    pub(super) fn change_call(&mut self, id: &str, change: impl FnOnce(&schema::ToolCall) -> ToolCallUpdateFields) {
        if let Some(update) = self.changed_call(id, change) {
            self.tell(update);
        }
    }

    /// Changes a call that is under way, and gives the update that tells of it.
    fn changed_call(
        &mut self,
        id: &str,
        change: impl FnOnce(&schema::ToolCall) -> ToolCallUpdateFields,
    ) -> Option<SessionUpdate> {
        let call = self.calls.iter_mut().find(|call| *call.tool_call_id.0 == *id)?;
        let fields = change(call);
        call.update(fields.clone());
        Some(SessionUpdate::ToolCallUpdate(schema::ToolCallUpdate::new(id.to_owned(), fields)))
    }
}
