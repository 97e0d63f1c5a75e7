//! What must hold for every format.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::streams::Reply;
use super::vendor::{Vendor, refusal};
use super::wires::{self, Wire};
use crate::support::plugins::Unruly;
use crate::support::server::{Piece, Response};
use crate::support::{Home, assert_contains};

/// One pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
/// The reasoning, the signature and the encrypted reasoning of `Reply::thoughtful`.
const PRIVATE: [&str; 3] = ["Let me think", "c2lnbmVk", "c2VjcmV0"];

/// Makes each function a test for each format, such as `text_and_usage_arrive::gemini`.
macro_rules! for_every_wire {
    ($($(#[$attribute:meta])* fn $name:ident($wire:ident) $body:block)*) => {$(
        $(#[$attribute])*
        mod $name {
            use super::*;

            fn check($wire: &'static Wire) $body

            for_every_wire!(@tests chat CHAT responses RESPONSES messages MESSAGES gemini GEMINI converse CONVERSE ollama OLLAMA);
        }
    )*};
    (@tests $($test:ident $wire:ident)*) => {$(
        #[test]
        fn $test() {
            check(&wires::$wire);
        }
    )*};
}

for_every_wire! {
    fn text_and_usage_arrive(wire) {
        let vendor = Vendor::script(wire, [wire.says("Grüße, 世界")]);
        let result = vendor.run(&Home::new(), &["--output-format", "json"]).ok().json();
        assert_eq!(result["messages"][1]["content"], json!([{"type": "text", "text": "Grüße, 世界"}]));
        let counts = ["input", "output", "cache_read_input", "cache_write_input"];
        let counts = counts.map(|name| result["metadata"][format!("{name}_tokens")].clone());
        assert_eq!(json!(counts), json!([100, 10, wire.cached.0, wire.cached.1]));
        let request = vendor.last();
        assert_eq!((&*request.path, &*request.headers[wire.header.0]), (wire.path, wire.header.1));
    }

    fn parallel_calls_and_reasoning_are_replayed_exactly_after_a_resume_too(wire) {
        let vendor = Vendor::script(wire, [wire.reply(&Reply::thoughtful()), wire.says("Done."), wire.says("Again.")]);
        let home = Home::new();
        assert_contains(&vendor.run(&home, &["--output-format", "stream-json"]).ok().stdout, "think.");
        let replayed = (wire.replayed)();
        assert_eq!(json!(vendor.models_entries()), replayed);
        let body = vendor.last().text();
        assert!(body.rfind("\"one").unwrap() < body.rfind("\"two").unwrap(), "{body}");

        assert_eq!(vendor.run(&home, &["--resume"]).ok().stdout, "Again.\n");
        assert_eq!(json!(vendor.models_entries().split_last().unwrap().1), replayed);
    }

    fn a_history_from_any_other_model_is_taken_without_its_reasoning(wire) {
        for earlier in wires::ALL {
            let home = Home::new();
            let first = Vendor::script(earlier, [earlier.reply(&Reply::thoughtful()), earlier.says("Done.")]);
            first.run_model(&home, &format!("{}-earlier", earlier.model), &[]).ok();
            let second = Vendor::script(wire, [wire.says("Again.")]);
            assert_eq!(second.run(&home, &["--resume"]).ok().stdout, "Again.\n");
            let body = second.last().text();
            let found = |words: &[&'static str]| words.iter().filter(|word| body.contains(*word)).count();
            assert_eq!((found(&["On it.", "echo one", "echo two", "Done."]), found(&PRIVATE)), (4, 0), "{body}");
        }
    }

    fn an_image_from_a_tool_reaches_the_model(wire) {
        let calls = vec![("read_image", json!({"source": "dot.png"})), ("shell", json!({"command": "false"}))];
        let vendor = Vendor::script(wire, [wire.reply(&Reply { calls, ..Reply::text("On it.") }), wire.says("A dot.")]);
        let home = Home::new();
        home.write("work/dot.png", BASE64_STANDARD.decode(PNG).unwrap());
        assert_eq!(vendor.run(&home, &[]).ok().stdout, "On it.\nA dot.\n");
        assert_eq!(vendor.last().text().matches(PNG).count(), 1);
    }

    fn an_image_from_the_user_reaches_the_model(wire) {
        let content = json!([{"type": "text", "text": "Look."}, {"type": "image", "data": PNG, "mimeType": "image/png"}]);
        let conversation = json!([{"role": "user", "created": 1, "content": content}]);
        let (home, vendor) = (Home::new(), Vendor::script(wire, [wire.says("A dot.")]));
        let session = json!({"id": "20260101_1", "working_dir": home.path("work"), "conversation": conversation});
        home.write("work/session.json", session.to_string());
        home.brant(&["session", "import", "session.json"]).ok();
        vendor.run(&home, &["--resume"]).ok();
        assert_eq!(vendor.last().text().matches(PNG).count(), 1);
    }

    fn a_refused_picture_is_left_out_after_a_resume_too(wire) {
        let look = wire.reply(&Reply::call("read_image", json!({"source": "dot.png"})));
        let refused = refusal("Could not process image");
        let vendor = Vendor::script(wire, [look, refused, wire.says("Done."), wire.says("Again.")]);
        let home = Home::new();
        home.write("work/dot.png", BASE64_STANDARD.decode(PNG).unwrap());
        assert_contains(&vendor.run(&home, &[]).ok().stderr, "the latest pictures are left out");
        vendor.run(&home, &["--resume"]).ok();
        let shown: Vec<_> = vendor.requests().iter().map(|request| request.text().contains(PNG)).collect();
        assert_eq!(shown, [false, true, false, false]);
    }

    fn reasoning_between_tags_is_no_answer_and_goes_back_as_it_was_written(wire) {
        let vendor = Vendor::script(wire, [wire.says("<think>Two and two.</think>\n\nFour."), wire.says("Again.")]);
        let home = Home::new();
        assert_eq!(vendor.run(&home, &[]).ok().stdout, "Four.\n");
        vendor.run(&home, &["--resume"]).ok();
        let replayed = json!(vendor.models_entries()).to_string();
        assert_contains(&replayed, "<think>Two and two.</think>");
        assert!(!["thinking", "reasoning", "thought"].iter().any(|field| replayed.contains(field)), "{replayed}");
    }

    fn an_overflow_or_a_full_window_is_compacted(wire) {
        let full = wire.reply(&Reply { is_cut_short: true, prompt_tokens: 8182, ..Reply::text("Hal") });
        // A short reply is first asked for again with a limit on output, in case the server's own is low.
        for overflow in [vec![(wire.overflow)()], vec![full.clone(), full]] {
            let vendor = Vendor::script(wire, [vec![echo(wire, 100)], overflow, vec![wire.says("Done.")]].concat());
            assert!(vendor.run(&Home::new(), &[]).ok().stdout.ends_with("Done.\n"));
            assert_contains(&vendor.last().text(), "NOTES");
        }
    }

    fn the_size_that_the_server_reports_starts_compaction_unless_the_user_sets_one(wire) {
        for (settings, compacts) in [(&[][..], wire.describe.is_some()), (&[("BRANT_CONTEXT_LIMIT", "32000")], false)] {
            let vendor = Vendor::sized(wire, 4096, [echo(wire, 3500), wire.says("Done.")]);
            vendor.run(&Home::new(), &[]).with(settings).ok();
            assert_eq!(vendor.last().text().contains("NOTES"), compacts);
        }
    }

    fn passing_faults_are_retried_and_leave_no_trace(wire) {
        let faults = [
            (wire.rate_limit)().header("retry-after", "0"),
            wire.half().then(Piece::Cut),
            wire.half(),
            wire.half().then(Piece::Data((wire.fault)())),
        ];
        let vendor = Vendor::script(wire, faults.into_iter().chain([wire.says("Done.")]));
        let result = vendor.run(&Home::new(), &[]).ok();
        assert_eq!(result.stdout, "Done.\n");
        assert_contains(&result.stderr, "Overloaded");
        let bodies: Vec<_> = vendor.requests().iter().map(|request| request.text()).collect();
        assert_eq!(bodies, vec![bodies[0].clone(); 5]);
    }

    fn lasting_faults_are_reported_at_once(wire) {
        let long_wait = (wire.rate_limit)().header("retry-after", "7200");
        let bad_key = Response::json(401, json!({"message": "Who are you?"}));
        for (fault, message) in [(long_wait, "a wait of 7200 s"), (bad_key, "Who are you?"), (refusal("No."), "No.")] {
            let vendor = Vendor::script(wire, [fault]);
            vendor.run(&Home::new(), &[]).fails(1, message);
            assert_eq!(vendor.requests().len(), 1);
        }
    }

    #[cfg(unix)]
    fn a_cancelled_reply_keeps_what_was_shown(wire) {
        use rustix::process::{Pid, Signal, kill_process};

        let vendor = Vendor::script(wire, [wire.half().then(Piece::Stall), wire.says("Again.")]);
        let home = Home::new();
        let mut child = vendor.run(&home, &["--output-format", "stream-json"]).spawn();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        crate::support::Output::of(child).expect(130);
        assert_eq!(vendor.run(&home, &["--resume"]).ok().stdout, "Again.\n");
        assert_contains(&json!(vendor.models_entries()).to_string(), "\"Hal\"");
    }

    fn schemas_are_adapted_where_the_vendor_needs_it(wire) {
        let properties = json!({
            "x": {"anyOf": [{"$ref": "#/$defs/T"}, {"type": "null"}]},
            "p": {"type": "object", "additionalProperties": true},
            "any": true,
        });
        let vendor = Vendor::script(wire, [wire.says("Done.")]);
        let home = Home::new();
        let schema = json!({"type": "object", "$defs": {"T": {"type": "string"}}, "properties": properties});
        vendor.run(&home, &["--with-builtin", "unruly"]).plugin(&Unruly::named("unruly").schema(schema).build()).ok();
        let expected = match wire.format {
            "gemini" => json!({"x": {"type": "string", "nullable": true}, "p": {"type": "object"}, "any": {"type": "string"}}),
            "ollama" => json!({"x": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "p": {"type": "object"}, "any": {}}),
            _ => properties,
        };
        assert_contains(&vendor.last().text(), &format!("\"properties\":{expected}"));
    }
}

fn echo(wire: &Wire, prompt_tokens: u64) -> Response {
    wire.reply(&Reply { prompt_tokens, ..Reply::call("shell", json!({"command": "echo early"})) })
}

#[test]
fn a_tool_that_the_server_refuses_is_left_out() {
    for (wire, complaint) in [
        (&wires::MESSAGES, "tools.1.custom.input_schema: JSON schema is invalid"),
        (&wires::GEMINI, "GenerateContentRequest.tools[0].function_declarations[1].parameters: invalid"),
        (&wires::CONVERSE, "The json schema definition at toolConfig.tools.1.toolSpec.inputSchema is invalid"),
    ] {
        let vendor = Vendor::script(wire, [refusal(complaint), echo(wire, 100), wire.says("Done.")]);
        let result = vendor.run(&Home::new(), &[]).ok();
        let name = result.stderr.split('`').nth(1).unwrap();
        assert_contains(&result.stderr, &format!("the tool `{name}` is left out"));
        let offer = format!("\"name\":\"{name}\",\"description\"");
        let offers: Vec<_> = vendor.requests().iter().map(|request| request.text().contains(&offer)).collect();
        assert_eq!(offers, [true, false, false]);
    }
}

#[test]
fn reasoning_whose_signature_is_refused_is_left_out() {
    let unbound = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    for (wire, complaint) in [
        (&wires::MESSAGES, unbound),
        (&wires::CONVERSE, unbound),
        (&wires::GEMINI, "Corrupted thought signature."),
        (&wires::GEMINI, "Invalid thought signature."),
        (&wires::RESPONSES, "The encrypted content for item rs_1 could not be verified."),
    ] {
        let vendor = Vendor::script(
            wire,
            [wire.reply(&Reply::thoughtful()), refusal(complaint), echo(wire, 100), wire.says("Done.")],
        );
        vendor.run(&Home::new(), &[]).ok();
        let signed: Vec<_> =
            vendor.requests().iter().map(|request| PRIVATE[1..].iter().any(|it| request.text().contains(it))).collect();
        assert_eq!(signed, [false, true, false, false]);
        assert_contains(&vendor.last().text(), "echo two");
    }
}

#[test]
fn a_refusal_is_final_in_each_vendors_words() {
    let touch = Reply::call("shell", json!({"command": "touch ran"}));
    let events = (wires::MESSAGES.stream)(&touch).concat();
    let stopped =
        String::from_utf8(events).unwrap().replace(r#""stop_reason":"tool_use""#, r#""stop_reason":"refusal""#);
    let error = json!({"code": "misalignment_policy_violation", "message": "Blocked.", "type": null});
    let blocked = super::streams::named(json!({"type": "response.failed", "response": {"error": error}}));
    for (wire, answer) in [(&wires::MESSAGES, stopped.into_bytes()), (&wires::RESPONSES, blocked)] {
        let (home, vendor) = (Home::new(), Vendor::script(wire, [Response::sse(answer), wire.says("Done.")]));
        let spare = format!("[{}/spare]", wire.provider);
        vendor.run(&home, &[]).env("BRANT_FALLBACK_MODELS", spare).fails(1, "the model refused to answer");
        assert_eq!((vendor.requests().len(), home.path("work/ran").exists()), (1, false));
    }
}
