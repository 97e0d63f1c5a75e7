//! What particular servers of OpenAI's formats need.

use serde_json::{Value, json};

use super::streams::{self, Reply};
use super::vendor::{Vendor, list};
use super::wires::{KEY, MESSAGES};
use crate::support::model::{call_delta, delta, error, reply, shell, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, Run, assert_contains};

/// `run -t go` with a provider whose address is in a setting.
fn run(home: &Home, provider: &str, model: &Model, args: &[&str]) -> Run {
    let (address, key) = match provider {
        "azure_openai" => ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
        "databricks" => ("DATABRICKS_HOST", "DATABRICKS_TOKEN"),
        "openrouter" => ("OPENROUTER_HOST", "OPENROUTER_API_KEY"),
        "xai" => ("XAI_HOST", "XAI_API_KEY"),
        "zhipu" => ("ZHIPU_BASE_URL", "ZHIPU_API_KEY"),
        _ => ("OPENAI_HOST", "OPENAI_API_KEY"),
    };
    let run = home.brant(&[&["run", "-t", "go", "--provider", provider], args].concat());
    run.env(address, model.url()).env(key, KEY).env("BRANT_RETRY_DELAY_MS", "1")
}

fn responds(text: &'static str) -> Response {
    Response::sse(streams::responses(&Reply::text(text)).concat())
}

