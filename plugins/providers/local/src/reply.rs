//! Reading the part of a prompt that is new, and writing the reply token by token.

use std::time::Instant;

use brant_sdk::chat::{Part, Usage};
use brant_sdk::provider::{ChatEvent, ChatReply, ChatRequest, Finish, Stream, ToolSpec};
use brant_sdk::service::{Level, Progress};
use brant_sdk::{Call, Error, ErrorKind, Result, adapt};

use crate::call::{self, OPEN, State};
use crate::engine::Memory;
use crate::vocabulary::Vocabulary;
use crate::{Model, prompt, report};

/// Tokens read between two looks at whether the call is cancelled.
const BATCH: usize = 64;
/// Unless the user sets a limit. A small model can repeat itself without end.
const MAX_REPLY: usize = 4096;
/// With a temperature, the choice is among this many of the likeliest tokens.
const TOP: usize = 20;

pub fn write(
    call: &Call,
    model: &Model,
    memory: &mut Memory,
    mut request: ChatRequest,
    window: usize,
    stream: &mut Stream<'_>,
) -> Result<ChatReply> {
    adapt::alternate(&mut request.messages);
    adapt::lift_images(&mut request.messages);
    let began = Instant::now();
    let prompt = prompt::tokens(&model.vocabulary, &request, window)?;
    if prompt.len() >= window {
        let message = format!("the prompt has {} tokens, and the context holds {window}", prompt.len());
        return Err(Error::new(ErrorKind::ContextLength, message).context_limit(window as u64));
    }
    let (mut scores, cached) = read(call, model, memory, &prompt)?;
    log_speed(call, "read", prompt.len() - cached, began);

    let began = Instant::now();
    let wanted = request.options.max_tokens.map_or(MAX_REPLY, |tokens| tokens as usize);
    let temperature = request.options.temperature.unwrap_or_default() as f32;
    let mut draft = Draft { vocabulary: &model.vocabulary, tools: &request.tools, bytes: Vec::new(), shown: 0 };
    let mut written = 0;
    let (finish, tool_call) = loop {
        let token = choose(&scores, temperature, |token| draft.allows(token))?;
        written += 1;
        if model.vocabulary.stops.contains(&token) {
            break (Finish::Stop, None);
        }
        draft.bytes.extend(model.vocabulary.bytes(token));
        stream.send(draft.news(false))?;
        let is_at_limit = written >= wanted.min(window - prompt.len());
        match draft.call(&draft.bytes) {
            Some(State::Finished(tool_call)) => break (Finish::Stop, Some(tool_call)),
            // The host runs no half of a call, but tells the model that it was cut.
            Some(State::Unfinished(tool_call)) if is_at_limit => break (Finish::Length, tool_call),
            _ if is_at_limit => break (Finish::Length, None),
            _ => {}
        }
        let mut next = token;
        if let Some(tag) = model.vocabulary.token(OPEN)
            && draft.lacks_its_tag() == Some(true)
        {
            // SmolLM3 often leaves the tag out, and then makes up tools. It starts again, held to the form of a call.
            memory.tokens.truncate(prompt.len());
            draft.bytes = OPEN.into();
            next = tag;
        }
        scores = model.network.read(memory, &[next])?;
    };
    // The first token came with the prompt.
    log_speed(call, "wrote", written - 1, began);
    stream.send(draft.news(true))?;
    let text = Some(draft.prose(true).trim_end().to_owned()).filter(|text| !text.is_empty());
    let usage = Usage {
        input_tokens: prompt.len() as u64,
        output_tokens: written as u64,
        cache_read_tokens: cached as u64,
        cache_write_tokens: 0,
        cost_usd: Some(0.0),
    };
    let parts = text.map(Part::text).into_iter().chain(tool_call.map(Part::ToolCall)).collect();
    Ok(ChatReply { parts, finish, usage: Some(usage) })
}

