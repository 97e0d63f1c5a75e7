//! `acp`, `serve` and embedding. The official clients, and ACP's schema, are in `tests/acp`.

mod app;
mod editor;
mod embedding;
mod history;
mod network;
mod plugins;
mod recipes;
mod setup;
mod steering;
mod typing;

use serde_json::{Value, json};

use crate::support::model::{self, call, delta, shell, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, Peer, assert_contains, wait_until};

fn editor(home: &Home, model: &Model, mode: &str) -> Peer {
    home.brant(&["acp"]).model(model).env("BRANT_MODE", mode).peer(json!({}))
}

/// A reply that begins and never ends.
fn stalling(start: &str) -> Response {
    Response::events([delta(json!({"content": start}))]).then(Piece::Stall)
}

fn is_update(message: &Value, kind: &str) -> bool {
    message["params"]["update"]["sessionUpdate"] == kind
}
