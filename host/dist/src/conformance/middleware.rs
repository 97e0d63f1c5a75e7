//! The requests with which middleware is tried: one for each point that it lists.

use brant_sdk::manifest::MiddlewareInfo;
use brant_sdk::middleware::{
    CompleteSlash, GetStatus, OnCall, OnCompact, OnEdit, OnPrompt, OnReply, OnRequest, OnResult, OnStart, OnStop,
    OnStream, Point, RunSlash,
};
use serde_json::{Value, json};

use super::probe::Probe;

/// `action` is a tool call. The slash command is none of the manifest's, and has no arguments.
pub fn probes(offer: &MiddlewareInfo, action: &Value) -> Vec<Probe> {
    let message =
        |role| json!({"role": role, "parts": [{"type": "text", "text": "\u{0} \\ \u{1f600}"}, {"type": "hologram"}]});
    let output = json!({"id": "call_1", "name": "shell", "content": []});
    let mut probes = Vec::new();
    for point in &offer.points {
        let probe = match point {
            Point::Start => Probe::of::<OnStart>(json!({})),
            Point::Prompt => Probe::of::<OnPrompt>(json!({"message": message("user")})),
            Point::Request => {
                let messages = [json!({"index": 0, "message": message("user")})];
                Probe::of::<OnRequest>(json!({"is_restart": true, "system": "Be brief.", "messages": messages}))
            }
            Point::Reply => Probe::of::<OnReply>(json!({"message": message("assistant")})),
            Point::Call => Probe::of::<OnCall>(action.clone()),
            Point::Result => Probe::of::<OnResult>(json!({"action": action, "output": output})),
            Point::Stream => Probe::of::<OnStream>(json!({"text": "So far"})),
            Point::Edit => Probe::of::<OnEdit>(json!({"paths": [], "diffs": []})),
            Point::Compact => Probe::of::<OnCompact>(json!({"messages": [message("user"), message("assistant")]})),
            Point::Stop => Probe::of::<OnStop>(json!({"text": "Done.", "times_sent_back": 0})),
            Point::Slash => Probe::of::<RunSlash>(json!({"name": "from-a-later-version", "arguments": ""})),
            Point::Status => Probe::of::<GetStatus>(json!({})),
            _ => continue,
        };
        probes.push(probe.required());
    }
    for command in &offer.commands {
        probes.push(Probe::of::<CompleteSlash>(json!({"name": command.name, "arguments": ""})));
    }
    probes
}
