//! What a model server's error means. Vendors agree on no codes, so their wordings are listed here, once for all.

use std::io::Read;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::Response;
use crate::{Error, ErrorKind};

/// Limit: the body of a server's error, in bytes. Past it: the rest is not read.
const MAX_ERROR_BYTES: u64 = 64 << 10;

/// Wordings of an overflow, each with the words that the true limit follows.
const OVERFLOW: &[(&str, Option<&str>)] = &[
    ("maximum context length is", Some("length is")), // OpenAI, Azure, vLLM, OpenRouter, DeepSeek
    ("tokens exceed the configured limit", Some("configured limit of")), // OpenAI
    ("prompt is too long", Some("tokens >")),         // Anthropic
    ("exceed context limit", Some(" >")),             // Anthropic
    ("exceeds the maximum number of tokens", Some("tokens allowed")), // Gemini
    ("maximum prompt length is", Some("length is")),  // xAI
    ("too large for model with", Some("model with")), // Mistral
    ("reduce the length of the messages", Some("limit is")), // Groq, Cerebras
    ("prompt token count of", Some("limit of")),      // Copilot
    ("exceeded model token limit", Some("token limit")), // Moonshot
    ("range of input length should be", Some("[1,")), // Alibaba
    ("exceeds the available context size", Some("context size")), // llama.cpp
    ("context length of only", Some("of only")),      // LM Studio
    ("greater than the context length", Some("n_ctx")), // LM Studio
    ("longer than the maximum model length", Some("model length of")), // vLLM
    ("longer than the model's context length", Some("context length")), // SGLang
    ("`max_new_tokens` must be <=", Some("must be <=")), // TGI
    ("maximum context length of", Some("context length of")), // LiteLLM
    ("maximum context length (", Some("context length")), // Ollama on MLX, LiteLLM
    ("maximum allowed input length of", Some("input length of")), // Some of OpenRouter's hosts
    ("but the configured context size is", Some("context size is")), // DS4
    ("prompt too long", None),                        // Z.AI
    ("prompt exceeds max length", None),              // Zhipu
    ("decoded body exceeds", None),                   // OpenCode
    ("request_too_large", None),                      // Anthropic, through a gateway
    ("context window exceeded", None),                // LiteLLM
    ("input is too long", None),                      // Bedrock
    ("exceeds the context", None),                    // OpenAI's Responses, Ollama
    ("context window exceeds", None),                 // MiniMax
    ("context size has been exceeded", None),         // llama.cpp
    ("context length exceeded", None),
    ("context_length_exceeded", None),
    ("contextwindowexceeded", None),
];
const CREDITS: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "insufficient credit",
    "credit balance is too low",
    "billing_hard_limit",
    "billing_error",
    // The limits of a plan, which last for hours: OpenCode's, and Z.AI's.
    "usagelimiterror",
    "usage limit reached",
];
/// Z.AI's code for the same, whatever the language of its message.
const PLAN_LIMIT_CODE: &str = "1308";
/// Groq checks the model's calls itself, and reports a bad one as the client's fault. The next may well be good.
const BAD_REPLY_CODES: &[&str] = &["tool_use_failed", "output_parse_failed"];
const AUTH: &[&str] =
    &["invalid_api_key", "api_key_invalid", "incorrect api key", "authentication_error", "permission_error"];
const RATE_LIMIT: &[&str] = &["rate_limit", "rate limit", "resource_exhausted", "throttling"];
const INVALID: &[&str] = &[
    "invalid_request",
    "invalid_prompt",
    "invalid_argument",
    "validationexception",
    "invalid_encrypted_content",
    "invalid_file",
    "invalid_image",
    "invalid_base64_image",
    "image_too_",
    "image_file_",
    "image_parse_error",
    "empty_image_file",
    "unsupported_image_media_type",
    "failed_to_download_image",
];
/// The endings of the codes with which OpenAI, Azure and gateways block a request for what it says.
const REFUSAL_CODES: &[&str] = &["_policy", "policy_violation", "content_filter", "data_residency_mismatch"];

