//! What an editor does through `acp`.

use super::*;
use crate::support::native;

#[test]
fn a_turn_streams_and_shows_its_diff_live_output_plan_and_usage() {
    let write = call("write", json!({"path": "a.txt", "content": "new\n"}));
    let plan = call("todo__todo_write", json!({"content": "Plan\n- [x] one\n2. [ ] two"}));
    let waits = shell("echo early; until test -e go; do sleep 0.05; done");
    let (home, model) = (Home::new(), Model::script([write, plan, waits, text("Done")]));
    let file = native(home.write("work/a.txt", "old\n"));
    let mut peer =
        home.brant(&["acp", "--with-builtin", "todo"]).model(&model).env("BRANT_MODE", "approve").peer(json!({}));
    peer.choose("allow_once");
    let id = peer.open(&home.path("work"));
    let turn = peer.begin_prompt(&id, "Change it");
    peer.until(|it| it["params"]["update"]["content"][0]["content"]["text"] == "early\n");
    home.write("work/go", "");
    assert_eq!(peer.reply_to(turn)["result"], json!({"stopReason": "end_turn"}));

    let diff = json!({"type": "diff", "path": file, "oldText": "old\n", "newText": "new\n"});
    let (first, question) =
        (peer.updates("tool_call")[0].clone(), peer.until(|it| it["id"] == 1 && it["method"].is_string()));
    assert_eq!(
        (&first["kind"], &first["content"][0], &first["locations"][0]["path"]),
        (&json!("edit"), &diff, &json!(file))
    );
    assert_eq!(question["params"]["toolCall"]["toolCallId"], first["toolCallId"]);
    let kinds: Vec<_> = question["params"]["options"].as_array().unwrap().iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds, ["allow_once", "allow_always", "allow_always", "allow_always", "reject_once"]);
    assert_eq!(home.read("work/a.txt"), "new\n");
    let steps = json!([{"content": "one", "priority": "medium", "status": "completed"},
        {"content": "two", "priority": "medium", "status": "pending"}]);
    assert_eq!(peer.updates("plan")[0]["entries"], steps);
    assert_eq!((peer.chunks("agent_message_chunk").as_str(), peer.chunks("user_message_chunk").as_str()), ("Done", ""));
    assert_eq!(peer.updates("session_info_update")[0]["title"], "Change it");
    assert_eq!(peer.updates("usage_update").last().unwrap()["_meta"]["agent"]["inputTokens"], 400);
    assert!(peer.heard.iter().all(|it| !it["method"].as_str().unwrap_or_default().starts_with('_')));
    peer.finish().expect(0);
}

#[test]
fn a_plan_is_offered_and_once_accepted_is_carried_out_in_the_same_turn() {
    let write = call("write", json!({"path": "a.txt", "content": "new\n"}));
    let (home, model) = (Home::new(), Model::script([text("First"), text("Second"), write, text("Done")]));
    let mut peer = editor(&home, &model, "plan");
    let id = peer.open(&home.path("work"));
    for answer in ["reject_once", "accept_edits"] {
        assert!(peer.updates("current_mode_update").is_empty());
        peer.choose(answer);
        let turn = peer.begin_prompt(&id, "Plan it");
        assert_eq!(peer.reply_to(turn)["result"], json!({"stopReason": "end_turn"}));
    }
    let question = peer.until(|it| it["method"] == "session/request_permission");
    assert_eq!(question["params"]["toolCall"]["kind"], "switch_mode");
    assert_eq!(peer.updates("current_mode_update")[0]["currentModeId"], "accept_edits");
    assert_eq!(peer.chunks("user_message_chunk"), "I accept the plan. Carry it out.");
    assert_eq!(home.read("work/a.txt"), "new\n");
}

