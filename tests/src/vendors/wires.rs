//! The formats under test: how to reach each, and what its server says.

use serde_json::{Value, json};

use super::streams::{self, Reply};
use crate::support::server::Response;

pub struct Wire {
    /// The format, as `tests/vendors/check_requests.py` names it.
    pub format: &'static str,
    pub provider: &'static str,
    pub model: &'static str,
    /// The variable for the server's address.
    pub host: &'static str,
    pub env: &'static [(&'static str, &'static str)],
    /// Where a chat request goes, and a header that signs it in.
    pub path: &'static str,
    pub header: (&'static str, &'static str),
    /// The field that holds the conversation.
    pub history: &'static str,
    pub stream: fn(&Reply) -> Vec<Vec<u8>>,
    /// What a reply that thinks, says "On it." and calls `echo one` and `echo two` must come back as.
    pub replayed: fn() -> Value,
    /// The answer that gives the context size, if the vendor has one.
    pub describe: Option<fn(u64) -> Value>,
    /// Tokens read from and written to the cache, as far as the format counts them.
    pub cached: (u64, u64),
    pub overflow: fn() -> Response,
    pub rate_limit: fn() -> Response,
    /// A passing fault in mid-stream.
    pub fault: fn() -> Vec<u8>,
}

pub const KEY: &str = "test-key-123";
pub const ALL: [&Wire; 6] = [&CHAT, &RESPONSES, &MESSAGES, &GEMINI, &CONVERSE, &OLLAMA];

fn error(status: u16, error: Value) -> Response {
    Response::json(status, json!({"error": error}))
}

fn echo(word: &str) -> Value {
    json!({"command": format!("echo {word}")})
}

pub const CHAT: Wire = Wire {
    format: "chat",
    provider: "openai",
    model: "deepseek-reasoner",
    host: "OPENAI_HOST",
    env: &[("OPENAI_API_KEY", KEY)],
    path: "/v1/chat/completions",
    header: ("authorization", "Bearer test-key-123"),
    history: "messages",
    stream: streams::chat,
    replayed: || {
        let call = |id, word| json!({"type": "function", "id": id, "function": {"name": "shell", "arguments": echo(word).to_string()}});
        let calls = [call("functions.shell:0", "one"), call("functions.shell:1", "two")];
        json!([{"role": "assistant", "content": "On it.", "reasoning_content": "Let me think.", "tool_calls": calls}])
    },
    describe: Some(|size| json!({"data": [{"id": CHAT.model, "meta": {"n_ctx": size, "n_ctx_train": 131_072}}]})),
    cached: (30, 0),
    overflow: || error(400, json!({"message": "This model's maximum context length is 8192 tokens."})),
    rate_limit: || error(429, json!({"message": "Rate limit reached", "code": "rate_limit_exceeded"})),
    fault: || streams::data(json!({"error": {"message": "Overloaded", "type": "server_error"}})),
};

pub const RESPONSES: Wire = Wire {
    format: "responses",
    model: "gpt-5",
    path: "/v1/responses",
    history: "input",
    stream: streams::responses,
    replayed: || {
        let call = |id, word| json!({"type": "function_call", "call_id": id, "name": "shell", "arguments": echo(word).to_string()});
        let said = json!({"type": "message", "role": "assistant", "content": "On it."});
        json!([streams::reasoning_item(), said, call("call_0", "one"), call("call_1", "two")])
    },
    describe: Some(|size| json!({"data": [{"id": "gpt-5", "max_model_len": size}]})),
    overflow: || error(400, json!({"message": "Your input exceeds the context window of this model."})),
    fault: || streams::named(json!({"type": "response.failed", "response": {"error": {"message": "Overloaded"}}})),
    ..CHAT
};

