//! Server-sent events and replies in each format, which must come out the same however their bytes are split.
#![no_main]

#[path = "../../plugins/providers/bedrock/src/reply.rs"]
mod bedrock;
#[path = "../../plugins/providers/bedrock/src/frames.rs"]
mod frames;
#[path = "../../plugins/providers/google/src/reply.rs"]
mod google;
#[path = "../../plugins/providers/ollama/src/reply.rs"]
mod ollama;
#[path = "../../plugins/providers/openai/src/responses/reply.rs"]
mod responses;
mod seal;

use std::io::BufReader;

use brant_sdk::provider::{ChatReply, ChatRequest, Stream};
use brant_sdk::testing::{HttpReply, TestHost};
use brant_sdk::{Call, Host, Open, Provider, Result, completions, sse};

brant_sdk::export!(
    r#"{"name": "fuzz", "version": "1.0.0", "interfaces": ["provider/1"], "providers": [{"id": "fuzz"}],
        "needs": {"services": ["http"], "hosts": ["localhost"]}}"#,
    provider: AnyFormat
);

/// The model's name says which format the reply is in.
struct AnyFormat;

impl Provider for AnyFormat {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        // A test host has no network.
        let send = || Ok(call.post("http://localhost/").send().expect("the test host answers"));
        match request.model.as_str() {
            "bedrock" => bedrock::read(send()?, stream),
            "google" => google::read(|_| send(), stream),
            "ollama" => ollama::read(send()?, stream),
            "responses" => responses::read_reply(send()?, stream),
            _ => completions::read_reply(send()?, stream),
        }
    }
}

// The first line names the format.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(end) = input.iter().position(|byte| *byte == b'\n') else { return };
    let format = String::from_utf8_lossy(&input[..end]);
    let body = &input[end + 1..];
    let events = |piece| Vec::from_iter(sse::Events::new(BufReader::with_capacity(piece, body)).map(Result::ok));
    assert_eq!(events(1), events(body.len() + 1));

    let body = if format == "bedrock" { as_frames(body) } else { body.to_vec() };
    assert_eq!(chat(&format, &body, body.len() / 16 + 1), chat(&format, &body, body.len() + 1));
});

fn chat(format: &str, body: &[u8], piece: usize) -> String {
    let reply = body.chunks(piece).fold(HttpReply::new(200, ""), HttpReply::then);
    let provider = TestHost::new(PLUGIN).server(move |_| reply.clone()).open().unwrap();
    let reply = provider.call(&ChatRequest { model: format.into(), ..ChatRequest::default() });
    format!("{reply:?} {:?}", provider.events())
}

/// Each line, `TYPE JSON`, as an event of Bedrock's.
fn as_frames(lines: &[u8]) -> Vec<u8> {
    let mut all = Vec::new();
    for line in String::from_utf8_lossy(lines).lines() {
        let (kind, json) = line.split_once(' ').unwrap_or(("", line));
        let mut headers = Vec::new();
        for (name, value) in [(":message-type", "event"), (":event-type", kind)] {
            let length = (value.len() as u16).to_be_bytes();
            headers.extend([&[name.len() as u8], name.as_bytes(), &[7], &length, value.as_bytes()].concat());
        }
        all.extend(seal::frame(&headers, json.as_bytes()));
    }
    all
}
