//! Temporal's dev server, on loopback.

use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use crate::home::{Home, Running, until};
use crate::model::Model;

pub struct Server {
    process: Option<Running>,
    port: u16,
    /// The machine that it runs on.
    home: Home,
}

/// It picks free ports some time before it binds them, and dies if another test has taken one meanwhile.
const LAUNCHES: usize = 5;

impl Server {
    pub fn start() -> Self {
        let mut server = Self { process: None, port: 0, home: Home::new() };
        server.launch_on(|| TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        server
    }

    /// Kills it, and starts it again on the same database.
    pub fn restart(&mut self) {
        let port = self.port;
        self.launch_on(|| port);
    }

    fn launch_on(&mut self, port: impl Fn() -> u16) {
        self.process = None;
        let mut said = String::new();
        for _ in 0..LAUNCHES {
            self.port = port();
            let mut process = self.launch();
            let mut has_ended = || process.child.try_wait().unwrap().is_some();
            until("the server is up", || {
                has_ended() || self.cli(&["workflow", "count"]).output().unwrap().status.success()
            });
            if !has_ended() {
                self.process = Some(process);
                return;
            }
            said = process.said().stderr;
        }
        panic!("{said}");
    }

    fn launch(&self) -> Running {
        let mut command = self.home.command("temporal");
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &self.port.to_string()]);
        command.args([
            "--db-filename",
            "t.db",
            "--sqlite-pragma",
            "journal_mode=wal",
            "--sqlite-pragma",
            "synchronous=off",
        ]);
        // So that a namespace can have a short retention period, and is held to it.
        for value in [r#"system.namespaceMinRetentionLocal="1s""#, r#"history.retentionTimerJitterDuration="1s""#] {
            command.args(["--dynamic-config-value", value]);
        }
        self.home.spawn(command)
    }

    pub fn add_namespace(&self, name: &str, retention: &str) {
        self.home.spawn(self.cli(&["operator", "namespace", "create", "-n", name, "--retention", retention])).ends(0);
        until("the namespace is in use", || {
            self.cli(&["workflow", "count", "-n", name]).output().unwrap().status.success()
        });
    }

    pub fn has_workflow(&self, namespace: &str, id: &str) -> bool {
        self.cli(&["workflow", "describe", "-n", namespace, "-w", id]).output().unwrap().status.success()
    }

    /// One more machine that uses this server.
    pub fn machine(&self) -> Home {
        let mut home = Home::with(self.model());
        home.variables.push(("BRANT_FLEET_TEMPORAL", self.address()));
        home
    }

    pub fn model(&self) -> Arc<Model> {
        self.home.model.clone()
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The history of every run of every workflow, as Temporal's own client shows it with payloads decoded.
    pub fn histories(&self) -> Vec<Value> {
        let json = |args: &[&str]| -> Value {
            serde_json::from_str(&self.home.spawn(self.cli(&[args, &["-o", "json"]].concat())).ends(0).stdout).unwrap()
        };
        let history = |run: &Value| {
            let (id, run) = (run["execution"]["workflowId"].as_str(), run["execution"]["runId"].as_str());
            let mut history = json(&["workflow", "show", "-w", id.unwrap(), "-r", run.unwrap()]);
            decode(&mut history);
            history
        };
        json(&["workflow", "list"]).as_array().unwrap().iter().map(history).collect()
    }

    fn cli(&self, args: &[&str]) -> Command {
        let mut command = self.home.command("temporal");
        command.args(args).args(["--address", &self.address()]);
        command
    }
}

fn decode(value: &mut Value) {
    match value {
        Value::Object(payload)
            if payload.contains_key("metadata") && payload.get("data").is_some_and(Value::is_string) =>
        {
            use base64::Engine;
            let bytes = base64::prelude::BASE64_STANDARD.decode(payload["data"].as_str().unwrap()).unwrap();
            payload["data"] = String::from_utf8(bytes).unwrap().into();
        }
        Value::Object(fields) => fields.values_mut().for_each(decode),
        Value::Array(items) => items.iter_mut().for_each(decode),
        _ => {}
    }
}
