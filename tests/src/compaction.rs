//! Staying inside the context window.

use serde_json::json;

use crate::support::model::{call_delta, error, reply, shell, text};
use crate::support::server::{Request, Response};
use crate::support::{Home, Model, assert_contains};

fn is_side(request: &Request) -> bool {
    request.tool_names().is_empty()
}

/// Follows `steps`, and answers each request for a summary with `NOTES`.
fn summarising(models: serde_json::Value, steps: Vec<Response>) -> Model {
    let steps = std::sync::Mutex::new(steps.into_iter());
    Model::listing(models, move |_, request| match is_side(request) {
        true => text("NOTES"),
        false => steps.lock().unwrap().next().unwrap_or_else(|| error(400, "the script has ended")),
    })
}

fn shell_at(tokens: u64, command: &str) -> Response {
    reply([call_delta(0, "shell", &json!({"command": command}).to_string())], "tool_calls", tokens)
}

fn summaries(model: &Model) -> Vec<String> {
    model.requests().iter().filter(|request| is_side(request)).map(|request| request.texts("user").concat()).collect()
}

#[test]
fn it_compacts_between_tool_calls_when_the_reported_usage_passes_the_threshold() {
    let check = |tokens, models, settings: &[(&str, &str)], compactions| {
        let model = summarising(models, vec![shell("echo early"), shell_at(tokens, "echo late"), text("Done.")]);
        let home = Home::new();
        let run = home.run(&model, &["--output-format", "json"]);
        let result = settings.iter().fold(run, |run, (name, value)| run.env(name, value)).ok();
        assert_eq!(summaries(&model).len(), compactions, "{tokens} {settings:?}");
        let last = String::from_utf8(model.last().body).unwrap();
        assert_eq!((last.contains("NOTES"), last.contains("early")), (compactions > 0, compactions == 0));
        assert_contains(&result.stdout, "echo early");
        assert!(!result.stdout.contains("NOTES"));
    };
    let reports = || json!([{"id": "test-model", "meta": {"n_ctx": 4096, "n_ctx_train": 131072}}]);
    check(100_000, json!([]), &[], 0);
    check(103_000, json!([]), &[], 1);
    check(127_000, json!([]), &[("GOOSE_AUTO_COMPACT_THRESHOLD", "0")], 0);
    check(70_000, json!([]), &[("GOOSE_AUTO_COMPACT_THRESHOLD", "0.5")], 1);
    check(3_500, reports(), &[], 1);
    check(3_500, reports(), &[("GOOSE_CONTEXT_LIMIT", "32000")], 0);
}

#[test]
fn a_compacted_session_resumes_compacted() {
    let model = summarising(json!([]), vec![shell("echo early"), text("first"), text("second")]);
    let home = Home::new();
    home.run(&model, &[]).ok();
    assert_eq!(home.brant(&["run", "-r", "-t", "/compact"]).model(&model).ok().stdout, "Compacted.\n");
    assert_contains(&summaries(&model)[0], "Agent calls shell");
    home.run(&model, &["--resume"]).ok();
    let roles: Vec<_> = model.last().messages().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
    assert_contains(&model.last().texts("user")[0], "NOTES");
}

