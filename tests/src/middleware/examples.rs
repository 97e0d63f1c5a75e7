//! The SDK's three examples, installed and isolated.

use std::process::Command;

use super::*;
use crate::support::MUST_TRUST;
use crate::support::model::{call_delta, reply};

const ID: &str = "CUST-4711";

fn with_example(name: &str) -> Home {
    let home = Home::new();
    assert_contains(&install(&home, &plugins::example(name)), if MUST_TRUST { "trusted" } else { "isolated" });
    home
}

#[test]
fn a_redacted_id_is_in_no_request_and_the_user_and_tools_still_have_it() {
    let home = with_example("redact");
    home.write("work/AGENTS.md", "CUST-1 is our own account.");
    let model = Model::script([
        shell("echo '[customer-2]' | tee seen"),
        text("[customer-2] owes 5 euros."),
        text("Still [customer-2]."),
    ]);
    let mut pty = home.brant(&["session"]).model(&model).on_terminal(100);
    pty.at_prompt()
        .press(&format!("What does {ID} owe?\r"))
        .sees(&format!("{ID} owes 5 euros."))
        .at_prompt()
        .press("\x04");
    pty.ends(0);
    assert!(!pty.raw().contains("customer-2"));
    assert_eq!(home.read("work/seen").trim(), ID);
    assert_eq!(model.last().tool_results(), ["[customer-2]\n"]);
    let logged = changes(&home).len();

    assert_eq!(home.run(&model, &["--resume"]).ok().stdout.trim(), format!("Still {ID}."));
    assert!(!bodies(&model).contains("CUST-"));
    // The earlier answer, which no request had held yet, and the new one.
    assert_eq!(changes(&home).len(), logged + 2);
}

#[test]
fn nor_is_it_in_a_summary_a_review_of_a_call_a_draft_or_a_subagents_request() {
    let home = with_example("redact");
    home.write("work/ids", format!("{ID}\n").repeat(100));
    home.write(".config/brant/permission.yaml", "user: {always_allow: [delegate]}");
    let model = Model::new(|_, request| match (request.tool_names().is_empty(), request.tool_results().len()) {
        (true, _) if request.system().contains("READ_ONLY") => text("READ_ONLY"),
        (true, _) => text("Notes on [customer-1]"),
        (_, 0) if request.system().contains("Another agent") => call("read", json!({"path": "ids"})),
        _ if request.system().contains("Another agent") => text("It is [customer-1]"),
        (_, 0) => shell("unknown-viewer '[customer-1]'; cat ids"),
        (_, 1) => call("delegate", json!({"instructions": "Look up [customer-1]"})),
        _ => text("done"),
    });
    let run =
        home.brant(&["session"]).model(&model).env("BRANT_MODE", "smart_approve").env("BRANT_TOOL_CALL_CUTOFF", "1");
    run.stdin(format!("Check {ID}\n/compact\n/recipe\n")).output();
    for sign in ["READ_ONLY", "Another agent", "Sum up this tool output", "You keep notes", "recipe"] {
        let is_it = |request: &&crate::support::server::Request| request.system().contains(sign);
        let asked =
            model.requests().iter().filter(is_it).any(|request| request.json().to_string().contains("[customer-1]"));
        assert!(asked, "no request for `{sign}` held the stand-in");
    }
    assert!(!bodies(&model).contains("CUST-"));
}

#[test]
fn the_linter_speaks_to_the_model_after_an_edit() {
    let home = with_example("lint");
    let write = |path, content| call("write", json!({"path": path, "content": content}));
    let model = Model::script([write("$(touch pwned).sh", "if true"), write("good.sh", "true"), text("done")]);
    home.run(&model, &[]).env("LINT_COMMAND", "sh -n").ok();
    let results = model.last().tool_results();
    assert!(
        results[0].contains("The linter finds fault with") && results[0].to_lowercase().contains("syntax error"),
        "{results:?}"
    );
    assert!(!results[1].contains("linter") && !home.path("work/pwned").exists());
}

#[test]
fn standup_sends_the_latest_commits() {
    let home = with_example("standup");
    home.write(".gitconfig", "[user]\nname = tester\nemail = tester@example.com\n");
    for args in [&["init"][..], &["commit", "--allow-empty", "-m", "Mend the roof"]] {
        plugins::succeed(Command::new("git").args(args).env("HOME", home.path("")).current_dir(home.path("work")));
    }
    let model = Model::script([text("The roof is mended.")]);
    let pty = home.brant(&["session"]).model(&model).on_terminal(100);
    pty.at_prompt().press("/standup year\r").sees("/standup: give one of: day, week, month").at_prompt();
    pty.press("/standup we\t").sees("❯ /standup week").press("\r").sees("The roof is mended.");
    assert_contains(&model.last().texts("user")[0], "of the last week:\n- tester: Mend the roof");
}

#[test]
fn nor_is_half_of_it_where_text_is_cut() {
    let home = with_example("redact");
    let ids = Vec::from_iter((7_000_000..7_009_000).map(|number| format!("CUST-{number}"))).join(",");
    home.write("work/ids", format!("{ids}xxx"));
    let reads = [shell("cat ids"), call("read", json!({"path": "ids"})), call("search", json!({"pattern": "7000300"}))];
    let model = Model::script(reads.into_iter().chain([text("done"), text("Notes"), text("{}")]));
    home.brant(&["session"]).model(&model).env("BRANT_CONTEXT_LIMIT", "900000").stdin("go\n/compact\n").ok();
    assert_contains(&model.last().system(), "You keep notes");
    let sent = bodies(&model).replace("7000300", "");
    for half in ["CUS", "T-7", "\\n700", " 700"] {
        assert_eq!(sent.find(half).map(|at| &sent[at - 40..at + 40]), None);
    }
}

#[test]
fn nor_is_it_in_what_a_plugin_asks_as_the_session_starts_or_ends() {
    let home = with_example("redact");
    let question = json!({"params": {"system": "", "messages": [message("user", ID)]}}).to_string();
    let mut asker = Canned::named("asker").at("stop", json!({})).replying("open", &question);
    asker.manifest["needs"]["services"] = json!(["model"]);
    asker.manifest["interfaces"] = json!(["middleware/1", "guard/1"]);
    asker.manifest["guards"] = json!([{"id": "asker"}]);
    asker.replies += &format!(r#"{{"guard/observe", {}, 0}},"#, json!(question));
    let model = Model::new(|_, _| text("done"));
    home.run(&model, &[]).plugin(&asker.build()).ok();
    // Both its offers open, and the guard hears of the session's start and end, the turn's, and the request's.
    assert_eq!(bodies(&model).matches("[customer-1]").count(), 8);
    assert!(!bodies(&model).contains("CUST-"));
}

#[test]
fn arguments_that_only_just_parse_do_not_block_a_redacted_session() {
    let home = with_example("redact");
    let odd = call_delta(0, "shell", r#"{"command": "echo CUST-5 \ud83d"}"#);
    let model = Model::script([reply([odd], "tool_calls", 10), text("done")]);
    home.run(&model, &[]).ok();
    assert!(!bodies(&model).contains("CUST-"));
}
