//! A reply in the making.

use serde_json::Value;

use crate::chat::{Part, Text, ToolCall, Usage};
use crate::provider::{ChatEvent, ChatReply, Finish, Stream};
use crate::{Error, Result};

/// Limit: parts of one reply, in formats other than Responses. Past it: the request fails.
const MAX_PARTS: usize = 2000;

/// Collects the pieces of a reply into parts, and passes each piece on. Pieces of the same kind and `block` number
/// make one part.
pub struct Draft<'a, 'b> {
    stream: &'a mut Stream<'b>,
    parts: Vec<(u64, Part)>,
    /// Why the model stopped; none until the server has said.
    pub finish: Option<Finish>,
    /// What it used; zero until the server has said.
    pub usage: Usage,
}

impl<'a, 'b> Draft<'a, 'b> {
    /// An empty reply.
    pub fn new(stream: &'a mut Stream<'b>) -> Self {
        Self { stream, parts: Vec::new(), finish: None, usage: Usage::default() }
    }

    /// Adds to a block of text, and gives the block.
    pub fn text(&mut self, block: u64, more: &str) -> Result<&mut Text> {
        if !more.is_empty() {
            self.stream.send(ChatEvent::Text { text: more.into() })?;
        }
        self.add(block, Part::Text(Text::default()), more)
    }

    /// Adds to a block of reasoning, and gives the block.
    pub fn reasoning(&mut self, block: u64, more: &str) -> Result<&mut Text> {
        self.stream.send(if more.is_empty() {
            ChatEvent::Working
        } else {
            ChatEvent::Reasoning { text: more.into() }
        })?;
        self.add(block, Part::Reasoning(Text::default()), more)
    }

    /// Adds to a block of reasoning's opaque value, which is an object of strings.
    pub fn sign(&mut self, block: u64, key: &str, more: &str) -> Result<()> {
        match &mut self.reasoning(block, "")?.opaque.get_or_insert_default()[key] {
            Value::String(text) => text.push_str(more),
            unset => *unset = more.into(),
        }
        Ok(())
    }

    /// Starts a tool call.
    pub fn call(&mut self, block: u64, call: ToolCall) -> Result<()> {
        self.stream.send(ChatEvent::Working)?;
        self.push(block, Part::ToolCall(call))
    }

    /// Adds to the arguments of the call that `block` started, if it started one.
    pub fn arguments(&mut self, block: u64, more: &str) -> Result<()> {
        if let Some((_, Part::ToolCall(call))) = self.parts.iter_mut().rfind(|(number, _)| *number == block) {
            call.arguments += more;
        }
        self.stream.send(ChatEvent::Working)
    }

    /// The parts so far, each with its block number.
    pub fn parts(&self) -> &[(u64, Part)] {
        &self.parts
    }

    /// The reply, without the blocks that stayed empty.
    pub fn into_reply(self) -> ChatReply {
        let finish = self.finish.unwrap_or_default();
        let mut parts: Vec<_> = self.parts.into_iter().map(|(_, part)| part).collect();
        parts.retain_mut(|part| match part {
            Part::Text(text) | Part::Reasoning(text) => *text != Text::default(),
            // A call that takes no arguments streams none. One that was cut before them must not pass for that.
            Part::ToolCall(call) if call.arguments.is_empty() => {
                call.arguments = "{}".into();
                finish == Finish::Stop
            }
            _ => true,
        });
        ChatReply { parts, finish, usage: (self.usage != Usage::default()).then_some(self.usage) }
    }

    fn add(&mut self, block: u64, empty: Part, more: &str) -> Result<&mut Text> {
        let kind = std::mem::discriminant(&empty);
        let found = self.parts.iter().rposition(|(at, part)| *at == block && std::mem::discriminant(part) == kind);
        let index = found.unwrap_or(self.parts.len());
        if found.is_none() {
            self.push(block, empty)?;
        }
        let (Part::Text(text) | Part::Reasoning(text)) = &mut self.parts[index].1 else {
            unreachable!("only text and reasoning are added to");
        };
        text.text += more;
        Ok(text)
    }

    fn push(&mut self, block: u64, part: Part) -> Result<()> {
        if self.parts.len() == MAX_PARTS {
            return Err(Error::other(format_args!("the model's reply has over {MAX_PARTS} parts")));
        }
        self.parts.push((block, part));
        Ok(())
    }
}
