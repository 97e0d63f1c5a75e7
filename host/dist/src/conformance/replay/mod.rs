//! The rules for playing a recording back: a provider makes the same of an answer however it arrives, and never takes
//! a part of one for the whole.

mod events;
mod player;

use brant_sdk::chat::Part;
use brant_sdk::provider::{ChatEvent, ChatReply, Finish};
use brant_sdk::{Context, ErrorKind, Result};
use serde_json::{Value, json};

pub use self::player::Stage;
use self::player::{Delivery, Played};
use super::recording::{Asked, RecordedCall};
use super::reply::{Answer, describe, gist};
use super::require;

/// Hears what is about to be played, so that a crash or a hang can be placed.
pub type Starting<'a> = &'a dyn Fn(&str);

pub fn whole(stage: &Stage<'_>, _: Starting<'_>) -> Result<()> {
    let played = stage.play(Delivery::Whole)?;
    let recorded = match &stage.call.asked {
        Asked::Chat { outcome, .. } => outcome.clone().map(|reply| json!(reply)),
        Asked::Models { outcome } => outcome.clone().map(|list| json!(list)),
    };
    same(stage.call, &played.answer, &recorded, "in the recording")?;
    agrees_with_itself(stage.call, &played)
}

pub fn byte_by_byte(stage: &Stage<'_>, _: Starting<'_>) -> Result<()> {
    let at_once = stage.play(Delivery::Whole)?;
    let played = stage.play(Delivery::ByteByByte)?;
    same(stage.call, &played.answer, &at_once.answer, "in one piece")?;
    agrees_with_itself(stage.call, &played)
}

/// The answer to a chat is cut before each event and in its middle.
pub fn cut(stage: &Stage<'_>, starting: Starting<'_>) -> Result<()> {
    let (Asked::Chat { .. }, Some(last)) = (&stage.call.asked, stage.call.exchanges.last()) else { return Ok(()) };
    if !last.is_success() {
        return Ok(());
    }
    let whole = stage.play(Delivery::Whole)?.answer;
    let ends = events::ends(&last.body);
    let mut start = 0_usize;
    for (index, end) in ends.iter().enumerate() {
        for (length, position) in [(start, "before"), (start.midpoint(*end), "within")] {
            for (is_broken, what) in [(true, "the connection breaks"), (false, "the body ends")] {
                let place = format!("{what} {position} event {} of {}", index + 1, ends.len());
                starting(&place);
                cut_once(stage, length, is_broken, &whole).context(place)?;
            }
        }
        start = *end;
    }
    Ok(())
}

fn cut_once(stage: &Stage<'_>, length: usize, is_broken: bool, whole: &Answer) -> Result<()> {
    let player = stage.open()?;
    let cut = player.play(Delivery::Cut { length, is_broken })?.answer;
    match &cut {
        Err(error) => {
            // A body with nothing in it may also mean a wrong address.
            let is_empty = length == 0 && !is_broken;
            let is_right = error.kind == ErrorKind::Transient || gist(&cut) == gist(whole) || is_empty;
            require(is_right, format_args!("it gave {}, not the kind \"transient\"", describe(&cut)))?;
        }
        // All that was lost may be the usage, or the mark of the end.
        Ok(_) => {
            let without_usage = |answer: &Answer| {
                answer.clone().map(|mut reply| {
                    reply["usage"].take();
                    reply
                })
            };
            let is_whole = same(stage.call, &without_usage(&cut), &without_usage(whole), "").is_ok();
            require(is_whole, "it gave a part of the reply as if that were all, not an error of kind \"transient\"")?;
        }
    }
    // The host retries with the same instance.
    let retried = player.play(Delivery::Whole).context("on the next try")?.answer;
    same(stage.call, &retried, whole, "with no cut before").context("on the next try")
}

fn same(call: &RecordedCall, answer: &Answer, expected: &Answer, when: &str) -> Result<()> {
    let (Ok(result), Ok(expected_result)) = (answer, expected) else {
        let fault = format_args!("it gave {}, but {when} {}", describe(answer), describe(expected));
        return require(gist(answer) == gist(expected), fault);
    };
    let result = comparable(call, result)?;
    let expected_result = comparable(call, expected_result)?;
    match difference("", &result, &expected_result) {
        Some((field, is, was)) => require(false, format_args!("`{field}` is {}, but {when} {}", brief(is), brief(was))),
        None => Ok(()),
    }
}

/// A result with its defaults filled in, and without the ids that the provider made up.
fn comparable(call: &RecordedCall, result: &Value) -> Result<Value> {
    if let Asked::Models { .. } = call.asked {
        return Ok(json!(serde_json::from_value::<brant_sdk::provider::ModelList>(result.clone())?));
    }
    let mut reply: ChatReply = serde_json::from_value(result.clone())?;
    for part in &mut reply.parts {
        if let Part::ToolCall(tool_call) = part {
            let id = tool_call.id.as_bytes();
            if call.exchanges.iter().all(|exchange| memchr::memmem::find(&exchange.body.0, id).is_none()) {
                tool_call.id.clear();
            }
        }
    }
    Ok(json!(reply))
}

/// The first field in which two values differ, and what each has there.
fn difference<'a>(place: &str, one: &'a Value, other: &'a Value) -> Option<(String, &'a Value, &'a Value)> {
    match (one, other) {
        (Value::Object(fields), Value::Object(others)) => {
            let mut names = fields.keys().chain(others.keys());
            names.find_map(|name| difference(&format!("{place}.{name}"), &one[name], &other[name]))
        }
        (Value::Array(items), Value::Array(others)) => {
            let mut indices = 0..items.len().max(others.len());
            indices.find_map(|index| difference(&format!("{place}[{index}]"), &one[index], &other[index]))
        }
        _ => (one != other).then(|| (place.trim_start_matches('.').into(), one, other)),
    }
}

/// What was streamed is what the reply holds, and a call that was not cut can be run.
fn agrees_with_itself(call: &RecordedCall, played: &Played) -> Result<()> {
    let (Asked::Chat { .. }, Ok(result)) = (&call.asked, &played.answer) else { return Ok(()) };
    let reply: ChatReply = serde_json::from_value(result.clone())?;
    let mut streamed = String::new();
    for event in &played.events {
        if let ChatEvent::Text { text } = event {
            streamed += text;
        }
    }
    let mut written = String::new();
    for part in &reply.parts {
        match part {
            Part::Text(text) => written += &text.text,
            Part::ToolCall(tool_call) if reply.finish == Finish::Stop => {
                require(!tool_call.name.is_empty(), "a tool call has no name")?;
                let fault = format!("a call's arguments are no JSON object: {}", brief(&json!(tool_call.arguments)));
                require(is_object(&tool_call.arguments), fault)?;
            }
            _ => {}
        }
    }
    let fault = format!("it streamed {}, but its reply has {}", brief(&json!(streamed)), brief(&json!(written)));
    // A provider need not stream at all.
    require(streamed.is_empty() || streamed.trim() == written.trim(), fault)
}

pub fn is_object(json: &str) -> bool {
    matches!(serde_json::from_str(json), Ok(Value::Object(_)))
}

fn brief(value: &Value) -> String {
    const LENGTH: usize = 200;
    let text = value.to_string();
    if text.len() <= LENGTH { text } else { format!("{}...", &text[..text.floor_char_boundary(LENGTH)]) }
}
