//! A review as a SARIF 2.1.0 log.

use std::collections::BTreeSet;

use brant_automation::review::{Finding, Review, Severity};
use brant_config::brand::Brand;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn log(brand: &Brand, review: &Review) -> Value {
    let checks: BTreeSet<_> = review.findings.iter().map(|finding| &finding.check).collect();
    let rules = Value::from_iter(checks.iter().map(|name| json!({"id": name})));
    let failures =
        Value::from_iter(review.failures.iter().map(|text| json!({"level": "error", "message": message(text)})));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": brand.name, "version": brand.version, "rules": rules}},
            "invocations": [{"executionSuccessful": review.failures.is_empty(), "toolExecutionNotifications": failures}],
            "results": Value::from_iter(review.findings.iter().map(result)),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let level = match finding.severity {
        Severity::Low => "note",
        Severity::Medium => "warning",
        Severity::High | Severity::Critical => "error",
    };
    json!({
        "ruleId": finding.check,
        "level": level,
        "message": message(&finding.summary),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(&finding.path, ESCAPED).to_string()},
            "region": {"startLine": finding.line_start, "endLine": finding.line_end},
        }}],
        "properties": {"severity": finding.severity},
    })
}

/// Even SARIF's plain text has placeholders in braces, and links as `[text](address)`.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}
