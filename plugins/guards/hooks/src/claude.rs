//! Hooks that were written for Claude Code. Their scripts look for its names of tools and fields, and a script that
//! finds none lets everything through.

use std::path::PathBuf;
use std::time::Duration;

use brant_sdk::guard::{Action, own_tool_names};
use brant_sdk::service::Bundle;
use regex::{Regex, RegexBuilder};
use serde_json::Value;

/// Where several stand for one of our tools, the usual one comes first.
const TOOLS: [&str; 14] = [
    "Bash",
    "BashOutput",
    "Read",
    "Write",
    "Edit",
    "MultiEdit",
    "Grep",
    "Glob",
    "LS",
    "Task",
    "Agent",
    "TodoWrite",
    "Skill",
    "WebFetch",
];
/// Our arguments, and what it calls them.
const ARGUMENTS: [(&str, &str); 4] =
    [("before", "old_string"), ("after", "new_string"), ("instructions", "prompt"), ("source", "subagent_type")];

/// What it gives a hook that sets no `timeout`.
pub const TIMEOUT: Duration = Duration::from_secs(600);

/// Whether the hooks are in its own settings or plugins, and so were written for it alone.
pub fn owns(bundle: &Bundle) -> bool {
    bundle.dir.ends_with(".claude") || bundle.dir.ancestors().any(|dir| dir.ends_with(".claude/plugins"))
}

/// The folder whose `.claude` the bundle is. The user's own is named `~/.claude`.
pub fn project_of(bundle: &Bundle) -> Option<PathBuf> {
    bundle.dir.parent().filter(|_| bundle.name == ".claude" && owns(bundle)).map(Into::into)
}

/// A matcher as a regular expression. For tools it may also be a list of names, such as `Edit, Write`.
pub fn matcher(written: &str, event: &str) -> Result<Regex, regex::Error> {
    let is_list = event.contains("ToolUse") && written.chars().all(|c| c.is_alphanumeric() || "_-,| ".contains(c));
    let names = written.split([',', '|']).map(str::trim).filter(|name| !name.is_empty());
    let pattern = if is_list { names.collect::<Vec<_>>().join("|") } else { written.into() };
    // A server's name is in lower case here, however it was written.
    RegexBuilder::new(&pattern).case_insensitive(written.contains("mcp__")).build()
}

/// The names that it has for the tool of `action`.
pub fn tool_names(action: &Action) -> Vec<String> {
    let stands_for_it = |name: &&str| own_tool_names(name).contains(&action.tool.as_str());
    let mut names: Vec<String> = TOOLS.into_iter().filter(stands_for_it).map(String::from).collect();
    if names.is_empty() && action.tool.contains("__") {
        names.push(format!("mcp__{}", action.tool));
    }
    names
}

/// The name by which `matcher` means the tool of `action`, if it is one of another agent's.
pub fn matched_name(matcher: &Regex, action: &Action) -> Option<String> {
    for name in tool_names(action) {
        // There `Write` does not match `TodoWrite`.
        if name.starts_with("mcp__") && matcher.is_match(&name) || is_whole_match(matcher, &name) {
            return Some(name);
        }
    }
    let mut words = matcher.as_str().split(['|', '^', '$', '(', ')']);
    words.find(|word| own_tool_names(word).contains(&action.tool.as_str())).map(String::from)
}

fn is_whole_match(matcher: &Regex, name: &str) -> bool {
    matcher.find(name).is_some_and(|found| found.as_str() == name)
}

/// Adds its fields to `payload`, and calls the tool `tool_name`.
pub fn translate(payload: &mut Value, action: Option<&Action>, tool_name: Option<String>) {
    for (ours, theirs) in
        [("event", "hook_event_name"), ("working_dir", "cwd"), ("message", "prompt"), ("tool_call_id", "tool_use_id")]
    {
        if let Some(value) = payload.get(ours).cloned() {
            payload[theirs] = value;
        }
    }
    if payload["event"] == "SessionStart" {
        payload["source"] = "startup".into();
    }
    let Some(action) = action else { return };
    if let Some(name) = tool_name {
        payload["tool_name"] = name.into();
    }
    // A server's tool has the same arguments everywhere.
    if action.tool.contains("__") {
        return;
    }
    for (ours, theirs) in ARGUMENTS {
        if let Some(value) = action.arguments.get(ours) {
            payload["tool_input"][theirs] = value.clone();
        }
    }
    let edits = action.arguments.get("edits").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    for (ours, theirs) in ARGUMENTS {
        let mut texts = Vec::new();
        for (index, text) in edits.iter().enumerate().filter_map(|(index, edit)| Some((index, edit[ours].as_str()?))) {
            payload["tool_input"]["edits"][index][theirs] = text.into();
            texts.push(text);
        }
        // A script for single edits then sees the text of all.
        if !texts.is_empty() {
            payload["tool_input"][theirs] = texts.join("\n").into();
        }
    }
    if let Some(path) = action.preview.writes.first().or(action.preview.reads.first()) {
        payload["tool_input"]["file_path"] = path.to_string_lossy().into();
    }
}
