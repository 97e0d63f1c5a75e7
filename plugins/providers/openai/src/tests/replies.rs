//! What is made of the answers.

use brant_sdk::ErrorKind::{self, ContextLength, Invalid, RateLimit, Transient};
use brant_sdk::Result;
use brant_sdk::provider::{ChatEvent, ChatReply, ChatRequest};
use brant_sdk::testing::HttpReply;
use serde_json::{Value, json};

use super::openai;

const CHAT: &str = "m";
const RESPONSES: &str = "gpt-5";

fn read(model: &str, reply: HttpReply) -> (Result<ChatReply>, Vec<ChatEvent>) {
    let instance = openai().reply(reply).open().unwrap();
    (instance.call(&ChatRequest { model: model.into(), ..ChatRequest::default() }), instance.events())
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

#[track_caller]
fn check_deltas(deltas: &[Value], parts: Value) {
    let stream = HttpReply::events(deltas.iter().cloned().map(delta)).then("data: [DONE]\n\n");
    assert_eq!(json!(read(CHAT, stream).0.unwrap().parts), parts);
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"type": "tool_call", "id": id, "name": name, "arguments": arguments})
}

#[test]
fn calls_are_told_apart_however_they_are_numbered() {
    let piece = |index: Option<u8>, id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let two = json!([call("a", "f", "{}"), call("b", "g", "[]")]);
    for (first, second) in [(Some(0), Some(1)), (Some(7), Some(3)), (Some(0), Some(0)), (None, None)] {
        let (a, b) = (piece(first, "a", "f", "{"), piece(second, "b", "g", "["));
        check_deltas(&[a.clone(), piece(first, "", "", "}"), b.clone(), piece(second, "", "", "]")], two.clone());
        check_deltas(&[a, b, piece(first, "a", "f", "}"), piece(second, "b", "g", "]")], two.clone());
    }
    check_deltas(
        &[piece(None, "", "f", "{}"), piece(None, "", "f", "{}")],
        json!([call("", "f", "{}"), call("", "f", "{}")]),
    );
    let whole = json!({"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": {"x": 1}}}]});
    check_deltas(&[whole], json!([call("a", "f", r#"{"x":1}"#)]));
}

#[test]
fn reasoning_is_kept_in_each_servers_form() {
    let thought = |text, opaque| json!({"type": "reasoning", "text": text, "opaque": opaque});
    let twice = json!({"reasoning_content": "a", "reasoning": "a"});
    check_deltas(&[twice.clone(), twice], json!([thought("aa", json!({"field": "reasoning_content"}))]));

    let text = |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = |data| json!({"type": "reasoning.encrypted", "index": 0, "data": data});
    let pieces = [text("a", ""), text("b", ""), text("", "s1"), text("c", "s2"), sealed("x"), sealed("y")];
    let blocks = json!({"reasoning_details": [text("ab", "s1"), text("c", "s2"), sealed("x"), sealed("y")]});
    check_deltas(&pieces.map(|piece| json!({"reasoning_details": [piece]})), json!([thought("abc", blocks)]));

    let listed = json!({"content": [{"type": "thinking", "thinking": [{"text": "a"}]}, {"type": "text", "text": "b"}]});
    check_deltas(&[listed], json!([{"type": "reasoning", "text": "a"}, {"type": "text", "text": "b"}]));
}

#[test]
fn usage_and_the_reason_for_stopping_come_through() {
    let chat = |reason, usage| json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage});
    let cached = json!({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}});
    let thinker = json!({"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 11, "prompt_cache_hit_tokens": 4});
    let usage = json!({"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 4}});
    let ended = |reason| json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}, "usage": usage}});
    for (model, event, finish) in [
        (CHAT, chat("length", &cached), "length"),
        (CHAT, chat("content_filter", &cached), "refusal"),
        (CHAT, chat("stop", &thinker), "stop"),
        (RESPONSES, ended("max_output_tokens"), "length"),
        (RESPONSES, ended("content_filter"), "refusal"),
    ] {
        let usage = json!({"input_tokens": 9, "output_tokens": 2, "cache_read_tokens": 4, "cache_write_tokens": 0});
        // A connection that breaks after the end has lost nothing.
        let reply = read(model, HttpReply::events([event]).then_cut()).0.unwrap();
        assert_eq!(json!(reply), json!({"parts": [], "finish": finish, "usage": usage}));
    }
}

