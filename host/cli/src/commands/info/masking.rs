//! Hiding keys that were written where they do not belong, since `info` gets pasted into bug reports.

use brant_config::secrets::{MASK, suggests_secret};
use serde_json::Value;

/// Headers are hidden whole, as one of them may hold a secret.
fn is_secret(name: &str) -> bool {
    suggests_secret(name) || name.to_uppercase().trim_end_matches('S').ends_with("HEADER")
}

pub fn value(name: &str, written: Value) -> Value {
    match written {
        _ if is_secret(name) => MASK.into(),
        Value::String(text) => address(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| value(name, item)).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, it)| (name.clone(), value(&name, it))).collect(),
        other => other,
    }
}

/// `cmd` and `args` as one line, without the values of options such as `--api-key`.
pub fn command(cmd: &str, args: &[String]) -> String {
    let mut words = vec![cmd.to_owned()];
    for (index, arg) in args.iter().enumerate() {
        let follows_secret_option = args[..index].last().is_some_and(|last| last.starts_with('-') && is_secret(last));
        words.push(match arg.split_once('=') {
            _ if follows_secret_option => MASK.into(),
            Some((name, _)) if is_secret(name) => format!("{name}={MASK}"),
            _ => address(arg),
        });
    }
    words.join(" ")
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