/// Gives the scores that follow the prompt, and how many of its tokens `memory` already held.
fn read(call: &Call, model: &Model, memory: &mut Memory, prompt: &[u32]) -> Result<(Vec<f32>, usize)> {
    // Scores are not kept, so the last token is always read again.
    let cached = memory.tokens.iter().zip(&prompt[..prompt.len() - 1]).take_while(|(old, new)| old == new).count();
    memory.tokens.truncate(cached);
    let mut scores = Vec::new();
    for batch in prompt[cached..].chunks(BATCH) {
        report(call, "Reading", (memory.tokens.len() - cached) as u64, (prompt.len() - cached) as u64)?;
        scores = model.network.read(memory, batch)?;
    }
    call.progress(&Progress { message: "Writing".into(), ..Progress::default() });
    Ok((scores, cached))
}

fn log_speed(call: &Call, verb: &str, tokens: usize, began: Instant) {
    call.log(Level::Debug, format!("{verb} {tokens} tokens in {:.3} s", began.elapsed().as_secs_f64()));
}

/// The best token that is allowed. Gumbel noise on the scores makes that a draw from their softmax.
fn choose(scores: &[f32], temperature: f32, allows: impl Fn(u32) -> bool) -> Result<u32> {
    let mut ranked: Vec<_> = scores.iter().copied().zip(0_u32..).collect();
    let best_first = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0);
    let (top, _, _) = ranked.select_nth_unstable_by(TOP.min(scores.len() - 1), best_first);
    top.iter_mut().for_each(|(score, _)| *score -= temperature * (-fastrand::f32().max(1e-9).ln()).ln());
    top.sort_unstable_by(best_first);
    let first_allowed = |ranked: &[(f32, u32)]| ranked.iter().map(|(_, token)| *token).find(|token| allows(*token));
    let token = first_allowed(top).or_else(|| {
        ranked.sort_unstable_by(best_first);
        first_allowed(&ranked)
    });
    token.ok_or_else(|| Error::other("the model has no token with which its tool call could go on"))
}

/// The reply so far: prose, then perhaps a call.
struct Draft<'a> {
    vocabulary: &'a Vocabulary,
    tools: &'a [ToolSpec],
    bytes: Vec<u8>,
    /// The length of the prose that has been streamed.
    shown: usize,
}

impl Draft<'_> {
    /// None unless `bytes` open a call.
    fn call(&self, bytes: &[u8]) -> Option<State> {
        let text = String::from_utf8_lossy(bytes);
        text.split_once(OPEN).filter(|_| !self.tools.is_empty()).map(|(_, rest)| call::judge(rest, self.tools))
    }

    /// None until that can be told.
    fn lacks_its_tag(&self) -> Option<bool> {
        if self.tools.is_empty() || self.vocabulary.token(OPEN).is_none() {
            return Some(false);
        }
        call::lacks_its_tag(&String::from_utf8_lossy(&self.bytes))
    }

    fn allows(&self, token: u32) -> bool {
        if self.vocabulary.stops.contains(&token) {
            return self.call(&self.bytes).is_none();
        }
        !matches!(self.call(&[&self.bytes[..], &self.vocabulary.bytes(token)].concat()), Some(State::Broken))
    }

    /// Until the reply has ended, it leaves out what may yet become a character or the opening of a call.
    fn prose(&self, has_ended: bool) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        match text.split_once(OPEN).filter(|_| !self.tools.is_empty()) {
            Some((prose, _)) => prose.into(),
            None if has_ended => text.into(),
            None if self.lacks_its_tag() != Some(false) => String::new(),
            None => {
                let before_tag = (1..OPEN.len()).find_map(|length| text.strip_suffix(&OPEN[..length]));
                before_tag.unwrap_or(text.trim_end_matches(char::REPLACEMENT_CHARACTER)).into()
            }
        }
    }

    fn news(&mut self, has_ended: bool) -> ChatEvent {
        let text = self.prose(has_ended).get(self.shown..).unwrap_or_default().to_owned();
        self.shown += text.len();
        if text.is_empty() { ChatEvent::Working } else { ChatEvent::Text { text } }
    }
}
