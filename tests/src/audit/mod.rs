//! The audit trail.

mod collector;
mod delivery;
mod records;
mod required;

use serde_json::Value;

pub use self::collector::Collector;
use crate::support::{Home, Run};

const SPOOL: &str = ".local/share/brant/plugin-data/audit";

/// `run` under a policy whose `audit` has this collector, and `more`.
fn audited(home: &Home, collector: &Collector, more: &str, run: Run) -> Run {
    let policy = format!("audit: {{endpoint: '{}', {more}}}\n", collector.url());
    run.env("BRANT_POLICY_FILE", home.write("policy.yaml", policy))
}

/// What `audit` shows the user.
fn recorded(home: &Home) -> Vec<Value> {
    let lines = home.brant(&["audit", "--format", "json"]).ok().stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// These attributes of each record of one event, with `-` for one that is missing.
pub fn columns(records: &[Value], event: &str, keys: &[&str]) -> Vec<String> {
    let cell = |value: &Value| match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let of_event = records.iter().filter(|record| record["event.name"] == format!("audit.{event}"));
    of_event.map(|record| keys.iter().map(|key| cell(&record[key])).collect::<Vec<_>>().join(" | ")).collect()
}
