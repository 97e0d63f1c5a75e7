//! Replies in each vendor's format, read by the plugin file that the host bundles.

use std::sync::{Arc, Mutex};

use brant_sdk::Result;
use brant_sdk::chat::{Message, Part, Role, ToolCall};
use brant_sdk::provider::{ChatReply, ChatRequest, Finish};
use brant_sdk::testing::{HttpReply, Plugin, TestHost, TestInstance};
use serde_json::Value;

use super::{Mutator, fuzz};
use crate::support::plugins;
use crate::vendors::streams::{Reply, seal};
use crate::vendors::wires::{self, Wire};

const WORDS: [&str; 12] = [
    "data: ",
    "event: error\n",
    "\n\n",
    "\r\n",
    ":",
    "[DONE]",
    "{",
    "}",
    "[",
    "]",
    "\\ud800",
    "\"error\":{\"code\":429},",
];

/// A provider, and the answer that its next chat request gets.
struct Provider {
    wire: &'static Wire,
    instance: TestInstance,
    answer: Arc<Mutex<HttpReply>>,
}

impl Provider {
    fn open(wire: &'static Wire, plugin: Plugin<'_>) -> Self {
        let answer = Arc::new(Mutex::new(HttpReply::new(404, "")));
        let next = answer.clone();
        let mut host =
            TestHost::new(plugin).id(wire.provider).server(move |request| match request.url.ends_with(wire.path) {
                true => next.lock().unwrap().clone(),
                false => HttpReply::json(200, wire.describe.map(|describe| describe(8192)).unwrap_or_default()),
            });
        // A test host has no network: its server is the closure above.
        for (name, value) in wire.env.iter().chain(&[(wire.host, "http://localhost"), ("AWS_REGION", "us-east-1")]) {
            host = host.setting(name, *value).secret(name, *value);
        }
        Self { wire, instance: host.open().unwrap(), answer }
    }

    fn chat(&self, messages: Vec<Message>, status: u16, body: &[u8], piece: usize) -> Result<ChatReply> {
        *self.answer.lock().unwrap() = body.chunks(piece).fold(HttpReply::new(status, ""), |reply, it| reply.then(it));
        let reply = self.instance.call(&ChatRequest { model: self.wire.model.into(), messages, ..Default::default() });
        assert!(!reply.as_ref().is_err_and(|error| error.message.contains("panicked")), "{reply:?}");
        reply
    }
}

fn json_in(event: &[u8]) -> Option<(&[u8], Value, &[u8])> {
    let (start, end) = (event.iter().position(|byte| *byte == b'{')?, event.iter().rposition(|byte| *byte == b'}')?);
    Some((&event[..start], serde_json::from_slice(event.get(start..=end)?).ok()?, &event[end + 1..]))
}

fn mutate_text(mutator: &mut Mutator, event: &mut Vec<u8>, other: &[u8]) {
    match json_in(event).filter(|_| mutator.random.u8(..3) > 0) {
        Some((before, mut tree, after)) => {
            let other = json_in(other).map_or_else(|| tree.clone(), |(_, tree, _)| tree);
            mutator.json(&mut tree, &other);
            *event = [before, tree.to_string().as_bytes(), after].concat();
        }
        None => mutator.bytes(event, other, &WORDS),
    }
}

/// Most changes get new checksums, or they would reach nothing else.
fn mutate_frame(mutator: &mut Mutator, frame: &mut Vec<u8>, other: &[u8]) {
    let split = |frame: &[u8]| {
        let length = u32::from_be_bytes(frame.get(4..8)?.try_into().ok()?);
        let (headers, payload) = frame.get(12..frame.len() - 4)?.split_at_checked(length as usize)?;
        Some((headers.to_vec(), payload.to_vec()))
    };
    let Some((mut headers, mut payload)) = split(frame).filter(|_| mutator.random.u8(..8) > 0) else {
        return mutator.bytes(frame, other, &[]);
    };
    match mutator.random.u8(..3) {
        0 => mutator.bytes(&mut headers, other, &[]),
        _ => mutate_text(mutator, &mut payload, &split(other).unwrap_or_default().1),
    }
    *frame = seal(&headers, &payload);
}

fn check(test: &str, wire: &'static Wire, name: &str) {
    fuzz(&format!("streams::{test}"), 100, |fuzzer| {
        let manifest = plugins::repository().join(format!("plugins/providers/{name}/manifest.json"));
        let plugin = Plugin { table: plugins::load(name), manifest: &std::fs::read_to_string(manifest).unwrap() };
        let (good, question) = ((wire.stream)(&Reply::thoughtful()), || Message::user("go"));
        let (sample, others) = (good.concat(), [good.clone(), vec![(wire.fault)()]].concat());
        assert_eq!(Provider::open(wire, plugin).chat(vec![question()], 200, &sample, 7).unwrap().finish, Finish::Stop);

        for _ in 0..fuzzer.rounds {
            let (mutator, mut events) = (&mut fuzzer.mutator, good.clone());
            for _ in 0..mutator.random.usize(1..4) {
                let (at, other) = (mutator.random.usize(..events.len()), mutator.pick(&others));
                match mutator.random.u8(..6) {
                    0 => drop(events.remove(at)),
                    1 => events.insert(at, other.clone()),
                    _ if wire.format == "converse" => mutate_frame(mutator, &mut events[at], other),
                    _ => mutate_text(mutator, &mut events[at], other),
                }
                events.extend(events.is_empty().then(|| other.clone()));
            }
            let status = if mutator.random.u8(..16) == 0 { *mutator.pick(&[400, 401, 429, 500]) } else { 200 };
            let (body, piece) = (events.concat(), mutator.random.usize(30..300));
            fuzzer.attempt(&body, || {
                let provider = Provider::open(wire, plugin);
                let whole = provider.chat(vec![question()], status, &body, usize::MAX);
                // What was read goes back to the server, opaque values and all. The host mends broken arguments.
                let mend = |part| match part {
                    Part::ToolCall(call) => Part::ToolCall(ToolCall { arguments: "{}".into(), ..call }),
                    other => other,
                };
                let parts = whole.iter().flat_map(|reply| reply.parts.clone()).map(mend).collect();
                let history = vec![question(), Message { role: Role::Assistant, parts }, question()];
                assert_eq!(provider.chat(history, status, &body, piece), whole, "in pieces of {piece} bytes");
            });
        }
    });
}

#[test]
fn chat_completions() {
    check("chat_completions", &wires::CHAT, "openai");
}

#[test]
fn responses() {
    check("responses", &wires::RESPONSES, "openai");
}

#[test]
fn messages() {
    check("messages", &wires::MESSAGES, "anthropic");
}

#[test]
fn gemini() {
    check("gemini", &wires::GEMINI, "google");
}

#[test]
fn converse() {
    check("converse", &wires::CONVERSE, "bedrock");
}

#[test]
fn ollama() {
    check("ollama", &wires::OLLAMA, "ollama");
}