/// The error that a server's `body` stands for. Give no `status` for an error in mid-stream: it is then
/// `Transient` unless the body says otherwise.
pub fn failure(status: Option<u16>, body: &str) -> Error {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let details = if json["error"].is_object() { &json["error"] } else { &json };
    let mut said = excerpt(&message(&json).unwrap_or_else(|| body.into()), 1000);
    // OpenAI may name the field at fault only here.
    if let Some(field) = details["param"].as_str().filter(|field| !said.contains(field)) {
        said += &format!(" (in {})", excerpt(field, 100));
    }
    let lower = format!("{said} {body}").to_lowercase();
    let code =
        status.map(u64::from).or_else(|| json["error"]["code"].as_u64().filter(|code| (400..600).contains(code)));
    let named = details["code"].as_str().map_or_else(|| details["code"].to_string(), String::from);
    let labels = [named.as_str(), details["type"].as_str().unwrap_or_default()];
    let blocked_as = labels.into_iter().find(|label| {
        // OpenAI also uses this code for a prompt that is only malformed.
        let is_flagged = *label == "invalid_prompt" && ["policy", "safety"].iter().any(|word| lower.contains(word));
        is_flagged || REFUSAL_CODES.iter().any(|ending| label.ends_with(ending))
    });
    if let Some(named) = blocked_as {
        let explanation = details["misalignment"]["detailed_explanation"].as_str().unwrap_or_default();
        return Error::new(ErrorKind::Refused, format!("{said} ({named}) {}", excerpt(explanation, 1000)).trim_end());
    }
    let kind = match named.as_str() {
        PLAN_LIMIT_CODE => ErrorKind::Credits,
        named if BAD_REPLY_CODES.contains(&named) => ErrorKind::Transient,
        _ => kind(code, &lower),
    };
    let mut error = match (status, said.as_str()) {
        (Some(status), "") => Error::new(kind, format_args!("HTTP {status}")),
        (Some(status), said) => Error::new(kind, format_args!("HTTP {status}: {said}")),
        (None, said) => Error::new(kind, format_args!("the server reported an error: {said}")),
    };
    if kind == ErrorKind::ContextLength {
        let marks = OVERFLOW.iter().filter(|(wording, _)| lower.contains(wording)).filter_map(|(_, mark)| *mark);
        error.context_limit = marks.filter_map(|mark| number_after(&lower, mark)).find(|&limit| limit > 0);
    }
    // Google gives its delay in the body.
    error.retry_after_ms = number_after(&lower, "\"retrydelay\"").map(|seconds| seconds.saturating_mul(1000));
    error
}

pub(super) fn of_response(mut response: Response) -> Error {
    let status = response.status();
    if let (300..400, Some(location)) = (status, response.header("location")) {
        let place = excerpt(location.split('?').next().unwrap_or_default(), 200);
        return Error::invalid(format_args!("HTTP {status}: the server has moved; if you trust {place}, use that"));
    }
    // The status says enough if the body breaks off.
    let mut body = Vec::new();
    let _ = response.by_ref().take(MAX_ERROR_BYTES).read_to_end(&mut body);
    let mut error = failure(Some(status), &String::from_utf8_lossy(&body));
    // OpenAI and Anthropic may overrule the status. An endless wait keeps the kind, by which a fallback is chosen.
    match (response.header("x-should-retry"), error.kind) {
        (Some("false"), ErrorKind::Transient | ErrorKind::RateLimit) => return error.retry_after(Duration::MAX),
        (Some("true"), ErrorKind::Invalid | ErrorKind::NotFound | ErrorKind::Auth) => error.kind = ErrorKind::Transient,
        _ => {}
    }
    match response.retry_after() {
        Some(delay) => error.retry_after(delay),
        None => error,
    }
}

fn kind(status: Option<u64>, body: &str) -> ErrorKind {
    let says = |wordings: &[&str]| wordings.iter().any(|wording| body.contains(wording));
    match status {
        Some(402) => ErrorKind::Credits,
        _ if says(CREDITS) => ErrorKind::Credits,
        Some(429) => ErrorKind::RateLimit,
        Some(413) => ErrorKind::ContextLength,
        _ if OVERFLOW.iter().any(|(wording, _)| body.contains(wording)) => ErrorKind::ContextLength,
        Some(401 | 403) => ErrorKind::Auth,
        // What is missing is a piece of the history, and not the model or the address.
        Some(404) if says(&["item with id"]) => ErrorKind::Invalid,
        Some(404) => ErrorKind::NotFound,
        Some(501 | 505) => ErrorKind::Invalid,
        Some(408 | 409 | 425 | 500..) => ErrorKind::Transient,
        _ if says(AUTH) => ErrorKind::Auth,
        Some(_) => ErrorKind::Invalid,
        None if says(RATE_LIMIT) => ErrorKind::RateLimit,
        None if says(INVALID) => ErrorKind::Invalid,
        None => ErrorKind::Transient,
    }
}

/// The words for a person, wherever the vendor keeps them.
fn message(json: &Value) -> Option<String> {
    match json {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Array(items) => message(items.first()?),
        Value::Object(fields) => {
            let keys = ["message", "Message", "error_description", "error", "detail"];
            let outer = keys.iter().find_map(|key| message(fields.get(*key)?))?;
            // OpenRouter keeps the vendor's own words apart.
            Some(json["metadata"]["raw"].as_str().map(|raw| format!("{outer}: {raw}")).unwrap_or(outer))
        }
        _ => None,
    }
}

