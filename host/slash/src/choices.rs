//! The commands that change what a session may do, or with what. They need a user who has typed them.

use std::time::Duration;

use brant_agent::Agent;
use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, Mode};
use brant_sdk::{Error, Result};
use brant_tools::mcp;

use crate::Effect;
use crate::effect::misuse;

pub const MODEL_USAGE: &str = "[--provider ID] [NAME]";
pub const BUILTIN_USAGE: &str = "NAME,...";
pub const EXTENSION_USAGE: &str = "COMMAND|URL";
/// What `/effort` takes.
pub const EFFORTS: [&str; 7] = ["default", "off", "low", "medium", "high", "xhigh", "max"];
/// How long a model that was named waits to be looked for in the server's list.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

pub fn mode(agent: &mut Agent, name: &str, _: &Cancel) -> Result<Effect> {
    if name.is_empty() {
        let all = Mode::ALL.map(Mode::as_str).join(", ");
        return Ok(Effect::Say(format!("The mode is {}.\nModes: {all}", agent.mode())));
    }
    agent.set_mode(name.parse()?)?;
    Ok(Effect::Say(format!("The mode is now {}.", agent.mode())))
}

pub fn model(agent: &mut Agent, arguments: &str, cancel: &Cancel) -> Result<Effect> {
    let (provider, model) = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
        ["--provider", provider] => (Some(provider), None),
        ["--provider", provider, model] | [model, "--provider", provider] => (Some(provider), Some(model)),
        [model] if !model.starts_with('-') => (None, Some(model)),
        _ => return Err(misuse("/model", MODEL_USAGE)),
    };
    let id = agent.set_model(provider, model, cancel)?;
    // Servers also answer to names that they do not list, so this is no error.
    let listed = agent.scope().model()?.list(&Cancel::after(LIST_TIMEOUT)).unwrap_or_default();
    if !listed.is_empty() && listed.iter().all(|model| model.name != id.model) {
        agent.scope().warn(format_args!("{} does not list {}; /model shows what it has", id.provider, id.model));
    }
    Ok(Effect::Say(format!("The model is now {} from {}.", id.model, id.provider)))
}

pub fn current_effort(agent: &Agent) -> Result<String> {
    Ok(agent.scope().model()?.options.thinking_effort.clone().unwrap_or_else(|| "default".into()))
}

pub fn effort(agent: &mut Agent, level: &str, cancel: &Cancel) -> Result<Effect> {
    let level = level.to_lowercase();
    if level.is_empty() {
        return Ok(Effect::Say(format!("The effort is {}.", current_effort(agent)?)));
    }
    if !EFFORTS.contains(&level.as_str()) {
        return Err(Error::invalid(format_args!("use one of {}", EFFORTS.join(", "))));
    }
    agent.set_effort(Some(level.as_str()).filter(|level| *level != "default"), cancel)?;
    Ok(Effect::Say(format!("The effort is now {level}.")))
}

pub fn builtin(agent: &mut Agent, names: &str, cancel: &Cancel) -> Result<Effect> {
    let names: Vec<_> = names.split([',', ' ']).filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        return Err(misuse("/builtin", BUILTIN_USAGE));
    }
    for &name in &names {
        agent.add_extension(ExtensionConfig::builtin(name), cancel)?;
    }
    Ok(Effect::Say(format!("Added {}.", names.join(", "))))
}

pub fn extension(agent: &mut Agent, line: &str, cancel: &Cancel) -> Result<Effect> {
    let taken = agent.scope().extensions.chosen();
    let config = match line.split_once("://") {
        _ if line.is_empty() => return Err(misuse("/extension", EXTENSION_USAGE)),
        Some(("http" | "https", _)) => mcp::from_url(line, &taken)?,
        _ => mcp::from_command_line(line, &taken)?,
    };
    let added = format!("Added {}.", config.key());
    agent.add_extension(config, cancel)?;
    Ok(Effect::Say(added))
}

pub fn reload(agent: &mut Agent, _: &str, cancel: &Cancel) -> Result<Effect> {
    let changed = agent.reload(cancel)?.join(", ");
    Ok(Effect::Say(if changed.is_empty() {
        "No plugin in use has changed.".into()
    } else {
        format!("Reloaded {changed}.")
    }))
}
