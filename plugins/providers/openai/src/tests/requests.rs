//! What is sent.

use brant_sdk::completions::parameters;
use serde_json::{Value, json};

use super::{openai, provider, sent};

/// Every kind of part, with `opaque` on the reasoning.
fn conversation(model: &str, opaque: Value) -> Value {
    let call = |id| json!({"type": "tool_call", "id": id, "name": "look", "arguments": "{}"});
    let output =
        |id, content| json!({"role": "user", "parts": [{"type": "tool_output", "id": id, "content": content}]});
    let text = |text| json!({"type": "text", "text": text});
    json!({
        "model": model,
        "system": "Be brief.",
        "tools": [{"name": "look", "description": "Looks", "input_schema": {"type": "object"}}],
        "options": {"temperature": 0.5, "max_tokens": 99, "thinking_effort": "high"},
        "messages": [
            {"role": "user", "parts": [
                text("Compare"),
                {"type": "image", "data": "AA", "mime_type": "image/png"},
                {"type": "document", "data": "BB", "mime_type": "application/pdf", "name": "b.pdf"},
            ]},
            {"role": "assistant", "parts": [
                {"type": "reasoning", "text": "Hm", "opaque": opaque}, text("Looking"), call("a"), call("b"),
            ]},
            output("a", json!([{"type": "image", "data": "CC", "mimeType": "image/gif"}])),
            output("b", json!([text("seen")])),
            {"role": "assistant", "parts": [{"type": "reasoning", "text": "Cut short", "opaque": opaque}]},
            {"role": "user", "parts": [text("Go on")]},
        ],
    })
}

#[test]
fn a_conversation_in_chat_completions() {
    let call = |id| json!({"type": "function", "id": id, "function": {"name": "look", "arguments": "{}"}});
    let image = |url| json!({"type": "image_url", "image_url": {"url": url}});
    let look = json!({"name": "look", "description": "Looks", "parameters": {"type": "object", "properties": {}}});
    let expected = json!({
        "model": "gpt-4.1", "stream": true, "stream_options": {"include_usage": true},
        "temperature": 0.5, "max_completion_tokens": 99,
        "tools": [{"type": "function", "function": look}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [
                {"type": "text", "text": "Compare"},
                image("data:image/png;base64,AA"),
                {"type": "file", "file": {"filename": "b.pdf", "file_data": "data:application/pdf;base64,BB"}},
            ]},
            {"role": "assistant", "content": "Looking", "reasoning": "Hm", "tool_calls": [call("a"), call("b")]},
            {"role": "tool", "tool_call_id": "a", "content": "(an image, shown below)"},
            {"role": "tool", "tool_call_id": "b", "content": "seen"},
            {"role": "user", "content": [
                {"type": "text", "text": "The images from the tool results above:"},
                image("data:image/gif;base64,CC"),
            ]},
            {"role": "user", "content": "Go on"},
        ],
    });
    assert_eq!(sent(openai(), conversation("gpt-4.1", json!({"field": "reasoning"}))).json(), expected);
}

#[test]
fn a_conversation_in_responses() {
    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"});
    let call = |id| json!({"type": "function_call", "call_id": id, "name": "look", "arguments": "{}"});
    let image = |url| json!({"type": "input_image", "image_url": url, "detail": "auto"});
    let parameters = json!({"type": "object", "properties": {}});
    let expected = json!({
        "model": "gpt-5", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "reasoning": {"effort": "high", "summary": "auto"}, "max_output_tokens": 99, "instructions": "Be brief.",
        "tools": [{"type": "function", "name": "look", "description": "Looks", "parameters": parameters, "strict": false}],
        "input": [
            {"type": "message", "role": "user", "content": [
                {"type": "input_text", "text": "Compare"},
                image("data:image/png;base64,AA"),
                {"type": "input_file", "filename": "b.pdf", "file_data": "data:application/pdf;base64,BB"},
            ]},
            reasoning,
            {"type": "message", "role": "assistant", "content": "Looking"},
            call("a"),
            call("b"),
            {"type": "function_call_output", "call_id": "a", "output": [image("data:image/gif;base64,CC")]},
            {"type": "function_call_output", "call_id": "b", "output": "seen"},
            {"type": "message", "role": "user", "content": "Go on"},
        ],
    });
    assert_eq!(sent(openai(), conversation("gpt-5", reasoning)).json(), expected);
}

