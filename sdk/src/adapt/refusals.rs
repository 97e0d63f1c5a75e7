//! Getting past the two faults that would otherwise fail every later request of a session.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use super::history::fingerprint;
use crate::chat::Part;
use crate::provider::{ChatReply, ChatRequest};
use crate::service::Level;
use crate::{Error, ErrorKind, Host, Result};

/// What comes before the number of a refused tool, in Claude's and Bedrock's errors and in Gemini's.
const TOOL_MARKS: [&str; 3] = ["tools.", "function_declarations[", "functiondeclarations["];
const BAD_SIGNATURE: [&str; 4] =
    ["invalid `signature`", "invalid `data` in `redacted", "corrupted thought signature", "signature is not valid"];

/// The tools and the signed reasoning that a server has refused, which later requests leave out.
///
/// One tool with a schema that the server dislikes fails the whole request. And a signature covers all that came
/// before it, so compaction, a new tool or another account makes it invalid.
#[derive(Default)]
pub struct Refusals(Mutex<HashSet<u64>>);

impl Refusals {
    /// Calls `send`, and again without whatever its error blames.
    pub fn chat(
        &self,
        host: &Host,
        mut request: ChatRequest,
        mut send: impl FnMut(&ChatRequest) -> Result<ChatReply>,
    ) -> Result<ChatReply> {
        loop {
            self.leave_out(&mut request);
            match send(&request) {
                Err(error) if self.learn(host, &error, &mut request) => {}
                other => return other,
            }
        }
    }

    fn leave_out(&self, request: &mut ChatRequest) {
        let refused = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if refused.is_empty() {
            return;
        }
        request.tools.retain(|tool| !refused.contains(&fingerprint(&(&tool.name, &tool.input_schema))));
        for message in &mut request.messages {
            message.parts.retain_mut(|part| {
                let dropped =
                    opaque(part).and_then(|value| value.take_if(|value| refused.contains(&fingerprint(value))));
                match part {
                    Part::Reasoning(_) => dropped.is_none(),
                    Part::Text(text) => dropped.is_none() || !text.text.is_empty(),
                    _ => true,
                }
            });
        }
    }

    /// Says whether there is something new to leave out.
    fn learn(&self, host: &Host, error: &Error, request: &mut ChatRequest) -> bool {
        let said = error.message.to_lowercase();
        let blamed: Vec<_> = if BAD_SIGNATURE.iter().any(|wording| said.contains(wording)) {
            host.log(Level::Debug, format!("going on without the reasoning so far: {error}"));
            let parts = request.messages.iter_mut().flat_map(|message| &mut message.parts);
            parts.filter_map(|part| opaque(part)?.as_ref().map(fingerprint)).collect()
        } else if let Some(tool) = tool_number(&said).and_then(|number| request.tools.get(number))
            && error.kind == ErrorKind::Invalid
        {
            host.log(
                Level::Warning,
                format!("the tool `{}` is left out, as the server refuses it: {error}", tool.name),
            );
            vec![fingerprint(&(&tool.name, &tool.input_schema))]
        } else {
            Vec::new()
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(&blamed);
        !blamed.is_empty()
    }
}

fn opaque(part: &mut Part) -> Option<&mut Option<Value>> {
    match part {
        Part::Text(text) | Part::Reasoning(text) => Some(&mut text.opaque),
        Part::ToolCall(call) => Some(&mut call.opaque),
        _ => None,
    }
}

fn tool_number(said: &str) -> Option<usize> {
    let mut rests = TOOL_MARKS.iter().flat_map(|mark| said.split(mark).skip(1));
    // Bedrock's own validation counts from 1, and says `member`.
    rests.find_map(|rest| {
        let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        digits.parse::<usize>().ok()?.checked_sub(after.starts_with(".member").into())
    })
}
