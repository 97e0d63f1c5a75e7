//! What a session's log comes to as ACP's updates. An entry goes this way when it is stored, and again at each load.

use brant_config::secrets::Secrets;
use brant_sdk::chat::{Message, Part, Role};
use brant_store::diff::FileDiff;
use brant_store::entry::{Ending, Entry, Note};
use brant_store::history::{Call, Item, Reader, TakenBack};
use brant_store::session::fenced;
use serde_json::{Value, json};

use crate::schema::{self, SessionUpdate, ToolCallContent};
use crate::updates::{self, Apps};
use crate::{content, meta, value};

/// What the updates depend on besides the log.
pub struct Teller<'a> {
    pub apps: &'a Apps,
    pub secrets: &'a Secrets,
}

impl Teller<'_> {
    /// The last turns of the log that `whole` has read, and then the latest plan. A call that has no output yet is left out.
    pub fn replay(&self, whole: &Reader, entries: Vec<Entry>) -> Vec<SessionUpdate> {
        let mut reader = whole.before(&entries);
        let mut all = Vec::new();
        for entry in entries {
            all.append(&mut self.updates(&mut reader, &entry));
        }
        all.extend(whole.plan().map(updates::plan_of));
        all
    }

    /// For the entry that follows those which `reader` has had.
    ///
    /// Metadata of a stored chunk: `turn` if it begins one. `note` if it is no message: `command` for the user's, or
    /// else `answer`, `warning`, `notice`, `error`, `stop`, `restart` or `rewind`, with the plain `text`.
    pub fn updates(&self, reader: &mut Reader, entry: &Entry) -> Vec<SessionUpdate> {
        let mut all = Vec::new();
        for item in reader.read(entry) {
            match item {
                Item::Message(message) => {
                    let ours = entry.starts_turn().then(|| json!({"turn": reader.turn()}));
                    all.extend(self.said(&entry.id, message, ours));
                }
                Item::Call(call) => all.push(self.call(&call)),
                Item::Note(Note::Thought, message) => all.extend(self.said(&entry.id, &message, None)),
                Item::Note(note @ Note::Command, message) => {
                    all.extend(self.said(&entry.id, &message, Some(json!({"note": note}))));
                }
                Item::Note(note, message) => {
                    let text = message.text();
                    all.push(remark(&entry.id, &as_markdown(note, &text), json!({"note": note, "text": text})));
                }
                Item::Rewind(text, taken_back) => {
                    let taken_back = turns(&taken_back);
                    let ours = json!({"note": "rewind", "text": text, "turn": reader.turn(), "takenBack": taken_back});
                    all.push(remark(&entry.id, &format!("\n\n{text}\n\n"), ours));
                }
            }
        }
        all
    }

    fn said(&self, id: &str, message: &Message, ours: Option<Value>) -> Vec<SessionUpdate> {
        let ours = ours.map(meta);
        let chunk = |block| updates::chunk(id, block).meta(ours.clone());
        let update = |part: &Part| match (message.role, part) {
            (Role::User, _) => Some(SessionUpdate::UserMessageChunk(chunk(content::of_part(part)?))),
            (_, Part::Text(it) | Part::Reasoning(it)) if it.text.is_empty() => None,
            (_, Part::Text(it)) => Some(SessionUpdate::AgentMessageChunk(chunk(content::text(&it.text)))),
            // Signed reasoning is stored as it came.
            (_, Part::Reasoning(it)) => {
                Some(SessionUpdate::AgentThoughtChunk(chunk(content::text(&self.secrets.redact_known(&it.text)))))
            }
            _ => Some(SessionUpdate::AgentMessageChunk(chunk(content::of_part(part)?))),
        };
        message.parts.iter().filter_map(update).collect()
    }

    /// Metadata of a stored `tool_call`: Also `ending` (`done`, `failed`, `denied`, `refused`, `unanswered`, `skipped`,
    /// `stopped` or `interrupted`), its `label`, and `proposed?`, the diffs of a call that did not make them.
    fn call(&self, Call { call, record, output, ending }: &Call<'_>) -> SessionUpdate {
        let mut whole = updates::model_call(call, &record.preview, self.apps);
        let diffs: Vec<_> = record.diffs.iter().flat_map(stretches).collect();
        if let Some(ours) = whole.meta.as_mut().and_then(|meta| meta.get_mut("agent")) {
            ours["ending"] = value(ending);
            ours["label"] = ending.label().into();
            // In its content, an editor would take them for changes that were made.
            if *ending != Ending::Done && !diffs.is_empty() {
                ours["proposed"] = value(&diffs);
            }
        }
        whole.update(updates::ending(output, diffs));
        SessionUpdate::ToolCall(whole)
    }
}

/// A diff for each stretch. The first says how much of the file's change is not kept.
///
/// Metadata of a stored diff: `line`, the number of its first line, and `leftOut`, the changed lines of the file that
/// are not kept.
fn stretches(diff: &FileDiff) -> Vec<ToolCallContent> {
    let mut left_out = diff.left_out;
    let mut one = |before: &str, after: &str, line: u32| {
        let ours = json!({"line": line, "leftOut": std::mem::take(&mut left_out)});
        let before = (!diff.is_new).then(|| before.to_owned());
        schema::Diff::new(&diff.path, after).old_text(before).meta(meta(ours)).into()
    };
    if diff.stretches.is_empty() {
        return vec![one("", "", 1)];
    }
    diff.stretches.iter().map(|stretch| one(&stretch.before, &stretch.after, stretch.new_line)).collect()
}

/// Metadata of a stored `rewind` note: `takenBack`, the turns that are taken back from then on: `first`, `last`, `chat`
/// (false if only the files are) and `remark`.
fn turns(taken_back: &TakenBack) -> Value {
    let describe = |(turns, remark): (std::ops::Range<usize>, &str)| {
        let has_chat = taken_back.chat.iter().any(|range| range.contains(&turns.start));
        json!({"first": turns.start, "last": turns.end - 1, "chat": has_chat, "remark": remark})
    };
    taken_back.remarks().into_iter().map(describe).collect()
}

/// ACP has nothing but a message for what the host itself says.
fn remark(id: &str, markdown: &str, ours: Value) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(updates::chunk(id, content::text(markdown)).meta(meta(ours)))
}

/// A fence keeps a server's or a plugin's words from being read as Markdown.
pub fn as_markdown(note: Note, text: &str) -> String {
    let label = match note {
        Note::Answer if text.contains('\n') => return fenced("", text),
        Note::Answer => return text.into(),
        Note::Warning => "warning: ",
        Note::Error => "error: ",
        _ => "",
    };
    format!("\n\n{}\n\n", fenced("", &format!("{label}{text}")))
}
