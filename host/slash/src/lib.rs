//! The slash commands that work in `run -t` as well as in a conversation.

use brant_agent::{Agent, Goal};
use brant_automation::recipe::{self, Recipe, Template, Values};
use brant_base::Cancel;
use brant_sdk::mcp::GetPrompt;
use brant_sdk::{Content, Error, Result};

pub const NO_SKILLS: &str = "There are no skills.";

/// What a command leads to.
pub enum Effect {
    /// Tell the user this.
    Say(String),
    /// Send this to the model.
    Prompt(String),
}

/// Runs `line` if it is one of these commands.
pub fn run(agent: &mut Agent, line: &str, cancel: &Cancel) -> Result<Option<Effect>> {
    let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    Ok(Some(match (name, rest.trim()) {
        ("/status", "") => Effect::Say(status(agent, cancel)?),
        ("/compact" | "/summarize", "") => {
            Effect::Say(if agent.compact(cancel)? { "Compacted." } else { "There is nothing to compact yet." }.into())
        }
        ("/skills", names) => skills(agent, names, cancel)?,
        ("/clear", "") => {
            agent.clear()?;
            Effect::Say("The model has forgotten the conversation.".into())
        }
        ("/goal" | "/grind", "") => Effect::Say(match &agent.goal {
            Some(Goal::Check(goal) | Goal::Grind(goal)) => format!("Goal: {goal}"),
            None => format!("There is no goal. Set one with {name} TEXT."),
        }),
        ("/goal" | "/grind", "off") => {
            agent.goal = None;
            Effect::Say("There is no goal now.".into())
        }
        ("/goal" | "/grind", goal) => {
            agent.goal = Some(if name == "/goal" { Goal::Check(goal.into()) } else { Goal::Grind(goal.into()) });
            Effect::Prompt(goal.into())
        }
        _ => return Ok(None),
    }))
}

/// Skills are the prompts of the extension of that name.
fn skills(agent: &Agent, names: &str, cancel: &Cancel) -> Result<Effect> {
    let extension = agent.scope().extensions.running().into_iter().find(|it| it.config.key() == "skills");
    let backend = &extension.as_ref().ok_or_else(|| Error::not_found("the extension `skills` is off"))?.backend;
    if names.is_empty() {
        let skills = backend.prompts(cancel)?;
        let width = skills.iter().map(|skill| skill.name.chars().count()).max().unwrap_or_default();
        let rows: Vec<_> = skills.iter().map(|skill| format!("{:width$}  {}", skill.name, skill.description)).collect();
        return Ok(Effect::Say(if rows.is_empty() { NO_SKILLS.into() } else { rows.join("\n") }));
    }
    let mut content = Vec::new();
    for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
        let messages = backend.get_prompt(&GetPrompt { name: name.into(), ..GetPrompt::default() }, cancel)?;
        content.extend(messages.into_iter().map(|message| message.content));
    }
    Ok(Effect::Prompt(Content::join_text(&content)))
}

/// The recipe that `line` names, if it is one of the user's own commands, and the message that starts it.
pub fn recipe(agent: &Agent, line: &str, cancel: &Cancel) -> Result<Option<(Recipe, String)>> {
    let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
    let scope = agent.scope();
    let rest = rest.trim();
    let shortcuts = if name.starts_with('/') { recipe::shortcuts(&scope.settings)? } else { Vec::new() };
    let Some(shortcut) = shortcuts.into_iter().find(|it| it.command == name.to_lowercase()) else { return Ok(None) };
    let template = Template::open(&scope.working_dir.join(shortcut.recipe_path))?;
    let parameters = template.parameters();
    let pair = |word: &String| {
        let (key, value) = word.split_once('=').filter(|(key, _)| parameters.iter().any(|it| it.key == *key))?;
        Some((key.into(), value.into()))
    };
    let pairs = shlex::split(rest).and_then(|words| words.iter().map(pair).collect::<Option<Values>>());
    let (mut values, more) = match (pairs, parameters.iter().find(|it| it.is_needed()).or(parameters.first())) {
        (Some(pairs), _) => (pairs, None),
        (None, Some(parameter)) => (Values::from([(parameter.key.clone(), rest.into())]), None),
        (None, None) => (Values::new(), Some(rest.to_owned())),
    };
    template.ask(&mut values, &*scope.user.frontend, cancel);
    let recipe = template.render(&values, &scope.working_dir)?;
    let task = [recipe.instructions.clone(), recipe.prompt.clone(), more].into_iter().flatten().collect::<Vec<_>>();
    Ok(Some((recipe, task.join("\n\n"))))
}

fn status(agent: &mut Agent, cancel: &Cancel) -> Result<String> {
    let tools = agent.tools(cancel)?;
    let meter = agent.meter(cancel)?;
    let session = agent.session();
    let model = agent.scope().model()?;
    let extensions: Vec<_> = tools.instructions.iter().map(|extension| extension.name.as_str()).collect();
    let cost = meter.total.cost_usd.map(|usd| format!(", an estimated ${usd:.4}")).unwrap_or_default();
    let rows = [
        (
            "session",
            if session.id.is_empty() { "not stored".into() } else { format!("{} {}", session.id, session.name) },
        ),
        ("folder", agent.scope().working_dir.display().to_string()),
        ("model", format!("{} {}", model.id.provider, model.id.model)),
        ("mode", agent.mode().to_string()),
        ("tools", format!("{} ({})", tools.tools.len(), extensions.join(", "))),
        ("context", format!("{} of {} tokens ({})", meter.tokens, meter.limit, meter.limit_source)),
        ("used", format!("{} tokens in, {} out{cost}", meter.total.input_tokens, meter.total.output_tokens)),
    ];
    Ok(rows.map(|(label, value)| format!("{label:<8} {}", value.trim_end())).join("\n"))
}
