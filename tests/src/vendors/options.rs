//! Settings, as each model is told of them.

use serde_json::{Value, json};

use super::streams::Reply;
use super::vendor::{Vendor, list};
use super::wires::{CONVERSE, GEMINI, KEY, MESSAGES, OLLAMA, Wire};
use crate::support::server::{Piece, Response};
use crate::support::{Home, assert_contains};

/// Compares the request's fields that `expected` names.
#[track_caller]
fn check(wire: &'static Wire, model: &str, settings: &[(&str, &str)], expected: Value) {
    let vendor = Vendor::script(wire, [wire.says("Done.")]);
    vendor.run_model(&Home::new(), model, &[]).with(settings).ok();
    let body = vendor.last().json();
    let found: Value = expected.as_object().unwrap().keys().map(|key| (key, body[key].clone())).collect();
    assert_eq!(found, expected, "{model} {settings:?}");
}

fn effort(level: &str) -> [(&str, &str); 2] {
    [("BRANT_THINKING_EFFORT", level), ("BRANT_TEMPERATURE", "0.5")]
}

#[test]
fn the_variables_of_the_vendors_own_clients_are_read() {
    let vendor = Vendor::script(&MESSAGES, [MESSAGES.says("Done.")]);
    let home = Home::new();
    // The proxy keeps the default address on this machine, should it be used after all.
    let run = vendor.run(&home, &[]).without(MESSAGES.host).env("HTTPS_PROXY", vendor.url());
    run.env("ANTHROPIC_BASE_URL", vendor.url()).env("ANTHROPIC_CUSTOM_HEADERS", "X-A: 1,2\nX-B: c=d").ok();
    let headers = vendor.last().headers;
    assert_eq!([&headers["x-a"], &headers["x-b"]], ["1,2", "c=d"]);

    let vendor = Vendor::script(&GEMINI, [GEMINI.says("Done."), GEMINI.says("Done.")]);
    vendor.run(&home, &[]).env("GEMINI_API_KEY", "the-other-key").ok();
    vendor.run(&home, &[]).env("GEMINI_API_KEY", "the-other-key").without("GOOGLE_API_KEY").ok();
    let keys: Vec<_> = vendor.requests().iter().map(|request| request.headers["x-goog-api-key"].clone()).collect();
    assert_eq!(keys, [KEY, "the-other-key"]);
}

#[test]
fn each_claude_gets_the_thinking_and_temperature_that_it_takes() {
    let (adaptive, budget) =
        (json!({"type": "adaptive", "display": "summarized"}), json!({"type": "enabled", "budget_tokens": 8192}));
    let claude = |model, level, thinking: &Value, sent: Option<&str>, temperature: Option<f64>| {
        let config = sent.map(|level| json!({"effort": level}));
        check(
            &MESSAGES,
            model,
            &effort(level),
            json!({"thinking": thinking, "output_config": config, "temperature": temperature}),
        );
    };
    claude("claude-opus-5-5", "", &adaptive, None, None);
    claude("claude-opus-5-5", "off", &adaptive, Some("low"), None);
    claude("claude-opus-4-7", "off", &Value::Null, None, None);
    claude("claude-sonnet-4-6", "Max", &adaptive, Some("max"), None);
    claude("claude-opus-5-5", "xhigh", &adaptive, Some("xhigh"), None);
    claude("claude-sonnet-4-6", "xhigh", &adaptive, Some("high"), None);
    claude("claude-haiku-4-5-20251001", "medium", &budget, None, None);
    claude("claude-haiku-4-5", "", &Value::Null, None, Some(0.5));
    let expected =
        json!({"additionalModelRequestFields": {"thinking": budget}, "inferenceConfig": {"maxTokens": 64000}});
    check(&CONVERSE, CONVERSE.model, &effort("medium"), expected);
    let expected =
        json!({"additionalModelRequestFields": null, "inferenceConfig": {"maxTokens": 8192, "temperature": 0.5}});
    check(&CONVERSE, "meta.llama4-scout-17b-instruct-v1:0", &effort("medium"), expected);
}

#[test]
fn each_gemini_gets_the_thinking_that_it_takes() {
    for (model, level, thinking) in [
        ("gemini-3.8-flash", "max", json!({"includeThoughts": true, "thinkingLevel": "HIGH"})),
        ("gemini-2.5-flash", "low", json!({"includeThoughts": true, "thinkingBudget": 2048})),
        ("gemini-2.5-pro", "off", json!({"thinkingBudget": 128})),
    ] {
        check(
            &GEMINI,
            model,
            &effort(level),
            json!({"generationConfig": {"temperature": 0.5, "thinkingConfig": thinking}}),
        );
    }
    check(&GEMINI, "gemma-3-27b-it", &effort("low"), json!({"generationConfig": {"temperature": 0.5}}));
}

