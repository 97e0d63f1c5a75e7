//! Hiding keys that were written where they do not belong, since `info` gets pasted into bug reports.

use brant_config::secrets::{MASK, masked_arguments, suggests_secret};
use serde_json::Value;

/// Headers are hidden whole, as one of them may hold a secret.
fn names_headers(name: &str) -> bool {
    name.to_uppercase().trim_end_matches('S').ends_with("HEADER")
}

pub fn value(name: &str, written: Value) -> Value {
    match written {
        _ if suggests_secret(name) || names_headers(name) => MASK.into(),
        Value::String(text) => address(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| value(name, item)).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, it)| (name.clone(), value(&name, it))).collect(),
        other => other,
    }
}

/// `cmd` and `args` as one line, without credentials, headers and queries.
pub fn command(cmd: &str, args: &[String]) -> String {
    let words = masked_arguments([cmd].into_iter().chain(args.iter().map(String::as_str)));
    let mut shown = Vec::new();
    let mut follows_header_option = false;
    for word in &words {
        shown.push(match word.split_once('=') {
            _ if follows_header_option => MASK.into(),
            Some((name, _)) if names_headers(name) => format!("{name}={MASK}"),
            _ => address(word),
        });
        follows_header_option = word.starts_with('-') && names_headers(word);
    }
    shown.join(" ")
}

/// A URL without its user, password and query. Other text stays as it is.
pub fn address(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
    let (rest, query) = rest.split_once('?').map_or((rest, String::new()), |(rest, _)| (rest, format!("?{MASK}")));
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rfind('@') {
        Some(at) => format!("{scheme}://{MASK}{}{query}", &rest[at..]),
        None => format!("{scheme}://{rest}{query}"),
    }
}
