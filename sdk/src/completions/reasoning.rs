//! Reasoning, which the format leaves to each server. It goes back in the fields that it came in.
//!
//! The part's opaque value is `{"field": NAME}` for the text, plus any lists of signed or encrypted blocks.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::words;
use crate::chat::{Message, Part, Text};

const TEXT_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
/// OpenRouter's and LiteLLM's.
const BLOCK_FIELDS: [&str; 2] = ["reasoning_details", "thinking_blocks"];
/// Databricks' blocks, which come and go inside the message's content.
const SUMMARY: &str = "summary";
/// The keys of a block that arrive in pieces.
const BLOCK_TEXTS: [&str; 3] = ["text", "summary", "thinking"];

/// A reply's reasoning so far.
#[derive(Default)]
pub(super) struct Thoughts {
    pub text: String,
    opaque: Map<String, Value>,
    summary: Vec<Value>,
}

impl Thoughts {
    pub fn take_in(&mut self, delta: &Value) {
        // Some servers send the same words under two names.
        let plain = TEXT_FIELDS.into_iter().find_map(|field| Some((field, words(&delta[field])?)));
        if let Some((field, text)) = plain {
            self.opaque.entry("field").or_insert_with(|| field.into());
            self.text += text;
        }
        for field in BLOCK_FIELDS {
            for piece in delta[field].as_array().into_iter().flatten() {
                if !self.opaque.contains_key("field") {
                    self.text.extend(BLOCK_TEXTS.iter().filter_map(|key| words(&piece[key])));
                }
                if let Value::Array(blocks) = self.opaque.entry(field).or_insert(Value::Array(Vec::new())) {
                    add_piece(blocks, piece);
                }
            }
        }
    }

    pub fn take_summary(&mut self, pieces: &Value) {
        for piece in pieces.as_array().into_iter().flatten() {
            add_piece(&mut self.summary, piece);
        }
    }

    pub fn into_part(mut self) -> Option<Part> {
        // Only Claude's are signed, and only those are wanted back.
        self.summary.retain(is_sealed);
        if !self.summary.is_empty() {
            self.opaque.insert(SUMMARY.into(), self.summary.into());
        }
        let opaque = (!self.opaque.is_empty()).then_some(self.opaque.into());
        (opaque.is_some() || !self.text.is_empty()).then_some(Part::Reasoning(Text { text: self.text, opaque }))
    }
}

fn is_sealed(block: &Value) -> bool {
    words(&block["signature"]).is_some() || words(&block["data"]).is_some()
}

/// A block's text comes in pieces, and its signature ends it. Encrypted blocks come whole.
fn add_piece(blocks: &mut Vec<Value>, piece: &Value) {
    let continues = |last: &&mut Value| {
        let same = last["type"] == piece["type"] && last["index"] == piece["index"];
        same && !is_sealed(last)
    };
    let (Some(Value::Object(last)), Value::Object(fields)) = (blocks.last_mut().filter(continues), piece) else {
        return blocks.push(piece.clone());
    };
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
        match (last.get_mut(key), value) {
            (Some(Value::String(text)), Value::String(more)) if BLOCK_TEXTS.contains(&key.as_str()) => {
                // The signed piece may repeat the whole text.
                if words(&piece["signature"]).is_none() || text != more {
                    text.push_str(more);
                }
            }
            _ => drop(last.insert(key.clone(), value.clone())),
        }
    }
}

/// The fields that give a message's reasoning back.
#[derive(Default)]
pub(super) struct Replay<'a> {
    text: Option<(&'a str, &'a str)>,
    opaque: Option<&'a Value>,
}

impl<'a> Replay<'a> {
    /// `thinks` is set from the first message with `reasoning_content` on. DeepSeek and Kimi then want that field
    /// beside every tool call, even one that the model made without thinking.
    pub fn of(message: &'a Message, thinks: &mut bool) -> Self {
        let stored = message.parts.iter().find_map(|part| match part {
            Part::Reasoning(Text { text, opaque: Some(opaque) }) => Some((text.as_str(), opaque)),
            _ => None,
        });
        let text = stored.and_then(|(text, opaque)| Some((opaque["field"].as_str()?, text)));
        *thinks |= text.is_some_and(|(field, _)| field == TEXT_FIELDS[0]);
        let empty = (*thinks && message.tool_calls().next().is_some()).then_some((TEXT_FIELDS[0], ""));
        Self { text: text.or(empty), opaque: stored.map(|(_, opaque)| opaque) }
    }

    /// The blocks that go at the start of the message's content.
    pub fn summary(&self) -> &'a [Value] {
        self.opaque.map_or(&[], |opaque| crate::adapt::list(&opaque[SUMMARY]))
    }
}

impl Serialize for Replay<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some((field, text)) = self.text {
            map.serialize_entry(field, text)?;
        }
        for (field, blocks) in BLOCK_FIELDS.iter().filter_map(|field| Some((field, self.opaque?.get(field)?))) {
            map.serialize_entry(field, blocks)?;
        }
        map.end()
    }
}
