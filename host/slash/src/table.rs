//! The host's own commands.

use std::time::Duration;

use brant_agent::{Agent, Scope};
use brant_base::Cancel;
use brant_config::settings::{Kind, Mode, known};
use brant_sdk::{Error, Result};

use self::Run::{Anywhere, ByFrontEnd, Typed};
use crate::effect::misuse;
use crate::{Effect, FrontEndCommand, Place, choices, prompts, recipes, reports, session, tasks};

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
    /// What the front end does in place of `run` when nothing follows the name, such as offering a list.
    bare: Option<FrontEndCommand>,
}

type Work = fn(&mut Agent, &str, &Cancel) -> Result<Effect>;

#[derive(Clone, Copy)]
pub enum Run {
    Anywhere(Work),
    /// Only where a user types. A program may pass on a stranger's words, which must not change the mode.
    Typed(Work),
    ByFrontEnd(FrontEndCommand),
}

/// The manual lists these, each with its comment.
#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    // The list has the keys too.
    command(&["/help", "/?"], "", "Show this list", ByFrontEnd(FrontEndCommand::Help)),
    command(&["/exit", "/quit"], "", "Leave", ByFrontEnd(FrontEndCommand::Exit)),
    // It has the same model, mode and folder.
    command(&["/new"], "", "Start a new session", ByFrontEnd(FrontEndCommand::New)),
    // Without a value, you choose from a list.
    command(&["/resume"], "[NAME|ID]", "Go on with another session", ByFrontEnd(FrontEndCommand::Resume)).giving_way(),
    command(&["/clear"], "", "Make the model forget the conversation", Anywhere(session::clear)),
    // The summary keeps what you ask for.
    command(&["/compact", "/summarize"], "[WISHES]", "Summarise the conversation to make room", Anywhere(session::compact)),
    command(&["/diff"], "", "Show what this session has changed", ByFrontEnd(FrontEndCommand::Diff)),
    command(&["/rewind"], "[TURN] [files|chat] [-y]", "Go back to before a turn", ByFrontEnd(FrontEndCommand::Rewind)),
    command(&["/status"], "", "Show the model, tools and tokens", Anywhere(session::status)),
    command(&["/context"], "", "Show what fills the context window", Anywhere(reports::context)).giving_way(),
    command(&["/jobs"], "", "Show what runs in the background", Anywhere(reports::jobs)).giving_way(),
    command(&["/mcp"], "", "Show the MCP servers", Anywhere(reports::mcp)).giving_way(),
    command(&["/permissions"], "", "Show the mode and the rules", Anywhere(reports::permissions)).giving_way(),
    command(&["/plugins"], "", "Show the plugins", Anywhere(reports::plugins)).giving_way(),
    command(&["/init"], "[WISHES]", "Have the model write AGENTS.md", Anywhere(tasks::init)).giving_way(),
    command(&["/review"], "[WHAT]", "Have the model review the changes", Anywhere(tasks::review)).giving_way(),
    // The terminal must let programs write to the clipboard.
    command(&["/copy"], "", "Copy the last answer", ByFrontEnd(FrontEndCommand::Copy)).giving_way(),
    // The choice is for this session. Without a value, you choose from a list.
    command(&["/model"], choices::MODEL_USAGE, "Choose the model", Typed(choices::model))
        .picking(FrontEndCommand::Model).completing(models),
    // The choice is for this session. Without a value, you choose from a list.
    command(&["/effort"], "[LEVEL]", "Choose how hard the model thinks", Typed(choices::effort))
        .picking(FrontEndCommand::Effort).completing(|_| choices::EFFORTS.map(String::from).into()).giving_way(),
    // A change is for this session.
    command(&["/mode"], "[NAME]", "Show or change which calls need approval", Typed(choices::mode))
        .completing(modes),
    command(&["/edit"], "[TEXT]", "Write a message in your editor", ByFrontEnd(FrontEndCommand::Edit)),
    command(&["/builtin"], choices::BUILTIN_USAGE, "Add installed extensions to this session", Typed(choices::builtin))
        .completing(extensions),
    command(&["/extension"], choices::EXTENSION_USAGE, "Add an MCP server to this session", Typed(choices::extension)),
    command(&["/skills"], "[NAME]...", "List the skills, or have the model follow some", Anywhere(session::skills)),
    command(&["/prompts"], prompts::LIST_USAGE, "List extensions' prompts", Typed(prompts::list)),
    // It goes as a single message.
    command(&["/prompt"], prompts::SEND_USAGE, "Send one of those prompts", Typed(prompts::send)),
    command(&["/recipe"], "[FILE]", "Draft a recipe from this conversation", Typed(recipes::draft)),
    command(&["/reload"], "", "Take up new versions of plugins", Typed(choices::reload)),
    command(&["/doctor"], "", "Check the setup, with one call to the model", ByFrontEnd(FrontEndCommand::Doctor)),
    // The choice is saved.
    command(&["/t", "/theme"], "[light|dark|ansi]", "Change the colours", ByFrontEnd(FrontEndCommand::Theme))
        .completing(themes),
    command(&["/r"], "", "Fold or unfold tools' output from now on", ByFrontEnd(FrontEndCommand::Fold)),
];

pub fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.names.contains(&name))
}

/// The error for one of these with the wrong arguments.
pub fn usage(name: &str) -> Error {
    misuse(name, find(name).map_or("", |command| command.usage))
}

const fn command(names: &'static [&'static str], usage: &'static str, about: &'static str, run: Run) -> Command {
    Command { names, usage, about, run, arguments: |_| Vec::new(), gives_way: false, bare: None }
}

impl Command {
    const fn completing(self, arguments: fn(&Scope) -> Vec<String>) -> Self {
        Self { arguments, ..self }
    }

    const fn giving_way(self) -> Self {
        Self { gives_way: true, ..self }
    }

    const fn picking(self, bare: FrontEndCommand) -> Self {
        Self { bare: Some(bare), ..self }
    }

    /// How it runs when `rest` follows its name.
    pub fn run_with(&self, rest: &str) -> Run {
        self.bare.filter(|_| rest.is_empty()).map_or(self.run, ByFrontEnd)
    }

    pub fn works_in(&self, place: Place) -> bool {
        match (place, self.run) {
            (Place::Terminal, _) | (_, Anywhere(_)) | (Place::App, Typed(_)) => true,
            (Place::App, ByFrontEnd(command)) => !command.needs_terminal(),
            (Place::Elsewhere, _) => false,
        }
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