#[test]
fn a_cancel_ends_a_stream_a_command_or_a_question_and_the_session_goes_on() {
    let model = Model::script([stalling("So far"), shell("echo on; sleep 600"), shell("touch no"), text("Here")]);
    let home = Home::new();
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let signs: [fn(&Value) -> bool; 3] = [
        |it| is_update(it, "agent_message_chunk"),
        |it| it["params"]["update"]["status"] == "in_progress",
        |it| it["method"] == "session/request_permission",
    ];
    for (index, sign) in signs.into_iter().enumerate() {
        let turn = peer.begin_prompt(&id, "go");
        peer.until(sign);
        let again = json!({"sessionId": id, "prompt": [{"type": "text", "text": "more"}]});
        assert_contains(&peer.refusal("session/prompt", again), "in the midst of a turn");
        if index == 1 {
            peer.call("session/set_mode", json!({"sessionId": id, "modeId": "approve"}));
        }
        peer.send(json!({"method": "session/cancel", "params": {"sessionId": id}}));
        assert_eq!(peer.reply_to(turn)["result"]["stopReason"], "cancelled");
    }
    assert_eq!(peer.until(|it| it["method"] == "$/cancel_request")["params"], json!({"requestId": 1}));
    assert_eq!(peer.prompt(&id, "go"), "end_turn");
    assert!(!home.path("work/no").exists());
}

#[test]
fn a_session_of_the_terminal_is_listed_loaded_and_handed_back() {
    let (home, model) = (Home::new(), Model::script([shell("echo hi"), text("One"), text("Two"), text("Three")]));
    home.run(&model, &[]).ok();
    let mut peer = editor(&home, &model, "auto");
    assert_eq!(peer.call("session/list", json!({"cwd": home.path("")}))["sessions"], json!([]));
    let listed = peer.call("session/list", json!({"cwd": home.path("work")}))["sessions"][0].take();
    let id = listed["sessionId"].as_str().unwrap();
    assert_eq!(peer.load(id)["modes"]["currentModeId"], "auto");
    let call = peer.updates("tool_call")[0];
    assert_eq!((&call["title"], &call["status"]), (&json!("shell echo hi"), &json!("completed")));
    assert_eq!([peer.chunks("user_message_chunk"), peer.chunks("agent_message_chunk")], ["go", "One"]);
    peer.prompt(id, "more");
    home.run(&model, &["--resume"]).fails(1, "is in use");
    peer.call("session/close", json!({"sessionId": id}));
    home.run(&model, &["--resume"]).ok();
    assert_eq!(model.last().texts("assistant"), ["", "One", "Two"]);
    peer.call("session/delete", json!({"sessionId": id}));
    assert_contains(&peer.refusal("session/load", json!({"sessionId": id, "cwd": "/"})), "no session has the id");
}

#[test]
fn the_editors_buffers_servers_forms_and_attachments_reach_the_model() {
    let steps = [call("read", json!({"path": "a.txt"})), call("fix__probe", json!({"do": "ask"})), text("Done")];
    let (home, model) = (Home::new(), Model::script(steps));
    home.write("work/a.txt", "saved");
    let abilities = json!({"fs": {"readTextFile": true}, "elicitation": {"form": {}}});
    let mut peer = home.brant(&["acp"]).model(&model).peer(abilities);
    peer.answers =
        json!({"fs/read_text_file": {"content": "unsaved"}, "elicitation/create": {"action": "accept", "content": {}}});
    let fixture = crate::mcp::fixture::config("ok");
    let server = json!({"name": "fix", "command": fixture["cmd"], "args": fixture["args"], "env": [{"name": "FIXTURE", "value": "ok"}]});
    let id = peer.call("session/new", json!({"cwd": home.path("work"), "mcpServers": [server]}))["sessionId"].take();
    let prompt = json!([
        {"type": "text", "text": "See"},
        {"type": "resource_link", "name": "b", "uri": "file:///a%20b"},
        {"type": "resource", "resource": {"uri": "file:///c", "text": "/clear"}},
    ]);
    peer.call("session/prompt", json!({"sessionId": id, "prompt": prompt}));
    assert_contains(
        &model.last().texts("user").concat(),
        "/a b\n<attachment uri=\"file:///c\">\n/clear\n</attachment>",
    );
    assert_contains(&model.last().tool_results()[0], "unsaved");
    assert_contains(&model.last().tool_results()[1], "accept");
    peer.load(id.as_str().unwrap());
    assert_eq!(peer.updates("user_message_chunk")[2]["content"], prompt[2]);
    peer.finish().expect(0);
    let export = home.brant(&["session", "export", "--session-id", id.as_str().unwrap(), "--format", "json"]).ok();
    assert!(!export.stdout.contains("--nocapture"), "the editor's server was stored");
}

