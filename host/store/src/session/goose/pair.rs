//! Puts another program's history in the order that models demand: each call is followed at once by one output.

use std::collections::{HashMap, HashSet};

use brant_sdk::Result;
use brant_sdk::chat::{Message, Part, Role, ToolOutput};
use brant_sdk::mcp::Content;

use crate::entry::{Audience, Entry, Meta};
use crate::session::spool::Spool;

/// Gives each output an entry of its own behind its call, and each call an id of its own.
/// A call with no output gets an error; an output with no call is kept for the user alone.
pub fn pair(mut log: Spool) -> Result<Spool> {
    let mut history = History { entries: log.sibling(), open: HashMap::new(), ids: HashSet::new() };
    for entry in log.entries() {
        let mut entry = entry?;
        let is_output = |part: &mut Part| matches!(part, Part::ToolOutput(_));
        let outputs: Vec<_> = entry.message.parts.extract_if(.., is_output).collect();
        let has_more = outputs.is_empty() || !entry.message.parts.is_empty();
        for output in outputs {
            if let Part::ToolOutput(output) = output {
                history.answer(&entry, output)?;
            }
        }
        if has_more {
            history.push(entry)?;
        }
    }
    Ok(history.entries)
}

struct History {
    entries: Spool,
    /// For each unanswered call, by the id that it came with: where its output goes, oldest first.
    open: HashMap<String, Vec<usize>>,
    ids: HashSet<String>,
}

impl History {
    /// Adds an entry, and behind it a stand-in for the output of each of its calls.
    fn push(&mut self, mut entry: Entry) -> Result<()> {
        let mut outputs = Vec::new();
        let mut renewed = HashSet::new();
        for part in &mut entry.message.parts {
            let Part::ToolCall(call) = part else { continue };
            let at = self.entries.count() + 1 + outputs.len();
            let waiting = self.open.entry(call.id.clone()).or_default();
            // Some servers count from one in each reply, so an earlier call with this id will never be answered.
            if renewed.insert(call.id.clone()) {
                waiting.clear();
            }
            waiting.push(at);
            while call.id.is_empty() || !self.ids.insert(call.id.clone()) {
                call.id = format!("{}_{at}", call.id);
            }
            entry.message.role = Role::Assistant;
            let content = vec![Content::text("The call was interrupted, and its result is unknown.")];
            let output =
                ToolOutput { id: call.id.clone(), name: call.name.clone(), content, is_error: true, structured: None };
            let meta = Meta { audience: entry.meta.audience, ..Meta::default() };
            outputs.push(Entry { created: entry.created, ..Entry::new(message(output), meta) });
        }
        self.entries.push(&entry)?;
        outputs.iter().try_for_each(|output| self.entries.push(output))
    }

    fn answer(&mut self, row: &Entry, mut output: ToolOutput) -> Result<()> {
        let waiting = self.open.get_mut(&output.id).filter(|waiting| !waiting.is_empty());
        let at = waiting.map(|waiting| waiting.remove(0));
        if self.open.get(&output.id).is_some_and(Vec::is_empty) {
            self.open.remove(&output.id);
        }
        let place = at.map(|at| self.entries.get(at)).transpose()?;
        if let Some(stand_in) = place.as_ref().and_then(|place| place.message.tool_outputs().next()) {
            output.id = stand_in.id.clone();
            output.name = stand_in.name.clone();
        }
        let audience = Audience::of(row.user_sees(), place.as_ref().is_some_and(Entry::model_sees));
        let meta = Meta { audience, ..row.meta.clone() };
        let entry = Entry { id: row.id.clone(), created: row.created, message: message(output), meta };
        match at {
            Some(at) => self.entries.set(at, &entry),
            None => self.entries.push(&entry),
        }
    }
}

fn message(output: ToolOutput) -> Message {
    Message { role: Role::User, parts: vec![Part::ToolOutput(output)] }
}
