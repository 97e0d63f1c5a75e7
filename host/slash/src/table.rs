//! The host's own commands.

use std::time::Duration;

use brant_agent::{Agent, Scope};
use brant_base::Cancel;
use brant_config::settings::{Kind, Mode, known};
use brant_sdk::Result;

use self::Run::{Anywhere, InTerminal};
use crate::{Effect, Place, TerminalCommand, reports, session, tasks};

/// What `/effort` takes.
pub const EFFORTS: [&str; 7] = ["default", "off", "low", "medium", "high", "xhigh", "max"];
/// How long Tab waits for the server's list of models.
const MODELS_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Command {
    /// Its name, then any others.
    pub names: &'static [&'static str],
    /// Its arguments; empty if it takes none.
    pub usage: &'static str,
    pub about: &'static str,
    pub run: Run,
    /// The words that Tab offers after it.
    pub arguments: fn(&Scope) -> Vec<String>,
    /// Whether a command of the user's or of a plugin with this name comes first.
    pub gives_way: bool,
}

#[derive(Clone, Copy)]
pub enum Run {
    Anywhere(fn(&mut Agent, &str, &Cancel) -> Result<Effect>),
    InTerminal(TerminalCommand),
}

#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    command(&["/help", "/?"], "", "Show this list", InTerminal(TerminalCommand::Help)),
    command(&["/exit", "/quit"], "", "Leave", InTerminal(TerminalCommand::Exit)),
    command(&["/new"], "", "Start a new session", InTerminal(TerminalCommand::New)),
    command(&["/resume"], "[NAME|ID]", "Go on with another session", InTerminal(TerminalCommand::Resume)).giving_way(),
    command(&["/clear"], "", "Make the model forget the conversation", Anywhere(session::clear)),
    command(&["/compact", "/summarize"], "[WISHES]", "Summarise the conversation to make room", Anywhere(session::compact)),
    command(&["/diff"], "", "Show what this session has changed", InTerminal(TerminalCommand::Diff)),
    command(&["/rewind"], "[TURN] [files|chat] [-y]", "Go back to before a turn", InTerminal(TerminalCommand::Rewind)),
    command(&["/status"], "", "Show the model, tools and tokens", Anywhere(session::status)),
    command(&["/context"], "", "Show what fills the context window", Anywhere(reports::context)).giving_way(),
    command(&["/jobs"], "", "Show what runs in the background", Anywhere(reports::jobs)).giving_way(),
    command(&["/mcp"], "", "Show the MCP servers", Anywhere(reports::mcp)).giving_way(),
    command(&["/permissions"], "", "Show the mode and the rules", Anywhere(reports::permissions)).giving_way(),
    command(&["/plugins"], "", "Show the plugins", Anywhere(reports::plugins)).giving_way(),
    command(&["/init"], "[WISHES]", "Have the model write AGENTS.md", Anywhere(tasks::init)).giving_way(),
    command(&["/review"], "[WHAT]", "Have the model review the changes", Anywhere(tasks::review)).giving_way(),
    command(&["/copy"], "", "Copy the last answer", InTerminal(TerminalCommand::Copy)).giving_way(),
    command(&["/model"], "[--provider ID] [NAME]", "Choose the model", InTerminal(TerminalCommand::Model))
        .completing(models),
    command(&["/effort"], "[LEVEL]", "Choose how hard the model thinks", InTerminal(TerminalCommand::Effort))
        .completing(|_| EFFORTS.map(String::from).into()).giving_way(),
    command(&["/mode"], "[NAME]", "Show or change which calls need approval", InTerminal(TerminalCommand::Mode))
        .completing(modes),
    command(&["/edit"], "[TEXT]", "Write a message in your editor", InTerminal(TerminalCommand::Edit)),
    command(&["/builtin"], "NAME,...", "Add installed extensions to this session", InTerminal(TerminalCommand::Builtin))
        .completing(extensions),
    command(&["/extension"], "COMMAND|URL", "Add an MCP server to this session", InTerminal(TerminalCommand::Extension)),
    command(&["/skills"], "[NAME]...", "List the skills, or have the model follow some", Anywhere(session::skills)),
    command(&["/prompts"], "[--extension NAME]", "List extensions' prompts", InTerminal(TerminalCommand::Prompts)),
    command(&["/prompt"], "NAME [--info] [K=V]...", "Send one of those prompts", InTerminal(TerminalCommand::Prompt)),
    command(&["/recipe"], "[FILE]", "Draft a recipe from this conversation", InTerminal(TerminalCommand::Recipe)),
    command(&["/reload"], "", "Take up new versions of plugins", InTerminal(TerminalCommand::Reload)),
    command(&["/doctor"], "", "Check the setup, with one call to the model", InTerminal(TerminalCommand::Doctor)),
    command(&["/t", "/theme"], "[light|dark|ansi]", "Change the colours", InTerminal(TerminalCommand::Theme))
        .completing(themes),
    command(&["/r"], "", "Fold or unfold tools' output from now on", InTerminal(TerminalCommand::Fold)),
];

pub fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.names.contains(&name))
}

const fn command(names: &'static [&'static str], usage: &'static str, about: &'static str, run: Run) -> Command {
    Command { names, usage, about, run, arguments: |_| Vec::new(), gives_way: false }
}

impl Command {
    const fn completing(self, arguments: fn(&Scope) -> Vec<String>) -> Self {
        Self { arguments, ..self }
    }

    const fn giving_way(self) -> Self {
        Self { gives_way: true, ..self }
    }

    pub fn works_in(&self, place: Place) -> bool {
        place == Place::Terminal || matches!(self.run, Anywhere(_))
    }
}

fn models(scope: &Scope) -> Vec<String> {
    let listed = scope.model().and_then(|model| model.list(&Cancel::after(MODELS_TIMEOUT))).unwrap_or_default();
    listed.into_iter().map(|model| model.name).chain(["--provider".into()]).collect()
}

fn modes(_: &Scope) -> Vec<String> {
    Mode::ALL.map(|mode| mode.to_string()).into()
}

fn extensions(scope: &Scope) -> Vec<String> {
    scope.app.plugins.extension_offers().into_iter().map(|(id, _)| id).collect()
}

fn themes(_: &Scope) -> Vec<String> {
    match known::find("CLI_THEME").map(|setting| &setting.kind) {
        Some(Kind::Choice(names)) => names.iter().map(ToString::to_string).collect(),
        _ => Vec::new(),
    }
}
