//! Puts one of the agent's tool calls to the host's gate.

use std::path::Path;

use brant_sdk::adapt::list;
use brant_sdk::extension::Diff;
use brant_sdk::guard::{Action, Verdict};
use brant_sdk::service::{AskGate, Level};
use brant_sdk::{Call, Preview};
use serde_json::Value;

pub fn is_allowed(call: &Call, tool: &Value, dir: &Path) -> bool {
    let reason = match call.request(&AskGate { action: action(tool, dir) }) {
        Ok(judgement) if judgement.verdict == Verdict::Allow => return true,
        Ok(judgement) => judgement.reason,
        Err(error) => error.message,
    };
    // ACP has no way to give the agent the reason, so its answer cannot pass that on.
    if call.check_cancelled().is_ok() {
        call.log(Level::Warning, format!("refused `{}`: {reason}", title(tool)));
    }
    false
}

pub fn title(tool: &Value) -> &str {
    tool["title"].as_str().unwrap_or("tool")
}

fn action(tool: &Value, dir: &Path) -> Action {
    let (kind, input) = (tool["kind"].as_str().unwrap_or("other"), &tool["rawInput"]);
    let path = |value: &Value| value.as_str().map(|path| dir.join(path));
    let diffs = list(&tool["content"]).iter().filter(|item| item["type"] == "diff").filter_map(|item| {
        let before = item["oldText"].as_str().map(String::from);
        Some(Diff { path: path(&item["path"])?, before, after: item["newText"].as_str()?.into() })
    });
    let mut preview = Preview { diffs: diffs.collect(), ..Preview::default() };

    let named = list(&tool["locations"]).iter().map(|location| &location["path"]).chain([&input["path"]]);
    let mut paths: Vec<_> = named.filter_map(path).chain(preview.diffs.iter().map(|diff| diff.path.clone())).collect();
    paths.sort();
    paths.dedup();
    if matches!(kind, "read" | "search") && preview.diffs.is_empty() {
        preview.reads = paths;
    } else {
        preview.writes = paths;
    }
    preview.urls.extend(input["url"].as_str().map(String::from));
    preview.command = command(&input["command"]).filter(|_| matches!(kind, "execute" | "other"));

    let arguments = input.as_object().cloned().unwrap_or_default();
    // A summary hides the arguments, and a title may leave out what matters.
    if arguments.is_empty() || !preview.diffs.is_empty() {
        preview.summary = title(tool).into();
    }
    // Rules go by this name, so calls of no known kind must not share one.
    let name = match kind {
        "execute" => "shell",
        "other" => {
            tool["name"].as_str().or(tool["_meta"]["goose"]["toolCall"]["toolName"].as_str()).unwrap_or(title(tool))
        }
        kind => kind,
    };
    Action { tool: name.into(), arguments, preview, ..Action::default() }
}

/// A shell line, from one or from a program and its arguments.
fn command(value: &Value) -> Option<String> {
    let Some(words) = value.as_array() else { return value.as_str().map(String::from) };
    let quote = |word: &str| {
        let is_plain = !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
        if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    Some(words.iter().map(|word| word.as_str().map(quote)).collect::<Option<Vec<String>>>()?.join(" "))
}
