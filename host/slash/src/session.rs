//! The host's commands that work in every front end.

use brant_agent::Agent;
use brant_base::Cancel;
use brant_sdk::chat::Message;
use brant_sdk::mcp::GetPrompt;
use brant_sdk::{Content, Error, Result};

use crate::Effect;

pub fn clear(agent: &mut Agent, _: &str, _: &Cancel) -> Result<Effect> {
    agent.clear()?;
    Ok(Effect::Say("The model has forgotten the conversation.".into()))
}

pub fn compact(agent: &mut Agent, wishes: &str, cancel: &Cancel) -> Result<Effect> {
    let outcome = if agent.compact_with(wishes, cancel)? { "Compacted." } else { "There is nothing to compact yet." };
    Ok(Effect::Say(outcome.into()))
}

/// Skills are the prompts of the extension of that name.
pub fn skills(agent: &mut Agent, names: &str, cancel: &Cancel) -> Result<Effect> {
    let extension = agent.scope().extensions.running().into_iter().find(|it| it.config.key() == "skills");
    let backend = &extension.as_ref().ok_or_else(|| Error::not_found("the extension `skills` is off"))?.backend;
    if names.is_empty() {
        let rows: Vec<_> = backend.prompts(cancel)?.into_iter().map(|skill| (skill.name, skill.description)).collect();
        return Ok(if rows.is_empty() { Effect::Say("There are no skills.".into()) } else { Effect::Table(rows) });
    }
    let mut content = Vec::new();
    for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
        let messages = backend.get_prompt(&GetPrompt { name: name.into(), ..GetPrompt::default() }, cancel)?;
        content.extend(messages.into_iter().map(|message| message.content));
    }
    Ok(Effect::Send { notice: String::new(), message: Message::user(Content::join_text(&content)) })
}

pub fn status(agent: &mut Agent, _: &str, cancel: &Cancel) -> Result<Effect> {
    let tools = agent.tools(cancel)?;
    let meter = agent.meter(cancel)?;
    let session = agent.session();
    let scope = agent.scope();
    let model = scope.model()?;
    let extensions: Vec<_> = tools.instructions.iter().map(|extension| extension.name.as_str()).collect();
    let cost = meter.total.cost_usd.map(|usd| format!(", an estimated ${usd:.4}")).unwrap_or_default();
    let stored_as =
        if session.id.is_empty() { "not stored".into() } else { format!("{} {}", session.id, session.name) };
    let rows = [
        ("session", stored_as),
        ("folder", scope.working_dir.display().to_string()),
        ("model", format!("{} {}", model.id.provider, model.id.model)),
        ("mode", agent.mode().to_string()),
        ("tools", format!("{} ({})", tools.tools.len(), extensions.join(", "))),
        ("context", format!("{} of {} tokens ({})", meter.tokens, meter.limit, meter.limit_source)),
        ("used", format!("{} tokens in, {} out{cost}", meter.total.input_tokens, meter.total.output_tokens)),
        ("middleware", scope.middleware.taking_part().join(", ")),
        ("plugins", scope.middleware.statuses().join(" · ")),
    ];
    let filled = rows.into_iter().filter(|(_, value)| !value.is_empty());
    Ok(Effect::Table(filled.map(|(label, value)| (label.into(), value.trim_end().into())).collect()))
}
