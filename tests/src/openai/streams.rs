//! Streams as compatible servers really send them.

use serde_json::json;

use super::{RESPONSES, items, said, shell_item};
use crate::support::model::{error, reply, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model};

const ARGUMENTS: &str = r#"{"command":"echo ran >> log"}"#;

#[test]
fn a_call_is_merged_from_deltas_in_which_empty_values_never_win() {
    let piece = |id, function| json!({"content": null, "tool_calls": [{"index": 0, "id": id, "function": function}]});
    let late_name = [
        piece(Some("c1"), json!({"name": "", "arguments": ""})),
        piece(None, json!({"name": "shell", "arguments": ARGUMENTS})),
    ];
    let late_nulls = [
        piece(Some("c1"), json!({"name": "shell", "arguments": ARGUMENTS})),
        piece(Some(""), json!({"name": null, "arguments": null})),
    ];
    for deltas in [late_name, late_nulls] {
        let (home, model) = (Home::new(), Model::script([reply(deltas, "tool_calls", 100), text("Done.")]));
        home.run(&model, &[]).ok();
        assert_eq!(home.read("work/log"), "ran\n");
        let call = json!({"type": "function", "id": "c1", "function": {"name": "shell", "arguments": ARGUMENTS}});
        assert_eq!(model.last().messages()[2]["tool_calls"], json!([call]));
    }
}

#[test]
fn unfamiliar_fields_events_and_parts_are_skipped_and_bytes_may_come_singly() {
    let part = json!({"type": "response.content_part.added", "part": {"type": "reasoning_text", "text": ""}});
    let responses = [
        part,
        json!({"type": "response.new_thing", "delta": {"a": 1}}),
        json!({"type": "response.output_text.delta", "delta": "Grüße 🙂"}),
        json!({"type": "response.completed", "response": {"output": [{"type": "new_item"}, said("Grüße 🙂")]}}),
    ];
    let chat =
        [json!({"choices": null}), json!({"choices": [{"delta": {"content": "Grüße 🙂"}, "finish_reason": "stop"}]})];
    for (args, events) in [(RESPONSES, &responses[..]), (&[], &chat)] {
        let stream: String =
            events.iter().map(|event| format!("id:1\r\nretry: 9\r\n: hi\r\ndata:{event}\r\n\r\n")).collect();
        let model =
            Model::script([stream.bytes().fold(Response::sse(""), |all, byte| all.then(Piece::Data(vec![byte])))]);
        assert_eq!(Home::new().run(&model, args).ok().stdout, "Grüße 🙂\n");
    }
}

#[test]
fn a_responses_stream_that_is_cut_stalls_or_fails_is_retried() {
    let half = Response::events([
        json!({"type": "response.output_text.delta", "delta": "Half of an"}),
        json!({"type": "response.output_item.done", "item": shell_item("c1", "touch ran")}),
    ]);
    let failed = json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "oops"}}});
    for (fault, silence) in [
        (half.clone(), "600"),
        (half.clone().then(Piece::Cut), "600"),
        (half.clone().then(Piece::Data(format!("data: {failed}\n\n").into())), "600"),
        (half.then(Piece::Repeat(b": ping\n\ndata: {\"type\":\"keepalive\"}\n\n".into())), "3"),
        (error(429, "slow down").header("retry-after-ms", "5"), "600"),
    ] {
        let (home, model) = (Home::new(), Model::script([fault, items(&[said("Whole.")])]));
        assert_eq!(home.run(&model, RESPONSES).env("OPENAI_TIMEOUT", silence).ok().stdout, "Whole.\n");
        assert!(!home.path("work/ran").exists());
    }
}

#[test]
fn a_stream_that_stays_open_after_its_end_holds_nothing_up() {
    for (args, answer) in [(RESPONSES, items(&[said("Done.")])), (&[], text("Done."))] {
        let model = Model::script([answer.then(Piece::Repeat(b": ping\n\n".into()))]);
        let home = Home::new();
        let run = home.run(&model, args).env("OPENAI_TIMEOUT", "20").env("BRANT_MAX_RETRIES", "0");
        assert_eq!(run.ok().stdout, "Done.\n");
    }
}

#[test]
fn a_server_without_responses_is_asked_for_them_once() {
    let model = Model::script([error(404, "no such path"), crate::support::model::shell("true"), text("Done.")]);
    assert_eq!(Home::new().run(&model, RESPONSES).ok().stdout, "Done.\n");
    let paths: Vec<_> = model.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/v1/responses", "/v1/chat/completions", "/v1/chat/completions"]);
}
