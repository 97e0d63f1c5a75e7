//! The slash commands of the terminal, the app, `run` and editors: what there is, and what each does. It draws nothing.
//!
//! Of two with one name the first counts: the host's own, the user's recipes, middleware's, then extensions' prompts.
//! A few of the host's have names that users give their own commands, and come last instead.

mod attachments;
mod choices;
mod effect;
pub mod files;
mod prompts;
mod recipes;
mod reports;
mod session;
mod table;
mod tasks;

use brant_agent::{Agent, Scope};
use brant_automation::recipe;
use brant_base::Cancel;
use brant_sdk::chat::Message;
use brant_sdk::{Error, Result};
use brant_store::entry::Note;

pub use self::attachments::with_attachments;
pub use self::choices::{EFFORTS, current_effort};
pub use self::effect::{Effect, FrontEndCommand};
pub use self::table::usage;
use self::table::{COMMANDS, Command, Run};

/// Where a command is typed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Terminal,
    /// An ACP client that says that its user has typed the line.
    App,
    /// `run`, or any other ACP client.
    Elsewhere,
}

/// What a typed line is.
pub enum Meaning {
    Message,
    /// A command for [`run`].
    Command,
    /// A command of the front end's own, with the rest of the line.
    FrontEnd(FrontEndCommand, String),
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
    list_with(scope, place, Vec::new())
}

/// The same with the extensions' prompts, for which a server may keep us waiting.
pub fn list_with_prompts(scope: &Scope, place: Place, cancel: &Cancel) -> Vec<Listed> {
    list_with(scope, place, prompts::all(scope, cancel, &mut drop))
}

fn list_with(scope: &Scope, place: Place, prompts: Vec<prompts::Offer>) -> Vec<Listed> {
    let own = || COMMANDS.iter().filter(|command| command.works_in(place));
    let mut all = Vec::new();
    for command in own().filter(|command| !command.gives_way) {
        let names = command.names.iter().map(ToString::to_string).collect();
        all.push(Listed { names, usage: command.usage.into(), about: command.about.into() });
    }
    for Listed { mut names, usage, about } in added(scope, prompts) {
        add(&mut all, names.remove(0), usage, about);
    }
    for command in own().filter(|command| command.gives_way) {
        add(&mut all, command.names[0].into(), command.usage.into(), command.about.into());
    }
    all
}

/// The commands of recipes, middleware and extensions, each with one name.
fn added(scope: &Scope, prompts: Vec<prompts::Offer>) -> Vec<Listed> {
    let mut all = Vec::new();
    for shortcut in recipe::shortcuts(&scope.settings).unwrap_or_default() {
        add(&mut all, shortcut.command, "[TEXT]".into(), format!("Run {}", shortcut.recipe_path.display()));
    }
    for command in scope.middleware.commands() {
        add(&mut all, format!("/{}", command.name), command.usage, command.description);
    }
    for offer in prompts.into_iter().filter(|offer| is_name(&offer.prompt.name)) {
        add(&mut all, format!("/{}", offer.prompt.name.to_lowercase()), offer.usage(), offer.prompt.description);
    }
    all
}

/// Whether `line` is the start of a command's name, and no more.
pub fn is_in_name(line: &str) -> bool {
    line.strip_prefix('/').is_some_and(|name| name.is_empty() || is_name(name))
}

/// For such a line: the command that was typed in full, then those that start so, then those that hold it.
pub fn named_like<'a, T>(commands: &'a [T], typed: &str, name: impl Fn(&T) -> &str) -> Vec<&'a T> {
    let wanted = typed.to_lowercase();
    let mut found: Vec<_> = commands.iter().filter(|it| name(it).contains(&wanted[1..])).collect();
    found.sort_by_key(|it| (name(it) != wanted, !name(it).starts_with(&wanted)));
    found
}

/// The words that may follow the command `name`, after `typed`.
pub fn complete(scope: &Scope, name: &str, typed: &str) -> Vec<String> {
    match table::find(name) {
        Some(command) => (command.arguments)(scope),
        None => scope.middleware.complete(name.trim_start_matches('/'), typed),
    }
}

/// Runs `line` if it starts with a command, and notes both the line and its answer. None if it is a message.
pub fn run(agent: &mut Agent, line: &str, place: Place, cancel: &Cancel) -> Result<Option<Effect>> {
    let effect = run_command(agent, line, place, cancel)?;
    let answer = match &effect {
        Some(Effect::Say(text) | Effect::Send { notice: text, .. }) => text.clone(),
        Some(Effect::Table(rows)) => Effect::lines(rows),
        _ => String::new(),
    };
    if !answer.is_empty() {
        agent.scope().user.notes.add_text(Note::Answer, answer);
    }
    Ok(effect)
}

