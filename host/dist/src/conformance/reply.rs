//! The rules for what a call puts into its sink.

use brant_sdk::ffi::abi;
use brant_sdk::provider::ChatEvent;
use brant_sdk::testing::RawReply;
use brant_sdk::wire::Reply;
use brant_sdk::{Context, Error, ErrorKind, Result};
use serde_json::{Value, json};

use super::require;

/// What a plugin answered, within the rules.
pub type Answer = Result<Value>;

/// The outer error is a broken rule; the inner one is the plugin's own.
pub fn judge(method: &str, raw: &RawReply) -> Result<Answer> {
    require(!raw.overflowed, "it sent over 256 MB")?;
    let mut outcome = None;
    for message in &raw.messages {
        require(outcome.is_none(), "it sent more after its result or error")?;
        match serde_json::from_slice::<Reply<Value>>(message).context("a reply is not valid JSON")? {
            Reply { event: Some(event), result: None, error: None } if method == "provider/chat" => {
                serde_json::from_value::<ChatEvent>(event).context("an event does not fit its schema")?;
            }
            Reply { event: Some(_), result: None, error: None } => {}
            Reply { event: None, result: Some(result), error: None } => outcome = Some(Ok(result)),
            Reply { event: None, result: None, error: Some(error) } => outcome = Some(Err(error)),
            _ => return Err(Error::invalid("a reply must have exactly one of `event`, `result` and `error`")),
        }
    }
    match (raw.status, outcome) {
        (abi::OK, None) => Ok(Ok(json!({}))),
        (abi::OK, Some(Ok(result))) => Ok(Ok(result)),
        (abi::UNSUPPORTED, None | Some(Err(_))) => Ok(Err(Error::unsupported(method))),
        (abi::FAILED, Some(Err(error))) => {
            require(!error.message.is_empty(), "its error has no message")?;
            require(!error.message.starts_with("panicked in `"), &error)?;
            Ok(Err(error))
        }
        (abi::FAILED, None) => Err(Error::invalid("it failed, but put no error into the sink")),
        (status, _) => Err(Error::invalid(format_args!("it returned status {status}, which does not fit its reply"))),
    }
}

/// The part of an answer that should be the same each time.
pub fn gist(answer: &Answer) -> Option<ErrorKind> {
    answer.as_ref().err().map(|error| error.kind)
}

pub fn describe(answer: &Answer) -> String {
    match answer {
        Ok(_) => "a result".into(),
        Err(error) => format!("an error of kind {} ({error})", json!(error.kind)),
    }
}
