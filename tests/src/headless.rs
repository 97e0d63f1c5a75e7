//! `run`: its input, its three formats and its exit status.

#[cfg(target_os = "linux")]
mod piping;
#[cfg(target_os = "linux")]
mod surroundings;

use serde_json::{Value, json};

use crate::support::model::{call, call_delta, error, reply, shell, text};
use crate::support::{Home, Model, assert_contains, plugins};

fn lines(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_task_is_done_through_both_plugins() {
    let (home, model) =
        (Home::new(), Model::script([call("write", json!({"path": "a.txt", "content": "hi"})), text("Done.")]));
    assert_eq!(home.run(&model, &[]).ok().stdout, "Done.\n");
    assert_eq!(home.read("work/a.txt"), "hi");
}

#[test]
fn the_task_comes_from_text_a_file_and_standard_input() {
    let check = |args: &[&str], stdin: &str, expected: &str| {
        let (home, model) = (Home::new(), Model::script([text("ok")]));
        home.write("work/task.md", "\u{feff}from the file");
        home.brant(&[&["run"], args].concat()).model(&model).stdin(stdin).ok();
        assert_eq!(model.last().texts("user")[0].split("</turn-context>").last().unwrap().trim_start(), expected);
    };
    check(&["-t", "sum up"], "the log", "sum up\n\nthe log");
    check(&["-t", "sum up"], "", "sum up");
    check(&["-t", "--not-a-flag"], "", "--not-a-flag");
    check(&["-i", "task.md"], "", "from the file");
    check(&["-i", "-"], "piped", "piped");
    check(&["-t", "sum up", "-i", "-"], "piped", "sum up\n\npiped");
    check(&[], "/status", "/status");
}

#[test]
fn bad_input_is_named_and_nothing_is_sent() {
    let (home, model) = (Home::new(), Model::script([]));
    home.write("work/image.png", b"\x89PNG\0\0");
    let run = |args: &[&str]| home.brant(&[&["run"], args].concat()).model(&model);
    run(&[]).fails(1, "there is no task");
    run(&["-t", " "]).fails(1, "there is no task");
    run(&["-i", "absent.md"]).fails(1, "absent.md: No such file");
    run(&["-i", "image.png"]).fails(1, "image.png: it is not text");
    run(&["-i", "-"]).stdin(vec![b'a'; 17 << 20]).fails(1, "over 16 MB");
    run(&["-t", "go", "--provider", "nobody"]).fails(1, "there is no provider `nobody`");
    run(&["-t", "go", "--provider", "antropic"]).fails(1, "did you mean `anthropic`?");
    run(&["-t", "go", "--provider", "claude-code"]).fails(1, "did you mean `claude-acp`?");
    run(&["-t", "go", "--with-builtin", "nothing"]).fails(1, "extension `nothing`: no installed plugin offers it");
    run(&["-t", "go", "--mode", "careful"]).fails(1, "careful");
    run(&["-t", "go", "--session-id", "20260101_1"]).fails(1, "--resume");
    run(&["-t", "go", "--resume"]).fails(1, "there is no session yet");
    home.write(".local/share/goose/sessions/sessions.db", "");
    run(&["-t", "go", "--resume", "--name", "old"]).fails(1, "`brant session import` brings in goose's sessions");
    home.brant(&["session", "list"]).fails(0, "`brant session import` brings in goose's sessions");
    run(&["-t", "go", "--max-turns", "many"]).fails(2, "--max-turns");
    run(&["-t", "go"])
        .without("BRANT_PROVIDER")
        .fails(1, "no provider is set up. Run `brant configure`, pass `--provider local`");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn json_is_one_object_with_the_messages_and_the_totals() {
    let (home, model) = (Home::new(), Model::script([shell("echo hi"), text("Done.")]));
    let mut result = home.run(&model, &["--output-format", "json"]).ok().json();
    let kinds =
        result["messages"].as_array().unwrap().iter().map(|it| (it["role"].clone(), it["content"][0]["type"].clone()));
    assert_eq!(
        json!(kinds.collect::<Vec<_>>()),
        json!([["user", "text"], ["assistant", "toolRequest"], ["user", "toolResponse"], ["assistant", "text"]])
    );
    assert!(result["metadata"].as_object_mut().unwrap().remove("session_id").is_some());
    let totals = json!({
        "total_tokens": 220, "input_tokens": 200, "output_tokens": 20,
        "cache_read_input_tokens": 0, "cache_write_input_tokens": 0, "status": "completed",
    });
    assert_eq!(result["metadata"], totals);
}

#[test]
fn stream_json_has_a_line_for_each_fragment_call_and_result() {
    let answer = reply([json!({"content": "Do"}), json!({"content": "ne."})], "stop", 100);
    let (home, model) = (Home::new(), Model::script([shell("echo hi"), answer]));
    let lines = lines(&home.run(&model, &["--output-format", "stream-json"]).ok().stdout);
    let kinds: Vec<_> =
        lines.iter().map(|line| line["message"]["content"][0].get("type").unwrap_or(&line["type"])).collect();
    assert_eq!(kinds, ["toolRequest", "toolResponse", "text", "text", "complete"]);
    assert_eq!(lines[2]["message"]["id"], lines[3]["message"]["id"]);
    assert_eq!(lines[3]["message"]["content"][0]["text"], "ne.");
    assert_eq!(lines[4]["total_tokens"], 220);
}

#[test]
fn no_failure_exits_zero_in_any_format() {
    let check = |step: crate::support::server::Response, args: &[&str], status, message: &str| {
        let (home, model) = (Home::new(), Model::new(move |_, _| step.clone()));
        let run = |format| home.run(&model, &[args, &["--output-format", format]].concat()).fails(status, message);
        run("text");
        let metadata = &run("json").json()["metadata"];
        assert_eq!(metadata["status"], "error");
        assert_contains(metadata["error"].as_str().unwrap(), message);
        assert_eq!(lines(&run("stream-json").stdout).last().unwrap()["type"], "error");
    };
    check(error(400, "no such model"), &[], 1, "no such model");
    check(error(401, "bad key"), &[], 1, "bad key");
    check(error(500, "down"), &[], 1, "down (after 6 tries)");
    check(reply([], "stop", 100), &[], 1, "reply was empty");
    check(reply([], "content_filter", 100), &[], 1, "refused to answer");
    check(reply([json!({"content": "Half"})], "length", 100), &[], 3, "cut by the limit on output");
    check(shell("true"), &["--max-turns", "2"], 3, "limit of 2 turns");
    check(shell("true"), &["--max-tool-repetitions", "2"], 3, "kept repeating");
    check(shell("true"), &["--mode", "approve"], 1, "needs approval");
}

#[test]
fn a_repeated_call_runs_only_as_often_as_allowed() {
    let again = || shell("echo x >> count");
    let (home, model) = (Home::new(), Model::script([again(), again(), again(), shell("true"), again(), text("ok")]));
    home.run(&model, &["--max-tool-repetitions", "2"]).ok();
    assert_eq!(home.read("work/count"), "x\nx\nx\n");
    assert_contains(&model.last().tool_results()[2], "Not run");
}

#[test]
fn no_session_leaves_no_word_on_disk() {
    let (home, model) = (Home::new(), Model::script([shell("seq 100000 | sed s/^/private/"), text("private")]));
    home.brant(&["run", "-t", "private", "--no-session"]).model(&model).ok();
    let found = std::process::Command::new("grep").args(["-rlI", "private"]).arg(home.path("")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
    assert!(!home.path(".local/share/brant/sessions").exists());
}

#[test]
fn slash_commands_work_as_the_task() {
    let (home, model) = (Home::new(), Model::script([text("half"), text("whole")]));
    let status = home.brant(&["run", "-t", "/status"]).model(&model).ok().stdout;
    assert_contains(&status, "model       openai test-model\nmode        auto\n");
    assert_contains(&status, "of 128000 tokens (a guess)");
    home.brant(&["run", "-t", "/goal tests pass"]).model(&model).ok();
    assert_contains(model.last().texts("user").last().unwrap(), "check that this goal is met");
}

#[test]
fn what_a_plugin_prints_stays_out_of_the_result() {
    let (home, model) = (Home::new(), Model::script([call("unruly__junk", json!({})), text("ok")]));
    let run = home.run(&model, &["--with-builtin", "unruly", "--output-format", "json"]).plugin(&plugins::unruly());
    assert_eq!(run.ok().json()["metadata"]["status"], "completed");
    assert_eq!(model.last().tool_results(), ["wrote junk"]);
}

#[test]
fn a_call_that_is_cut_again_and_again_ends_the_run() {
    let cut = reply([call_delta(0, "write", r#"{"path": "a", "content": "lo"#)], "length", 100);
    let (home, model) = (Home::new(), Model::new(move |_, _| cut.clone()));
    home.run(&model, &[]).fails(3, "cut by the limit on output");
    assert_eq!(model.requests().len(), 3);
    assert_contains(model.last().texts("user").last().unwrap(), "in smaller steps");
}

#[test]
fn a_start_that_fails_leaves_the_sessions_as_they_were() {
    let (home, model) = (Home::new(), Model::script([text("ok")]));
    home.run(&model, &["--name", "work"]).ok();
    let sessions = || home.brant(&["session", "list", "--format", "json"]).ok().json();
    let before = sessions();
    for args in [&["--name", "work"][..], &["--resume", "--model", "other", "--mode", "chat"]] {
        home.run(&model, &[args, &["--with-builtin", "nothing"]].concat()).fails(1, "`nothing`");
    }
    home.brant(&["session", "--resume", "--fork", "--with-builtin", "nothing"]).model(&model).fails(1, "`nothing`");
    home.write(".config/brant/permission.yaml", "user: [");
    home.run(&model, &[]).fails(1, "permission.yaml");
    assert_eq!(sessions(), before);
}
