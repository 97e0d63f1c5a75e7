//! The messages of `run --output-format json`, as text.

use brant_sdk::adapt::{list, text};
use serde_json::Value;

pub fn render(messages: &Value) -> String {
    let blocks =
        list(messages).iter().flat_map(|message| list(&message["content"]).iter().map(move |block| (message, block)));
    let section = |(message, block): (&Value, &Value)| {
        let (label, body) = match block["type"].as_str()? {
            "text" => (text(&message["role"]), text(&block["text"]).into()),
            "thinking" => ("thinking", text(&block["thinking"]).into()),
            "toolRequest" => match &block["toolCall"]["value"] {
                Value::Null => ("call", text(&block["toolCall"]["error"]).into()),
                call => ("call", format!("{} {}", text(&call["name"]), call["arguments"])),
            },
            "toolResponse" => {
                let result = &block["toolResult"]["value"];
                (if result["isError"] == true { "error" } else { "result" }, texts(&result["content"]))
            }
            other => (text(&message["role"]), format!("({other})")),
        };
        Some(format!("[{label}]\n{}\n", body.trim_end()))
    };
    blocks.filter_map(section).collect::<Vec<_>>().join("\n")
}

pub fn last_answer(messages: &Value) -> Option<String> {
    list(messages).iter().rfind(|message| message["role"] == "assistant").map(|message| texts(&message["content"]))
}

fn texts(blocks: &Value) -> String {
    list(blocks).iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