#[test]
fn ollama_is_given_a_context_size_and_may_cut_nothing() {
    for (settings, size) in [
        (&[][..], 32768),
        (&[("GOOSE_INPUT_LIMIT", "9000")], 9000),
        (&[("OLLAMA_CONTEXT_LENGTH", "999999")], 200_000),
        (&[("BRANT_CONTEXT_LIMIT", "50000"), ("GOOSE_INPUT_LIMIT", "9000")], 50000),
    ] {
        check(&OLLAMA, "qwen3", settings, json!({"options": {"num_ctx": size}, "truncate": false, "shift": false}));
    }
    check(&OLLAMA, "qwen3", &effort("off"), json!({"think": false}));
}

#[test]
fn the_prompt_and_the_last_two_turns_are_cached_for_as_long_as_is_set() {
    let marks = |wire: &'static Wire, key: &str, ttl: &str| {
        let echo = || wire.reply(&Reply::call("shell", json!({"command": "echo"})));
        let vendor = Vendor::script(wire, [echo(), echo(), wire.says("Done.")]);
        vendor.run(&Home::new(), &[]).env("GOOSE_CACHE_TTL", ttl).ok();
        let body = vendor.last().json();
        let contents = [&body["system"]].into_iter().chain(list(&body["messages"]).iter().map(|turn| &turn["content"]));
        Value::from_iter(contents.map(|blocks| list(blocks).last().unwrap()[key].clone()))
    };
    let at_the_ends = |mark: Value| json!([mark, null, null, mark, null, mark]);
    assert_eq!(marks(&MESSAGES, "cache_control", ""), at_the_ends(json!({"type": "ephemeral"})));
    assert_eq!(marks(&MESSAGES, "cache_control", "1h"), at_the_ends(json!({"type": "ephemeral", "ttl": "1h"})));
    assert_eq!(marks(&MESSAGES, "cache_control", "off"), at_the_ends(Value::Null));
    assert_eq!(marks(&CONVERSE, "cachePoint", "1H"), at_the_ends(json!({"type": "default", "ttl": "1h"})));
}

#[test]
fn a_wrong_setting_is_named_before_any_request() {
    for (wire, setting, message) in [
        (&MESSAGES, ("BRANT_CACHE_TTL", "2h"), "CACHE_TTL is `2h`; use 5m, 1h or off"),
        (&MESSAGES, ("ANTHROPIC_API_KEY", ""), "ANTHROPIC_API_KEY is not set"),
        (&GEMINI, ("BRANT_THINKING_EFFORT", "lots"), "`lots` is not a thinking effort"),
        (&CONVERSE, ("AWS_REGION", "us east"), "AWS_REGION: `us east` is not the name of a region"),
        (&CONVERSE, ("AWS_SECRET_ACCESS_KEY", ""), "no AWS_SECRET_ACCESS_KEY"),
        (&OLLAMA, ("OLLAMA_CONTEXT_LENGTH", "8k"), "OLLAMA_CONTEXT_LENGTH: expected a number of tokens"),
    ] {
        let vendor = Vendor::script(wire, []);
        vendor.run(&Home::new(), &[]).with(&[setting]).fails(1, message);
        assert_eq!(vendor.requests().len(), 0);
    }
}

#[test]
fn provider_files_choose_the_engine() {
    for (wire, engine, base, header) in [
        (&MESSAGES, "anthropic", "/v1/messages", ("x-api-key", KEY)),
        (&MESSAGES, "anthropic_compatible", "", ("x-api-key", KEY)),
        (&OLLAMA, "ollama", "/v1/chat/completions", ("authorization", "Bearer test-key-123")),
    ] {
        let (home, vendor) = (Home::new(), Vendor::script(wire, [wire.says("Done.")]));
        let models = json!([{"name": "m", "context_limit": 7000}]);
        let file =
            json!({"engine": engine, "base_url": vendor.url() + base, "api_key_env": "MY_KEY", "models": models});
        home.write(".config/goose/custom_providers/mine.json", file.to_string());
        assert_eq!(home.brant(&["run", "-t", "go", "--provider", "mine"]).env("MY_KEY", KEY).ok().stdout, "Done.\n");
        let request = vendor.last();
        assert_eq!((&*request.path, &*request.headers[header.0]), (wire.path, header.1));
        assert_eq!(request.json()["options"]["num_ctx"], json!((engine == "ollama").then_some(7000)));
    }
}

