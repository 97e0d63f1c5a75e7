//! The plugin through its ABI, on the SDK's test host. What needs the loop or a socket is in the black-box tests.

mod addresses;
mod replies;
mod requests;

use brant_sdk::provider::ChatRequest;
use brant_sdk::testing::{HttpReply, HttpRequest, TestHost};
use serde_json::{Value, json};

/// A server that says "ok" in the format that it is asked in.
fn agreeable(request: &HttpRequest) -> HttpReply {
    match request.json().get("input") {
        Some(_) => HttpReply::json(200, json!({"output": [{"type": "message", "content": "ok"}]})),
        None => HttpReply::json(200, json!({"choices": [{"message": {"content": "ok"}}]})),
    }
}

/// The provider `id`, with each of `keys` as a setting or a secret.
fn provider(id: &str, keys: &[(&str, &str)]) -> TestHost {
    let host = TestHost::new(crate::PLUGIN).id(id).server(agreeable);
    keys.iter().fold(host, |host, &(name, value)| host.setting(name, value).secret(name, value))
}

fn openai() -> TestHost {
    provider("openai", &[("OPENAI_API_KEY", "key")])
}

/// What goes over the wire for `request`, a `ChatRequest` as JSON.
#[track_caller]
fn sent(host: TestHost, request: Value) -> HttpRequest {
    let instance = host.open().unwrap();
    instance.call(&serde_json::from_value::<ChatRequest>(request).unwrap()).unwrap();
    instance.requests().pop().unwrap()
}
