mod agent;

use brant_sdk::chat::{Message, Part, Text, Usage};
use brant_sdk::guard::Judgement;
use brant_sdk::process::Spawn;
use brant_sdk::provider::{ChatEvent, ChatReply, ChatRequest, ListModels, ToolSpec};
use brant_sdk::service::{AskGate, Progress};
use brant_sdk::testing::{TestHost, TestInstance};
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use agent::{Agent, CRASH};

fn update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
}

fn chunk(kind: &str, text: &str) -> Value {
    update(json!({"sessionUpdate": format!("agent_{kind}_chunk"), "content": {"type": "text", "text": text}}))
}

fn tool(mut fields: Value) -> Value {
    (fields["sessionUpdate"], fields["toolCallId"], fields["title"]) = (json!("tool_call"), json!("t"), json!("Work"));
    update(fields)
}

fn end() -> Value {
    json!({"result": {"stopReason": "end_turn"}})
}

fn says(text: &str) -> Vec<Value> {
    vec![chunk("message", text), end()]
}

fn asks(fields: Value) -> Vec<Value> {
    let options =
        ["allow_always", "allow_once", "reject_always", "reject_once"].map(|it| json!({"optionId": it, "kind": it}));
    let params = json!({"toolCall": {"toolCallId": "t", "title": null}, "options": options});
    vec![tool(fields), json!({"id": 3, "method": "session/request_permission", "params": params}), end()]
}

/// The user and the model take turns with `texts`.
fn request(texts: &[&str]) -> ChatRequest {
    let message =
        |(at, text): (usize, &&str)| if at % 2 == 0 { Message::user(*text) } else { Message::assistant(*text) };
    let messages = texts.iter().enumerate().map(message).collect();
    ChatRequest { model: "current".into(), tools: vec![ToolSpec::default()], messages, ..ChatRequest::default() }
}

fn chat(provider: &TestInstance, texts: &[&str]) -> Result<ChatReply> {
    provider.call(&request(texts))
}

/// Each prompt after its process's number, less the sentences that introduce instructions and transcripts.
fn prompts(agent: &Agent) -> Vec<String> {
    let shorten = |(process, params): (u64, Value)| {
        let texts = params["prompt"].as_array().unwrap().iter().map(|block| block["text"].as_str().unwrap());
        format!(
            "{process}: {}",
            texts.map(|text| &text[text.find('<').unwrap_or(0)..]).collect::<String>().replace('\n', "")
        )
    };
    agent.heard(Some("session/prompt")).into_iter().map(shorten).collect()
}

#[test]
fn a_turn_streams_and_is_counted() {
    let meter = |cost| {
        update(json!({"sessionUpdate": "usage_update", "used": 50, "cost": {"amount": cost, "currency": "USD"}}))
    };
    let counted = json!({"result": {"stopReason": "end_turn", "usage": {"totalTokens": 900, "outputTokens": 5}}});
    let first = vec![
        chunk("thought", "hm"),
        chunk("message", "a"),
        tool(json!({})),
        chunk("message", "b"),
        meter(0.5),
        counted,
    ];
    let provider = Agent::new([first, vec![meter(0.75), end()]]).host(json!({})).open().unwrap();
    let reply = chat(&provider, &["go"]).unwrap();
    assert_eq!(reply.parts, [Part::Reasoning(Text { text: "hm".into(), opaque: None }), Part::text("a\n\nb")]);
    assert_eq!(
        reply.usage,
        Some(Usage { input_tokens: 45, output_tokens: 5, cost_usd: Some(0.5), ..Usage::default() })
    );
    let (text, thought) =
        (|text: &str| ChatEvent::Text { text: text.into() }, ChatEvent::Reasoning { text: "hm".into() });
    assert_eq!(provider.events(), [thought, text("a"), ChatEvent::Working, text("\n\nb"), ChatEvent::Working]);
    assert_eq!(provider.asked::<Progress>(), [Progress { message: "Work".into(), ..Progress::default() }]);
    assert_eq!(chat(&provider, &["go", "a\n\nb", "more"]).unwrap().usage.unwrap().cost_usd, Some(0.25));
}

