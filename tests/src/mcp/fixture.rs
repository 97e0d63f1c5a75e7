//! An MCP server that misbehaves on request. Over stdio it is this test binary, started again.

use std::io::{BufRead, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::wait_until;

/// The command line of a server in `mode`, as `--with-extension` takes it.
pub fn command(name: &str, mode: &str) -> String {
    let program = std::env::current_exe().unwrap();
    format!("{name}:FIXTURE={mode} '{}' --ignored --exact --nocapture mcp::fixture::serve", program.display())
}

/// The same as an entry of the config.
pub fn config(mode: &str) -> Value {
    let args = ["--ignored", "--exact", "--nocapture", "mcp::fixture::serve"];
    json!({"cmd": std::env::current_exe().unwrap(), "args": args, "envs": {"FIXTURE": mode}})
}

fn tool(name: &str) -> Value {
    json!({"name": name, "description": null, "inputSchema": {"type": "object"}})
}

fn text(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

/// The answer of a plain server with one tool, `probe`, which gives back its arguments.
pub fn answer(message: &Value) -> Value {
    let result = match message["method"].as_str().unwrap_or_default() {
        "initialize" => json!({
            "protocolVersion": message["params"]["protocolVersion"],
            "capabilities": {"tools": {"listChanged": true}},
            "serverInfo": {"name": "fixture", "version": "1"},
            "instructions": "Probe gently.",
        }),
        "tools/list" => json!({"tools": [tool("probe")]}),
        "tools/call" => text(&message["params"]["arguments"]),
        _ => {
            return json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "no such method"}});
        }
    };
    json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
}