fn number_after(text: &str, mark: &str) -> Option<u64> {
    text.split(mark).skip(1).find_map(|rest| {
        let rest = rest.trim_start_matches([' ', ':', '(', '"']);
        let digits = rest.chars().take_while(|c| c.is_ascii_digit() || *c == ',').filter(char::is_ascii_digit);
        digits.collect::<String>().parse().ok()
    })
}

pub(super) fn delay(milliseconds: Option<&str>, retry_after: Option<&str>, now: SystemTime) -> Option<Duration> {
    let number = |text: Option<&str>, unit: f64| Duration::try_from_secs_f64(text?.parse::<f64>().ok()? / unit).ok();
    let date = || Some(httpdate::parse_http_date(retry_after?).ok()?.duration_since(now).unwrap_or_default());
    number(milliseconds, 1000.0).or_else(|| number(retry_after, 1.0)).or_else(date)
}

/// The start of `text`, on one line.
pub(super) fn excerpt(text: &str, characters: usize) -> String {
    let mut line = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = line.by_ref().take(characters).collect();
    if line.next().is_some() { start + "…" } else { start }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::ErrorKind::{Auth, ContextLength, Credits, Invalid, NotFound, RateLimit, Transient};
    use super::*;

    #[test]
    fn overflows_give_away_the_limit() {
        for (words, limit) in [
            ("This model's maximum context length is 8192 tokens. However, you requested 9000", Some(8192)),
            ("prompt is too long: 213462 tokens > 200000 maximum", Some(200_000)),
            ("input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000", Some(200_000)),
            ("The input token count (9) exceeds the maximum number of tokens allowed (1048575).", Some(1_048_575)),
            ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", Some(32768)),
            ("request (9021 tokens) exceeds the available context size (4096 tokens), try increasing it", Some(4096)),
            ("the model is loaded with context length of only 4,096 tokens, which is not enough", Some(4096)),
            ("Range of input length should be [1, 30720]", Some(30720)),
            ("input length (9000 tokens) exceeds the model's maximum context length (4096 tokens)", Some(4096)),
            ("Requested token count exceeds the model's maximum context length of 131,072 tokens", Some(131_072)),
            ("Input length (265330) exceeds model's maximum context length (262144).", Some(262_144)),
            ("Input length 131393 exceeds the maximum allowed input length of 131040 tokens.", Some(131_040)),
            ("Prompt too long", None),
            ("Prompt exceeds max length", None),
            ("Please reduce the length of the messages or completion.", None),
            ("the input length exceeds the context length", None),
        ] {
            let error = failure(Some(400), &json!({"error": {"message": words}}).to_string());
            assert_eq!((error.kind, error.context_limit), (ContextLength, limit), "{words}");
        }
    }

    #[test]
    fn statuses_and_bodies_give_the_kind() {
        for (status, body, kind, message) in [
            (Some(401), r#"{"error":{"message":"no"}}"#, Auth, "HTTP 401: no"),
            (Some(400), r#"[{"error":{"message":"no","reason":"API_KEY_INVALID"}}]"#, Auth, "HTTP 400: no"),
            (Some(429), r#"{"error":{"message":"no","code":"insufficient_quota"}}"#, Credits, "HTTP 429: no"),
            (Some(429), "reduce the length of the messages", RateLimit, "HTTP 429: reduce the length of the messages"),
            (Some(429), r#"{"error":{"message":"no","code":"1308"}}"#, Credits, "HTTP 429: no"),
            (Some(429), r#"{"error":{"message":"no","type":"GoUsageLimitError"}}"#, Credits, "HTTP 429: no"),
            (Some(400), r#"{"error":{"message":"no","param":"top_p"}}"#, Invalid, "HTTP 400: no (in top_p)"),
            (Some(404), r#"{"detail":"no"}"#, NotFound, "HTTP 404: no"),
            (Some(502), "<p>\n  down", Transient, "HTTP 502: <p> down"),
            (Some(422), "", Invalid, "HTTP 422"),
            (None, r#"{"error":"busy"}"#, Transient, "the server reported an error: busy"),
            (None, r#"{"error":{"message":"no","code":400}}"#, Invalid, "the server reported an error: no"),
        ] {
            assert_eq!(failure(status, body), Error::new(kind, message));
        }
    }

    #[test]
    fn delays_come_in_three_forms() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:37 GMT").unwrap();
        for (milliseconds, retry_after, expected) in [
            (Some("250"), Some("9"), Some(250)),
            (None, Some("1.5"), Some(1500)),
            (None, Some("Sun, 06 Nov 1994 08:49:39 GMT"), Some(2000)),
            (None, Some("Sun, 06 Nov 1994 08:00:00 GMT"), Some(0)),
            (Some("-1"), Some("soon"), None),
        ] {
            assert_eq!(delay(milliseconds, retry_after, now), expected.map(Duration::from_millis));
        }
    }
}
