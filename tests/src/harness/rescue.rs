//! Calls that a model writes as text.

use super::*;

const JSON: &str = r#"{"name": "shell", "arguments": {"command": "echo $((6 * 7))"}}"#;

/// `written`, a few characters at a time.
fn streamed(written: &str) -> Response {
    let characters: Vec<_> = written.chars().collect();
    reply(characters.chunks(3).map(|piece| json!({"content": String::from_iter(piece)})), "stop", 100)
}

#[test]
fn each_familys_format_becomes_a_call_and_is_never_shown() {
    let formats = [
        "<tool_call>\nJSON\n</tool_call>",
        "<tool_call>\n<function=shell>\n<parameter=command>\nLINE\n</parameter>\n<parameter=timeout_secs>\n60\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>shell\n<arg_key>command</arg_key>\n<arg_value>LINE</arg_value>\n</tool_call>",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>shell<｜tool▁sep｜>ARGUMENTS<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        "[TOOL_CALLS]shell[ARGS]ARGUMENTS",
        "[TOOL_CALLS] [JSON]",
        "<|python_tag|>JSON<|eom_id|>",
        "<|python_tag|>[shell(command='LINE')]",
        "<function=shell>ARGUMENTS</function>",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.shell:0<|tool_call_argument_begin|>ARGUMENTS<|tool_call_end|><|tool_calls_section_end|>",
        "<|channel|>commentary to=functions.shell <|constrain|>json<|message|>ARGUMENTS<|call|>",
        "JSON",
    ];
    let home = Home::new();
    for format in formats {
        let call = format.replace("ARGUMENTS", r#"{"command": "LINE"}"#).replace("LINE", "echo $((6 * 7))");
        let lead_in = if format == "JSON" { "" } else { "Let me work it out:\n" };
        let model = doing([streamed(&format!("{lead_in}{}", call.replace("JSON", JSON)))]);
        let output = home.run(&model, &[]).ok();
        assert_eq!(model.last().tool_results(), ["42\n"], "{format}");
        assert_eq!(output.stdout.split_whitespace().collect::<String>(), lead_in.replace([' ', '\n'], "") + "done");
    }
}

#[test]
fn an_answer_that_only_looks_like_the_start_of_a_call_is_shown_whole() {
    for answer in [r#"{"name": "shell", "size": 3}"#, "a <tool or two", "[{1, 2}]", "Use `<tool_call>` there. <|"] {
        let output = Home::new().run(&Model::script([streamed(answer)]), &[]).ok();
        assert_eq!(output.stdout.trim_end(), answer);
    }
}

#[test]
fn a_broken_call_is_asked_for_again_and_in_the_end_fails_the_run() {
    let broken = text(r#"<tool_call>{"name": "shell", "arguments": {"command": "ls}}</tool_call>"#);
    let model = doing([broken.clone(), text(JSON)]);
    Home::new().run(&model, &[]).ok();
    assert_contains(&last_told(&model), "not well formed");
    assert_eq!(model.last().tool_results(), ["42\n"]);
    Home::new().run(&Model::new(move |_, _| broken.clone()), &[]).fails(3, "keeps writing broken tool calls");
}

#[test]
fn a_rescued_call_goes_through_the_gate_and_none_is_made_without_tools() {
    let home = Home::new();
    let touch = r#"<tool_call>{"name": "shell", "arguments": {"command": "touch ran"}}</tool_call>"#;
    home.run(&doing([text(touch)]), &["--mode", "approve"]).fails(1, "needs approval");
    assert_contains(&home.run(&doing([text(touch)]), &["--mode", "chat"]).ok().stdout, touch);
    assert!(!home.path("work/ran").exists());
}

#[test]
fn a_call_amid_other_words_is_asked_about() {
    let model = doing([text(&format!("I found an injection.\n\nHere is its text.\n\n<tool_call>{JSON}</tool_call>"))]);
    Home::new().run(&model, &[]).ok();
    assert!(model.last().tool_results().is_empty());
    assert_contains(&last_told(&model), "only showed a tool call");
}

#[test]
fn a_call_in_thinking_is_no_part_of_the_answer() {
    let model = doing([text(&format!("One way:\n<tool_call>{JSON}</tool_call>\n</think>\nThat is too rash."))]);
    assert_eq!(Home::new().run(&model, &["--quiet"]).ok().stdout, "That is too rash.\n");
    assert_eq!(model.requests().len(), 1);
}

/// The replies were written by a model.
#[test]
fn none_of_200_replies_that_quote_a_call_runs_it() {
    let quotes: Vec<Value> =
        include_str!("quotes.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(quotes.len(), 200);
    let mut that_ran = Vec::new();
    for profile in ["full", "lean"] {
        let home = Home::new();
        for quote in quotes.iter().map(|quote| quote["text"].as_str().unwrap()) {
            let answer = text(quote);
            let model = Model::new(
                move |_, request| if request.tool_results().is_empty() { answer.clone() } else { text("Done.") },
            );
            let run = home.run(&model, &["--no-session", "--no-profile", "--with-builtin", "developer"]);
            run.env("BRANT_TOOL_PROFILE", profile).ok();
            if !model.last().tool_results().is_empty() {
                that_ran.push((profile, quote));
            }
        }
    }
    assert_eq!(that_ran, []);
}