pub const MESSAGES: Wire = Wire {
    format: "messages",
    provider: "anthropic",
    model: "claude-sonnet-5-5",
    host: "ANTHROPIC_HOST",
    env: &[("ANTHROPIC_API_KEY", KEY)],
    path: "/v1/messages",
    header: ("x-api-key", KEY),
    history: "messages",
    stream: streams::messages,
    replayed: || {
        let call = |id, word| json!({"type": "tool_use", "id": id, "name": "shell", "input": echo(word)});
        json!([{"role": "assistant", "content": [
            {"type": "thinking", "thinking": "Let me think.", "signature": "c2lnbmVk"},
            {"type": "redacted_thinking", "data": "c2VjcmV0"},
            {"type": "text", "text": "On it."},
            call("toolu_0", "one"),
            call("toolu_1", "two"),
        ]}])
    },
    describe: Some(|size| json!({"id": MESSAGES.model, "max_input_tokens": size})),
    cached: (30, 20),
    overflow: || error(400, json!({"message": "prompt is too long: 9000 tokens > 8192 maximum"})),
    rate_limit: || error(429, json!({"type": "rate_limit_error", "message": "Slow down"})),
    fault: || streams::named(json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})),
};

pub const GEMINI: Wire = Wire {
    format: "gemini",
    provider: "google",
    model: "gemini-3.8-flash",
    host: "GOOGLE_HOST",
    env: &[("GOOGLE_API_KEY", KEY)],
    path: "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse",
    header: ("x-goog-api-key", KEY),
    history: "contents",
    stream: streams::gemini,
    replayed: || {
        json!([{"role": "model", "parts": [
            {"text": "Let me think.", "thought": true},
            {"text": "On it.", "thoughtSignature": "c2VjcmV0"},
            {"functionCall": {"name": "shell", "args": echo("one")}, "thoughtSignature": "c2lnbmVk"},
            {"functionCall": {"id": "fc_1", "name": "shell", "args": echo("two")}},
        ]}])
    },
    describe: Some(|size| json!({"name": "models/gemini-3.8-flash", "inputTokenLimit": size})),
    cached: (30, 0),
    overflow: || {
        error(400, json!({"message": "The input token count exceeds the maximum number of tokens allowed (8192)."}))
    },
    rate_limit: || error(429, json!({"code": 429, "message": "Quota exceeded", "status": "RESOURCE_EXHAUSTED"})),
    fault: || streams::data(json!({"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}})),
};

pub const CONVERSE: Wire = Wire {
    format: "converse",
    provider: "aws_bedrock",
    model: "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    host: "AWS_ENDPOINT_URL",
    env: &[("AWS_ACCESS_KEY_ID", "AKIDTEST"), ("AWS_SECRET_ACCESS_KEY", KEY), ("AWS_SESSION_TOKEN", "session/token=")],
    path: "/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/converse-stream",
    header: ("x-amz-security-token", "session/token="),
    history: "messages",
    stream: streams::converse,
    replayed: || {
        let call = |id, word| json!({"toolUse": {"toolUseId": id, "name": "shell", "input": echo(word)}});
        json!([{"role": "assistant", "content": [
            {"reasoningContent": {"reasoningText": {"text": "Let me think.", "signature": "c2lnbmVk"}}},
            {"reasoningContent": {"redactedContent": "c2VjcmV0"}},
            {"text": "On it."},
            call("tooluse_0", "one"),
            call("tooluse_1", "two"),
        ]}])
    },
    describe: None,
    cached: (30, 20),
    overflow: || Response::json(400, json!({"message": "Input is too long for requested model."})),
    rate_limit: || Response::json(429, json!({"message": "Too many tokens, please wait before trying again."})),
    fault: || streams::frame("exception", "modelStreamErrorException", json!({"message": "Overloaded"})),
};

pub const OLLAMA: Wire = Wire {
    format: "ollama",
    provider: "ollama",
    model: "qwen3",
    host: "OLLAMA_HOST",
    env: &[],
    path: "/api/chat",
    header: ("content-type", "application/json"),
    history: "messages",
    stream: streams::ollama,
    replayed: || {
        let call = |id, word| json!({"id": id, "function": {"name": "shell", "arguments": echo(word)}});
        let calls = [call("call_0", "one"), call("call_1", "two")];
        json!([{"role": "assistant", "content": "On it.", "thinking": "Let me think.", "tool_calls": calls}])
    },
    describe: Some(|size| {
        let info = json!({"general.architecture": "qwen3", "qwen3.context_length": size});
        json!({"model_info": info, "capabilities": ["completion", "tools", "thinking", "vision"]})
    }),
    cached: (0, 0),
    overflow: || error(400, json!("the input length exceeds the context length")),
    rate_limit: || error(429, json!("too many requests")),
    fault: || b"{\"error\": \"Overloaded\"}\n".into(),
};
