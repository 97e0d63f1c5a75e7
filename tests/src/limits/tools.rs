//! Calls that ask too much of a tool or of the gate, and plugins that send too much.

use serde_json::json;

use super::{assert_said, vast};
use crate::support::model::{call, calls, shell, text};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model};

#[test]
fn builtin_tools() {
    let home = Home::new().capped();
    vast(&home, "work/.agents/skills/long/SKILL.md", "---\ndescription: a\n---\n");
    vast(&home, "work/code/long.py", "");
    home.write("work/.agents/skills/echo/SKILL.md", format!("---\ndescription: a\n---\n{}", "$1".repeat(50_000)));
    home.write("work/needles", "needle\n".repeat(300));
    (0..1001).for_each(|number| drop(home.write(&format!("work/many/{number}"), "")));
    (0..101).for_each(|number| vast(&home, &format!("work/code/{number}.py"), ""));
    let long = |bytes: usize| "x".repeat(bytes);
    let chart = |label: String| json!({"data": {"type": "bar", "datasets": [{"label": label, "data": [1]}]}});
    let cases = [
        ("shell", json!({"command": long(128 << 10)}), "over 128 KB"),
        ("shell", json!({"command": "head -c 600000000 /dev/zero | tr '\\0' x; echo end"}), "xxxend"),
        ("search", json!({"pattern": "needle", "path": "needles"}), "Stopped after 200 matches"),
        ("tree", json!({"path": "many"}), "Stopped after 1000 entries"),
        ("analyze", json!({"path": "code/long.py"}), "over the limit of 2 MB"),
        ("analyze", json!({"path": "code"}), "over 20000 source files or 200 MB"),
        ("load_skill", json!({"name": "long"}), "over 256 KiB"),
        ("load_skill", json!({"name": "echo", "args": long(50_000)}), "over 1 MiB with these `args`"),
        ("todo__todo_write", json!({"content": long(50_001)}), "over 50000 bytes"),
        (
            "memory__remember_memory",
            json!({"category": "a", "data": long(1 << 20), "is_global": true}),
            "at most 1 MiB",
        ),
        ("autovisualiser__show_chart", chart(long(1 << 20)), "over the limit of 1048576"),
        ("autovisualiser__show_chart", chart(long(1001)), "over the limit of 1000"),
        ("computercontroller__automation_script", json!({"language": "shell", "script": long(128 << 10)}), "128 KB"),
        ("computercontroller__automation_script", json!({"language": "shell", "script": "yes"}), "limit of 16 MB"),
    ];
    let asked: Vec<_> = cases.iter().map(|(tool, arguments, _)| (*tool, arguments.clone())).collect();
    let model = Model::script([calls(&asked), text("done")]);
    let run =
        home.run(&model, &["-q", "--no-session", "--with-builtin", "todo,memory,autovisualiser,computercontroller"]);
    run.env("BRANT_CONTEXT_LIMIT", "10000000").ok();
    let results = model.last().tool_results();
    assert_eq!(results.len(), cases.len());
    assert!(results.iter().all(|result| result.len() <= 51_000));
    assert_said(results.into_iter().zip(cases.map(|(.., expected)| expected)));
}

#[test]
fn shell_lines() {
    let home = Home::new().capped();
    let explain =
        |line: String| home.brant(&["permissions", "explain", "--mode", "approve", "shell", &line]).ok().stdout;
    assert_said([(explain("$(".repeat(50_000)), "nested too deeply"), (explain("a ".repeat(10_001)), "10,000 words")]);
}

#[test]
fn a_call_that_is_too_long_for_a_model_to_judge_goes_to_the_user() {
    let home = Home::new().capped();
    let model = Model::script([8000, 32_000].map(|bytes| shell(&format!("printf {}", "x".repeat(bytes)))));
    home.run(&model, &["--mode", "smart_approve"]).fails(1, "needs approval");
    home.write(".config/brant/adversary.md", "Block nothing.");
    home.run(&model, &[]).fails(1, "too long to review");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn attachments() {
    let server = Server::start(|request| {
        let message = serde_json::from_slice::<serde_json::Value>(&request.body).unwrap_or_default();
        let picture = |bytes: usize| json!({"type": "image", "mimeType": "image/png", "data": "A".repeat(bytes)});
        let (key, answer) = match message["method"].as_str() {
            _ if message["id"].is_null() => return Response::new(if request.method == "POST" { 202 } else { 405 }, ""),
            Some("initialize") => {
                let info = json!({"name": "far", "version": "1"});
                ("result", json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}))
            }
            Some("tools/list") => ("result", json!({"tools": [{"name": "draw", "inputSchema": {"type": "object"}}]})),
            Some("tools/call") => {
                ("result", json!({"content": ([vec![picture(6 << 20)], vec![picture(4); 21]].concat())}))
            }
            _ => ("error", json!({"code": -32601, "message": "unknown"})),
        };
        Response::json(200, json!({"jsonrpc": "2.0", "id": message["id"], key: answer}))
    });
    let (home, model) = (Home::new().capped(), Model::script([call("far__draw", json!({})), text("done")]));
    let config = json!({"extensions": {"far": {"type": "streamable_http", "enabled": true, "uri": server.url()}}});
    home.write(".config/brant/config.yaml", config.to_string());
    home.run(&model, &["-q"]).ok();
    assert_eq!(model.last().tool_results()[0].matches("an attachment was left out").count(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn an_isolated_plugins_message() {
    use crate::fuzz::frames::{header, home, say};
    let results =
        say(&home(), &[header(1, 1, [0, (64 << 20) + 1, 0]), header(1, 1, [u32::MAX; 3]), header(9, 1, [0; 3])]);
    assert_eq!(results.len(), 3);
    assert_said(results.into_iter().zip(["a message that is too large", "a message that is too large", "wrote junk"]));
}
