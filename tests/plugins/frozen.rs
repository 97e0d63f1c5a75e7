//! The source of `tests/frozen/0.1.0-rust`, which was built once with the SDK of release 0.1.0 and is never built again.

use brant_sdk::chat::Part;
use brant_sdk::guard::{Action, Judgement};
use brant_sdk::provider::{ChatEvent, ChatReply, ChatRequest, Stream};
use brant_sdk::{Call, Command, Extension, Guard, Host, Open, Provider, Result, Tool, ToolResult, Toolbox};

const MANIFEST: &str = r#"{
    "name": "frozen", "version": "1.0.0", "description": "A Rust plugin from the first release",
    "interfaces": ["provider/1", "extension/1", "guard/1", "command/1"],
    "settings": [{"name": "FROZEN_WORD", "default": "ice"}],
    "providers": [{"id": "frozen", "default_model": "glacier"}], "extensions": [{"id": "frozen"}],
    "guards": [{"id": "frozen"}], "commands": [{"id": "frozen", "description": "Exit with status 42"}]
}"#;

brant_sdk::export!(MANIFEST, provider: Frozen, extension: Frozen, guard: Frozen, command: Frozen);

struct Frozen;

impl Provider for Frozen {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    /// Calls the tool, and then says whether its output came back.
    fn chat(&self, _: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let Some(output) = request.messages.iter().find_map(|message| message.tool_outputs().next()) else {
            let call =
                brant_sdk::chat::ToolCall { name: "frozen__thaw".into(), arguments: "{}".into(), ..Default::default() };
            return Ok(ChatReply { parts: vec![Part::ToolCall(call)], ..ChatReply::default() });
        };
        let text = if output.text() == "melted ice" { "It thawed." } else { "Still frozen." };
        stream.send(ChatEvent::Text { text: text.into() })?;
        Ok(ChatReply { parts: vec![Part::text(text)], ..ChatReply::default() })
    }
}

impl Extension for Frozen {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Thaw>()
    }
}

/// Melts the ice.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Thaw {}

impl Tool<Frozen> for Thaw {
    const NAME: &'static str = "thaw";
    const READ_ONLY: bool = true;

    fn run(self, _: &Frozen, call: &Call) -> Result<ToolResult> {
        Ok(ToolResult::text(format!("melted {}", call.setting("FROZEN_WORD")?.unwrap_or_default())))
    }
}

impl Guard for Frozen {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn check(&self, _: &Call, action: Action) -> Result<Judgement> {
        let is_hot = action.preview.command.is_some_and(|line| line.contains("blowtorch"));
        Ok(if is_hot { Judgement::deny("too hot") } else { Judgement::allow() })
    }
}

impl Command for Frozen {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn run(&self, _: &Call, _: Vec<String>) -> Result<u8> {
        Ok(42)
    }
}
