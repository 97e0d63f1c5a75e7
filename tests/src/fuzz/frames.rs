//! What an isolated plugin writes to its link, read by the real host.

use serde_json::json;

use super::fuzz;
use crate::support::{Home, Model, model, plugins};

/// How many inputs one host is given.
const BATCH: u64 = 25;

/// The start of a frame of this kind, for this call, with these lengths of method, JSON and blob.
pub fn header(kind: u32, call: u32, lengths: [u32; 3]) -> Vec<u8> {
    [[kind, call, 0], lengths].concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A home in which the plugin `babbler` is installed, and runs isolated.
pub fn home() -> Home {
    let home = Home::new().capped();
    home.brant(&["plugin", "install", plugins::c("babbler", &[]).to_str().unwrap()]).ok();
    home
}

/// What the model is told after the plugin has written each of `inputs` in place of an answer.
#[track_caller]
pub fn say(home: &Home, inputs: &[Vec<u8>]) -> Vec<String> {
    let hex = |input: &Vec<u8>| hex::encode(input);
    let calls: Vec<_> = inputs.iter().map(|input| ("babbler__say", json!({"hex": hex(input)}))).collect();
    let model = Model::script([model::calls(&calls), model::text("done")]);
    let output = home.run(&model, &["--no-session", "--no-profile", "--with-builtin", "babbler"]).ok();
    assert!(!output.stderr.contains("panicked"), "{}", output.stderr);
    model.last().tool_results()
}

#[test]
fn any_bytes_cost_one_call() {
    fuzz("frames::any_bytes_cost_one_call", BATCH, |fuzzer| {
        let messages = [
            (0, "host/log", json!({"params": {"level": "warning", "message": "a"}})),
            (0, "host/progress", json!({"instance": 1, "call": 1, "params": {"message": "a", "progress": 1}})),
            (0, "setting/get", json!({"params": {"name": "A"}})),
            (0, "state/set", json!({"params": {"value": [1]}})),
            (1, "", json!({"event": {"type": "working"}})),
            (1, "", json!({"result": {"content": [{"type": "text", "text": "a"}]}})),
            (1, "", json!({"error": {"kind": "transient", "message": "a"}})),
            (2, "", json!(null)),
            (3, "", json!(null)),
        ];
        let (home, mut left) = (home(), fuzzer.rounds);
        while left > 0 {
            let mutator = &mut fuzzer.mutator;
            let mut frame = || {
                let ((kind, method, mut message), other) = (mutator.pick(&messages).clone(), mutator.pick(&messages));
                if mutator.random.bool() {
                    mutator.json(&mut message, &other.2);
                }
                let message = message.to_string();
                let header = header(kind, mutator.random.u32(1..3), [method.len() as u32, message.len() as u32, 0]);
                let mut frame = [&header[..], method.as_bytes(), message.as_bytes()].concat();
                if mutator.random.u8(..4) == 0 {
                    mutator.bytes(&mut frame, &header, &[]);
                }
                frame
            };
            let inputs: Vec<_> = (0..left.min(BATCH)).map(|_| [frame(), frame(), frame()].concat()).collect();
            assert_eq!(fuzzer.attempt(format!("{inputs:?}").as_bytes(), || say(&home, &inputs)).len(), inputs.len());
            left -= inputs.len() as u64;
        }
    });
}
