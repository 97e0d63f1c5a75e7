//! The slash commands of the terminal, `run` and ACP: what there is, and what each does. It draws nothing.
//!
//! Of two with one name the first counts: the host's own, the user's recipes, middleware's, then extensions' prompts.

mod effect;
pub mod prompts;
mod recipes;
mod session;
mod table;

use brant_agent::{Agent, Scope};
use brant_automation::recipe;
use brant_base::Cancel;
use brant_sdk::chat::Message;
use brant_sdk::{Error, Result};

pub use self::effect::{Effect, TerminalCommand};
use self::table::{COMMANDS, Run};

/// Where a command is typed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Terminal,
    /// `run`, or an ACP client.
    Elsewhere,
}

/// A command, for help and completion.
#[derive(Clone)]
pub struct Listed {
    /// Its name, then any others, each with its slash.
    pub names: Vec<String>,
    /// What may follow it; empty if nothing may.
    pub usage: String,
    pub about: String,
}

/// The commands that are known without asking an extension.
pub fn list(scope: &Scope, place: Place) -> Vec<Listed> {
    let mut all = Vec::new();
    for command in COMMANDS.iter().filter(|command| command.works_in(place)) {
        let names = command.names.iter().map(ToString::to_string).collect();
        all.push(Listed { names, usage: command.usage.into(), about: command.about.into() });
    }
    for shortcut in recipe::shortcuts(&scope.settings).unwrap_or_default() {
        add(&mut all, shortcut.command, "[TEXT]".into(), format!("Run {}", shortcut.recipe_path.display()));
    }
    for command in scope.middleware.commands() {
        add(&mut all, format!("/{}", command.name), command.usage, command.description);
    }
    all
}

/// The same with the extensions' prompts, for which a server may keep us waiting.
pub fn list_with_prompts(scope: &Scope, place: Place, cancel: &Cancel) -> Vec<Listed> {
    let mut all = list(scope, place);
    for offer in prompts::all(scope, cancel, &mut drop) {
        if is_name(&offer.prompt.name) {
            add(&mut all, format!("/{}", offer.prompt.name.to_lowercase()), offer.usage(), offer.prompt.description);
        }
    }
    all
}

/// The words that may follow the command `name`, after `typed`.
pub fn complete(scope: &Scope, name: &str, typed: &str) -> Vec<String> {
    match table::find(name) {
        Some(command) => (command.arguments)(scope),
        None => scope.middleware.complete(name.trim_start_matches('/'), typed),
    }
}

/// Runs `line` if it starts with a command. None if it is a message.
pub fn run(agent: &mut Agent, line: &str, place: Place, cancel: &Cancel) -> Result<Option<Effect>> {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let name = word.to_lowercase();
    let rest = rest.trim();
    let Some(bare_name) = name.strip_prefix('/') else { return Ok(None) };
    if let Some(command) = table::find(&name).filter(|command| command.works_in(place)) {
        if command.usage.is_empty() && !rest.is_empty() {
            return match place {
                Place::Terminal => Err(Error::invalid(format_args!("{name} takes nothing after it"))),
                // A task may well start with a path such as `/status`.
                Place::Elsewhere => Ok(None),
            };
        }
        return match command.run {
            Run::Anywhere(run) => run(agent, rest, cancel).map(Some),
            Run::InTerminal(command) => Ok(Some(Effect::Terminal(command, rest.into()))),
        };
    }
    let scope = agent.scope();
    if let Some(effect) = recipes::run(scope, &name, rest, cancel)? {
        return Ok(Some(effect));
    }
    if let Some(outcome) = scope.middleware.run_command(bare_name, rest, cancel)? {
        if outcome.send.trim().is_empty() {
            return Ok(Some(Effect::Say(outcome.say)));
        }
        return Ok(Some(Effect::Send { notice: outcome.say, message: Message::user(outcome.send) }));
    }
    if is_name(bare_name) { prompts::run(scope, bare_name, rest, cancel) } else { Ok(None) }
}

/// The error for one of the host's commands with the wrong arguments.
pub fn usage(name: &str) -> Error {
    Error::invalid(format_args!("use {name} {}", table::find(name).map_or("", |command| command.usage)))
}

/// Whether it could follow the slash of a command, as `usr/bin/x` could not.
pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
}

fn add(all: &mut Vec<Listed>, name: String, usage: String, about: String) {
    if all.iter().all(|listed| !listed.names.contains(&name)) {
        all.push(Listed { names: vec![name], usage, about });
    }
}
