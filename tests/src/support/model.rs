//! A scripted model that speaks Chat Completions, and is as strict about tool calls as the real ones.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::server::{Piece, Request, Response, Server};

pub struct Model {
    server: Server,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// Answers each POST with the next step, and with an error once they run out.
    pub fn script(steps: impl IntoIterator<Item = Response>) -> Self {
        let steps: Vec<_> = steps.into_iter().collect();
        Self::new(move |index, _| steps.get(index).cloned().unwrap_or_else(|| error(400, "the script has ended")))
    }

    /// Answers each POST, numbered from 0, through `answer`.
    pub fn new(answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Self {
        Self::listing(json!([{"id": "test-model"}]), answer)
    }

    /// As `new`, with this list for `GET /v1/models`.
    pub fn listing(models: Value, answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let server = Server::start(move |request| {
            if request.method == "GET" {
                let status = if request.path.ends_with("/models") { 200 } else { 404 };
                return Response::json(status, json!({"data": models}));
            }
            let index = {
                let mut log = log.lock().unwrap();
                log.push(request.clone());
                log.len() - 1
            };
            if request.pairs_its_calls() { answer(index, &request) } else { error(400, "unpaired tool call") }
        });
        Self { server, requests }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.requests().pop().expect("a request")
    }
}

impl Request {
    pub fn messages(&self) -> Vec<Value> {
        self.json()["messages"].as_array().cloned().unwrap_or_default()
    }

    /// The text of each message with this role.
    pub fn texts(&self, role: &str) -> Vec<String> {
        let text = |content: &Value| match content {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        self.messages()
            .iter()
            .filter(|message| message["role"] == role)
            .map(|message| text(&message["content"]))
            .collect()
    }

    pub fn system(&self) -> String {
        self.texts("system").concat()
    }

    pub fn tool_results(&self) -> Vec<String> {
        self.texts("tool")
    }

    pub fn tool_names(&self) -> Vec<String> {
        let tools = self.json()["tools"].as_array().cloned().unwrap_or_default();
        tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Whether each call is answered before anything else is said, and each answer has its call.
    fn pairs_its_calls(&self) -> bool {
        let mut open = Vec::new();
        for message in self.messages() {
            if let Some(id) = message.get("tool_call_id") {
                let Some(at) = open.iter().position(|call| call == id) else { return false };
                open.remove(at);
            } else if open.is_empty() {
                open.extend(message["tool_calls"].as_array().into_iter().flatten().map(|call| call["id"].clone()));
            } else {
                return false;
            }
        }
        open.is_empty()
    }
}

/// One chunk of a stream.
pub fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

/// A whole stream: these deltas, the reason for stopping, and the size of the prompt.
pub fn reply(deltas: impl IntoIterator<Item = Value>, finish: &str, prompt_tokens: u64) -> Response {
    let end = [
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
        json!({"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 10}}),
    ];
    Response::events(deltas.into_iter().map(delta).chain(end)).then(Piece::Data(b"data: [DONE]\n\n".into()))
}

pub fn text(text: &str) -> Response {
    reply([json!({"content": text})], "stop", 100)
}

/// The delta of one whole tool call.
pub fn call_delta(index: usize, name: &str, arguments: &str) -> Value {
    let id = format!("call_{:x}", fastrand::u64(..));
    json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]})
}

/// Several calls in one reply.
pub fn calls(calls: &[(&str, Value)]) -> Response {
    let deltas =
        calls.iter().enumerate().map(|(index, (name, arguments))| call_delta(index, name, &arguments.to_string()));
    reply(deltas, "tool_calls", 100)
}

pub fn call(name: &str, arguments: Value) -> Response {
    calls(&[(name, arguments)])
}

pub fn shell(command: &str) -> Response {
    call("shell", json!({"command": command}))
}

pub fn error(status: u16, message: &str) -> Response {
    Response::json(status, json!({"error": {"message": message}}))
}