#[test]
fn models_modes_and_slash_commands() {
    let (home, model) = (Home::new(), Model::listing(json!([{"id": "other"}]), |_, _| text("Hi")));
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let listed = peer.until(|it| is_update(it, "config_option_update"));
    assert_eq!(listed["params"]["update"]["configOptions"][2]["options"][1]["value"], "other");
    for (option, value) in [("model", "other"), ("mode", "chat")] {
        peer.call("session/set_config_option", json!({"sessionId": id, "configId": option, "value": value}));
    }
    peer.prompt(&id, "hello");
    assert_eq!((&model.last().json()["model"], model.last().tool_names().len()), (&json!("other"), 0));
    assert_eq!(peer.updates("current_mode_update")[0]["currentModeId"], "chat");
    for command in peer.updates("available_commands_update")[0]["availableCommands"].as_array().cloned().unwrap() {
        let line = format!("/{}", command["name"].as_str().unwrap());
        peer.prompt(&id, &line);
        assert!(!model.last().texts("user").contains(&line), "{line} is offered, but unknown");
    }
    assert_contains(&peer.chunks("agent_message_chunk"), "model       openai other");
}

#[test]
fn bad_messages_get_errors_and_the_connection_lives_on() {
    let home = Home::new();
    let mut peer = home.brant(&["acp"]).peer(json!({}));
    let deep = "[".repeat(100_000);
    for (line, code) in
        [("{oops", -32700), (&deep, -32700), ("[]", -32600), ("{}", -32600), (&"x".repeat(33 << 20), -32600)]
    {
        peer.heard.clear();
        peer.write(line);
        assert_eq!(peer.until(|it| it["error"].is_object())["error"]["code"], code);
    }
    for (method, params, code) in [
        ("session/dance", json!({}), -32601),
        ("session/new", json!({"cwd": "work"}), -32602),
        ("session/new", json!([1]), -32602),
        ("session/new", json!({"cwd": home.path("work")}), -32000),
        ("session/prompt", json!({"sessionId": "none", "prompt": []}), -32002),
        ("session/list", json!({"cursor": "x"}), -32602),
    ] {
        assert_eq!(peer.attempt(method, params)["error"]["code"], code, "{method}");
    }
    peer.finish().expect(0);
}

#[test]
fn a_providers_refusal_is_the_turns_error_without_the_key() {
    let (home, model) = (Home::new(), Model::script([model::error(400, "sk-test-key is no good")]));
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let said = peer.refusal("session/prompt", json!({"sessionId": id, "prompt": [{"type": "text", "text": "go"}]}));
    assert!(said.contains("is no good") && !said.contains("sk-test-key"), "{said}");
}

#[test]
fn a_cancel_also_ends_a_turn_that_waits_for_a_background_tasks_question() {
    let home = Home::new();
    let asked = home.path("work/asked");
    let model = Model::new(move |_, request| match request.tool_results().pop() {
        None if request.texts("user").concat().contains("In the background") => shell("touch no"),
        None => call("delegate", json!({"instructions": "In the background", "async": true})),
        Some(_) => {
            wait_until("the task has asked", || asked.exists());
            text("Started")
        }
    });
    home.write(".config/brant/permission.yaml", "user: {always_allow: [delegate]}");
    let mut peer = editor(&home, &model, "approve");
    let id = peer.open(&home.path("work"));
    let turn = peer.begin_prompt(&id, "go");
    peer.until(|it| it["method"] == "session/request_permission");
    home.write("work/asked", "");
    peer.until(|it| is_update(it, "agent_message_chunk"));
    peer.send(json!({"method": "session/cancel", "params": {"sessionId": id}}));
    assert_eq!(peer.reply_to(turn)["result"]["stopReason"], "cancelled");
    peer.finish().expect(0);
    assert!(!home.path("work/no").exists());
}