#[test]
fn an_overflow_is_compacted_and_a_full_window_is_one_too() {
    let refused = error(400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.");
    // It is asked for a second time, with a limit on output, in case the server's own was the cause.
    let cut = reply([json!({"content": "Hal"})], "length", 8182);
    for overflow in [vec![refused], vec![cut.clone(), cut]] {
        let model = summarising(json!([]), [vec![shell("echo early")], overflow, vec![text("Done.")]].concat());
        assert_eq!(Home::new().run(&model, &[]).ok().stdout, "Done.\n");
        assert_eq!(summaries(&model).len(), 1);
    }
}

#[test]
fn a_history_too_long_for_one_summary_is_read_in_pieces() {
    let (home, roomy) = (Home::new(), Model::new(|_, _| text("ok")));
    home.run(&roomy, &[]).ok();
    for page in 0..10 {
        let task = format!("page{page} {}", "word ".repeat(800));
        home.brant(&["run", "--resume", "-t", &task]).model(&roomy).ok();
    }
    let small = Model::new(|_, request| match request.body.len() > 16_000 {
        true => error(400, "context length exceeded"),
        false => text(if is_side(request) { "NOTES" } else { "Done." }),
    });
    assert_eq!(home.run(&small, &["--resume"]).ok().stdout, "Done.\n");
    let accepted = small.requests().into_iter().filter(|request| request.body.len() <= 16_000);
    let read: String = accepted.map(|request| request.texts("user").concat()).collect();
    (0..10).for_each(|page| assert_contains(&read, &format!("page{page} ")));
}

#[test]
fn a_message_larger_than_the_window_fails_and_leaves_a_usable_session() {
    let small = Model::new(|_, request| match request.body.len() > 16_000 {
        true => error(400, "context length exceeded"),
        false => text("ok"),
    });
    let home = Home::new();
    home.brant(&["run", "-t", &"word ".repeat(8_000)]).model(&small).fails(1, "context length");
    home.run(&small, &["--resume"]).ok();
}

#[test]
fn the_cutoff_has_old_tool_output_summarised() {
    let steps = (1..=4).map(|page| shell(&format!("seq {page}000 {page}200"))).chain([text("Done."), text("Again.")]);
    let (home, model) = (Home::new(), summarising(json!([]), steps.collect()));
    for args in [&[][..], &["--resume"]] {
        home.run(&model, args).env("GOOSE_TOOL_CALL_CUTOFF", "2").ok();
        let starts: Vec<_> =
            model.last().tool_results().iter().map(|it| it.lines().next().unwrap().to_owned()).collect();
        assert_eq!(starts, ["[summary of the output] NOTES", "[summary of the output] NOTES", "3000", "4000"]);
        assert_eq!(summaries(&model).len(), 2);
    }
}

#[test]
fn a_long_result_is_cut_to_fit_the_window_with_the_whole_in_a_file() {
    for (window, most) in [("1000000", 50_000), ("8000", 8_000)] {
        let (home, model) = (Home::new(), Model::script([shell("seq 1 100000"), text("ok")]));
        home.run(&model, &[]).env("BRANT_CONTEXT_LIMIT", window).ok();
        let result = model.last().tool_results().remove(0);
        assert!((most - 100..most + 300).contains(&result.len()), "{}", result.len());
        assert!(result.starts_with("1\n2\n") && result.trim_end().ends_with("99999\n100000"));
        let path = result.split("the whole is in ").nth(1).unwrap().split(" ...]").next().unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap().trim_end().lines().count(), 100_000);
    }
}

#[test]
fn the_task_and_the_standing_note_outlast_a_compaction_in_mid_turn() {
    // The subfolder's hint is the last message, and must not be taken for the user's.
    let read = reply([call_delta(0, "read", r#"{"path": "lib/AGENTS.md"}"#)], "tool_calls", 120_000);
    for last in [shell_at(120_000, "true"), read] {
        let (home, model) = (Home::new(), summarising(json!([]), vec![shell("seq 500"), last, text("Done.")]));
        home.write("work/lib/AGENTS.md", "a hint");
        home.brant(&["run", "-t", "the task"]).model(&model).env("GOOSE_MOIM_MESSAGE_TEXT", "never push").ok();
        let first = &model.last().texts("user")[0];
        ["NOTES", "the task", "never push"].iter().for_each(|part| assert_contains(first, part));
    }
}

#[test]
fn info_gives_the_window_and_its_source() {
    let model = Model::listing(json!([{"id": "test-model", "meta": {"n_ctx": 4096}}]), |_, _| text("ok"));
    let home = Home::new();
    let info = || home.brant(&["info"]).model(&model);
    for (run, expected) in [
        (info(), "128000 tokens (a guess)"),
        (info().without("BRANT_OFFLINE"), "4096 tokens (reported by the server)"),
        (info().env("GOOSE_CONTEXT_LIMIT", "32000"), "32000 tokens (from settings)"),
    ] {
        assert_contains(&run.ok().stdout, &format!("Model\n  context  {expected}\n"));
    }
    assert_eq!(model.requests().len(), 0);
}