#[test]
fn only_what_is_new_is_sent() {
    let agent = Agent::new(["A", "aside", "B", "D", "E"].map(says));
    let provider = agent.host(json!({})).open().unwrap();
    chat(&provider, &["a"]).unwrap();
    provider.call(&ChatRequest { system: "Sum up".into(), tools: Vec::new(), ..request(&["x"]) }).unwrap();
    for texts in [&["a", "A", "b"][..], &["a", "A", "b", "B", "c", "C", "d"], &["summary", "S", "e"]] {
        chat(&provider, texts).unwrap();
    }
    let expected = [
        "0: a",
        "1: <instructions>Sum up</instructions>x",
        "0: b",
        r#"0: <transcript>{"from":"user","text":"c"}{"from":"assistant","text":"C"}</transcript>d"#,
        r#"2: <transcript>{"from":"user","text":"summary"}{"from":"assistant","text":"S"}</transcript>e"#,
    ];
    assert_eq!(prompts(&agent), expected);
}

#[test]
fn the_gate_sees_a_preview_and_decides() {
    let diff = json!({"type": "diff", "path": "/a", "oldText": "x", "newText": "y"});
    let edit = json!({"summary": "Work", "writes": ["/a"], "diffs": [{"path": "/a", "before": "x", "after": "y"}]});
    let goose = json!({"rawInput": {"command": "ls"}, "_meta": {"goose": {"toolCall": {"toolName": "shell"}}}});
    for (fields, name, preview) in [
        (
            json!({"kind": "execute", "rawInput": {"command": ["sh", "-c", "a; b"]}}),
            "shell",
            json!({"command": "sh -c 'a; b'"}),
        ),
        (goose, "shell", json!({"command": "ls"})),
        (json!({"kind": "edit", "content": [diff], "locations": [{"path": "/a"}]}), "edit", edit),
        (json!({"kind": "read", "rawInput": {"path": "/a"}}), "read", json!({"reads": ["/a"]})),
        (json!({}), "Work", json!({"summary": "Work"})),
    ] {
        for (verdict, option) in [
            (Ok(Judgement::allow()), "allow_once"),
            (Ok(Judgement::deny("no")), "reject_once"),
            (Err(Error::other("broken")), "reject_once"),
        ] {
            let agent = Agent::new([asks(fields.clone())]);
            let provider = agent.host(json!({})).service(move |_: AskGate| verdict.clone()).open().unwrap();
            chat(&provider, &["go"]).unwrap();
            let action = provider.asked::<AskGate>().remove(0).action;
            assert_eq!((action.tool.as_str(), &json!(action.preview)), (name, &preview));
            assert_eq!(agent.heard(None), [(0, json!({"outcome": {"outcome": "selected", "optionId": option}}))]);
        }
    }
}

#[test]
fn a_side_request_is_permitted_nothing() {
    let agent = Agent::new([says("A"), asks(json!({}))]);
    let provider = agent.host(json!({})).open().unwrap();
    chat(&provider, &["a"]).unwrap();
    provider.call(&ChatRequest { system: "Sum up".into(), tools: Vec::new(), ..request(&["x"]) }).unwrap();
    assert_eq!(agent.heard(None), [(1, json!({"outcome": {"outcome": "selected", "optionId": "reject_once"}}))]);
}

#[test]
fn a_cancelled_turn_is_not_repeated_and_the_session_goes_on() {
    let agent = Agent::new([vec![tool(json!({}))], says("B")]);
    let provider = agent.host(json!({})).cancel_at("host/progress").open().unwrap();
    assert_eq!(chat(&provider, &["a"]), Err(Error::cancelled()));
    assert_eq!(agent.heard(Some("session/cancel")), [(0, json!({"sessionId": "s"}))]);
    assert!(chat(&provider, &["a"]).unwrap_err().message.contains("is not sent again"));
    chat(&provider, &["a", "", "b"]).unwrap();
    assert_eq!(prompts(&agent), ["0: a", "0: b"]);
}

