//! The `todo` extension: one note, stored with the session so that it outlasts compaction and resuming.

use brant_sdk::service::{GetState, State};
use brant_sdk::{Call, Error, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Platform;

pub const INSTRUCTIONS: &str = "For work of several steps, keep a checklist with the to-do tool, and tick items off \
    as you go. You are shown it with each message from the user.";

/// Limit: the to-do list, in bytes. Past it: refused.
/// The note is repeated in every turn.
const MAX_BYTES: usize = 50_000;

pub fn context(call: &Call) -> Result<String> {
    Ok(match call.request(&GetState {})?.value["content"].as_str().unwrap_or_default().trim_end() {
        "" => String::new(),
        content => format!("Your to-do list:\n{content}"),
    })
}

/// Replace the whole to-do list. Empty content clears it.
#[derive(Deserialize, JsonSchema)]
pub struct TodoWrite {
    /// A Markdown checklist.
    content: String,
}

// The default preview is the right one: no path is touched, and the user is shown the list.
impl Tool<Platform> for TodoWrite {
    const NAME: &'static str = "todo_write";

    fn run(self, _platform: &Platform, call: &Call) -> Result<ToolResult> {
        if self.content.len() > MAX_BYTES {
            return Err(Error::invalid(format_args!("the list is over {MAX_BYTES} bytes; shorten it")));
        }
        call.request(&State { value: json!({"content": self.content}) })?;
        let structured_content = Some(json!({"plan": Vec::from_iter(self.content.lines().filter_map(step))}));
        Ok(ToolResult { structured_content, ..ToolResult::text("Saved the to-do list.") })
    }
}

/// An item of a checklist, as front ends show a plan.
fn step(line: &str) -> Option<serde_json::Value> {
    let item = line.trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || "-*+.)".contains(c));
    let (mark, content) = item.strip_prefix('[')?.split_once(']')?;
    let status = match mark {
        " " | "" => "pending",
        "x" | "X" => "completed",
        "-" | "~" | "/" => "in_progress",
        _ => return None,
    };
    Some(json!({"content": content.trim(), "status": status}))
}

#[cfg(test)]
mod tests {
    use brant_sdk::extension::GetContext;
    use brant_sdk::testing::TestHost;

    use super::*;

    #[test]
    fn the_list_is_replaced_shown_and_resumed() {
        let open = |state| TestHost::new(crate::PLUGIN).id("todo").state(state).open().unwrap();
        let todo = open(json!({"content": "- [ ] a"}));
        let shown = "Your to-do list:\n- [x] a";
        for (content, is_saved, expected) in
            [("- [x] a\n", true, shown), (&"x".repeat(MAX_BYTES + 1), false, shown), ("", true, "")]
        {
            assert_eq!(todo.tool("todo_write", json!({"content": content})).is_ok(), is_saved);
            assert_eq!(open(todo.state()).call(&GetContext {}).unwrap().text, expected);
        }
    }
}