/// A `write` call that is cut after so many tokens.
fn cut_call(prompt_tokens: u64, completion_tokens: u64) -> Response {
    let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens});
    let end = json!({"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage});
    Response::events([delta(call_delta(0, "write", r#"{"path": "a.txt", "content": "lo"#)), end])
}

#[test]
fn a_deployment_that_needs_responses_gets_them_from_then_on() {
    for version in ["", "2024-10-21"] {
        let model = Model::new(|_, request| match request.path.ends_with("/responses") {
            true => responds("Done."),
            false => {
                error(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead.")
            }
        });
        let home = Home::new();
        for args in [&["--model", "ours"][..], &["--resume"]] {
            run(&home, "azure_openai", &model, args).env("AZURE_OPENAI_API_VERSION", version).ok();
        }
        let paths: Vec<_> = model.requests().into_iter().map(|request| request.path).collect();
        assert_eq!(paths[1..], ["/openai/v1/responses", "/openai/v1/responses"]);
    }
}

#[test]
fn claude_is_cached_through_a_gateway() {
    let marks = |provider, args: &[&str], ttl| {
        let model = Model::script([shell("echo one"), shell("echo two"), text("Done.")]);
        run(&Home::new(), provider, &model, args).env("BRANT_CACHE_TTL", ttl).ok();
        let messages = model.last().messages();
        Value::from_iter(messages.iter().map(|message| message["content"][0]["cache_control"].clone()))
    };
    let at_the_ends = |mark: Value| json!([mark, null, null, null, null, mark]);
    assert_eq!(marks("openrouter", &[], ""), at_the_ends(json!({"type": "ephemeral"})));
    assert_eq!(marks("databricks", &[], "1h"), at_the_ends(json!({"type": "ephemeral", "ttl": "1h"})));
    assert_eq!(marks("openrouter", &[], "off"), at_the_ends(Value::Null));
    assert_eq!(marks("openrouter", &["--model", "z-ai/glm-5.3"], ""), at_the_ends(Value::Null));
}

#[test]
fn a_server_with_a_low_default_is_sent_a_limit_on_output() {
    let model = Model::new(|_, _| text("Done."));
    run(&Home::new(), "databricks", &model, &[]).ok();
    assert_eq!(model.last().json()["max_tokens"], 16_384);
    run(&Home::new(), "databricks", &model, &[]).env("BRANT_MAX_TOKENS", "500").ok();
    assert_eq!(model.last().json()["max_tokens"], 500);
}

#[test]
fn a_reply_that_a_low_default_has_cut_is_asked_for_again_with_a_limit() {
    for (prompt_tokens, default) in [(100, 2048), (3000, 1000)] {
        let model = Model::new(move |index, request| match request.json()["max_tokens"].as_u64() {
            None => cut_call(prompt_tokens, default),
            Some(_) if index == 1 => crate::support::model::call("write", json!({"path": "a.txt", "content": "long"})),
            Some(_) => text("Done."),
        });
        let home = Home::new();
        home.run(&model, &[]).ok();
        home.run(&model, &["--resume"]).ok();
        assert_eq!((home.read("work/a.txt").as_str(), model.requests().len()), ("long", 4));
    }
}

#[test]
fn a_limit_that_cannot_be_raised_is_not_taken_for_a_full_window() {
    let model = Model::new(|_, _| cut_call(3000, 1000));
    let output = Home::new().run(&model, &[]).output().expect(3);
    assert!(!output.stderr.contains("window"), "{}", output.stderr);
}

#[test]
fn a_call_that_groq_finds_wrong_is_asked_for_again() {
    let fault = json!({"error": {"message": "Failed to call a function.", "type": "invalid_request_error", "code": "tool_use_failed"}});
    let in_stream = Response::events([delta(json!({"content": "Hm"}))]).then(Piece::Data(streams::data(fault.clone())));
    let model = Model::script([Response::json(400, fault), in_stream, text("Done.")]);
    assert_eq!(Home::new().run(&model, &[]).ok().stdout, "Done.\n");
}

#[test]
fn a_plans_limit_is_not_waited_for() {
    let model =
        Model::script([Response::json(429, json!({"error": {"code": "1308", "message": "已达到 5 小时的使用上限"}}))]);
    run(&Home::new(), "zhipu", &model, &[]).fails(1, "使用上限");
    assert_eq!((model.requests().len(), &model.last().json()["tool_stream"]), (1, &json!(true)));
}

#[test]
fn databricks_gets_its_signatures_back() {
    let thought = |text, signature| json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": text, "signature": signature}]});
    let mut call = call_delta(0, "shell", r#"{"command": "true"}"#);
    call["tool_calls"][0]["thoughtSignature"] = "Z2VtaW5p".into();
    let pieces = [thought("Let me ", ""), thought("see.", ""), thought("", "c2ln")];
    let deltas =
        pieces.map(|piece| json!({"content": [piece]})).into_iter().chain([json!({"content": "On it."}), call]);
    let model = Model::script([reply(deltas, "tool_calls", 100), text("Done.")]);
    run(&Home::new(), "databricks", &model, &[]).ok();
    let replayed = &model.last().messages()[2];
    assert_eq!(replayed["content"], json!([thought("Let me see.", "c2ln"), {"type": "text", "text": "On it."}]));
    assert_eq!(replayed["tool_calls"][0]["thoughtSignature"], "Z2VtaW5p");
}

#[test]
fn another_vendors_ids_are_rewritten_the_same_way_each_time() {
    let home = Home::new();
    let claude = Vendor::script(&MESSAGES, [MESSAGES.reply(&Reply::thoughtful()), MESSAGES.says("Done.")]);
    claude.run(&home, &[]).ok();
    let model = Model::new(|_, _| text("Again."));
    let file = json!({"engine": "openai", "base_url": model.url(), "dialect": {"call_ids": "nine_characters"}});
    home.write(".config/brant/custom_providers/strict.json", file.to_string());
    let [first, second] = [(); 2].map(|()| {
        home.brant(&["run", "-t", "go", "--resume", "--provider", "strict", "--model", "m"]).ok();
        let calls = model.last().messages()[2]["tool_calls"].clone();
        list(&calls).iter().map(|call| call["id"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(first, second);
    assert_ne!(first[0], first[1]);
    assert!(first.iter().all(|id| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric())), "{first:?}");
}

#[test]
fn an_effort_is_sent_to_a_model_that_takes_one_and_else_named() {
    let sent = |provider, args: &[&str], effort| {
        let model = Model::script([text("Done.")]);
        let output = run(&Home::new(), provider, &model, args).env("BRANT_THINKING_EFFORT", effort).ok();
        (model.last().json(), output.stderr)
    };
    assert_eq!(sent("xai", &[], "high").0["reasoning_effort"], "high");
    let (claude, _) = sent("databricks", &[], "medium");
    assert_eq!(
        [&claude["thinking"], &claude["output_config"]],
        [&json!({"type": "adaptive"}), &json!({"effort": "medium"})]
    );
    let (body, warning) = sent("openai", &["--model", "unheard-of"], "high");
    assert_eq!(body.get("reasoning_effort"), None);
    assert_contains(&warning, "the thinking effort is not sent, as unheard-of is not known to take one");
}

#[test]
fn encrypted_reasoning_that_comes_only_at_the_end_is_kept() {
    let thought =
        |encrypted: Value| json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": encrypted});
    let call = json!({"type": "function_call", "call_id": "a", "name": "shell", "arguments": r#"{"command":"true"}"#});
    let first = Response::events([
        json!({"type": "response.output_item.done", "item": thought(Value::Null)}),
        json!({"type": "response.output_item.done", "item": call}),
        json!({"type": "response.completed", "response": {"output": [thought("c2ln".into()), call]}}),
    ]);
    let model = Model::script([first, responds("Done.")]);
    run(&Home::new(), "azure_openai", &model, &["--model", "gpt-5.5"]).ok();
    assert_eq!(model.last().json()["input"][1], thought("c2ln".into()));
}

#[test]
fn reasoning_in_other_tags_or_with_no_opening_one_is_no_answer_but_a_quoted_tag_is() {
    for (written, answer) in [
        ("Two and two.\n</think>\n\nFour.", "Four."),
        ("<thinking>Two and two.</thinking> Four.", "Four."),
        ("Close it with </think>\nThen answer.", "Close it with </think>\nThen answer."),
        ("<think> is the tag.", "<think> is the tag."),
        ("<thought>A note.</thought>", "<thought>A note.</thought>"),
        ("It ends with </think> and goes on.", "It ends with </think> and goes on."),
        ("Like this:\n```\n</think>\n```", "Like this:\n```\n</think>\n```"),
    ] {
        assert_eq!(Home::new().run(&Model::script([text(written)]), &[]).ok().stdout, format!("{answer}\n"));
    }
}