#[test]
fn failures_are_explained_and_the_next_turn_starts_afresh() {
    let crashed = "`claude-agent-acp` ended with exit code 3 before it had answered: out of memory\n\
                   It had already used tools, so check what it did before you go on.";
    let signed_out = "`claude-agent-acp` needs a sign-in (No); run `claude`, then try again";
    let error = |code| vec![json!({"error": {"code": code, "message": "No"}})];
    for (turn, expected) in [
        (vec![tool(json!({})), json!(CRASH)], Error::other(crashed)),
        (error(-32000), Error::new(ErrorKind::Auth, signed_out)),
        (error(-32603), Error::other("`claude-agent-acp` failed at session/prompt: No")),
    ] {
        let agent = Agent::new([turn, says("B")]);
        let provider = agent.host(json!({})).open().unwrap();
        assert_eq!(chat(&provider, &["a"]), Err(expected));
        provider.call(&ChatRequest { messages: ["a", "b"].map(Message::user).into(), ..request(&[]) }).unwrap();
        assert_eq!(prompts(&agent), ["0: a", r#"1: <transcript>{"from":"user","text":"a"}</transcript>b"#]);
    }
}

#[test]
fn the_command_is_split_and_a_missing_program_is_named() {
    let host = || {
        TestHost::new(crate::PLUGIN).service(|spawn: Spawn| Err(Error::not_found(json!([spawn.program, spawn.args]))))
    };
    let failure = |host: TestHost| chat(&host.open().unwrap(), &["a"]).unwrap_err().message;
    assert_eq!(failure(host().id("pi-acp")), r#"["pi-acp",[]]. `npm install -g pi-acp` installs it"#);
    for (line, expected) in [
        (r#" "C:\a b\c"  acp '' "#, r#"["C:\\a b\\c",["acp",""]]"#),
        (r#"["a b", "c"]"#, r#"["a b",["c"]]"#),
        ("a 'b", "ACP_COMMAND: a ' is not closed"),
        ("", "set ACP_COMMAND to the agent's command, such as `opencode acp`"),
    ] {
        assert_eq!(failure(host().id("acp").setting("ACP_COMMAND", line)), expected);
    }
}

#[test]
fn copilot_gets_the_hosts_token_only_with_the_users_own_client() {
    let environment = |client_id: &str| {
        let host = Agent::new([says("A")]).host(json!({})).id("github_copilot");
        let provider = host.setting("GITHUB_COPILOT_CLIENT_ID", client_id).open().unwrap();
        chat(&provider, &["a"]).unwrap();
        json!(provider.asked::<Spawn>()[0].env)
    };
    assert_eq!(environment(""), json!({}));
    assert_eq!(environment("mine"), json!({"COPILOT_GITHUB_TOKEN": "test-token"}));
}

#[test]
fn the_model_and_an_asking_mode_are_chosen() {
    let models =
        json!({"id": "m", "category": "model", "options": [{"value": "small"}, {"options": [{"value": "big"}]}]});
    let offer = json!({"configOptions": [models], "modes": {"availableModes": [{"id": "auto"}, {"id": "approve"}]}});
    let agent = Agent::new([says("A")]);
    let provider = agent.host(offer).open().unwrap();
    let with = |model: &str| provider.call(&ChatRequest { model: model.into(), ..request(&["a"]) });
    with("big").unwrap();
    assert_eq!(agent.heard(Some("session/set_mode")), [(0, json!({"sessionId": "s", "modeId": "approve"}))]);
    let chosen = json!({"sessionId": "s", "configId": "m", "value": "big"});
    assert_eq!(agent.heard(Some("session/set_config_option")), [(0, chosen)]);
    let names: Vec<_> = provider.call(&ListModels {}).unwrap().models.into_iter().map(|model| model.name).collect();
    assert_eq!(names, ["current", "small", "big"]);
    assert_eq!(with("x"), Err(Error::not_found("`claude-agent-acp` has no model `x`; it offers: small, big, current")));
}
