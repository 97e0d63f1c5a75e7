//! The test host, tried on a plugin that passes each tool call on to a service.
#![forbid(unsafe_code)]

use brant_sdk::provider::{ChatEvent, ChatReply, ChatRequest, Stream};
use brant_sdk::service::{AskUser, GetState, State, UserAnswer};
use brant_sdk::testing::{HttpReply, TestHost};
use brant_sdk::{Call, Error, Extension, Host, Open, Provider, Result, Tool, ToolResult, Toolbox};
use serde_json::json;

brant_sdk::export!(
    r#"{"name": "relay", "providers": [{"id": "relay"}], "extensions": [{"id": "relay"}],
        "settings": [{"name": "HOST", "default": "https://a.example"}, {"name": "KEY", "secret": true}],
        "needs": {"services": ["http", "user"], "hosts": ["$HOST"]}}"#,
    provider: Relay,
    extension: Relay,
);

struct Relay;

impl Provider for Relay {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn chat(&self, call: &Call, _: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        for line in std::io::BufRead::lines(call.get("https://a.example").send()?) {
            stream.send(ChatEvent::Text { text: line? })?;
        }
        Ok(ChatReply::default())
    }
}

impl Extension for Relay {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Ask>()
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Ask {
    service: String,
    text: String,
}

impl Tool<Relay> for Ask {
    const NAME: &'static str = "ask";

    fn run(self, _: &Relay, call: &Call) -> Result<ToolResult> {
        Ok(ToolResult::text(match self.service.as_str() {
            "setting" => call.setting(&self.text)?.unwrap_or_default(),
            "secret" => call.secret(&self.text)?.unwrap_or_default(),
            "http" => String::from_utf8_lossy(&call.get(self.text).send()?.bytes()?).into(),
            "user" => call.request(&AskUser::default())?.accepted.to_string(),
            "editor" => call.request(&brant_sdk::service::ReadBuffer::default())?.text.unwrap_or_default(),
            "state" => {
                let before = call.request(&GetState {})?.value;
                call.request(&State { value: self.text.into() })?;
                before.to_string()
            }
            _ => panic!("lost"),
        }))
    }
}

fn extension() -> TestHost {
    TestHost::new(PLUGIN).interface("extension/1")
}

#[track_caller]
fn check(host: TestHost, service: &str, text: &str, expected: Result<&str>) {
    let result = host.open().unwrap().tool("ask", json!({"service": service, "text": text}));
    assert_eq!(result, expected.map(ToolResult::text));
}

#[test]
fn serves_what_the_manifest_asks_for() {
    check(extension(), "setting", "HOST", Ok("https://a.example"));
    check(extension().setting("HOST", "b"), "setting", "HOST", Ok("b"));
    check(extension().secret("KEY", "k"), "secret", "KEY", Ok("k"));
    check(extension().reply(HttpReply::new(200, "a").then("b")), "http", "https://a.example/x", Ok("ab"));
    check(extension(), "user", "", Ok("false"));
    let accept = |_: AskUser| Ok(UserAnswer { accepted: true, ..UserAnswer::default() });
    check(extension().service(accept), "user", "", Ok("true"));
}

#[test]
fn refuses_the_rest() {
    let refused = |what: &str| Err(Error::denied(format!("{what} in the manifest of relay")));
    check(extension().secret("OTHER", "k"), "secret", "OTHER", refused("the secret `OTHER` is not declared"));
    check(extension(), "setting", "KEY", refused("the setting `KEY` is not declared"));
    check(extension(), "editor", "", refused("`editor` is not listed under `needs.services`"));
    check(extension(), "http", "https://b.example", refused("https://b.example is not covered by `needs.hosts`"));
}

#[test]
fn faults_come_back_as_errors() {
    check(extension(), "", "", Err(Error::other("panicked in `tools/call`: lost")));
    let cut = HttpReply::new(200, "a").then_cut();
    check(extension().reply(cut), "http", "https://a.example", Err(Error::transient("the connection was cut")));
}

#[test]
fn keeps_state() {
    let relay = extension().state(json!(1)).open().unwrap();
    assert_eq!(relay.tool("ask", json!({"service": "state", "text": "two"})), Ok(ToolResult::text("1")));
    assert_eq!(relay.state(), "two");
}

#[test]
fn cancels_at_a_service_or_from_another_thread() {
    let stalled = || TestHost::new(PLUGIN).reply(HttpReply::new(200, "a\n").then_stall());
    assert_eq!(stalled().cancel_at("http/read").open().unwrap().chat("hi"), Err(Error::cancelled()));

    let relay = stalled().open().unwrap();
    std::thread::scope(|scope| {
        let chat = scope.spawn(|| relay.chat("hi"));
        while relay.asked::<brant_sdk::http::ReadHttp>().len() < 2 {
            std::thread::yield_now();
        }
        relay.cancel();
        assert_eq!(chat.join().unwrap(), Err(Error::cancelled()));
    });
    assert_eq!(relay.events(), [ChatEvent::Text { text: "a".into() }]);
}