#[test]
fn mistral_gets_a_reply_between_a_tool_and_the_user() {
    let body = sent(provider("mistral", &[("MISTRAL_API_KEY", "key")]), conversation("m", Value::Null)).json();
    let roles: Vec<_> = body["messages"].as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "tool", "assistant", "user", "user"]);
    assert_eq!((&body["stream_options"], &body["max_tokens"]), (&Value::Null, &json!(99)));
}

#[test]
fn each_model_gets_the_nearest_effort_that_it_takes() {
    for (model, wish, name, effort) in [
        ("gpt-5-2025-08-07", "off", "gpt-5-2025-08-07", json!("minimal")),
        ("gpt-5.1", "off", "gpt-5.1", json!("none")),
        ("gpt-5.1-codex", "off", "gpt-5.1-codex", json!("low")),
        ("gpt-5.4-mini", "max", "gpt-5.4-mini", json!("xhigh")),
        ("gpt-5.5", " Minimal", "gpt-5.5", json!("low")),
        ("gpt-5.6-sol", "max", "gpt-5.6-sol", json!("max")),
        ("gpt-5-pro", "low", "gpt-5-pro", json!("high")),
        ("gpt-5.2-pro", "off", "gpt-5.2-pro", json!("medium")),
        ("gpt-5.1-codex-max", "max", "gpt-5.1-codex-max", json!("xhigh")),
        ("gpt-6-astra", "off", "gpt-6-astra", json!("low")),
        ("gpt-6.1-sol", "max", "gpt-6.1-sol", json!("max")),
        ("o3", "max", "o3", json!("high")),
        ("o3-mini-high", "low", "o3-mini", json!("high")),
        ("gpt-oss-20b", "medium", "gpt-oss-20b", json!("medium")),
        ("gpt-5-chat-latest", "high", "gpt-5-chat-latest", Value::Null),
        ("gpt-35-turbo", "high", "gpt-35-turbo", Value::Null),
    ] {
        let body = sent(openai(), json!({"model": model, "options": {"thinking_effort": wish}})).json();
        let asked = body.get("reasoning_effort").unwrap_or(&body["reasoning"]["effort"]);
        assert_eq!((&body["model"], asked), (&json!(name), &effort));
    }
    let chat_only = provider("openai", &[("OPENAI_HOST", "localhost:1/v1/chat/completions")]);
    let body = sent(chat_only, json!({"model": "gpt-6-astra", "options": {"thinking_effort": "max"}})).json();
    assert_eq!(body["reasoning_effort"], "xhigh");
}

#[test]
fn parameters_add_replace_and_remove_fields() {
    let more = r#"{"provider": {"sort": "price"}, "stream_options": null, "temperature": 1}"#;
    let host = provider("openrouter", &[("OPENROUTER_API_KEY", "key"), ("OPENROUTER_PARAMETERS", more)]);
    let body = sent(host, json!({"model": "m", "options": {"temperature": 0.5, "thinking_effort": "low"}})).json();
    let expected = json!({
        "model": "m", "stream": true, "temperature": 1, "provider": {"sort": "price"}, "reasoning": {"effort": "low"},
        "messages": [],
    });
    assert_eq!(body, expected);
}

#[test]
fn schemas_are_brought_within_the_rules() {
    let object = |properties| json!({"type": "object", "properties": properties});
    for (schema, expected) in [
        (Value::Null, object(json!({}))),
        (
            json!({"oneOf": [object(json!({"a": {}})), object(json!({"b": {"type": "array"}}))]}),
            object(json!({"a": {}, "b": {"type": "array", "items": {}}})),
        ),
        (
            object(json!({"type": {"anyOf": [{"type": ["array", "null"]}], "default": {"type": "array"}}})),
            object(
                json!({"type": {"anyOf": [{"type": ["array", "null"], "items": {}}], "default": {"type": "array"}}}),
            ),
        ),
    ] {
        assert_eq!(parameters(&schema), expected);
    }
}
