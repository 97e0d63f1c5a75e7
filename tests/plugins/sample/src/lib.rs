//! A provider for a server that streams lines of JSON, and gives a ticket for a key. The setting `SAMPLE_FAULT` switches
//! on one of the mistakes that authors make.

use std::io::BufRead;
use std::sync::Mutex;

use brant_sdk::chat::{Part, ToolCall, Usage};
use brant_sdk::http::Response;
use brant_sdk::provider::{ChatEvent, ChatReply, ChatRequest, Finish, Stream};
use brant_sdk::{Call, Error, ErrorKind, Host, Open, Provider, Result};
use serde_json::{Value, json};

const MANIFEST: &str = r#"{
    "name": "sample", "version": "1.0.0", "interfaces": ["provider/1"],
    "needs": {"services": ["http"], "hosts": ["$SAMPLE_HOST"]},
    "providers": [{"id": "sample", "default_model": "m", "keys": [
        {"name": "SAMPLE_HOST", "required": true},
        {"name": "SAMPLE_API_KEY", "secret": true, "required": true},
        {"name": "SAMPLE_FAULT"}
    ]}]
}"#;

brant_sdk::export!(MANIFEST, provider: Sample);

struct Sample {
    address: String,
    fault: String,
    /// The start of a line, from the last call.
    left_over: Mutex<Vec<u8>>,
}

#[derive(Default)]
struct Draft {
    text: String,
    call: Option<ToolCall>,
    finish: Option<Finish>,
    usage: Option<Usage>,
}

impl Provider for Sample {
    fn open(host: &Host, _: Open) -> Result<Self> {
        Ok(Self {
            address: host.setting("SAMPLE_HOST")?.unwrap_or_default(),
            fault: host.setting("SAMPLE_FAULT")?.unwrap_or_default(),
            left_over: Mutex::default(),
        })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let key = call.secret("SAMPLE_API_KEY")?.unwrap_or_default();
        let grant = call.post(format!("{}/ticket?key={key}", self.address)).send_json(&json!({"client": key}))?;
        let grant: Value = grant.success()?.json()?;
        let chat = call.post(format!("{}/chat", self.address)).header("x-ticket", text(&grant["ticket"]));
        let mut attempt = || self.read(chat.clone().send_json(&request)?.success()?, stream);
        match attempt() {
            Err(error) if self.has("retries") && error.kind == ErrorKind::Transient => attempt(),
            Err(error) if self.has("wrong_kind") && error.kind == ErrorKind::Transient => Err(Error::other(error)),
            outcome => outcome,
        }
    }
}

impl Sample {
    fn has(&self, fault: &str) -> bool {
        self.fault == fault
    }

    fn read(&self, mut response: Response, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let mut draft = Draft::default();
        let mut line = std::mem::take(&mut *self.left_over.lock().unwrap());
        while draft.finish.is_none() {
            let bytes = match response.fill_buf() {
                Ok([]) if self.has("ends_with_the_body") => break,
                Err(_) if self.has("ignores_a_break") => break,
                Ok([]) if self.has("trusts_the_last_line") && !line.is_empty() => {
                    self.take(&serde_json::from_slice(&line).unwrap(), &mut draft, stream)?;
                    break;
                }
                Ok([]) => {
                    if self.has("keeps_its_buffer") {
                        *self.left_over.lock().unwrap() = line;
                    }
                    return Err(Error::transient("the answer ended early"));
                }
                bytes => bytes?.to_vec(),
            };
            response.consume(bytes.len());
            let bytes =
                if self.has("decodes_each_read") { String::from_utf8_lossy(&bytes).as_bytes().into() } else { bytes };
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                line.extend(piece);
                if line.ends_with(b"\n") || self.has("takes_a_read_for_a_line") {
                    self.take(&brant_sdk::http::parse(&String::from_utf8_lossy(&line))?, &mut draft, stream)?;
                    line.clear();
                }
            }
        }
        let text = (!draft.text.is_empty()).then(|| Part::text(draft.text));
        let parts = text.into_iter().chain(draft.call.map(Part::ToolCall)).collect();
        Ok(ChatReply { parts, finish: draft.finish.unwrap_or_default(), usage: draft.usage })
    }

    fn take(&self, event: &Value, draft: &mut Draft, stream: &mut Stream<'_>) -> Result<()> {
        if let Some(more) = event["text"].as_str() {
            draft.text += more;
            let shown = if self.has("streams_all_so_far") { &draft.text } else { more };
            stream.send(ChatEvent::Text { text: shown.into() })?;
        }
        if let Some(name) = event["call"].as_str() {
            draft.call = Some(ToolCall { name: name.into(), ..ToolCall::default() });
        }
        if let (Some(more), Some(call)) = (event["arguments"].as_str(), &mut draft.call) {
            if self.has("keeps_the_last_arguments") {
                call.arguments.clear();
            }
            call.arguments += more;
        }
        if let Some(reason) = event["done"].as_str() {
            let is_cut = reason == "limit" && !self.has("misses_the_limit");
            draft.finish = Some(if is_cut { Finish::Length } else { Finish::Stop });
            let tokens = event["tokens"].as_u64().filter(|_| !self.has("drops_the_usage"));
            draft.usage = tokens.map(|output_tokens| Usage { output_tokens, ..Usage::default() });
        }
        Ok(())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
