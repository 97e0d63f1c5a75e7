//! Reasoning goes back as it came, also after a resume, and only to the model that made it.

use serde_json::{Value, json};

use super::{RESPONSES, items, said, shell_item};
use crate::support::model::{reply, shell, text};
use crate::support::server::Request;
use crate::support::{Home, Model};

fn call(id: &str) -> Value {
    json!({"type": "function", "id": id, "function": {"name": "shell", "arguments": r#"{"command":"true"}"#}})
}

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// Three runs of one session, the last with another model. Gives the last request of each.
fn run_resume_and_switch(model: &Model, args: &[&str], other: &str) -> [Request; 3] {
    let home = Home::new();
    [args, &["--resume"], &["--resume", "--model", other]].map(|more| {
        home.run(model, more).env("BRANT_MODEL", args.last().unwrap_or(&"test-model")).ok();
        model.last()
    })
}

#[test]
fn chat_completions_replay_every_form_of_it() {
    let signed = json!([{"type": "reasoning.text", "text": "r", "signature": "s1"}]);
    let signature = json!({"extra_content": {"google": {"thought_signature": "c2ln"}}});
    for (thinking, on_call) in [
        (json!({"reasoning_content": "r"}), json!({})),
        (json!({"reasoning": "r", "reasoning_details": signed}), json!({})),
        (json!({"thinking_blocks": [{"type": "thinking", "thinking": "r", "signature": "s1"}]}), json!({})),
        (json!({}), signature),
    ] {
        let calls = json!({"tool_calls": [with(call("a"), &on_call), call("b")]});
        let first = reply([thinking.clone(), calls.clone()], "tool_calls", 100);
        let model = Model::script([first, text("1"), text("2"), text("3")]);
        let replays = run_resume_and_switch(&model, &[], "other").map(|request| request.messages()[2].clone());
        let bare = json!({"role": "assistant", "content": null, "tool_calls": [call("a"), call("b")]});
        let whole = with(with(bare.clone(), &thinking), &calls);
        assert_eq!(replays, [whole.clone(), whole, bare]);
    }
}

#[test]
fn once_a_model_has_thought_each_of_its_calls_has_the_field() {
    let first = reply([json!({"reasoning_content": "r"}), json!({"tool_calls": [call("a")]})], "tool_calls", 100);
    let model = Model::script([first, shell("true"), text("Done.")]);
    Home::new().run(&model, &[]).ok();
    let replies = model.last().messages().into_iter().filter(|message| message["role"] == "assistant");
    assert_eq!(replies.map(|message| message["reasoning_content"].clone()).collect::<Vec<_>>(), ["r", ""]);
}

#[test]
fn responses_replay_their_items_once_and_in_order() {
    let summary = json!([{"type": "summary_text", "text": "r"}]);
    let thought = json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "c2ln"});
    let (a, b) = (shell_item("a", "true"), shell_item("b", "true"));
    let remark = with(said("First this."), &json!({"phase": "commentary"}));
    let first = items(&[with(thought.clone(), &json!({"status": "completed"})), remark, a.clone(), b.clone()]);
    let model = Model::script([first, items(&[said("1")]), items(&[said("2")]), items(&[said("3")])]);
    let replays = run_resume_and_switch(&model, RESPONSES, "o3").map(|request| {
        let input = request.json()["input"].as_array().unwrap().clone();
        input.into_iter().skip(1).take_while(|item| item["type"] != "function_call_output").collect::<Vec<_>>()
    });
    let remark = json!({"type": "message", "role": "assistant", "content": "First this."});
    let whole = vec![thought, with(remark.clone(), &json!({"phase": "commentary"})), a.clone(), b.clone()];
    assert_eq!(replays, [whole.clone(), whole, vec![remark, a, b]]);
}
