//! A client of the Agent Client Protocol, on the binary's standard streams or on a WebSocket.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::WebSocket;

use super::{Output, Run};

pub const SECRET: &str = "a secret/of the tests";

enum Line {
    Stdio(Option<Child>, BufReader<std::process::ChildStdout>),
    Socket(Box<WebSocket<TcpStream>>),
}

pub struct Peer {
    line: Line,
    last_id: u64,
    /// Everything that has come.
    pub heard: Vec<Value>,
    /// The result to give for each method that the agent may call. Others get no answer.
    pub answers: Value,
}

/// A running `serve`.
pub struct Served {
    pub child: Child,
    /// `127.0.0.1:PORT`.
    pub address: String,
    pub stdout: BufReader<std::process::ChildStdout>,
}

impl Run {
    /// Starts a command line of `acp`.
    pub fn peer(mut self, abilities: Value) -> Peer {
        let mut child =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Peer::greet(Line::Stdio(Some(child), output), abilities)
    }

    /// Starts a command line of `serve`.
    pub fn served(self) -> Served {
        let mut command = self.env("BRANT_SERVER__SECRET_KEY", SECRET).command;
        command.args(["--port", "0", "--until-stdin-closes"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdout, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        stdout.read_line(&mut line).unwrap();
        Served { address: line.trim().split_once("://").expect("an address").1.into(), child, stdout }
    }
}

impl Served {
    pub fn socket(&self) -> WebSocket<TcpStream> {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
        let token = SECRET.replace(' ', "%20").replace('/', "%2F");
        tungstenite::client(format!("ws://{}/acp?token={token}", self.address), stream).unwrap().0
    }

    /// A client that takes the notifications beyond ACP.
    pub fn peer(&self) -> Peer {
        Peer::greet(Line::Socket(self.socket().into()), json!({"_meta": {"agent": {}}}))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

impl Peer {
    fn greet(line: Line, abilities: Value) -> Self {
        let mut peer = Self { line, last_id: 0, heard: Vec::new(), answers: json!({}) };
        peer.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": abilities}));
        peer
    }

    /// Answers every request for permission with this option.
    pub fn choose(&mut self, option: &str) {
        self.answers["session/request_permission"] = json!({"outcome": {"outcome": "selected", "optionId": option}});
    }

    pub fn write(&mut self, text: &str) {
        match &mut self.line {
            Line::Stdio(child, _) => writeln!(child.as_mut().unwrap().stdin.as_mut().unwrap(), "{text}").unwrap(),
            Line::Socket(socket) => socket.send(text.into()).unwrap(),
        }
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(&message.to_string());
    }

    /// Reads on until a message for which `is_it` holds, or gives an earlier one.
    #[track_caller]
    pub fn until(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        if let Some(earlier) = self.heard.iter().find(|message| is_it(message)) {
            return earlier.clone();
        }
        loop {
            let mut text = String::new();
            match &mut self.line {
                Line::Stdio(_, output) => {
                    assert!(output.read_line(&mut text).unwrap() > 0, "it ended: {:#?}", self.heard)
                }
                Line::Socket(socket) => match socket.read().unwrap() {
                    tungstenite::Message::Text(it) => text += &it,
                    _ => continue,
                },
            }
            let message: Value = serde_json::from_str(&text).unwrap();
            if let Some(result) = message["method"].as_str().and_then(|method| self.answers.get(method)) {
                self.send(json!({"id": message["id"], "result": result}));
            }
            self.heard.push(message.clone());
            if is_it(&message) {
                return message;
            }
        }
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    #[track_caller]
    pub fn reply_to(&mut self, id: u64) -> Value {
        self.until(|message| message["id"] == id && message["method"].is_null())
    }

    /// The whole reply.
    #[track_caller]
    pub fn attempt(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.reply_to(id)
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.attempt(method, params);
        assert_eq!(reply["error"], Value::Null, "{method}");
        reply["result"].take()
    }

    /// The message of the error that is expected.
    #[track_caller]
    pub fn refusal(&mut self, method: &str, params: Value) -> String {
        let reply = self.attempt(method, params);
        reply["error"]["message"].as_str().unwrap_or_else(|| panic!("{method} gave {reply}")).into()
    }

    #[track_caller]
    pub fn open(&mut self, folder: &Path) -> String {
        self.call("session/new", json!({"cwd": folder, "mcpServers": []}))["sessionId"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn load(&mut self, id: &str) -> Value {
        let listed = self.call("session/list", json!({}));
        let session = listed["sessions"].as_array().unwrap().iter().find(|session| session["sessionId"] == id);
        let folder = session.map_or(json!("/"), |session| session["cwd"].clone());
        self.call("session/load", json!({"sessionId": id, "cwd": folder, "mcpServers": []}))
    }

    pub fn begin_prompt(&mut self, id: &str, text: &str) -> u64 {
        self.begin("session/prompt", json!({"sessionId": id, "prompt": [{"type": "text", "text": text}]}))
    }

    /// Gives the reason for stopping.
    #[track_caller]
    pub fn prompt(&mut self, id: &str, text: &str) -> String {
        let request = self.begin_prompt(id, text);
        let reply = self.reply_to(request);
        reply["result"]["stopReason"].as_str().unwrap_or_else(|| panic!("{reply}")).into()
    }

    pub fn updates(&self, kind: &str) -> Vec<&Value> {
        self.heard.iter().map(|it| &it["params"]["update"]).filter(|update| update["sessionUpdate"] == kind).collect()
    }

    /// The text of all chunks of a kind.
    pub fn chunks(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    /// Closes the input of `acp`, and waits for its end.
    pub fn finish(mut self) -> Output {
        let Line::Stdio(child, _) = &mut self.line else { panic!("it is no child") };
        Output::of(child.take().unwrap())
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        if let Line::Stdio(Some(child), _) = &mut self.line {
            let _ = child.wait();
        }
    }
}