#[test]
fn bedrock_is_sent_calls_as_text_when_no_tools_are_on_offer() {
    let steps = [CONVERSE.reply(&Reply::thoughtful()), CONVERSE.says("Done.")];
    let (home, vendor) = (Home::new(), Vendor::script(&CONVERSE, steps));
    // The calls fail, as there is no such tool, and stay in the history.
    vendor.run(&home, &["--no-profile"]).ok();
    let body = vendor.last().text();
    assert_eq!(
        ["toolConfig", "toolUse", "toolResult", "echo one"].map(|word| body.contains(word)),
        [false, false, false, true]
    );
}

#[test]
fn a_damaged_bedrock_frame_is_never_believed() {
    let mut bytes = (CONVERSE.stream)(&Reply::text("Right.")).concat();
    let at = bytes.windows(3).position(|bytes| bytes == b"Rig").unwrap();
    bytes[at] = b'F';
    let endless = Response::new(200, "<html>").then(Piece::Repeat(b"<p>".repeat(9)));
    let vendor = Vendor::script(&CONVERSE, [Response::new(200, bytes), endless, CONVERSE.says("Right.")]);
    assert_eq!(vendor.run(&Home::new(), &[]).ok().stdout, "Right.\n");
}

#[test]
fn only_anthropics_own_api_is_asked_to_stream_a_calls_arguments() {
    let (home, vendor) = (Home::new(), Vendor::script(&MESSAGES, [MESSAGES.says("Done."), MESSAGES.says("Done.")]));
    vendor.run(&home, &[]).ok();
    let other = home.brant(&["run", "-t", "go", "--provider", "zai"]);
    other.env("ZAI_BASE_URL", vendor.url()).env("ZHIPU_API_KEY", KEY).ok();
    let asked =
        vendor.requests().into_iter().map(|request| request.json()["tools"][0]["eager_input_streaming"].clone());
    assert_eq!(Value::from_iter(asked), json!([true, null]));
}

#[test]
fn gov_cloud_gets_its_own_profile_and_no_display_of_thinking() {
    let (home, vendor) = (Home::new(), Vendor::script(&CONVERSE, [CONVERSE.says("Done.")]));
    let run = vendor.run_model(&home, "global.anthropic.claude-sonnet-5-5", &[]);
    run.env("AWS_REGION", "us-gov-west-1").ok();
    let request = vendor.last();
    assert_eq!(request.path, "/model/us-gov.anthropic.claude-sonnet-5-5/converse-stream");
    assert_eq!(request.json()["additionalModelRequestFields"], json!({"thinking": {"type": "adaptive"}}));
}

#[test]
fn a_models_arn_names_its_region() {
    let vendor = Vendor::script(&CONVERSE, [CONVERSE.says("Done.")]);
    let arn = "arn:aws:bedrock:eu-west-3:123456789012:application-inference-profile/abc";
    vendor.run_model(&Home::new(), arn, &[]).env("AWS_REGION", "us-east-1").ok();
    assert_contains(&vendor.last().headers["authorization"], "/eu-west-3/bedrock/");
}

#[test]
fn a_reply_that_gemini_pauses_goes_on_with_its_token() {
    let chunk = |text: &str, reason: &str, token: Option<&str>| {
        let candidate =
            json!({"content": {"parts": [{"text": text}]}, "finishReason": reason, "continuationToken": token});
        let usage = json!({"promptTokenCount": 100, "candidatesTokenCount": 10});
        Response::events([json!({"candidates": [candidate], "usageMetadata": usage})])
    };
    let vendor =
        Vendor::script(&GEMINI, [chunk("Half", "CONTINUATION", Some("bmV4dA==")), chunk("way.", "STOP", None)]);
    let result = vendor.run(&Home::new(), &["--output-format", "json"]).ok().json();
    assert_eq!(result["messages"][1]["content"], json!([{"type": "text", "text": "Halfway."}]));
    assert_eq!(result["metadata"]["output_tokens"], 20);
    let mut again = vendor.requests()[0].json();
    again["continuationToken"] = "bmV4dA==".into();
    assert_eq!(vendor.last().json(), again);
}
