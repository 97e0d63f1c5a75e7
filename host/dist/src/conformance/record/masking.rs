//! Keeping secrets out of a recording. Beside the user's, there are those that a provider gets from its server.

use std::borrow::Cow;

use brant_config::secrets::{Secrets, suggests_secret};
use brant_sdk::http::OpenHttp;
use brant_sdk::{Error, Result};
use serde_json::Value;

use crate::conformance::recording::{Body, Exchange, Recording};

const STAND_IN: &str = "placeholder";
/// A header or a query parameter may be a credential under any name, if its value is this long.
const SHORTEST_UNNAMED: usize = 16;
const HARMLESS_HEADERS: [&str; 5] = ["accept", "accept-encoding", "content-type", "host", "user-agent"];
/// From here on, a number in a credential is taken for the time at which it expires, in seconds or less.
const EARLIEST_TIME: u64 = 1_000_000_000;

/// What a replay gives in place of a secret. One that is JSON keeps its shape, and has not expired.
pub fn stand_in(secret: &str) -> String {
    match serde_json::from_str(secret) {
        Ok(fields @ Value::Object(_)) => emptied(fields).to_string(),
        _ => STAND_IN.into(),
    }
}

fn emptied(value: Value) -> Value {
    match value {
        Value::String(_) => STAND_IN.into(),
        Value::Array(items) => items.into_iter().map(emptied).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, field)| (name, emptied(field))).collect(),
        Value::Number(number) => match number.as_f64() {
            // Three times as far from 1970 is over a century away, in any unit.
            Some(time) if time >= EARLIEST_TIME as f64 => ((3.0 * time) as u64).into(),
            _ => number.into(),
        },
        other => other,
    }
}

pub fn learn_from_request(secrets: &Secrets, request: &OpenHttp, body: &[u8]) {
    let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let headers = headers.filter(|(name, _)| !HARMLESS_HEADERS.contains(&name.to_lowercase().as_str()));
    let query = request.url.split_once('?').map_or("", |(_, query)| query);
    for (name, value) in headers.chain(pairs(query)) {
        if suggests_secret(name) || value.len() >= SHORTEST_UNNAMED {
            secrets.mask(name, value);
        }
        // A header such as `t=KEY;v=1` is made of settings, which are recorded one by one.
        for part in value.split([';', ',', '=']).filter(|part| part.len() >= SHORTEST_UNNAMED) {
            secrets.mask(name, part);
        }
    }
    learn_from_body(secrets, &String::from_utf8_lossy(body));
}

pub fn learn_from_answers(secrets: &Secrets, exchanges: &[Exchange]) {
    for exchange in exchanges {
        learn_from_body(secrets, exchange.body.text().unwrap_or_default());
    }
}

/// Tokens come and go as the fields of a JSON body, or of a form.
fn learn_from_body(secrets: &Secrets, body: &str) {
    if let Ok(json) = serde_json::from_str(body) {
        learn_from_field(secrets, "", &json);
    } else if !body.trim().contains(char::is_whitespace) {
        for (name, value) in pairs(body.trim()).filter(|(name, _)| suggests_secret(name)) {
            secrets.mask(name, value);
        }
    }
}

fn learn_from_field(secrets: &Secrets, name: &str, value: &Value) {
    match value {
        Value::String(text) if suggests_secret(name) && !name.ends_with("_env") => secrets.mask(name, text),
        Value::Array(items) => items.iter().for_each(|item| learn_from_field(secrets, name, item)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| learn_from_field(secrets, name, field)),
        _ => {}
    }
}

/// Some servers take their key as a part of the path that the user sets.
fn learn_from_address(secrets: &Secrets, address: &str) {
    let Some((_, rest)) = address.split_once("://") else { return };
    for part in rest.split('/').skip(1).filter(|part| brant_base::http::may_be_a_token(part)) {
        secrets.mask("path", part);
    }
}

fn pairs(form: &str) -> impl Iterator<Item = (&str, &str)> {
    form.split('&').filter_map(|pair| pair.split_once('='))
}

/// The text of the file. Nothing is masked earlier, as a token may show for what it is only when it is used.
pub fn masked_text(secrets: &Secrets, mut recording: Recording) -> Result<String> {
    learn_from_field(secrets, "", &recording.config);
    // Any word of the command that prints a token may be a secret, and a replay runs no command.
    if let Some(command) = recording.config.get_mut("auth") {
        *command = emptied(command.take());
    }
    let settings = recording.calls.iter().flat_map(|call| call.setup.settings.values().flatten());
    for address in settings.map(String::as_str).chain(recording.config["base_url"].as_str()) {
        learn_from_address(secrets, address);
    }
    for call in &mut recording.calls {
        for exchange in &mut call.exchanges {
            exchange.headers.retain(|name, _| !suggests_secret(name));
            mask_body(secrets, exchange)?;
        }
    }
    let mut json = serde_json::to_value(recording)?;
    secrets.redact_value(&mut json, Secrets::redact);
    Ok(serde_json::to_string_pretty(&json)? + "\n")
}

fn mask_body(secrets: &Secrets, exchange: &mut Exchange) -> Result<()> {
    let Some(text) = exchange.body.text() else {
        // A mask would break its lengths and checksums.
        return match secrets.redact_known(&String::from_utf8_lossy(&exchange.body.0)) {
            Cow::Borrowed(_) => Ok(()),
            Cow::Owned(_) => Err(Error::denied(format_args!(
                "the answer from {} holds a secret, and is no text in which that could be masked",
                secrets.redact(&exchange.address)
            ))),
        };
    };
    // JSON may spell a secret with escapes, so it is masked as it reads.
    let mut json: Value = serde_json::from_str(text).unwrap_or_default();
    let masked = if secrets.redact_value(&mut json, Secrets::redact) {
        format!("{json}\n")
    } else {
        secrets.redact(text).into()
    };
    exchange.body = Body(masked.into());
    Ok(())
}
