//! Telling whether it was the sandbox that stopped a call.

use std::path::Path;

use brant_base::sync::lock;
use brant_sdk::guard::Action;
use brant_sdk::{Content, ToolResult};

use super::Sandbox;
use super::proxy::Proxy;
use crate::confine::layers::Access;

/// The kernel does not say when it stops a program, so these words of the C library and of common tools are our clues.
const WRITE_CLUES: [&str; 3] = ["read-only file system", "resource busy", "erofs"];
const ACCESS_CLUES: [&str; 3] = ["permission denied", "operation not permitted", "eacces"];
const NETWORK_CLUES: [&str; 11] = [
    "network is unreachable",
    "connection refused",
    "could not resolve",
    "couldn't resolve",
    "failure in name resolution",
    "name or service not known",
    "failed to connect",
    "couldn't connect",
    "could not connect",
    "eai_again",
    "econnrefused",
];

impl Sandbox {
    /// What it has kept from a call, as far as that can be told.
    pub fn why_stopped(&self, action: &Action, result: &ToolResult) -> Option<String> {
        let refused = lock(&self.state).proxy.as_ref().and_then(Proxy::take_refused);
        let by_host = refused.map(|host| format!("{host} is not among the hosts that tools may reach"));
        by_path(self, action).or(by_host).or_else(|| by_output(&action.working_dir, self, action, result))
    }
}

fn by_path(sandbox: &Sandbox, action: &Action) -> Option<String> {
    let hidden = action.preview.reads.iter().find(|path| sandbox.access(path) == Access::Hidden);
    let fixed = || action.preview.writes.iter().find(|path| sandbox.access(path) != Access::Write);
    let hidden = hidden.map(|path| format!("{} is hidden", path.display()));
    hidden.or_else(|| Some(format!("{} is not writable", fixed()?.display())))
}

fn by_output(working_dir: &Path, sandbox: &Sandbox, action: &Action, result: &ToolResult) -> Option<String> {
    // A command can succeed though a part of it was stopped.
    if !result.is_error && action.preview.command.is_none() {
        return None;
    }
    let text = Content::join_text(&result.content);
    let lower = text.to_ascii_lowercase();
    let has = |clues: &[&str]| clues.iter().any(|clue| lower.contains(clue));
    let named_hidden = || {
        let state = lock(&sandbox.state);
        let mut hidden =
            state.live_layers.layers.iter().filter(|layer| layer.access == Access::Hidden).map(|it| &it.path);
        let short = |path: &Path| path.strip_prefix(working_dir).unwrap_or(path).display().to_string();
        hidden.find(|path| text.contains(&short(path)) && path.exists()).cloned()
    };
    if has(&WRITE_CLUES) {
        Some("it seems to have tried to change what is not writable".into())
    } else if let Some(path) = (has(&ACCESS_CLUES) || has(&["no such file"])).then(named_hidden).flatten() {
        Some(format!("{} is hidden", path.display()))
    } else if !sandbox.network && has(&NETWORK_CLUES) {
        Some("it may have needed the network, which is off".into())
    } else {
        has(&ACCESS_CLUES).then(|| "it may have needed a file, a socket or a right that is withheld".into())
    }
}