#[test]
fn a_failure_inside_a_good_status_has_its_kind() {
    let events = |event: Value| HttpReply::events([event]).then("data: [DONE]\n\n");
    let overflow = json!({"code": "context_length_exceeded", "message": "Too long"});
    let begun = json!({"type": "response.output_item.added", "item": {"type": "function_call"}});
    let cases: [(&str, HttpReply, ErrorKind); 12] = [
        (CHAT, events(json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]})), Transient),
        (CHAT, events(json!({"error": {"message": "Overloaded"}})), Transient),
        (CHAT, events(json!({"error": overflow})), ContextLength),
        (CHAT, events(json!({"choices": [{"finish_reason": "error"}]})), Transient),
        (CHAT, HttpReply::new(200, "event: error\ndata: rate limit reached\n\n"), RateLimit),
        (CHAT, HttpReply::json(200, json!({"error": {"code": 400, "message": "No"}})), Invalid),
        (CHAT, HttpReply::new(200, "data: {\"choices\": [{\"del"), Transient),
        (CHAT, HttpReply::new(200, ""), Transient),
        (CHAT, HttpReply::new(200, "\n<!doctype html>"), Invalid),
        (RESPONSES, events(json!({"type": "response.failed", "response": {"error": overflow}})), ContextLength),
        (RESPONSES, events(json!({"type": "error", "code": "rate_limit_exceeded", "message": "Wait"})), RateLimit),
        (RESPONSES, events(begun), Transient),
    ];
    for (model, reply, kind) in cases {
        assert_eq!(read(model, reply.clone()).0.map_err(|error| error.kind), Err(kind), "{reply:?}");
    }
}

#[test]
fn keep_alives_are_no_sign_of_life() {
    let empty = [
        delta(json!({"role": "assistant", "content": "", "tool_calls": [{"index": 0}]})),
        json!({"type": "keepalive"}),
    ];
    for model in [CHAT, RESPONSES] {
        let stream = HttpReply::events(&empty).then(": ping\n\nevent: ping\ndata: ping\n\ndata:\n\n");
        assert_eq!(read(model, stream).1, []);
    }
}

#[test]
fn an_answer_that_is_not_streamed_is_shown_all_the_same() {
    let message =
        json!({"type": "message", "phase": "final_answer", "content": [{"type": "output_text", "text": "Hi"}]});
    for (model, answer, opaque) in [
        (CHAT, json!({"choices": [{"message": {"content": "Hi"}}]}), None),
        (RESPONSES, json!({"output": [message], "error": null}), Some(json!({"phase": "final_answer"}))),
    ] {
        let (reply, events) = read(model, HttpReply::new(200, "\n  ").then(answer.to_string()));
        let part = brant_sdk::chat::Part::Text(brant_sdk::chat::Text { text: "Hi".into(), opaque });
        assert_eq!((reply.unwrap().parts, events), (vec![part], vec![ChatEvent::Text { text: "Hi".into() }]));
    }
}

#[test]
#[ignore = "reads the folder that BRANT_CAPTURES names"]
fn captures_of_real_servers_give_their_call() {
    let folder = std::env::var("BRANT_CAPTURES").unwrap();
    for server in ["llama", "ollama"] {
        for (format, model) in [("chat", CHAT), ("responses", RESPONSES)] {
            let capture = std::fs::read(format!("{folder}/{server}-{format}-tool.sse")).unwrap();
            let reply = read(model, HttpReply::new(200, capture)).0.unwrap();
            let parts = json!(reply.parts);
            let arguments: Value = serde_json::from_str(parts[0]["arguments"].as_str().unwrap()).unwrap();
            assert_eq!((reply.parts.len(), &parts[0]["name"]), (1, &json!("get_weather")));
            assert_eq!((arguments, reply.usage.unwrap().output_tokens), (json!({"city": "Paris"}), 31));
        }
    }
}
