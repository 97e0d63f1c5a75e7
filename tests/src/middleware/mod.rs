//! `middleware/1` in the real host.

mod commands;
mod examples;
mod failures;
mod limits;
mod points;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::model::{call, calls, shell, text};
use crate::support::{ACCEPT, Home, Model, assert_contains, plugins};

/// Builds `tests/plugins/canned.c`.
struct Canned {
    manifest: Value,
    replies: String,
    notes: PathBuf,
}

impl Canned {
    fn named(name: &str) -> Self {
        let manifest = json!({"name": name, "version": "1.0.0", "interfaces": ["middleware/1"],
            "needs": {"conversation": true}, "middleware": [{"id": name, "points": []}]});
        Self { manifest, replies: String::new(), notes: PathBuf::new() }
    }

    /// Sets a field of its entry under `middleware`.
    fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.manifest["middleware"][0][field] = value.into();
        self
    }

    /// Adds a result for `point`. The last one for a point is given again and again.
    fn at(self, point: &str, result: Value) -> Self {
        self.replying(point, &json!({"result": result}).to_string())
    }

    fn failing_at(self, point: &str) -> Self {
        self.replying(point, r#"{"error":{"kind":"transient","message":"it broke"}}"#)
    }

    fn replying(mut self, point: &str, reply: &str) -> Self {
        let points = self.manifest["middleware"][0]["points"].as_array_mut().unwrap();
        if !["open", "complete"].contains(&point) && !points.contains(&point.into()) {
            points.push(point.into());
        }
        let method = if point == "open" { point.into() } else { format!("middleware/{point}") };
        self.replies += &format!("{{{}, {}, 0}},", json!(method), json!(reply));
        self
    }

    /// Has it note its requests, for [`heard`].
    fn noting(self, home: &Home) -> Self {
        Self { notes: home.path("heard"), ..self }
    }

    fn build(self) -> PathBuf {
        let manifest = format!("-DMANIFEST={}", json!(self.manifest.to_string()));
        plugins::c(
            "canned",
            &[manifest, format!("-DREPLIES={}", self.replies), format!("-DNOTES={}", json!(self.notes))],
        )
    }
}

/// The parameters of each request at `point`.
fn heard(home: &Home, point: &str) -> Vec<Value> {
    let notes = home.read("heard");
    let requests = notes.lines().filter_map(|line| line.strip_prefix(&format!("middleware/{point} ")));
    requests.map(|json| serde_json::from_str::<Value>(json).unwrap()["params"].take()).collect()
}

/// Installs a plugin that is not trusted, so that it runs isolated.
fn install(home: &Home, file: &std::path::Path) -> String {
    let output = home.brant(&["plugin", "install", ACCEPT, file.to_str().unwrap()]).ok();
    output.stdout + &output.stderr
}

/// What the log of the latest session says that middleware has changed.
fn changes(home: &Home) -> Vec<brant_store::entry::Change> {
    let store = brant_store::session::Store::open(&home.path(".local/share/brant/sessions")).unwrap();
    let session = store.find(&Default::default()).unwrap();
    store.entries(&session.id).unwrap().into_iter().flat_map(|entry| entry.meta.changes).collect()
}

fn message(role: &str, text: &str) -> Value {
    json!({"role": role, "parts": [{"type": "text", "text": text}]})
}

fn bodies(model: &Model) -> String {
    model.requests().into_iter().map(|request| String::from_utf8(request.body).unwrap()).collect()
}
