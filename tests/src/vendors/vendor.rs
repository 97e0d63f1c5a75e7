//! A scripted server for any [`Wire`], as strict about the order of a history as the real ones.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::streams::Reply;
use super::wires::Wire;
use crate::support::server::{Piece, Request, Response, Server};
use crate::support::{Home, Run};

/// Names a folder that gets every chat request, for `tests/vendors/check_requests.py`.
const RECORD: &str = "VENDOR_REQUESTS";

pub struct Vendor {
    wire: &'static Wire,
    server: Server,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Wire {
    pub fn reply(&self, reply: &Reply) -> Response {
        pieces((self.stream)(reply))
    }

    pub fn says(&self, text: &'static str) -> Response {
        self.reply(&Reply::text(text))
    }

    /// A reply as far as the text "Hal", the first half of "Halfway".
    pub fn half(&self) -> Response {
        let mut events = (self.stream)(&Reply::text("Halfway"));
        events.truncate(events.iter().position(|event| event.windows(4).any(|bytes| bytes == b"fway")).unwrap());
        pieces(events)
    }
}

/// Small chunks, so that events and characters are split.
fn pieces(events: Vec<Vec<u8>>) -> Response {
    let pieces = events.concat().chunks(41).map(|bytes| Piece::Data(bytes.into())).collect();
    Response { status: 200, headers: Vec::new(), pieces }
}

impl Vendor {
    pub fn script(wire: &'static Wire, steps: impl IntoIterator<Item = Response>) -> Self {
        Self::sized(wire, 200_000, steps)
    }

    /// Reports `context` as the model's size, answers a request for a summary with `NOTES`, and others with `steps`.
    pub fn sized(wire: &'static Wire, context: u64, steps: impl IntoIterator<Item = Response>) -> Self {
        let steps = Mutex::new(Vec::from_iter(steps).into_iter());
        let next = move || steps.lock().unwrap().next().unwrap_or_else(|| refusal("the script has ended"));
        Self::answering(wire, context, move |_| next())
    }

    /// As `sized`, with `answer` in place of steps.
    pub fn answering(
        wire: &'static Wire,
        context: u64,
        answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let server = Server::start(move |request| {
            if request.method == "GET" || request.path.ends_with("/api/show") {
                return wire.describe.map_or(refusal("no such path"), |answer| Response::json(200, answer(context)));
            }
            record(wire, &request);
            log.lock().unwrap().push(request.clone());
            match broken_rule(wire, &request.json()) {
                Some(rule) => refusal(rule),
                None if request.text().contains("You keep notes") => wire.says("NOTES"),
                None => answer(&request),
            }
        });
        Self { wire, server, requests }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// `run -t go` against this server, with more arguments.
    pub fn run(&self, home: &Home, args: &[&str]) -> Run {
        self.run_model(home, self.wire.model, args)
    }

    pub fn run_model(&self, home: &Home, model: &str, args: &[&str]) -> Run {
        let run =
            home.brant(&[&["run", "-t", "go", "--provider", self.wire.provider, "--model", model], args].concat());
        run.env(self.wire.host, self.url()).env("BRANT_RETRY_DELAY_MS", "1").with(self.wire.env)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.requests().pop().expect("a request")
    }

    /// The entries of the last request's history that the model wrote.
    pub fn models_entries(&self) -> Vec<Value> {
        list(&self.last().json()[self.wire.history]).iter().filter(|entry| is_models(entry)).cloned().collect()
    }
}

impl Request {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }
}

impl Run {
    pub fn with(self, variables: &[(&str, &str)]) -> Self {
        variables.iter().fold(self, |run, (name, value)| run.env(name, value))
    }
}

pub fn refusal(message: &str) -> Response {
    Response::json(400, json!({"error": {"message": message}}))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_models(entry: &Value) -> bool {
    ["assistant", "model"].iter().any(|role| entry["role"] == *role)
        || ["reasoning", "function_call"].iter().any(|kind| entry["type"] == *kind)
}

/// The vendors' types check only shapes, so the rules on order and ids are here.
fn broken_rule(wire: &Wire, body: &Value) -> Option<&'static str> {
    let entries = list(&body[wire.history]);
    let is_strict = ["messages", "vertex-messages", "converse"].contains(&wire.format);
    let mut open: Vec<&str> = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let blocks = || ["content", "parts", "tool_calls"].into_iter().flat_map(|key| list(&entry[key])).chain([entry]);
        let (calls, results): (Vec<_>, Vec<_>) =
            (blocks().filter_map(call_id).collect(), blocks().filter_map(result_id).collect());
        let first_call = blocks().find(|block| call_id(block).is_some());
        let is_plain = |id: &&str| id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let rules = [
            (is_strict && is_models(entry) != (index % 2 == 1), "roles must alternate"),
            (is_strict && !calls.iter().all(is_plain), "a call's id has other characters"),
            (is_strict && blocks().any(|block| block["text"] == ""), "text must not be empty"),
            (!open.starts_with(&results), "a result has no call"),
            (!open.is_empty() && calls.is_empty() && results.is_empty(), "a call has no result"),
            (
                wire.format == "gemini" && !results.is_empty() && list(&entry["parts"]).len() != open.len(),
                "results must stand alone",
            ),
            (
                wire.format == "gemini"
                    && body["generationConfig"]["thinkingConfig"].is_object()
                    && first_call.is_some_and(|call| call["thoughtSignature"].is_null()),
                "a call has no signature",
            ),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(is_broken, _)| *is_broken) {
            return Some(rule);
        }
        open.drain(..results.len());
        open.extend(calls);
    }
    (!open.is_empty() || entries.last().is_none_or(is_models)).then_some("the user must speak last")
}

fn call_id(block: &Value) -> Option<&str> {
    let pointer = match block["type"].as_str() {
        Some("function_call") => "/call_id",
        kind if kind == Some("tool_use") || block["function"].is_object() => "/id",
        _ if block["toolUse"].is_object() => "/toolUse/toolUseId",
        _ => "/functionCall/name",
    };
    block.pointer(pointer)?.as_str()
}

fn result_id(block: &Value) -> Option<&str> {
    let own = ["/tool_call_id", "/tool_use_id", "/toolResult/toolUseId", "/functionResponse/name"];
    let mut pointers = own.into_iter().chain((block["type"] == "function_call_output").then_some("/call_id"));
    pointers.find_map(|pointer| block.pointer(pointer)?.as_str())
}

fn record(wire: &Wire, request: &Request) {
    if let Some(folder) = std::env::var_os(RECORD) {
        // After a 404 from the Responses API, the provider tries Chat Completions.
        let format = if request.path.ends_with("/chat/completions") { "chat" } else { wire.format };
        let record =
            json!({"format": format, "path": request.path, "headers": request.headers, "body": request.text()});
        let file = std::path::Path::new(&folder).join(format!("{}-{:x}.json", wire.format, fastrand::u64(..)));
        std::fs::write(file, record.to_string()).unwrap();
    }
}
