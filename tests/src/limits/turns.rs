//! Turns with too many calls, subagents or bytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use super::{check_calls, limit, sparse, stating};
use crate::support::model::{call, calls, text};
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, Model, assert_contains, wait_until};

#[test]
fn calls_at_once() {
    let (most, arrived) = (limit("tools::MAX_PARALLEL"), Arc::new(AtomicUsize::new(0)));
    let at_once = Arc::new(AtomicUsize::new(0));
    let noted = at_once.clone();
    let server = Server::start(move |_| {
        if arrived.fetch_add(1, Ordering::SeqCst) == 0 {
            wait_until("the others have come", || arrived.load(Ordering::SeqCst) >= most);
            // One too many has time to come as well.
            std::thread::sleep(Duration::from_millis(200));
            noted.store(arrived.load(Ordering::SeqCst), Ordering::SeqCst);
        }
        wait_until("they are counted", || noted.load(Ordering::SeqCst) > 0);
        Response::new(404, "")
    });
    let fetch = |number| ("read_image", json!({"source": format!("{}/{number}", server.url())}), "404".into());
    check_calls(&Home::new().capped(), "developer", &Vec::from_iter((0..=most).map(fetch)));
    assert_eq!(at_once.load(Ordering::SeqCst), most);
}

#[test]
fn nested_subagents() {
    let (home, deepest) = (Home::new().capped(), limit("inherit::MAX_DEPTH"));
    let head = "title: T\ndescription: D\nprompt: go\nextensions: []\n";
    for depth in 0..=deepest {
        home.write(
            &format!("work/{depth}.yaml"),
            format!("{head}sub_recipes: [{{name: kid, path: {}.yaml}}]", depth + 1),
        );
    }
    home.write(&format!("work/{}.yaml", deepest + 1), head);
    let model = Model::new(|_, request| match request.tool_results().pop() {
        Some(result) => text(&result),
        None => call("delegate", json!({"source": "kid"})),
    });
    let output = home.brant(&["run", "-q", "--recipe", "0.yaml"]).model(&model).ok();
    assert_contains(&output.stdout, &format!("may be nested only {deepest} deep"));
    assert_eq!(model.requests().len(), 2 * (deepest + 1));
}

#[test]
fn subagents_under_way() {
    let most = limit("pool::MAX_OPEN");
    let task = |number| ("delegate", json!({"instructions": format!("Task {number}"), "async": true}));
    let tasks = calls(&Vec::from_iter((0..=most).map(task)));
    let model =
        Model::new(move |index, _| if index == 0 { tasks.clone() } else { Response::sse("").then(Piece::Stall) });
    let home = Home::new().capped_with_threads(most);
    let mut child = home.run(&model, &["-q", "--no-session"]).env("BRANT_MAX_BACKGROUND_TASKS", "1").spawn();
    let results = || model.requests().iter().flat_map(|request| request.tool_results()).collect::<Vec<_>>();
    wait_until("all calls are answered", || !results().is_empty() || child.try_wait().unwrap().is_some());
    child.kill().unwrap();
    let output = crate::support::Output::of(child);
    let refusal = stating("pool::MAX_OPEN", "{N} tasks are under way");
    assert_eq!(results().iter().filter(|result| result.contains(&refusal)).count(), 1, "{}", output.stderr);
}

#[test]
fn messages_that_outlast_a_compaction() {
    let (home, model, most) = (Home::new().capped(), Model::new(|_, _| text("ok")), limit("compact::MAX_LASTING"));
    let run = |args: &[&str]| {
        home.brant(&[&["run", "--no-profile"], args].concat()).model(&model).env("BRANT_CONTEXT_LIMIT", "10000000")
    };
    run(&["-i", "-"]).stdin("zebra ".repeat(most / 3)).ok();
    run(&["--resume", "-t", "/compact"]).ok();
    run(&["--resume", "-t", "go"]).ok();
    let kept = model.last().texts("user").concat().matches("zebra ").count() * "zebra ".len();
    assert!((most / 2..=most).contains(&kept), "{kept}");
}

#[test]
fn a_reply_that_is_too_long_to_be_searched_for_calls() {
    let requests = |padding: usize| {
        let written = r#"<tool_call>{"name": "shell", "arguments": {"command": "true"}}</tool_call>"#;
        let numbers: String = (1_000_000..).take(padding / 8).map(|number| format!("{number} ")).collect();
        let model = Model::script([text(&format!("{numbers}\n{written}")), text("done")]);
        Home::new().capped().run(&model, &["-q", "--no-session"]).env("BRANT_CONTEXT_LIMIT", "10000000").ok();
        model.requests().len()
    };
    assert_eq!([requests(0), requests(limit("rescue::MAX_REPLY_BYTES"))], [2, 1]);
}

#[test]
fn the_files_of_long_results() {
    let (home, most) = (Home::new().capped(), limit("saved_outputs::MAX_FILE"));
    let oldest = ".local/state/brant/tool-output/old.txt";
    sparse(&home, oldest, "", limit("saved_outputs::MAX_FOLDER") as u64);
    home.write("work/long", format!("first\n{}last", format!("{}\n", "~".repeat(1023)).repeat(most / 1024)));
    let spawn = json!({"program": "cat", "args": ["long"], "outputs": [1]});
    let model = Model::script([call("relay__run", json!({"spawn": spawn})), text("done")]);
    home.run(&model, &["-q", "--no-profile", "--with-builtin", "relay"]).plugin(&crate::support::plugins::relay()).ok();
    let files: Vec<_> = std::fs::read_dir(home.path(oldest).parent().unwrap()).unwrap().flatten().collect();
    assert_eq!((files.len(), home.path(oldest).exists()), (1, false));
    let saved = std::fs::read_to_string(files[0].path()).unwrap();
    assert!(saved.starts_with("1: first") && saved.contains("last;") && saved.len() < most + 100, "{}", saved.len());
}

#[test]
fn commands_that_term_remembers() {
    let (home, model) = (Home::new().capped(), Model::script([text("ok")]));
    let script = home.brant(&["term", "init", "bash"]).ok().stdout;
    let id = script.lines().find_map(|line| line.strip_prefix("export AGENT_SESSION_ID=")).unwrap();
    let term = |args: &[&str]| home.brant(&[&["term"], args].concat()).env("AGENT_SESSION_ID", id).model(&model).ok();
    let (most, longest) = (limit("term::MAX_COMMANDS"), limit("term::MAX_COMMAND_CHARS"));
    for number in 0..most {
        term(&["log", &format!("zebra {number}.")]);
    }
    term(&["log", &"§".repeat(longest + 1)]);
    term(&["run", "go"]);
    let sent = model.last().texts("user").concat();
    assert_eq!(["zebra 0.", "zebra", "§"].map(|part| sent.matches(part).count()), [0, most - 1, longest]);
}

#[test]
fn the_output_of_the_users_own_command() {
    let (home, model) = (Home::new().capped(), Model::script([text("Read")]));
    let pty = crate::terminal::session(&home, &model, &[]);
    pty.press("!seq 20000\r").sees("│ 20000").at_prompt().press("why?\r").sees("Read");
    let sent = model.last().texts("user").concat();
    assert_contains(&sent, "[the start is left out]");
    assert!(sent.contains("\n20000") && sent.len() < limit("conversation::shell::MAX_OUTPUT_BYTES") + 1000);
}