/// An answer to the request `id` with the flaw `name`.
pub fn flawed(name: &str, id: &Value) -> Vec<u8> {
    let answer = |result: &str| format!(r#"{{"jsonrpc": "2.0", "id": {id}, "result": {result}}}"#);
    let saying = |words: &str| answer(&format!(r#"{{"content": [{{"type": "text", "text": "{words}"}}]}}"#));
    let with_data = |data: &str| answer(&format!(r#"{{"content": [], "structuredContent": {{"mean": {data}}}}}"#));
    let line = match name {
        "half an emoji" => saying(r"cut \ud83d, whole \ud83d\ude00, quoted \\ud83d NaN"),
        "NaN" => with_data("[NaN, -Infinity]"),
        "Latin-1" => return saying("café").chars().map(|character| character as u8).collect(),
        "deep" => with_data(&format!("{}{}", "[".repeat(140), "]".repeat(140))),
        "print" => format!(r#"Working on {{"id": 1}} 5" disks...{}done"#, saying("after a print")),
        "cut" => saying("cut")[..60].into(),
        "shapeless" => format!(r#"{{"jsonrpc": "2.0", "id": {id}, "error": "it broke"}}"#),
        _ => panic!("there is no flaw `{name}`"),
    };
    line.into_bytes()
}

fn notify(method: &str, params: Value) {
    println!("{}", json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params}));
}

/// A long note of progress for `call`, whose message starts with `step`.
fn progress(call: &Value, step: usize) -> Value {
    let message = format!("{step} {}", "and on ".repeat(150));
    let params =
        json!({"progressToken": call["params"]["_meta"]["progressToken"], "progress": step, "message": message});
    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
}

pub fn log_note() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "step"}})
}

/// Once there is a file `go`, sends many notes, and then leaves a file that ends in `.sent`.
fn log_unasked() {
    wait_until("told to start", || Path::new("go").exists());
    let note = log_note().to_string();
    for _ in 0..5000 {
        println!("{note}");
    }
    std::fs::write(format!("{}.sent", std::process::id()), "").unwrap();
}

fn many_tools(page: usize) -> Value {
    let tool = |number| {
        let description = if number == 321 { "Water the office plants" } else { "Look up a record in the ledger" };
        let schema = json!({"type": "object", "properties": {"count": {"type": "integer"}}});
        json!({"name": format!("tool_{number}"), "description": description, "inputSchema": schema})
    };
    let tools: Vec<_> = (page * 100..page * 100 + 100).map(tool).collect();
    json!({"tools": tools, "nextCursor": (page < 4).then(|| (page + 1).to_string())})
}

#[test]
#[ignore = "a server that other tests start"]
fn serve() {
    let Ok(mode) = std::env::var("FIXTURE") else { return };
    println!();
    std::fs::write(format!("{mode}.pid"), std::process::id().to_string()).unwrap();
    match mode.as_str() {
        "broken" => crash("no such database"),
        "late" => wait_until("told to start", || Path::new("go").exists()),
        "left" | "right" => {
            wait_until("both run", || Path::new("left.pid").exists() && Path::new("right.pid").exists())
        }
        "noisy" => drop(std::thread::spawn(log_unasked)),
        "deaf" => loop {
            std::thread::park();
        },
        _ => {}
    }
    let (mut lines, mut has_grown) = (std::io::stdin().lock().lines().map_while(Result::ok), false);
    while let Some(line) = lines.next() {
        let message: Value = serde_json::from_str(&line).unwrap();
        let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
        if method == "notifications/cancelled" {
            std::fs::write("cancelled", "").unwrap();
        }
        if message["id"].is_null() || method.is_empty() {
            continue;
        }
        let mut reply = answer(&message);
        match (mode.as_str(), method, params["arguments"]["do"].as_str().unwrap_or_default()) {
            ("junk", ..) => println!("Starting up...\n{{\"level\": \"info\"}}\n\n[1]"),
            ("library", "initialize", _) => reply["result"]["capabilities"]["resources"] = json!({}),
            ("library", "resources/list" | "resources/read", _) => {
                let note = json!([{"uri": "note://a", "name": "A", "text": "The note"}]);
                let key = if method == "resources/list" { "resources" } else { "contents" };
                reply = json!({"jsonrpc": "2.0", "id": message["id"], "result": {key: note}});
            }
            ("many", "tools/list", _) => {
                reply["result"] = many_tools(params["cursor"].as_str().map_or(0, |page| page.parse().unwrap()))
            }
            (_, "tools/list", _) if has_grown => reply["result"] = json!({"tools": [tool("probe"), tool("grown")]}),
            ("dotted", "tools/list", _) => reply["result"] = json!({"tools": [tool("table.drop")]}),
            (.., "give") => reply["result"] = params["arguments"]["result"].clone(),
            (.., "crash") => crash("crashed on purpose"),
            (.., "hang") => {
                std::fs::write("hanging", "").unwrap();
                continue;
            }
            (.., "huge") => reply["result"] = text("line\n".repeat(1 << 20)),
            (.., "endless") => reply["result"] = text("x".repeat(17 << 20)),
            (.., "env") => {
                reply["result"] = text(json!(["GIVEN", "NAMED", "OPENAI_API_KEY"].map(|name| std::env::var(name).ok())))
            }
            (.., "names") => reply["result"] = text(std::env::vars().map(|(name, _)| name + " ").collect::<String>()),
            (.., "flawed") => {
                let line = flawed(params["arguments"]["flaw"].as_str().unwrap(), &message["id"]);
                std::io::stdout().write_all(&[&line[..], b"\n"].concat()).unwrap();
                continue;
            }
            (.., "forever") => loop {
                notify("progress", json!({"progressToken": params["_meta"]["progressToken"], "progress": 1}));
                std::thread::sleep(Duration::from_millis(20));
            },
            (.., "log") => {
                let note = log_note().to_string();
                for _ in 0..params["arguments"]["notes"].as_u64().unwrap() {
                    println!("{note}");
                }
            }
            (.., "report") => {
                for step in 0..params["arguments"]["notes"].as_u64().unwrap() {
                    println!("{}", progress(&message, step as usize));
                }
            }
            (.., "grow") => {
                has_grown = true;
                notify("tools/list_changed", json!({}));
            }
            (.., "slow") => (0..40).for_each(|step| {
                notify("progress", json!({"progressToken": params["_meta"]["progressToken"], "progress": step}));
                std::thread::sleep(Duration::from_millis(100));
            }),
            (.., "ask") => {
                let params = json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}});
                println!("{}", json!({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": params}));
                reply["result"] = text(&serde_json::from_str::<Value>(&lines.next().unwrap()).unwrap()["result"]);
            }
            _ => {}
        }
        println!("{reply}");
    }
    std::process::exit(0);
}

fn crash(last_words: &str) -> ! {
    eprintln!("{last_words}");
    std::process::exit(7)
}
