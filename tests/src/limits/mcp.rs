//! MCP servers that send too much, or never come to an end.

use serde_json::{Value, json};

use super::{endless, limit, stating};
use crate::mcp::fixture::command;
use crate::mcp::remote::{configure, mcp, method, probing};
use crate::support::model::{call, text};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, assert_contains};

/// Runs one call of a server that answers `special` with the result that `answer` makes of the request.
/// Gives the model and the warnings.
fn run(special: &'static str, answer: impl Fn(&Value) -> Value + Send + Sync + 'static) -> (Model, String) {
    let server = Server::start(move |request| {
        if method(&request) != special {
            return mcp(&request);
        }
        let message = request.json();
        Response::json(200, json!({"jsonrpc": "2.0", "id": message["id"], "result": answer(&message)}))
    });
    let (home, model) = (Home::new().capped(), probing(1));
    configure(&home, &server, json!({}));
    let warnings = home.run(&model, &["--no-session"]).env("BRANT_MCP_TOOL_BUDGET", "1000000").output().stderr;
    (model, warnings)
}

fn tool(number: usize) -> Value {
    json!({"name": format!("t{number}"), "inputSchema": {"type": "object"}})
}

#[test]
fn attachments() {
    let picture = |bytes: usize| json!({"type": "image", "mimeType": "image/png", "data": "A".repeat(bytes)});
    let mut content = vec![picture(limit("outputs::MAX_ATTACHMENT") + 4)];
    content.extend(vec![picture(4); limit("outputs::MAX_ATTACHMENTS") + 1]);
    let (model, _) = run("tools/call", move |_| json!({"content": content}));
    assert_eq!(model.last().tool_results()[0].matches("an attachment was left out").count(), 3);
}

#[test]
fn too_many_tools_load_on_demand() {
    let sent = |count: usize| {
        let (model, _) = run("tools/list", move |_| json!({"tools": Vec::from_iter((0..count).map(tool))}));
        model.requests()[0].tool_names().iter().filter(|name| name.starts_with("far__")).count()
    };
    let most = limit("offer::MAX_SENT");
    assert_eq!([sent(most), sent(most + 1)], [most, 0]);
}

#[test]
fn a_list_without_end() {
    let (_, warnings) = run("tools/list", |message| {
        let page = message["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        json!({"tools": [tool(page)], "nextCursor": (page + 1).to_string()})
    });
    assert_contains(&warnings, &stating("listing::MAX_PAGES", "has more than {N} pages"));
}

#[test]
fn questions_without_end() {
    let form = json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}});
    let questions = json!({"a": {"method": "elicitation/create", "params": form}});
    let asking = json!({"resultType": "input_required", "inputRequests": questions});
    let (model, _) = run("tools/call", move |_| asking.clone());
    assert_contains(&model.last().tool_results()[0], &stating("exchange::MAX_ROUNDS", "for more input {N} times"));
}

#[test]
fn a_message() {
    let model = Model::script([call("fix__probe", json!({"do": "endless"})), text("done")]);
    Home::new().capped().run(&model, &["--no-profile", "--with-extension", &command("fix", "ok")]).ok();
    let refusal = stating("transport::DEFAULT_MAX_LINE_LENGTH", "larger than {MB} MB");
    assert_contains(&model.last().tool_results()[0], &refusal);
}

#[test]
fn an_answer_during_a_sign_in() {
    let server = Server::start(|request| match method(&request).as_str() {
        _ if request.path != "/mcp" => endless(200, "", vec![b' '; 2 << 20]),
        "tools/call" => Response::new(401, "").header("www-authenticate", "Bearer"),
        _ => mcp(&request),
    });
    let (home, model) = (Home::new().capped(), probing(1));
    configure(&home, &server, json!({}));
    home.run(&model, &[]).browser("false").ok();
    assert_contains(&model.last().tool_results()[0], &stating("oauth::fetch::MAX_BODY_BYTES", "larger than {MB} MB"));
}
