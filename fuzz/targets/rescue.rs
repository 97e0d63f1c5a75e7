//! Tool calls that a model wrote as text.
#![no_main]

#[path = "../../plugins/middleware/harness/src/rescue/mod.rs"]
mod rescue;

use std::sync::LazyLock;

use brant_sdk::mcp::{ToolInfo, ToolMarks};
use brant_sdk::service::{GetModel, GetTools};
use brant_sdk::testing::TestHost;
use serde_json::{Value, from_value, json};

brant_sdk::export!(include_str!("../../plugins/middleware/harness/manifest.json"), middleware "rescue": rescue::Rescue);

static TOOLS: LazyLock<Value> = LazyLock::new(|| {
    let properties = json!({"command": {"type": "string"}, "n": {"type": "integer"}, "list": {"type": "array"}});
    json!({"tools": [{"name": "shell", "inputSchema": {"type": "object", "properties": properties}}]})
});

fn marks(_: &ToolInfo) -> ToolMarks {
    ToolMarks::default()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_lean = text.len().is_multiple_of(2);
    let host = TestHost::new(PLUGIN)
        .id("rescue")
        .service(|_: GetTools| Ok(from_value(TOOLS.clone())?))
        .service(move |_: GetModel| Ok(from_value(json!({"is_lean": is_lean}))?));
    let change = host.open().unwrap().reply(text).unwrap();
    for call in change.message.iter().flat_map(|message| message.tool_calls()) {
        assert!(text.contains(&call.name) || text.contains('\\'), "{} is not in {text:?}", call.name);
        assert!(call.arguments.starts_with('{'));
    }
});
