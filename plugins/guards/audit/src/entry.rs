//! A record as it is stored and sent: flat attributes, under OpenTelemetry's names where it has any.

use brant_sdk::audit::Record;
use serde_json::{Map, Value, json};

pub type Entry = Map<String, Value>;

pub const TIME: &str = "time";
pub const EVENT: &str = "event.name";
pub const UID: &str = "log.record.uid";
pub const SESSION: &str = "session.id";
pub const PARENT_SESSION: &str = "audit.parent_session.id";
pub const CONTENT: &str = "audit.content";
/// The event that says that records will never reach a collector.
pub const UNDELIVERED: &str = "audit.undelivered";

pub fn of_record(record: Record) -> Entry {
    let mut entry = Entry::new();
    let mut add = |key: &str, value: Value| {
        let is_empty = value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
        if !is_empty {
            entry.insert(key.into(), value);
        }
    };
    add(EVENT, format!("audit.{}", record.event).into());
    add("user.id", record.user_id.into());
    add("user.name", record.user_name.into());
    add(SESSION, record.session_id.into());
    add(PARENT_SESSION, record.parent_session_id.into());
    add("process.working_directory", record.working_dir.to_string_lossy().into());
    if let Some(call) = record.call {
        add("gen_ai.tool.name", call.tool.into());
        add("gen_ai.tool.call.id", call.id.into());
        add("audit.extension", call.extension.into());
        add("audit.command", call.command.into());
        add("audit.reads", call.reads.into());
        add("audit.writes", call.writes.into());
        add("audit.urls", call.urls.into());
    }
    add("audit.verdict", record.verdict.into());
    add("audit.judge", record.judge.into());
    add("audit.rule", record.rule.into());
    add("gen_ai.provider.name", record.provider.into());
    add("gen_ai.request.model", record.model.into());
    if let Some(usage) = record.usage {
        add("gen_ai.usage.input_tokens", usage.input_tokens.into());
        add("gen_ai.usage.output_tokens", usage.output_tokens.into());
        add("audit.cost_usd", usage.cost_usd.into());
    }
    add("error.type", json!(record.failure));
    if let Some(plugin) = record.plugin {
        add("audit.plugin.name", plugin.name.into());
        add("audit.plugin.version", plugin.version.into());
        add("audit.plugin.sha256", plugin.hash.into());
        add("audit.plugin.source", plugin.source.into());
    }
    add(CONTENT, record.content.into());
    entry
}

pub fn text<'a>(entry: &'a Entry, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// What happened, in one line.
pub fn summary(entry: &Entry) -> String {
    const PARTS: [(&str, &str, &str); 18] = [
        ("", "gen_ai.tool.name", ""),
        ("`", "audit.command", "`"),
        ("reads ", "audit.reads", ""),
        ("writes ", "audit.writes", ""),
        ("contacts ", "audit.urls", ""),
        ("-> ", "audit.verdict", ""),
        ("by ", "audit.judge", ""),
        ("(", "audit.rule", ")"),
        ("", "gen_ai.provider.name", ""),
        ("", "gen_ai.request.model", ""),
        ("", "gen_ai.usage.input_tokens", " tokens in,"),
        ("", "gen_ai.usage.output_tokens", " out"),
        ("$", "audit.cost_usd", ""),
        ("failed (", "error.type", ")"),
        ("", "audit.undelivered.count", " records"),
        ("for ", "audit.undelivered.collector", ":"),
        ("", "audit.undelivered.reason", ""),
        ("", "audit.undelivered.range", ""),
    ];
    if text(entry, EVENT) == "audit.plugin_load" {
        return ["name", "version", "source", "sha256"].map(|it| text(entry, &format!("audit.plugin.{it}"))).join(" ");
    }
    let parts =
        PARTS.iter().filter_map(|(before, key, after)| Some(format!("{before}{}{after}", plain(entry.get(*key)?))));
    let server = (text(entry, EVENT) == "audit.server_start").then(|| text(entry, "audit.extension").to_owned());
    server.into_iter().chain(parts).collect::<Vec<_>>().join(" ")
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
