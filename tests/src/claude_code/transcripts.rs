//! Importing the sessions of Claude Code, Codex and pi.

use serde_json::{Value, json};

use super::answering;
use crate::support::{Home, assert_contains};

/// Imports `rows`, resumes the session, and gives the role and text of what the model is sent before the new message.
fn resumed(rows: impl FnOnce(&str) -> Vec<Value>) -> Vec<String> {
    let home = Home::new();
    let model = answering();
    let lines: String = rows(home.path("work").to_str().unwrap()).iter().map(|row| format!("{row}\r\n")).collect();
    home.write("work/cut.jsonl", &lines[..lines.len() - 5]);
    home.brant(&["session", "import", "cut.jsonl"]).fails(1, "is cut short; remove it from a copy of the file");
    home.write("work/old.jsonl", format!("\u{feff}{lines}"));
    assert_contains(&home.brant(&["session", "import", "old.jsonl"]).ok().stdout, "Session imported");
    assert_contains(&home.brant(&["session", "import", "old.jsonl"]).ok().stdout, "No new sessions");
    home.run(&model, &["--resume", "--no-profile"]).ok();
    let line = |message: &Value| {
        let calls = message["tool_calls"].as_array().map_or(0, Vec::len);
        let text = message["content"].as_str().or(message["content"][0]["text"].as_str()).unwrap_or_default();
        format!("{} {text}{}", message["role"].as_str().unwrap(), " +call".repeat(calls))
    };
    model.last().messages()[1..].iter().map(line).take_while(|line| !line.ends_with("\ngo")).collect()
}

#[test]
fn claude_codes_last_branch_is_imported_with_its_parallel_calls() {
    let sent = resumed(|folder| {
        let row = |id: &str, parent: &str, role: &str, reply: Option<&str>, content: Value| {
            json!({"type": role, "uuid": id, "parentUuid": parent, "cwd": folder, "timestamp": "2026-05-01T10:00:00Z",
                "message": {"id": reply, "role": role, "content": content}})
        };
        let call = |id: &str| json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "ls"}}]);
        let result = |id: &str| json!([{"type": "tool_result", "tool_use_id": id, "content": format!("of {id}")}]);
        vec![
            json!({"type": "queue-operation"}),
            row("a", "", "user", None, json!("list")),
            row("left", "a", "assistant", Some("m0"), json!([{"type": "text", "text": "abandoned"}])),
            json!({"type": "attachment", "uuid": "b", "parentUuid": "a"}),
            row("c", "b", "assistant", Some("m1"), call("t1")),
            row("d", "c", "assistant", Some("m1"), call("t2")),
            row("e", "d", "user", None, result("t2")),
            row("f", "c", "user", None, result("t1")),
            row("g", "f", "assistant", Some("m2"), json!([{"type": "text", "text": "listed"}])),
        ]
    });
    assert_eq!(sent, ["user list", "assistant  +call +call", "tool of t1", "tool of t2", "assistant listed"]);
}

#[test]
fn codexs_conversation_is_imported_without_its_own_instructions() {
    let sent = resumed(|folder| {
        let item = |item: Value| json!({"timestamp": "2026-05-01T10:00:00Z", "type": "response_item", "payload": item});
        let said = |role: &str, text: &str| {
            item(json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}))
        };
        vec![
            json!({"type": "session_meta", "payload": {"id": "1", "cwd": folder}}),
            said("developer", "rules"),
            said("user", "<environment_context>"),
            said("user", "list"),
            item(json!({"type": "function_call", "name": "exec_command", "arguments": "{}", "call_id": "c"})),
            item(json!({"type": "function_call_output", "call_id": "c", "output": "a b"})),
            said("assistant", "listed"),
        ]
    });
    assert_eq!(sent, ["user list", "assistant  +call", "tool a b", "assistant listed"]);
}

#[test]
fn pis_session_goes_on_from_its_summary() {
    let sent = resumed(|folder| {
        let row = |id: &str, parent: &str, message: Value| json!({"type": "message", "id": id, "parentId": parent, "timestamp": "2026-05-01T10:00:00Z", "message": message});
        let call = json!([{"type": "toolCall", "id": "t", "name": "bash", "arguments": {}}]);
        vec![
            json!({"type": "session", "id": "1", "cwd": folder}),
            row("a", "", json!({"role": "user", "content": "forgotten"})),
            row("b", "a", json!({"role": "assistant", "content": call})),
            row(
                "c",
                "b",
                json!({"role": "toolResult", "toolCallId": "t", "content": [{"type": "text", "text": "a b"}]}),
            ),
            json!({"type": "compaction", "id": "d", "parentId": "c", "summary": "so far", "firstKeptEntryId": "b"}),
            row("e", "d", json!({"role": "assistant", "content": [{"type": "text", "text": "listed"}]})),
        ]
    });
    assert_eq!(sent, ["user so far", "assistant  +call", "tool a b", "assistant listed"]);
}
