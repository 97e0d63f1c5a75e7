//! What a session's calls and meter come to as ACP's updates.

use std::collections::HashMap;

use brant_context::event::Meter;
use brant_sdk::Preview;
use brant_sdk::chat::{self, ToolOutput};
use brant_store::history::{self, PlanStep};
use serde_json::{Value, json};

use crate::schema::{
    self, ContentBlock, ContentChunk, PlanEntryStatus, SessionUpdate, ToolCall, ToolCallContent, ToolCallStatus,
    ToolKind,
};
use crate::{content, meta};

/// The longest title of a call, in characters.
const MAX_TITLE: usize = 200;

/// The MCP app of each tool that has one.
pub type Apps = HashMap<String, Value>;

pub fn chunk(id: &str, block: ContentBlock) -> ContentChunk {
    ContentChunk::new(block).message_id(schema::MessageId::new(id))
}

pub fn model_call(it: &chat::ToolCall, preview: &Preview, apps: &Apps) -> ToolCall {
    let arguments = serde_json::from_str(&it.arguments).unwrap_or_else(|_| it.arguments.as_str().into());
    call(&it.id, &it.name, arguments, preview, apps)
}

/// Metadata of `tool_call`: `tool`, the name; `command?`; and `app?`, the `{extension, uri}` of the tool's MCP app.
pub fn call(id: &str, tool: &str, arguments: Value, preview: &Preview, apps: &Apps) -> ToolCall {
    let first_text = || arguments.as_object()?.values().find_map(Value::as_str);
    let summary = Some(preview.summary.as_str()).filter(|summary| !summary.is_empty());
    let detail = preview.command.as_deref().or(summary).or_else(first_text).unwrap_or_default().trim();
    let shown: String = detail.lines().next().unwrap_or_default().chars().take(MAX_TITLE).collect();
    let title = format!("{tool} {shown}{}", if shown.len() < detail.len() { " …" } else { "" });
    let kind = match preview {
        Preview { command: Some(_), .. } => ToolKind::Execute,
        Preview { writes, .. } if !writes.is_empty() => ToolKind::Edit,
        Preview { urls, .. } if !urls.is_empty() => ToolKind::Fetch,
        Preview { reads, .. } if !reads.is_empty() => ToolKind::Read,
        _ => ToolKind::Other,
    };
    let diffs =
        preview.diffs.iter().map(|it| schema::Diff::new(&it.path, &it.after).old_text(it.before.clone()).into());
    let mut ours = json!({"tool": tool});
    if let Some(command) = &preview.command {
        ours["command"] = command.as_str().into();
    }
    if let Some(app) = apps.get(tool) {
        ours["app"] = app.clone();
    }
    ToolCall::new(id.to_owned(), title.trim_end())
        .kind(kind)
        .content(diffs.collect())
        .locations(preview.writes.iter().chain(&preview.reads).map(schema::ToolCallLocation::new).collect())
        .raw_input(arguments)
        .meta(meta(ours))
}

/// How a call has ended. Of the content that it had, the diffs stay if they were carried out.
pub fn ending(output: &ToolOutput, mut content: Vec<ToolCallContent>) -> schema::ToolCallUpdateFields {
    content.retain(|it| matches!(it, ToolCallContent::Diff(_)) && !output.is_error);
    content.extend(output.content.iter().filter_map(content::of_result).map(Into::into));
    let status = if output.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
    schema::ToolCallUpdateFields::new().status(status).content(content).raw_output(output.structured.clone())
}

pub fn plan(output: &ToolOutput) -> Option<SessionUpdate> {
    history::plan(output).as_deref().map(plan_of)
}

pub fn plan_of(steps: &[PlanStep]) -> SessionUpdate {
    let entry = |step: &PlanStep| {
        let status = match step.status.as_str() {
            "completed" => PlanEntryStatus::Completed,
            "in_progress" => PlanEntryStatus::InProgress,
            _ => PlanEntryStatus::Pending,
        };
        schema::PlanEntry::new(&step.content, schema::PlanEntryPriority::Medium, status)
    };
    SessionUpdate::Plan(schema::Plan::new(steps.iter().map(entry).collect()))
}

/// Metadata of `usage_update`: `inputTokens` and `outputTokens`, for the whole session.
pub fn usage(Meter { tokens, limit, total, .. }: &Meter) -> SessionUpdate {
    let ours = json!({"inputTokens": total.input_tokens, "outputTokens": total.output_tokens});
    let cost = total.cost_usd.map(|usd| schema::Cost::new(usd, "USD"));
    SessionUpdate::UsageUpdate(schema::UsageUpdate::new(*tokens, *limit).cost(cost).meta(meta(ours)))
}

pub fn title(title: &str) -> SessionUpdate {
    SessionUpdate::SessionInfoUpdate(schema::SessionInfoUpdate::new().title(title.to_owned()))
}
