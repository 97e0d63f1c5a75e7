//! Reading a reply. Deltas are only shown: the reply is made of the finished items, which every server sends whole.

use brant_sdk::adapt::list;
use brant_sdk::chat::{Part, Text, ToolCall, Usage};
use brant_sdk::http::{Response, failure};
use brant_sdk::provider::{ChatEvent, ChatReply, Finish, Stream};
use brant_sdk::sse::{self, JsonEvent, Reached};
use brant_sdk::{Error, Result};
use serde_json::{Value, json};

pub fn read_reply(response: Response, stream: &mut Stream<'_>) -> Result<ChatReply> {
    let mut draft = Draft::default();
    sse::read_json(response, |event| match event {
        JsonEvent::Data(event) => draft.take_in(event, stream),
        JsonEvent::Whole(answer) if answer["output"].is_array() => draft.end(answer),
        JsonEvent::Whole(other) => Err(failure(None, &other.to_string())),
    })?;
    draft.into_reply(stream)
}

#[derive(Default)]
struct Draft {
    items: Vec<Value>,
    /// The text that has been passed on.
    shown: String,
    calls_begun: usize,
    finish: Finish,
    usage: Option<Usage>,
}

impl Draft {
    /// Unknown events are skipped.
    fn take_in(&mut self, mut event: Value, stream: &mut Stream<'_>) -> Result<Reached> {
        let text = string(&event["delta"]);
        let shown = match event["type"].as_str().unwrap_or_default().trim_start_matches("response.") {
            "completed" | "incomplete" | "done" => return self.end(event["response"].take()),
            "failed" => return Err(failure(None, &json!({"error": event["response"]["error"]}).to_string())),
            kind if kind == "error" || event["error"].is_object() => return Err(failure(None, &event.to_string())),
            "output_item.added" => {
                self.calls_begun += usize::from(event["item"]["type"] == "function_call");
                ChatEvent::Working
            }
            "output_item.done" => {
                self.items.push(event["item"].take());
                ChatEvent::Working
            }
            "reasoning_summary_part.added" if event["summary_index"].as_u64() > Some(0) => {
                ChatEvent::Reasoning { text: "\n\n".into() }
            }
            _ if text.is_empty() => return Ok(Reached::Middle),
            "output_text.delta" | "refusal.delta" => {
                self.shown += &text;
                ChatEvent::Text { text }
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => {
                ChatEvent::Reasoning { text }
            }
            _ => ChatEvent::Working,
        };
        stream.send(shown).map(|()| Reached::Middle)
    }

    fn end(&mut self, mut response: Value) -> Result<Reached> {
        if response["error"].is_object() || response["status"] == "failed" {
            return Err(failure(None, &json!({"error": response["error"]}).to_string()));
        }
        // Some servers give the items only here, and others only as they finish.
        match response.get_mut("output").map(Value::take) {
            Some(Value::Array(items)) if items.len() > self.items.len() => self.items = items,
            Some(Value::Array(items)) => self.fill_in_reasoning(&items),
            _ => {}
        }
        self.finish = match response["incomplete_details"]["reason"].as_str() {
            Some("content_filter") => Finish::Refusal,
            reason if reason.is_some() || response["status"] == "incomplete" => Finish::Length,
            _ => Finish::Stop,
        };
        self.usage = usage(&response["usage"]);
        Ok(Reached::End)
    }

    /// Azure may give an item's encrypted reasoning only at the end.
    fn fill_in_reasoning(&mut self, final_items: &[Value]) {
        for item in &mut self.items {
            let is_lacking = item["type"] == "reasoning" && string(&item["encrypted_content"]).is_empty();
            if is_lacking && let Some(whole) = final_items.iter().find(|whole| whole["id"] == item["id"]) {
                item["encrypted_content"] = whole["encrypted_content"].clone();
            }
        }
    }

    fn into_reply(self, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let refused = self.items.iter().flat_map(|item| list(&item["content"])).any(|block| block["type"] == "refusal");
        let mut parts: Vec<_> = self.items.into_iter().filter_map(part).collect();
        let calls = parts.iter().filter(|part| matches!(part, Part::ToolCall(_))).count();
        if calls < self.calls_begun && self.finish == Finish::Stop {
            return Err(Error::transient("the reply ended in the middle of a tool call"));
        }
        if self.shown.is_empty() {
            for part in &parts {
                if let Part::Text(Text { text, .. }) = part {
                    stream.send(ChatEvent::Text { text: text.clone() })?;
                }
            }
        } else if !parts.iter().any(|part| matches!(part, Part::Text(_))) {
            let before_calls = parts.iter().position(|part| matches!(part, Part::ToolCall(_))).unwrap_or(parts.len());
            parts.insert(before_calls, Part::text(self.shown));
        }
        Ok(ChatReply { parts, finish: if refused { Finish::Refusal } else { self.finish }, usage: self.usage })
    }
}

fn part(item: Value) -> Option<Part> {
    let texts = |blocks: &Value| -> Vec<_> {
        list(blocks).iter().map(|block| string(&block["text"]) + &string(&block["refusal"])).collect()
    };
    match item["type"].as_str()? {
        "message" => {
            let said = list(&item["content"]).iter().filter(|block| block["type"] != "reasoning_text").cloned();
            let text = string(&item["content"]) + &texts(&said.collect()).concat();
            let opaque = item["phase"].as_str().map(|phase| json!({"phase": phase}));
            (!text.is_empty()).then_some(Part::Text(Text { text, opaque }))
        }
        "reasoning" => {
            let (summary, content) = (texts(&item["summary"]), texts(&item["content"]));
            // An item with only an id refers to one on the server, which has stored none.
            let stands_alone = !content.is_empty() || !string(&item["encrypted_content"]).is_empty();
            let text = if summary.is_empty() { content.concat() } else { summary.join("\n\n") };
            let fields = item.as_object()?.iter().filter(|(name, value)| *name != "status" && !value.is_null());
            let opaque = stands_alone.then(|| fields.map(|(name, value)| (name, value.clone())).collect());
            (stands_alone || !text.is_empty()).then_some(Part::Reasoning(Text { text, opaque }))
        }
        "function_call" => Some(Part::ToolCall(ToolCall {
            id: item["call_id"].as_str().or(item["id"].as_str()).unwrap_or_default().into(),
            name: string(&item["name"]),
            arguments: if item["arguments"].is_object() {
                item["arguments"].to_string()
            } else {
                string(&item["arguments"])
            },
            opaque: None,
        })),
        _ => None,
    }
}

fn usage(usage: &Value) -> Option<Usage> {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    Some(Usage {
        input_tokens: usage["input_tokens"].as_u64().filter(|&tokens| tokens > 0)?,
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        cost_usd: usage["cost"].as_f64(),
    })
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
