//! A record as it is stored and sent: flat attributes.

use brant_sdk::audit::Record;
use serde_json::{Map, Value, json};

use crate::attribute;

pub type Entry = Map<String, Value>;

/// Event `audit.undelivered`: Records will never reach a collector. It has the `audit.undelivered` attributes, and no
/// session.
pub const UNDELIVERED: &str = "audit.undelivered";

pub fn of_record(record: Record) -> Entry {
    let mut entry = Entry::new();
    let mut add = |key: &str, value: Value| {
        let is_empty = value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
        if !is_empty {
            entry.insert(key.into(), value);
        }
    };
    add(attribute::EVENT, format!("audit.{}", record.event).into());
    add(attribute::USER_ID, record.user_id.into());
    add(attribute::USER_NAME, record.user_name.into());
    add(attribute::SESSION, record.session_id.into());
    add(attribute::PARENT_SESSION, record.parent_session_id.into());
    add(attribute::WORKING_DIR, record.working_dir.to_string_lossy().into());
    if let Some(call) = record.call {
        add(attribute::TOOL, call.tool.into());
        add(attribute::CALL_ID, call.id.into());
        add(attribute::EXTENSION, call.extension.into());
        add(attribute::COMMAND, call.command.into());
        add(attribute::READS, call.reads.into());
        add(attribute::WRITES, call.writes.into());
        add(attribute::URLS, call.urls.into());
    }
    add(attribute::VERDICT, record.verdict.into());
    add(attribute::JUDGE, record.judge.into());
    add(attribute::RULE, record.rule.into());
    add(attribute::PROVIDER, record.provider.into());
    add(attribute::MODEL, record.model.into());
    if let Some(usage) = record.usage {
        add(attribute::INPUT_TOKENS, usage.input_tokens.into());
        add(attribute::OUTPUT_TOKENS, usage.output_tokens.into());
        add(attribute::COST, usage.cost_usd.into());
    }
    add(attribute::ERROR, json!(record.failure));
    if let Some(plugin) = record.plugin {
        add(attribute::PLUGIN_NAME, plugin.name.into());
        add(attribute::PLUGIN_VERSION, plugin.version.into());
        add(attribute::PLUGIN_HASH, plugin.hash.into());
        add(attribute::PLUGIN_SOURCE, plugin.source.into());
    }
    add(attribute::CONTENT, record.content.into());
    entry
}

pub fn text<'a>(entry: &'a Entry, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// What happened, in one line.
pub fn summary(entry: &Entry) -> String {
    const PARTS: [(&str, &str, &str); 18] = [
        ("", attribute::TOOL, ""),
        ("`", attribute::COMMAND, "`"),
        ("reads ", attribute::READS, ""),
        ("writes ", attribute::WRITES, ""),
        ("contacts ", attribute::URLS, ""),
        ("-> ", attribute::VERDICT, ""),
        ("by ", attribute::JUDGE, ""),
        ("(", attribute::RULE, ")"),
        ("", attribute::PROVIDER, ""),
        ("", attribute::MODEL, ""),
        ("", attribute::INPUT_TOKENS, " tokens in,"),
        ("", attribute::OUTPUT_TOKENS, " out"),
        ("$", attribute::COST, ""),
        ("failed (", attribute::ERROR, ")"),
        ("", attribute::UNDELIVERED_COUNT, " records"),
        ("for ", attribute::UNDELIVERED_COLLECTOR, ":"),
        ("", attribute::UNDELIVERED_REASON, ""),
        ("", attribute::UNDELIVERED_RANGE, ""),
    ];
    if text(entry, attribute::EVENT) == "audit.plugin_load" {
        let keys =
            [attribute::PLUGIN_NAME, attribute::PLUGIN_VERSION, attribute::PLUGIN_SOURCE, attribute::PLUGIN_HASH];
        return keys.map(|key| text(entry, key)).join(" ");
    }
    let parts =
        PARTS.iter().filter_map(|(before, key, after)| Some(format!("{before}{}{after}", plain(entry.get(*key)?))));
    let server =
        (text(entry, attribute::EVENT) == "audit.server_start").then(|| text(entry, attribute::EXTENSION).to_owned());
    server.into_iter().chain(parts).collect::<Vec<_>>().join(" ")
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
