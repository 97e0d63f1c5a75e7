//! A session for people to read.

use serde_json::Value;

/// What the user saw of an [`export`](super::export), and each of the gate's verdicts, as Markdown.
pub fn markdown(export: &Value) -> String {
    let is_shown = |message: &&Value| message["metadata"]["userVisible"] == true || audit(message).is_some();
    let messages = list(&export["conversation"]).filter(is_shown);
    let sections: Vec<_> = messages.map(section).collect();
    let title = format!("# Session Export: {}\n\n*Total messages: {}*\n", line(&export["name"]), sections.len());
    [title].into_iter().chain(sections).collect::<Vec<_>>().join("\n---\n\n")
}

fn section(message: &Value) -> String {
    let heading = match message["role"].as_str() {
        _ if list(&message["content"]).all(|block| block["type"] == "toolResponse") => "",
        Some("user") => "### User:\n",
        _ => "### Assistant:\n",
    };
    let verdict = audit(message).map(|audit| {
        let verdict = if audit["allowed"] == true { "Allowed" } else { "Refused" };
        format!("\n**{verdict}** by {}: {}\n", span(&audit["by"]), span(&audit["rule"]))
    });
    match verdict {
        Some(verdict) if !heading.is_empty() => {
            format!("#### Action:\n{}\n{verdict}", blocks(&message["content"], |text| fenced("", text)))
        }
        verdict => format!("{heading}{}\n{}", blocks(&message["content"], str::to_owned), verdict.unwrap_or_default()),
    }
}

fn audit(message: &Value) -> Option<&Value> {
    message.pointer("/native/meta/audit")
}

/// Code within a line, which nothing in `value` can close.
fn span(value: &Value) -> String {
    format!("`{}`", line(value).replace('`', "'"))
}

fn blocks(blocks: &Value, prose: fn(&str) -> String) -> String {
    list(blocks).map(|each| block(each, prose)).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn block(block: &Value, prose: fn(&str) -> String) -> String {
    match text(&block["type"]) {
        "text" => prose(text(&block["text"])),
        "thinking" if text(&block["thinking"]).is_empty() => String::new(),
        "thinking" => format!("**Thinking:**\n> {}", text(&block["thinking"]).replace('\n', "\n> ")),
        "toolRequest" => {
            let arguments = block.pointer("/toolCall/value/arguments").unwrap_or(&block["native"]["arguments"]);
            format!("#### Tool Call: {}\n{}", span(&block["native"]["name"]), fenced("json", &format!("{arguments:#}")))
        }
        "toolResponse" => {
            let result = &block["toolResult"]["value"];
            let failed = if result["isError"] == true { " (failed)" } else { "" };
            format!("#### Tool Response{failed}:\n{}", blocks(&result["content"], |text| fenced("", text)))
        }
        "resource" => fenced("", text(block["resource"].get("text").unwrap_or(&block["resource"]["uri"]))),
        "resource_link" => fenced("", text(&block["uri"])),
        kind => format!("*({kind} left out)*"),
    }
}

/// A code block that nothing in `body` can close.
fn fenced(language: &str, body: &str) -> String {
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", body.trim_end_matches('\n'))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn line(value: &Value) -> String {
    text(value).replace(['\r', '\n'], " ")
}
