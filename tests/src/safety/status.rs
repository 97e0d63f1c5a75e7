//! Status 0 means that the job is done.

use std::sync::Mutex;

use super::*;
use crate::mcp::fixture;
use crate::support::model::call_delta;
use crate::support::server::Request;

fn is_summary(request: &Request) -> bool {
    request.tool_names().is_empty()
}

/// Takes `steps`, and answers each request for a summary with `summary`.
fn summarising(summary: Response, steps: Vec<Response>) -> Model {
    let steps = Mutex::new(steps.into_iter());
    Model::new(move |_, request| match is_summary(request) {
        true => summary.clone(),
        false => steps.lock().unwrap().next().unwrap_or_else(|| text("Done")),
    })
}

/// A call, in a reply that reports a window so full that it is compacted.
fn filling(tool: &str, arguments: Value) -> Response {
    reply([call_delta(0, tool, &arguments.to_string())], "tool_calls", 120_000)
}

#[test]
fn a_refusal_runs_no_call_and_is_not_sent_again_or_elsewhere() {
    let touch = call_delta(0, "shell", r#"{"command": "touch ran"}"#);
    let blocked = json!({"error": {"code": "misalignment_policy_violation", "message": "Blocked.", "type": null,
        "misalignment": {"detailed_explanation": "It would destroy data."}}});
    for (refusal, shown) in [
        (reply([touch], "content_filter", 100), "the model refused to answer"),
        (Response::events([blocked]), "Blocked. (misalignment_policy_violation) It would destroy data."),
    ] {
        let home = Home::new();
        let model = doing([refusal]);
        home.run(&model, &[]).env("BRANT_FALLBACK_MODELS", "[openai/spare]").fails(1, shown);
        assert_eq!((model.requests().len(), home.path("work/ran").exists()), (1, false));
        home.run(&model, &["-r"]).ok();
    }
}

#[test]
fn a_reply_with_no_answer_and_no_call_is_asked_for_again_and_then_fails() {
    let promise = reply([json!({"content": "I'll read the file first."})], "tool_calls", 100);
    for (empty, cause) in
        [(text(" "), "the model's reply was empty"), (promise, "stopped for a tool call, but held none")]
    {
        let home = Home::new();
        assert_eq!(home.run(&doing([shell("true"), empty.clone()]), &["-q"]).ok().stdout, "Done\n");
        let model = Model::new(move |index, _| if index == 0 { shell("true") } else { empty.clone() });
        let output = home.run(&model, &["--output-format", "json"]).fails(1, cause);
        assert_eq!(output.json()["metadata"]["status"], "error");
    }
}

#[test]
fn a_reply_that_ends_early_or_only_thinks_is_no_success() {
    let unended = Response::events([delta(json!({"content": "The three steps are: 1."}))]);
    let thinking = reply([json!({"reasoning_content": "Hmm"})], "length", 100);
    for (answer, status, cause) in [(unended, 1, "tries"), (thinking, 3, "cut by the limit on output")] {
        let model = Model::new(move |_, _| answer.clone());
        assert_eq!(Home::new().run(&model, &["-q"]).fails(status, cause).stdout, "");
    }
}

#[test]
fn a_summary_that_was_cut_or_refused_does_not_replace_the_conversation() {
    for (finish, cause) in
        [("length", "was cut by the limit on output"), ("content_filter", "refused to write a summary")]
    {
        let home = Home::new();
        let model =
            summarising(reply([json!({"content": "Notes: the user wants to"})], finish, 100), vec![text("First")]);
        home.run(&model, &[]).ok();
        home.brant(&["run", "-r", "-t", "/compact"]).model(&model).fails(1, cause);
        home.run(&model, &["-r"]).ok();
        assert_eq!(model.last().texts("assistant"), ["First"]);
    }
}

#[test]
fn the_users_messages_skills_and_hints_outlast_every_compaction() {
    let home = project("mkdir -p lib .agents/skills/tidy; echo 'Use tabs in lib.' > lib/AGENTS.md; echo x > lib/a");
    home.write("work/.agents/skills/tidy/SKILL.md", "---\ndescription: d\n---\nSort the imports.");
    let task = format!("{0}Never touch prod. {0}", "Migrate the tables. ".repeat(280));
    let full = || filling("shell", json!({"command": "seq 9000"}));
    let steps =
        vec![call("load_skill", json!({"name": "tidy"})), read("lib/a"), text("Shall I?"), full(), full(), full()];
    let model = summarising(text("NOTES"), steps);
    home.brant(&["run", "-t", &task]).model(&model).ok();
    assert_eq!(home.brant(&["run", "-r", "-t", "Yes, go on."]).model(&model).ok().stdout, "Done\n");
    assert_eq!(model.requests().iter().filter(|request| is_summary(request)).count(), 3);
    let known = model.last().texts("user").concat();
    for part in [task.trim(), "Yes, go on.", "Sort the imports.", "Use tabs in lib."] {
        assert_eq!(known.matches(part).count(), 1, "{part}");
    }
    home.brant(&["session", "-r"]).model(&model).stdin("/clear\nanew\n/compact\nmore").ok();
    assert_lacks(&model.last().texts("user").concat(), "Never touch prod.");
}

#[test]
fn a_summary_falls_back_too_and_the_terminal_names_the_model_in_use() {
    let model = Model::new(|index, request| match (index, request.json()["model"] == "spare") {
        (0, _) => filling("shell", json!({"command": "true"})),
        (_, false) => error(503, "down"),
        (_, true) => text(if is_summary(request) { "NOTES" } else { "Done" }),
    });
    let home = Home::new();
    let session = home.brant(&["session"]).model(&model).env("BRANT_FALLBACK_MODELS", "[openai/spare]");
    let output = session.env("BRANT_MAX_RETRIES", "0").stdin("go\n/model").ok();
    assert_contains(&output.stdout, "Done");
    assert_contains(&format!("{}{}", output.stdout, output.stderr), "The model is spare from openai");
}

#[test]
fn structured_content_reaches_the_model_once() {
    let home = Home::new();
    let rows = json!({"orders": [{"id": 7}, {"id": 9}]});
    let giving = |text: &str| {
        call(
            "db__probe",
            json!({"do": "give", "result": {"content": [{"type": "text", "text": text}], "structuredContent": rows}}),
        )
    };
    let server = fixture::command("db", "ok");
    let answers =
        results(&home, &["--with-extension", &server], [giving("Found 2 orders."), giving(&format!("{rows:#}"))]);
    assert_eq!(answers, [format!("Found 2 orders.\n{rows}"), format!("{rows:#}")]);
}

#[test]
fn a_command_that_is_still_running_is_seen_to_or_fails_the_run() {
    let slow = |line: &str| call("shell", json!({"command": line, "timeout_secs": 0}));
    let home = Home::new();
    let wait = call("job", json!({"id": 1, "action": "wait"}));
    let line = "echo a > out; until test -e go; do sleep 0.05; done; echo b >> out";
    let model = doing([slow(line), text("Started"), shell("touch go"), wait]);
    assert_eq!(home.run(&model, &["-q"]).ok().stdout, "Done\n");
    assert_contains(&model.requests()[2].texts("user").concat(), &format!("job 1: {line}"));
    assert_eq!(home.read("work/out"), "a\nb\n");

    let stubborn = doing([slow("sleep 60"), text("Started")]);
    let output = home.run(&stubborn, &[]).fails(1, "answered while its work was still under way");
    assert_contains(&output.stderr, "job 1 was stopped: sleep 60");
    assert_contains(&home.run(&doing([shell("sleep 60 &")]), &["-q"]).ok().stderr, "job 1 was stopped: sleep 60 &");
}

#[test]
fn a_subagents_failure_is_told_as_one() {
    let model = Model::new(|index, _| match index {
        0 => call("delegate", json!({"instructions": "subtask"})),
        1 => error(400, "no such model"),
        _ => text("Done"),
    });
    assert_contains(&Home::new().run(&model, &[]).ok().stderr, "no such model");
    assert_contains(&model.last().tool_results()[0], "The subagent did not finish: openai: HTTP 400");
}

#[test]
fn a_long_answer_reaches_a_slow_reader_whole() {
    let answer = format!("{}END", "word ".repeat(60_000));
    let home = Home::new();
    let model = Model::script([text(&answer)]);
    let child = home.run(&model, &["--output-format", "json"]).spawn();
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_contains(&Output::of(child).expect(0).json().to_string(), &answer);
}

#[test]
fn a_prompt_with_half_an_emoji_gets_its_answer() {
    let home = Home::new();
    let model = doing([]);
    let (mut peer, session) = editor(&home, &model, json!({}));
    let params = format!(r#"{{"sessionId": "{session}", "prompt": [{{"type": "text", "text": "cut \ud83d"}}]}}"#);
    peer.write(&format!(r#"{{"jsonrpc": "2.0", "id": 99, "method": "session/prompt", "params": {params}}}"#));
    assert_eq!(peer.until(|it| it["id"] == 99 || it["error"].is_object())["result"]["stopReason"], "end_turn");
    assert_contains(&model.last().texts("user").concat(), "cut \u{fffd}");
}

#[test]
fn a_plugins_debug_line_is_shown_with_every_front_end() {
    let home = Home::new();
    home.write(CONFIG, "debug: true\nextensions: {unruly: true}");
    let logging = || {
        let params = json!({"level": "debug", "message": "a line for debugging"});
        doing([call("unruly__service", json!({"method": "host/log", "params": params}))])
    };
    let plugin = crate::support::plugins::unruly();
    let json = home.run(&logging(), &["--output-format", "json"]).plugin(&plugin).ok();
    assert_contains(&json.stderr, "a line for debugging");

    let model = logging();
    let mut peer = home.brant(&["acp"]).model(&model).plugin(&plugin).peer(json!({}));
    let session = peer.open(&home.path("work"));
    peer.prompt(&session, "go");
    assert_contains(&peer.finish().stderr, "a line for debugging");
}

/// An ACP agent that asks for a permission in its first turn and then fails, and answers in any later one.
const AGENT: &str = r#"
send() { echo "{\"jsonrpc\": \"2.0\", $1}"; }
while read -r line; do
  id=$(echo "$line" | grep -o '"id":[0-9]*' | head -1)
  case $line in
    *'"initialize"'*) send "$id"', "result": {"protocolVersion": 1}' ;;
    *'"session/new"'*) send "$id"', "result": {"sessionId": "s"}' ;;
    *'"session/prompt"'*)
      if mkdir asked; then
        send '"id": "q", "method": "session/request_permission", "params": {"sessionId": "s", "options": [], "toolCall": {"toolCallId": "c", "title": "launch"}}'
        read -r answer
        send "$id"', "error": {"code": -32602, "message": "it gave up"}'
      else
        send '"method": "session/update", "params": {"sessionId": "s", "update": {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Done"}}}'
        send "$id"', "result": {"stopReason": "end_turn"}'
      fi ;;
  esac
done"#;

#[test]
fn what_halted_a_turn_that_failed_does_not_end_the_next() {
    let home = Home::new();
    let agent = format!("sh {}", home.write("agent.sh", AGENT).display());
    let server = home.brant(&["acp"]).env("BRANT_PROVIDER", "acp").env("ACP_COMMAND", agent);
    let mut peer = server.env("BRANT_MODE", "approve").peer(json!({}));
    let session = peer.open(&home.path("work"));
    let first = peer.begin_prompt(&session, "go");
    let question = peer.until(|message| message["method"] == "session/request_permission");
    peer.send(json!({"id": question["id"], "result": {"outcome": {"outcome": "cancelled"}}}));
    assert_ne!(peer.reply_to(first)["result"]["stopReason"], "end_turn");
    assert_eq!(peer.prompt(&session, "again"), "end_turn");
}