fn run_command(agent: &mut Agent, line: &str, place: Place, cancel: &Cancel) -> Result<Option<Effect>> {
    let (name, rest) = split(line);
    let Some(bare_name) = name.strip_prefix('/') else { return Ok(None) };
    let own = table::find(&name).filter(|command| command.works_in(place));
    if own.is_none_or(|command| command.gives_way)
        && let Some(outcome) = run_added(agent.scope(), bare_name, rest, cancel).transpose()
    {
        agent.note_command(line)?;
        return outcome.map(Some);
    }
    match own {
        Some(command) => run_own(agent, command, line, place, cancel),
        None if place != Place::Elsewhere && looks_like_command(line) => Err(unknown(agent.scope(), &name, place)),
        None => Ok(None),
    }
}

/// What [`run`] would make of `line` in the app, without running it.
pub fn meaning(scope: &Scope, line: &str, cancel: &Cancel) -> Result<Meaning> {
    if line.starts_with('!') {
        return Err(Error::invalid("`!` runs a command only in the terminal; to send this, start it with a space"));
    }
    if !line.starts_with('/') {
        return Ok(Meaning::Message);
    }
    let (name, rest) = split(line);
    let own = table::find(&name).filter(|command| command.works_in(Place::App));
    let is_added = || added(scope, prompts::all(scope, cancel, &mut drop)).iter().any(|it| it.names[0] == name);
    if own.is_none_or(|command| command.gives_way) && is_added() {
        return Ok(Meaning::Command);
    }
    match own.map(|command| command.run_with(rest)) {
        Some(Run::ByFrontEnd(command)) => Ok(Meaning::FrontEnd(command, rest.into())),
        Some(_) => Ok(Meaning::Command),
        None if looks_like_command(line) => Err(unknown(scope, &name, Place::App)),
        None => Ok(Meaning::Message),
    }
}

/// The first word in lower case, and the rest.
fn split(line: &str) -> (String, &str) {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (word.to_lowercase(), rest.trim())
}

fn unknown(scope: &Scope, name: &str, place: Place) -> Error {
    if table::find(name).is_some() {
        return Error::not_found(format_args!("{name} works only in the terminal"));
    }
    let names = list(scope, place).into_iter().flat_map(|command| command.names);
    let closest = names.map(|known| (strsim::damerau_levenshtein(name, &known), known)).min();
    let advice = match closest.filter(|(distance, _)| distance * 3 < name.len()) {
        Some((_, close)) => format!("Did you mean {close}?"),
        None => "/help lists them; to send this as a message, start it with a space.".into(),
    };
    Error::not_found(format_args!("there is no command {name}. {advice}"))
}

fn run_own(agent: &mut Agent, command: &Command, line: &str, place: Place, cancel: &Cancel) -> Result<Option<Effect>> {
    let (_, rest) = split(line);
    if command.usage.is_empty() && !rest.is_empty() {
        return match place {
            // A task may well start with a path such as `/status`.
            Place::Elsewhere => Ok(None),
            _ => Err(Error::invalid(format_args!("{} takes nothing after it", command.names[0]))),
        };
    }
    match command.run_with(rest) {
        Run::Anywhere(run) | Run::Typed(run) => {
            agent.note_command(line)?;
            run(agent, rest, cancel).map(Some)
        }
        Run::ByFrontEnd(command) => Ok(Some(Effect::FrontEnd(command, rest.into()))),
    }
}

/// A recipe's, middleware's or extension's command.
fn run_added(scope: &Scope, bare_name: &str, rest: &str, cancel: &Cancel) -> Result<Option<Effect>> {
    if let Some(effect) = recipes::run(scope, &format!("/{bare_name}"), rest, cancel)? {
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

/// Whether it could follow the slash of a command, as `usr/bin/x` could not.
pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ':'))
}

/// Whether `line` starts with a slash and a name, unlike `/usr/bin/x`, `/tmp` or `//`.
pub fn looks_like_command(line: &str) -> bool {
    let word = line.split(char::is_whitespace).next().unwrap_or_default();
    let Some(name) = word.strip_prefix('/') else { return false };
    name.is_empty() || (is_name(name) && (table::find(word).is_some() || !std::path::Path::new(word).exists()))
}

fn add(all: &mut Vec<Listed>, name: String, usage: String, about: String) {
    if all.iter().all(|listed| !listed.names.contains(&name)) {
        all.push(Listed { names: vec![name], usage, about });
    }
}
