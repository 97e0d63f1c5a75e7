//! A scripted model. What it does is written in the task, between `<<` and `>>`:
//!
//! - `$ COMMAND` has it call the shell first, and `delegate` the sub-recipe `sub`;
//! - `#hold` keeps its last reply back, and `#fail` makes that an error, until the test says otherwise.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Default)]
pub struct Model {
    pub port: u16,
    /// The task of each conversation that has begun.
    pub tasks: Mutex<Vec<String>>,
    pub held: AtomicUsize,
    pub is_released: AtomicBool,
    pub is_mended: AtomicBool,
}

impl Model {
    pub fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Arc::new(Self { port: listener.local_addr().unwrap().port(), ..Self::default() });
        let shared = model.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let model = shared.clone();
                std::thread::spawn(move || model.serve(stream));
            }
        });
        model
    }

    /// In alphabetical order.
    pub fn tasks(&self) -> Vec<String> {
        let mut tasks = self.tasks.lock().unwrap().clone();
        tasks.sort();
        tasks
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let mut body = vec![0; header("content-length: ").parse().unwrap_or_default()];
        reader.read_exact(&mut body)?;
        let request: Value = serde_json::from_slice(&body)?;
        let (status, kind, body) = match self.reply(&request) {
            Some(delta) => {
                let finish = if delta.get("tool_calls").is_some() { "tool_calls" } else { "stop" };
                let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
                let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": usage});
                (200, "text/event-stream", format!("data: {chunk}\n\ndata: [DONE]\n\n"))
            }
            None => {
                let message = format!("no luck with {}", header("authorization: "));
                (400, "application/json", json!({"error": {"message": message}}).to_string())
            }
        };
        stream.write_all(
            format!("HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n{body}").as_bytes(),
        )
    }

    fn reply(&self, request: &Value) -> Option<Value> {
        let messages = request["messages"].as_array()?;
        let content = &messages.iter().find(|message| message["role"] == "user")?["content"];
        let task = content.as_str().or(content[0]["text"].as_str())?.split_once("<<")?.1.rsplit_once(">>")?.0;
        let call = |name: &str, arguments: Value| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            Some(json!({"tool_calls": [{"index": 0, "id": format!("call_{}", messages.len()), "function": function}]}))
        };
        if messages.iter().all(|message| message["role"] != "tool") {
            self.tasks.lock().unwrap().push(task.into());
            if let Some(command) = task.strip_prefix("$ ") {
                return call("shell", json!({"command": command}));
            } else if task.starts_with("delegate") {
                return call("delegate", json!({"source": "sub"}));
            }
        }
        if task.contains("#hold") {
            self.held.fetch_add(1, SeqCst);
            while !self.is_released.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        if task.contains("#fail") && !self.is_mended.load(SeqCst) {
            return None;
        }
        match request["tools"].to_string().contains("recipe__final_output") {
            true => call("recipe__final_output", json!({"echo": task})),
            false => Some(json!({"content": task})),
        }
    }
}
