//! A scripted agent, behind the test host's process service.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use brant_sdk::Error;
use brant_sdk::process::{
    Exit, KillProcess, ReadProcess, Received, STDERR, STDOUT, Spawn, Spawned, WaitProcess, Waited, WriteProcess,
};
use brant_sdk::testing::TestHost;
use brant_sdk::wire::Empty;
use serde_json::{Value, json};

pub const CRASH: &str = "crash";

#[derive(Default)]
struct State {
    /// For each prompt, what is sent in answer. A response gets its id here.
    turns: VecDeque<Vec<Value>>,
    /// Each process's unread messages.
    unread: Vec<VecDeque<Value>>,
    heard: Vec<(u64, Value)>,
    prompt_id: Value,
}

#[derive(Clone)]
pub struct Agent(Arc<Mutex<State>>);

impl Agent {
    pub fn new(turns: impl IntoIterator<Item = Vec<Value>>) -> Self {
        Self(Arc::new(Mutex::new(State { turns: turns.into_iter().collect(), ..State::default() })))
    }

    /// `offer` is its answer to `session/new`, less the id.
    pub fn host(&self, offer: Value) -> TestHost {
        let [spawns, writes, reads] = [(); 3].map(|()| self.0.clone());
        TestHost::new(crate::PLUGIN)
            .service(move |_: Spawn| {
                let unread = &mut spawns.lock().unwrap().unread;
                unread.push(VecDeque::from([json!("a banner")]));
                Ok(Spawned { process: unread.len() as u64 - 1, pid: 1 })
            })
            .service_with_blob(move |write: WriteProcess, bytes| {
                writes.lock().unwrap().hear(write.process, serde_json::from_slice(bytes)?, &offer);
                Ok((Empty {}, Vec::new()))
            })
            .service_with_blob(move |read: ReadProcess, _| reads.lock().unwrap().read(read.process))
            .service(|wait: WaitProcess| {
                Ok(Waited { exit: (wait.timeout_ms != Some(0)).then_some(Exit { code: Some(3), signal: None }) })
            })
            .service(|_: KillProcess| Ok(Empty {}))
    }

    /// The parameters of each request for `method`, or for none the answers, each after its process's number.
    pub fn heard(&self, method: Option<&str>) -> Vec<(u64, Value)> {
        let heard = &self.0.lock().unwrap().heard;
        let found = heard.iter().filter(|(_, message)| message["method"].as_str() == method);
        found.map(|(process, message)| (*process, message[method.map_or("result", |_| "params")].clone())).collect()
    }
}

impl State {
    fn hear(&mut self, process: u64, message: Value, offer: &Value) {
        let mut id = message["id"].clone();
        let answers = match message["method"].as_str() {
            None => Vec::new(),
            Some("initialize") => vec![json!({"result": {"protocolVersion": 1}})],
            Some("session/new") => {
                let mut result = offer.clone();
                result["sessionId"] = json!("s");
                vec![json!({"result": result})]
            }
            Some("session/prompt") => {
                self.prompt_id = id.clone();
                self.turns.pop_front().unwrap()
            }
            Some("session/cancel") => {
                id = self.prompt_id.clone();
                vec![json!({"result": {"stopReason": "cancelled"}})]
            }
            Some(_) => vec![json!({"result": {}})],
        };
        for mut answer in answers {
            if answer.get("result").or(answer.get("error")).is_some() {
                answer["id"] = id.clone();
            }
            self.unread[process as usize].push_back(answer);
        }
        self.heard.push((process, message));
    }

    fn read(&mut self, process: u64) -> brant_sdk::Result<(Received, Vec<u8>)> {
        let unread = &mut self.unread[process as usize];
        let from = |descriptor| Received { descriptor, ..Received::default() };
        Ok(match unread.pop_front().ok_or_else(|| Error::other("the script has run out"))? {
            Value::Null => (Received { closed: true, ..Received::default() }, Vec::new()),
            Value::String(line) if line == CRASH => {
                unread.extend([Value::Null, Value::Null]);
                (from(STDERR), b"out of memory\n".into())
            }
            Value::String(line) => (from(STDOUT), format!("{line}\n").into()),
            message => (from(STDOUT), format!("{message}\r\n").into()),
        })
    }
}
