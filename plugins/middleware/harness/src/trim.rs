//! Moves old tool output, its text and its pictures, to files, and leaves a line that says where.
//!
//! That breaks the cached prefix, so it waits until much is due, and until many replies have passed since the last time.

use std::collections::BTreeMap;
use std::sync::Mutex;

use brant_sdk::chat::{Message, Part, Role, ToolOutput};
use brant_sdk::middleware::{IndexedMessage, OnRequest, RequestChange};
use brant_sdk::service::{GetTools, SaveOutput, SavePicture};
use brant_sdk::{Call, Content, Host, Middleware, Open, Result};

use crate::{lock, marks};

/// The output of so many of the latest replies stays, and at least so many bytes of the latest output.
const KEPT_REPLIES: usize = 10;
const KEPT_BYTES: usize = 32 << 10;
/// A batch needs so many bytes, and so many replies since the last.
const BATCH_BYTES: usize = 48 << 10;
const BATCH_REPLIES: usize = 12;
/// The most that goes to one file. The host keeps no more than twice this.
const MAX_BATCH_BYTES: usize = 8 << 20;
/// Shorter output stays.
const WORTH_TRIMMING: usize = 1000;
/// A picture counts as the text that would cost as many tokens.
const PICTURE_WEIGHT: usize = 6000;

pub struct Trim {
    /// The user has chosen summaries of old output instead.
    is_off: bool,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    /// The indexes of the model's messages, in order.
    replies: Vec<usize>,
    /// The outputs that are worth trimming, by their indexes.
    long: BTreeMap<usize, Long>,
    replies_at_last_batch: usize,
}

struct Long {
    output: ToolOutput,
    bytes: usize,
}

impl Middleware for Trim {
    fn open(host: &Host, _: Open) -> Result<Self> {
        Ok(Self { is_off: host.setting("TOOL_CALL_CUTOFF")?.is_some(), history: Mutex::default() })
    }

    fn request(&self, call: &Call, request: OnRequest) -> Result<RequestChange> {
        let mut change = RequestChange { stores_outputs: true, ..RequestChange::default() };
        if self.is_off || request.is_aside {
            return Ok(change);
        }
        let mut due = lock(&self.history).take_due_after(request);
        if due.is_empty() {
            return Ok(change);
        }
        let tools = call.request(&GetTools {})?.tools;
        due.retain(|(_, output)| !tools.iter().any(|tool| tool.name == output.name && marks(tool).lasting));
        move_texts(call, due.iter_mut().map(|(_, output)| output).filter(|output| has_long_text(output)).collect())?;
        for (index, mut output) in due {
            move_pictures(call, &mut output)?;
            let message = Message { role: Role::User, parts: vec![Part::ToolOutput(output)] };
            change.messages.push(IndexedMessage { index, message });
        }
        Ok(change)
    }
}

/// They share one file.
fn move_texts(call: &Call, outputs: Vec<&mut ToolOutput>) -> Result<()> {
    if outputs.is_empty() {
        return Ok(());
    }
    let texts: Vec<_> = outputs.iter().map(|output| format!("{}\n", output.text().trim_end_matches('\n'))).collect();
    let path = call.request(&SaveOutput { text: texts.concat() })?.path;
    let mut first = 1;
    for (output, text) in outputs.into_iter().zip(texts) {
        let last = first + text.lines().count() - 1;
        let line = format!("[Old output, moved to lines {first}-{last} of {}]", path.display());
        output.content.retain(|block| !matches!(block, Content::Text { .. }));
        output.content.insert(0, Content::text(line));
        first = last + 1;
    }
    Ok(())
}

fn move_pictures(call: &Call, output: &mut ToolOutput) -> Result<()> {
    for block in &mut output.content {
        if let Content::Image { data, .. } = block {
            let path = call.request(&SavePicture { data: std::mem::take(data) })?.path;
            *block = Content::text(format!("[Old picture, moved to {}]", path.display()));
        }
    }
    Ok(())
}

fn has_long_text(output: &ToolOutput) -> bool {
    output.text().len() > WORTH_TRIMMING
}

/// The bytes that trimming `output` would save.
fn weight(output: &ToolOutput) -> usize {
    let pictures = output.content.iter().filter(|block| matches!(block, Content::Image { .. })).count();
    let text = if has_long_text(output) { output.text().len() } else { 0 };
    text + pictures * PICTURE_WEIGHT
}

impl History {
    /// Takes in the news, and gives the outputs to trim now.
    fn take_due_after(&mut self, request: OnRequest) -> Vec<(usize, ToolOutput)> {
        if request.is_restart {
            *self = Self::default();
        }
        for IndexedMessage { index, message } in request.messages {
            if message.role == Role::Assistant && self.replies.last() < Some(&index) {
                self.replies.push(index);
            }
            let long =
                message.tool_outputs().next().map(|output| Long { bytes: weight(output), output: output.clone() });
            match long.filter(|long| long.bytes > 0) {
                Some(long) => self.long.insert(index, long),
                None => self.long.remove(&index),
            };
        }
        let due = self.due();
        if !due.is_empty() {
            self.replies_at_last_batch = self.replies.len();
        }
        due.into_iter().filter_map(|index| Some((index, self.long.remove(&index)?.output))).collect()
    }

    fn due(&self) -> Vec<usize> {
        if self.replies.len() < self.replies_at_last_batch + BATCH_REPLIES {
            return Vec::new();
        }
        let first_kept = self.replies[self.replies.len() - KEPT_REPLIES];
        let mut left: usize = self.long.values().map(|long| long.bytes).sum();
        let mut due = Vec::new();
        let mut bytes = 0;
        for (index, long) in self.long.range(..first_kept) {
            left -= long.bytes;
            if left < KEPT_BYTES || bytes + long.bytes > MAX_BATCH_BYTES {
                break;
            }
            due.push(*index);
            bytes += long.bytes;
        }
        if bytes >= BATCH_BYTES { due } else { Vec::new() }
    }
}
