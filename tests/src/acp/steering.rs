//! Messages that are sent while a turn is under way.

use super::*;

/// It says so when it has begun, and runs until the file `go` exists.
const WAITS: &str = "echo begun; touch begun; until test -e go; do sleep 0.01; done";

fn steering(id: &str, text: &str, is_follow_up: bool) -> Value {
    json!({"sessionId": id, "prompt": [{"type": "text", "text": text}], "_meta": {"agent": {"followUp": is_follow_up}}})
}

fn last_words(request: &crate::support::server::Request) -> String {
    request.texts("user").pop().unwrap().rsplit("</turn-context>\n").next().unwrap().into()
}

#[test]
fn steering_skips_the_calls_that_have_not_started_and_a_follow_up_waits_for_the_answer() {
    let calls = model::calls(&[("shell", json!({"command": WAITS})), ("shell", json!({"command": "touch second"}))]);
    let (home, model) = (Home::new(), Model::script([calls, shell("true"), text("Turned"), text("Followed")]));
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    assert_contains(&peer.refusal("_agent/session/steer", steering(&id, "early", false)), "no turn is under way");
    let turn = peer.begin_prompt(&id, "go");
    wait_until("the command has begun", || home.path("work/begun").exists());
    peer.call("_agent/session/steer", steering(&id, "then this", true));
    peer.call("_agent/session/steer", steering(&id, "turn left", false));
    assert_contains(&peer.refusal("_agent/session/steer", steering(&id, " ", false)), "empty");
    home.write("work/go", "");
    assert_eq!(peer.reply_to(turn)["result"]["stopReason"], "end_turn");

    let requests = model.requests();
    assert_eq!(requests.iter().map(last_words).collect::<Vec<_>>(), ["go", "turn left", "turn left", "then this"]);
    let results = requests[1].tool_results();
    assert!(results[0] == "begun\n" && results[1].starts_with("Skipped"), "{results:?}");
    assert!(!home.path("work/second").exists());
    assert_eq!(peer.chunks("user_message_chunk"), "turn leftthen this");
}

#[test]
fn steering_that_comes_during_the_answer_gets_an_answer_of_its_own() {
    let home = Home::new();
    let (begun, go) = (home.path("begun"), home.path("go"));
    let model = Model::new(move |_, _| {
        std::fs::write(&begun, "").unwrap();
        wait_until("the user has steered", || go.exists());
        text("An answer")
    });
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let turn = peer.begin_prompt(&id, "go");
    wait_until("the request has come", || home.path("begun").exists());
    peer.call("_agent/session/steer", steering(&id, "one more thing", false));
    home.write("go", "");
    assert_eq!(peer.reply_to(turn)["result"]["stopReason"], "end_turn");
    assert_eq!(model.requests().iter().map(last_words).collect::<Vec<_>>(), ["go", "one more thing"]);
}

#[test]
fn a_waiting_message_outlasts_a_kill_and_is_sent_once() {
    let (home, model) =
        (Home::new(), Model::script([shell("touch begun; until test -e go; do sleep 0.01; done; kill -9 $PPID")]));
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    peer.begin_prompt(&id, "go");
    wait_until("the command has begun", || home.path("work/begun").exists());
    peer.call("_agent/session/steer", steering(&id, "do not lose this", true));
    home.write("work/go", "");
    let model = Model::new(|_, _| text("done"));
    let mut warnings = String::new();
    wait_until("the session is free", || {
        let output = home.run(&model, &["--resume", "--session-id", &id]).output();
        warnings = output.stderr;
        !model.requests().is_empty()
    });
    assert_contains(&warnings, "goes with the next turn: do not lose this");
    home.run(&model, &["--resume", "--session-id", &id]).ok();
    assert_eq!(model.requests().iter().map(last_words).collect::<Vec<_>>(), ["do not lose this\ngo", "go"]);
}

#[test]
fn a_cancel_withdraws_what_waits_and_says_so() {
    let (home, model) = (Home::new(), Model::script([stalling("So far"), text("Fresh")]));
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let turn = peer.begin_prompt(&id, "go");
    peer.until(|message| is_update(message, "agent_message_chunk"));
    peer.call("_agent/session/steer", steering(&id, "delete it all", false));
    peer.send(json!({"method": "session/cancel", "params": {"sessionId": id}}));
    assert_eq!(peer.reply_to(turn)["result"]["stopReason"], "cancelled");
    peer.prompt(&id, "something else");
    assert!(!model.last().json().to_string().contains("delete it all"));
    assert_contains(&peer.finish().stderr, "the turn ended before this was sent: delete it all");
}

#[test]
fn messages_that_wait_together_go_as_one_and_a_refused_one_skips_no_stop_hook() {
    let home = Home::new();
    let says = |matcher, command| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"hooks": {"UserPromptSubmit": says("forbidden", "exit 2"), "Stop": says("", "touch stopped")}});
    home.write(".agents/plugins/kit/hooks/hooks.json", hooks.to_string());
    let folder = home.path("");
    let model = Model::new(move |number, _| {
        std::fs::write(folder.join(format!("begun{number}")), "").unwrap();
        wait_until("the user has steered", || folder.join(format!("go{number}")).exists());
        text("An answer")
    });
    let mut peer = editor(&home, &model, "auto");
    let id = peer.open(&home.path("work"));
    let turn = peer.begin_prompt(&id, "go");
    for (number, messages) in [&["one", "two"][..], &["forbidden"]].into_iter().enumerate() {
        wait_until("the request has come", || home.path(&format!("begun{number}")).exists());
        for message in messages {
            peer.call("_agent/session/steer", steering(&id, message, false));
        }
        home.write(&format!("go{number}"), "");
    }
    assert_eq!(peer.reply_to(turn)["result"]["stopReason"], "end_turn");
    assert_eq!(model.requests().iter().map(last_words).collect::<Vec<_>>(), ["go", "one\ntwo"]);
    assert!(home.path("work/stopped").exists());
}
