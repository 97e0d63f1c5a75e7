//! Reading what a server sends. rmcp skips what it cannot parse, which would leave a request waiting for its time-out.
//! So a flawed message is mended first, and an answer that cannot be mended becomes an error for its request.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::model::ServerJsonRpcMessage;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

/// The `data` of an error that we made ourselves.
pub const UNREADABLE: &str = "the client could not read the answer";
/// How many braces of a line are tried as the start of a message.
const MAX_STARTS: usize = 32;

/// The outside of a message. What it ignores may be of any depth.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    #[serde(default)]
    id: Value,
    method: Option<String>,
}

/// The messages in one line of standard output or one event, each fit for rmcp.
pub fn messages(text: &str) -> Vec<Cow<'_, str>> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\{\s*"(?:jsonrpc|id|result|error|method|params)""#).expect("it is a pattern"));
    if is_sound(text) {
        return vec![text.into()];
    }
    if !text.contains(r#""jsonrpc""#) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut rest = Cow::Borrowed(text);
    // A print with no newline may stand before a message, or between two.
    let mut follows_print = !text.trim_start_matches(['\u{feff}', ' ', '[']).starts_with('{');
    for _ in 0..MAX_STARTS {
        let Some(start) = START.find(&rest).map(|brace| brace.start()) else { break };
        let mended = mend(&rest[start..]);
        let mut values = serde_json::Deserializer::from_str(&mended).into_iter::<Envelope>();
        let Some(Ok(envelope)) = values.next() else {
            rest = rest[start + 1..].to_owned().into();
            follows_print = true;
            continue;
        };
        let (message, after) = mended.split_at(values.byte_offset());
        // A server that logs to its output may well quote our own requests there.
        let is_quoted = follows_print && envelope.method.as_deref().is_some_and(|it| !is_sent_by_servers(it));
        match serde_json::from_str::<ServerJsonRpcMessage>(message) {
            Ok(_) if is_quoted => {}
            Ok(_) => found.push(message.replace(['\r', '\n'], " ").into()),
            Err(error) if envelope.method.is_none() => found.push(failure(&envelope.id, &explain(&error)).into()),
            Err(_) => {}
        }
        rest = after.to_owned().into();
    }
    if found.is_empty() {
        found.extend(broken_answer(text).map(Cow::Owned));
    }
    found
}

/// The error that takes the place of the answer to the request `id`.
pub fn failure(id: &Value, cause: &str) -> String {
    let error =
        json!({"code": -32700, "message": format!("the server's answer cannot be read: {cause}"), "data": UNREADABLE});
    json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string()
}

/// A quick test that nearly every message passes.
fn is_sound(text: &str) -> bool {
    let Ok(message) = serde_json::from_str::<Value>(text) else { return false };
    message["jsonrpc"] == "2.0" && (message["method"].is_string() || message["result"].is_object())
}

fn is_sent_by_servers(method: &str) -> bool {
    method == "elicitation/create" || method == "ping" || method.starts_with("notifications/")
}

fn explain(error: &serde_json::Error) -> String {
    if error.to_string().starts_with("recursion limit") {
        "it is nested over 128 levels deep".into()
    } else if error.is_data() {
        "it has neither a valid `result` nor a valid `error`".into()
    } else {
        format!("it is not valid JSON ({error})")
    }
}

/// The error for a piece of an answer that still shows its id, as the first or the last field.
fn broken_answer(text: &str) -> Option<String> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        let first = r#"^ *\{[^{]*"id" *: *([0-9]+) *,[^{]*"(?:result|error)" *:"#;
        let last =
            r#"[,}] *(?:"jsonrpc" *: *"2\.0" *, *)?"id" *: *([0-9]+) *(?:, *"jsonrpc" *: *"2\.0" *)?\}[ \r\n]*$"#;
        Regex::new(&format!("{first}|{last}")).expect("it is a pattern")
    });
    if text.contains(r#""method""#) {
        return None;
    }
    let id: u64 = ID.captures(text)?.extract::<1>().1[0].parse().ok()?;
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    Some(failure(&id.into(), &explain(&error)))
}

/// Makes JSON of what JavaScript and Python write in its place: half of a surrogate pair becomes U+FFFD, and `NaN` and
/// `Infinity` become strings.
pub fn mend(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|NaN|-?Infinity"#).expect("it is a pattern"));
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
        let half = r"\\u[dD][89a-fA-F][[:xdigit:]]{2}";
        Regex::new(&format!(r"{pair}|({half})|\\.")).expect("it is a pattern")
    });
    let mend_escape = |escape: &Captures<'_>| if escape.get(1).is_some() { r"\ufffd" } else { &escape[0] }.to_owned();
    TOKEN.replace_all(text, |token: &Captures<'_>| {
        if token[0].starts_with('"') {
            ESCAPE.replace_all(&token[0], mend_escape).into_owned()
        } else {
            format!("\"{}\"", &token[0])
        }
    })
}
