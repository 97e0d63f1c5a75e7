//! The log, as the followers hear it: each entry when it is stored, and all of it when one of them loads the session.

use std::sync::Arc;

use brant_sdk::Result;
use brant_store::entry::{Entry, Note};
use brant_store::recap::Recap;
use serde::Serialize;
use serde_json::json;

use super::{Draft, Stage};
use crate::changes::Topic;
use crate::client::notification;
use crate::history::Teller;
use crate::request::Request;
use crate::schema::SessionUpdate;
use crate::{Client, content, updates};

/// How many updates of a history go in one message, if the client wants that. A browser is slow over each message.
const BATCH: usize = 250;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Batch<'a> {
    session_id: &'a str,
    updates: &'a [SessionUpdate],
    has_earlier: bool,
}

impl Stage {
    /// Takes the log so far as told.
    pub fn begin_after(&mut self, recap: &Recap) {
        self.last_entry.clone_from(&recap.last_id);
        self.reader = recap.reader.clone();
    }

    /// Tells a client the part of the log that the followers know, and all that is under way.
    ///
    /// Metadata of `session/load`: `batched: true` gets the history as `_agent/history`. With `last: N`, the history
    /// starts at a turn at least N entries from the end.
    ///
    /// Notification `_agent/history`: Many `updates` of a history that is loaded `batched`. `hasEarlier` says whether
    /// `last` has left any out. One with `underWay: true` has what is not yet stored.
    pub fn replay(&mut self, request: &Request) -> Result<()> {
        let last = request.params["_meta"]["agent"]["last"].as_u64().map_or(usize::MAX, |last| last as usize);
        let (entries, has_earlier) = self.known_entries(last)?;
        let stored = Teller { apps: &self.apps, secrets: &self.app.secrets }.replay(&self.reader, entries);
        let under_way = self.under_way();
        // What nobody has heard need not be said again if the history has it.
        self.unheard.retain(|text| !self.unheard_notes.contains(text));
        self.unheard_notes.clear();
        if !request.asks("batched") {
            for update in stored.into_iter().chain(under_way) {
                request.replay(self.wrap(update));
            }
            return Ok(());
        }
        for updates in stored.chunks(BATCH) {
            // Going by a `Value` would copy every text once more.
            let params = serde_json::to_string(&Batch { session_id: &self.session_id, updates, has_earlier })
                .unwrap_or_default();
            request.replay(notification("_agent/history", params));
        }
        if !under_way.is_empty() {
            let params = json!({"sessionId": self.session_id, "updates": under_way, "underWay": true});
            request.replay(notification("_agent/history", params));
        }
        Ok(())
    }

    /// At least the `last` so many entries that the followers know, oldest first, and whether any came before them.
    fn known_entries(&self, last: usize) -> Result<(Vec<Entry>, bool)> {
        let is_untold = |entry: &Result<Entry>| entry.as_ref().is_ok_and(|it| Some(&it.id) != self.last_entry.as_ref());
        let mut backwards = self.app.sessions()?.entries_backwards(&self.session_id).skip_while(is_untold);
        let mut entries = Vec::new();
        for entry in backwards.by_ref() {
            let entry = entry?;
            // They start with a whole turn, since a client counts from there.
            let is_enough = entries.len() >= last && entry.starts_turn();
            entries.push(entry);
            if is_enough {
                break;
            }
        }
        entries.reverse();
        Ok((entries, backwards.next().is_some()))
    }

    fn under_way(&self) -> Vec<SessionUpdate> {
        let Draft { id, thought, text } = &self.draft;
        let chunk = |text: &str| (!text.is_empty()).then(|| updates::chunk(id, content::text(text)));
        let mut all = Vec::from_iter(chunk(thought).map(SessionUpdate::AgentThoughtChunk));
        all.extend(chunk(text).map(SessionUpdate::AgentMessageChunk));
        all.extend(self.calls.iter().cloned().map(SessionUpdate::ToolCall));
        all
    }

    /// Notification `_agent/recorded`: An entry has been stored. A load gives the same `updates` for it. They replace
    /// what was streamed under the same `messageId` or `toolCallId`. The client that sends a prompt gets it back only
    /// here; the others also get it as `user_message_chunk`.
    pub(super) fn recorded(&mut self, entry: &Entry) {
        self.last_entry = Some(entry.id.clone());
        for output in entry.message.tool_outputs() {
            self.calls.retain(|call| *call.tool_call_id.0 != *output.id);
            self.live_output.remove(&output.id);
        }
        let was_streamed = self.draft.id == entry.id;
        if was_streamed {
            self.draft = Draft::default();
        }
        let stored = Teller { apps: &self.apps, secrets: &self.app.secrets }.updates(&mut self.reader, entry);
        for update in stored.iter().filter(|update| !is_told_by_events(update, was_streamed)) {
            let message = self.wrap(update.clone());
            for client in self.followers.iter().filter(|client| self.is_news_to(client, entry)) {
                client.send(&self.session_id, message.clone());
            }
        }
        if !stored.is_empty() && self.followers.iter().any(|client| client.can().wants_more) {
            self.notify_custom("_agent/recorded", json!({"updates": stored}));
        }
        if entry.note().is_some() && !self.is_followed() {
            self.unheard_notes.insert(entry.message.text());
        }
        if entry.meta.settles.is_some() {
            self.announce_waiting();
        }
        // A session is named after its first message, and until then after the first command.
        let may_name = entry.starts_turn() || entry.note() == Some(Note::Command);
        if may_name && (self.title.is_empty() || self.reader.turn() <= 1) {
            self.announce_name();
        }
    }

    /// Whether ACP's own updates have yet to tell `client` of `entry`.
    fn is_news_to(&self, client: &Arc<Client>, entry: &Entry) -> bool {
        let has_prompted = self.prompter.as_ref().is_some_and(|prompter| Arc::ptr_eq(client, prompter));
        match entry.note() {
            Some(Note::Answer) => true,
            Some(Note::Command) => !has_prompted,
            // The others have it in the reply to their prompt, or in `_agent/turn`.
            Some(Note::Stop | Note::Error) => !has_prompted && !client.can().wants_more,
            Some(_) => false,
            None if !entry.user_sees() => false,
            // Every client is told when a steering message goes to the model, its sender too.
            None => !(has_prompted && entry.starts_turn() && entry.meta.settles.is_none()),
        }
    }

    fn announce_name(&mut self) {
        let Ok(session) = self.app.sessions().and_then(|store| store.get(&self.session_id)) else { return };
        if session.name != self.title {
            self.tell(updates::title(&session.name));
            self.title = session.name;
            self.changes.announce(Topic::Chats);
        }
    }
}

fn is_told_by_events(update: &SessionUpdate, was_streamed: bool) -> bool {
    match update {
        SessionUpdate::ToolCall(_) => true,
        SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk) => {
            was_streamed && matches!(chunk.content, crate::schema::ContentBlock::Text(_))
        }
        _ => false,
    }
}
