//! What the specification asks of a client beyond plain calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use super::remote::{configure, mcp, method, probing};
use crate::support::server::{Piece, Request, Response, Server};
use crate::support::{Home, Model, Output, assert_contains, model};

fn result(request: &Request, mut result: Value) -> Response {
    for (key, usual) in
        [("resultType", json!("complete")), ("ttlMs", json!(3_600_000)), ("cacheScope", json!("private"))]
    {
        result.as_object_mut().unwrap().entry(key).or_insert(usual);
    }
    Response::json(200, json!({"jsonrpc": "2.0", "id": request.json()["id"], "result": result}))
}

fn refusal(request: &Request, error: Value) -> Response {
    Response::json(200, json!({"jsonrpc": "2.0", "id": request.json()["id"], "error": error}))
}

fn tools(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).collect()
}

/// A server of revision 2026-07-28 with the tool `probe`. `answer` takes the nth request for the method `special`.
fn recent(special: &'static str, answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |request| match method(&request).as_str() {
        name if name == special => answer(count.fetch_add(1, SeqCst), &request),
        "server/discover" => {
            result(&request, json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}))
        }
        "tools/list" => result(&request, json!({"tools": tools(&["probe"])})),
        _ => mcp(&request),
    })
}

fn run(server: &Server, model: &Model) -> Output {
    let home = Home::new();
    configure(&home, server, json!({}));
    home.run(model, &["--max-turns", "100"]).ok()
}

/// A model that keeps calling until it is offered the tool `new`, and so fails the run if it never is.
fn awaiting_the_new_tool() -> Model {
    Model::new(|_, request| {
        if request.tool_names().contains(&"far__new".into()) {
            return model::text("done");
        }
        std::thread::sleep(Duration::from_millis(100));
        model::call("far__probe", json!({}))
    })
}

fn offered(model: &Model) -> Vec<String> {
    model.last().tool_names().into_iter().filter(|name| name.starts_with("far__")).collect()
}

#[test]
fn tools_are_listed_again_when_their_time_is_up_and_after_a_failure() {
    let server = recent("tools/list", |count, request| match count {
        0 => result(request, json!({"tools": tools(&["probe"]), "ttlMs": 100})),
        1 => refusal(request, json!({"code": -32603, "message": "busy"})),
        _ => result(request, json!({"tools": tools(&["probe", "new"])})),
    });
    assert_contains(&run(&server, &awaiting_the_new_tool()).stderr, "keeping its earlier tools");
}

#[test]
fn a_cursor_may_repeat_but_a_page_may_not() {
    let server = recent("tools/list", |count, request| {
        let next = (count < 3).then_some("more");
        result(request, json!({"tools": tools(&[["a", "b", "c", "d"][count]]), "nextCursor": next}))
    });
    let model = probing(0);
    run(&server, &model);
    assert_eq!(offered(&model), ["far__a", "far__b", "far__c", "far__d"]);

    let stuck =
        recent("tools/list", |_, request| result(request, json!({"tools": tools(&["a"]), "nextCursor": "more"})));
    let model = probing(0);
    assert_contains(&run(&stuck, &model).stderr, "its list of tools repeats a page");
    assert_eq!(offered(&model), ["far__a"]);
}

#[test]
fn a_subscription_that_drops_is_opened_again() {
    let subscriptions = AtomicUsize::new(0);
    let server = Server::start(move |request| match method(&request).as_str() {
        "server/discover" => {
            let capabilities = json!({"tools": {"listChanged": true}});
            result(&request, json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}))
        }
        "subscriptions/listen" => {
            let meta = json!({"io.modelcontextprotocol/subscriptionId": request.json()["id"]});
            let params = json!({"_meta": meta, "notifications": {"toolsListChanged": true}});
            let event =
                json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params});
            let is_first = subscriptions.fetch_add(1, SeqCst) == 0;
            Response::events([event]).then(if is_first { Piece::Cut } else { Piece::Stall })
        }
        "tools/list" if subscriptions.load(SeqCst) > 1 => result(&request, json!({"tools": tools(&["probe", "new"])})),
        "tools/list" => result(&request, json!({"tools": tools(&["probe"])})),
        _ => mcp(&request),
    });
    let model = awaiting_the_new_tool();
    run(&server, &model);
    assert_eq!(offered(&model), ["far__probe", "far__new"]);
}

#[test]
fn a_server_that_needs_only_time_is_asked_until_it_answers() {
    let server = recent("tools/call", |count, request| match count {
        0..12 => result(request, json!({"resultType": "input_required", "requestState": count.to_string()})),
        _ => result(request, json!({"content": [{"type": "text", "text": request.json()["params"]["requestState"]}]})),
    });
    let model = probing(1);
    run(&server, &model);
    assert_eq!(model.last().tool_results(), ["11"]);
}

#[test]
fn a_result_is_held_to_its_output_schema() {
    let server = Server::start(|request| match method(&request).as_str() {
        "tools/list" => {
            let schema = json!({"type": "object", "properties": {"count": {"type": "integer"}}});
            result(&request, json!({"tools": [{"name": "probe", "inputSchema": {}, "outputSchema": schema}]}))
        }
        "tools/call" => {
            let data = &request.json()["params"]["arguments"];
            result(
                &request,
                json!({"content": [{"type": "text", "text": data.to_string()}], "structuredContent": data}),
            )
        }
        _ => mcp(&request),
    });
    let calls = [json!({"count": 2}), json!({"count": "two"})].map(|data| model::call("far__probe", data));
    let model = Model::script(calls.into_iter().chain([model::text("done")]));
    run(&server, &model);
    let results = model.last().tool_results();
    assert_eq!(results[0], r#"{"count":2}"#);
    assert_contains(&results[1], "does not fit the tool's own output schema:\nat `/count`: want integer");
}

#[test]
fn an_address_that_the_user_must_visit_reaches_them() {
    const URL: &str = "https://example.invalid/connect";
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let server = Server::start(move |request| {
        if method(&request) != "tools/call" || counted.fetch_add(1, SeqCst) >= 2 {
            return mcp(&request);
        }
        let page = json!({"mode": "url", "elicitationId": "1", "url": URL, "message": "Connect your account."});
        refusal(&request, json!({"code": -32042, "message": "More is needed", "data": {"elicitations": [page]}}))
    });
    let model = probing(1);
    assert_contains(&run(&server, &model).stderr, &format!("Connect your account. Visit {URL}"));
    assert_contains(&model.last().tool_results()[0], URL);

    let (home, model) = (Home::new(), probing(1));
    configure(&home, &server, json!({}));
    let agent = home.brant(&["acp"]).model(&model).browser("sh -c 'echo \"$0\" > opened'");
    let mut editor = agent.peer(json!({"elicitation": {"form": {}}}));
    editor.answers["elicitation/create"] = json!({"action": "accept", "content": {}});
    let session = editor.open(&home.path("work"));
    editor.prompt(&session, "go");
    assert_eq!((model.last().tool_results(), calls.load(SeqCst)), (vec!["{}".into()], 3));
    crate::support::wait_until("the browser opens", || home.path("work/opened").exists());
}
