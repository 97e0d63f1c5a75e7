//! The unruly plugin's Rust half: a provider and a tool that panic, and a tool that shows that the plugin lives on.
#![forbid(unsafe_code)]

use brant_sdk::provider::{ChatReply, ChatRequest, Stream};
use brant_sdk::{Call, Extension, Host, Open, Provider, Result, Tool, ToolResult, Toolbox};

brant_sdk::export!(
    r#"{"name": "panicky", "version": "1.0.0", "description": "Panics", "interfaces": ["provider/1", "extension/1"],
        "providers": [{"id": "panicky"}], "extensions": [{"id": "panicky"}]}"#,
    provider: Panicky,
    extension: Panicky,
);

struct Panicky;

impl Provider for Panicky {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn chat(&self, _: &Call, _: ChatRequest, _: &mut Stream<'_>) -> Result<ChatReply> {
        panic!("the provider lost its nerve")
    }
}

impl Extension for Panicky {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Panic>().with::<Calm>()
    }
}

/// Panics.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Panic {}

impl Tool<Panicky> for Panic {
    const NAME: &'static str = "panic";

    fn run(self, _: &Panicky, _: &Call) -> Result<ToolResult> {
        panic!("the tool lost its nerve")
    }
}

/// Answers `calm`.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Calm {}

impl Tool<Panicky> for Calm {
    const NAME: &'static str = "calm";

    fn run(self, _: &Panicky, _: &Call) -> Result<ToolResult> {
        Ok(ToolResult::text("calm"))
    }
}
