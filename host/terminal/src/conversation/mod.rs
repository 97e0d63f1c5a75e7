//! The interactive session: read a message, run a turn, repeat.

mod commands;
mod header;
mod pickers;
mod rewind;
mod shell;
mod trust;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use brant_agent::{Agent, Start, planning};
use brant_automation::FEATURES;
use brant_automation::recipe::Recipe;
use brant_base::{Cancel, files};
use brant_config::settings::Mode;
use brant_context::{App, Stop};
use brant_sdk::chat::{Message, Part};
use brant_sdk::{Context, Error, Result};

use super::editor;
use super::message_box::Entered;
use super::text::{Line, PLAIN};
use super::{Options, Terminal, can_ask, screen};
use crate::{Status, signals};

/// What happens before the first prompt.
#[derive(Default)]
pub struct Opening {
    /// Let the user edit the conversation.
    pub edit: bool,
    /// Show the conversation so far.
    pub history: bool,
    /// Send this.
    pub task: Option<String>,
    /// As much of the task as the user has typed, which alone can attach files.
    pub typed: Option<String>,
    /// The recipe that the options were made from. Its checks and its response apply to the first message.
    pub recipe: Option<Recipe>,
}

struct Conversation {
    app: Arc<App>,
    terminal: Arc<Terminal>,
    agent: Agent,
    /// What the agent was started with, for `/new`.
    options: brant_agent::Options,
    pending: Option<Pending>,
    /// What the user has run after a `!`, which goes with their next message.
    commands_run: Vec<Part>,
}

/// A recipe whose task the next message is.
enum Pending {
    /// The one that the session was started with.
    Own(Recipe),
    /// A slash command's.
    Command(Recipe),
}

/// What a line of input leads to.
enum Next {
    Wait,
    Send(Message),
    /// A message came into the inbox just as the turn ended.
    Proceed,
    Leave,
}

/// Holds a conversation until the user leaves. Without a terminal, each line of standard input is a message,
/// and the first failure ends it.
pub fn converse(app: &Arc<App>, options: brant_agent::Options, display: Options, opening: Opening) -> Result<Status> {
    let terminal = Arc::new(Terminal::new(app, display));
    terminal.accept_clients(app)?;
    let options = brant_agent::Options { rewind: true, ..options };
    let (started, signal) = signals::interruptible(|cancel| {
        let folder = Agent::folder_for(app, &options)?;
        trust::ask(app, &folder, &terminal, cancel)?;
        // The box comes first, so that nobody waits for a slow server to begin typing.
        if has_box() {
            terminal.open_box(app, &folder, options.start != Start::Unstored)?;
        }
        let start = || Agent::start(app, &FEATURES, options.clone(), terminal.clone(), cancel);
        let agent = terminal.while_typing(cancel, || terminal.busy("Starting", start))?;
        let terminal = terminal.clone();
        let mut conversation =
            Conversation { app: app.clone(), terminal, agent, options, pending: None, commands_run: Vec::new() };
        conversation.open(&opening).map(|()| conversation)
    });
    if started.is_err() || signal.is_some() {
        terminal.close_box();
    }
    if let Some(signal) = signal {
        return Ok(signal.status());
    }
    let mut conversation = started?;
    let status = conversation.run(opening.task, opening.typed.as_deref().unwrap_or_default());
    conversation.terminal.close_box();
    conversation.say_how_to_resume();
    status
}

impl Conversation {
    fn open(&mut self, opening: &Opening) -> Result<()> {
        if opening.edit {
            self.edit_conversation()?;
        }
        self.show_banner();
        if let Some(recipe) = &opening.recipe {
            let activities = if opening.task.is_none() { recipe.activities.iter() } else { [].iter() };
            let lines = activities.map(|text| format!("\n- {}", text.trim_start_matches("message:").trim()));
            self.say(&format!("{}: {}{}", recipe.title, recipe.description.trim(), lines.collect::<String>()))?;
            self.pending = Some(Pending::Own(recipe.clone()));
        }
        if opening.history { self.show_history() } else { self.show_last_exchange() }
    }

    fn run(&mut self, task: Option<String>, typed: &str) -> Result<Status> {
        if let Some(task) = task {
            self.connect_box();
            if self.pending.is_none() && has_box() {
                self.terminal.view().said(&task);
            }
            let message = brant_slash::with_attachments(self.agent.scope(), &task, typed);
            if let Some(status) = self.step(|_, _| Ok(Next::Send(message))) {
                return Ok(status);
            }
        }
        while let Some(line) = self.read()? {
            if let Some(status) = self.step(|conversation, cancel| conversation.interpret(&line, cancel)) {
                return Ok(status);
            }
        }
        Ok(Status::DONE)
    }

    /// The next line; none if the user leaves.
    fn read(&self) -> Result<Option<Entered>> {
        if !has_box() {
            if can_ask() {
                screen::control("> ");
            }
            let bytes = io::BufRead::split(io::stdin().lock(), b'\n').next().transpose().context("standard input")?;
            return Ok(bytes.map(|bytes| Entered::plain(brant_sdk::text::decode(&bytes).trim_end_matches('\r').into())));
        }
        self.connect_box();
        let line = self.terminal.next_line()?;
        if let Some(line) = &line {
            self.terminal.view().said(&line.text);
        }
        Ok(line)
    }

    fn connect_box(&self) {
        if has_box() {
            self.terminal.connect(&self.agent);
        }
    }

    /// Does what `decide` leads to. Gives the exit status if the conversation is over.
    fn step(&mut self, decide: impl FnOnce(&mut Self, &Cancel) -> Result<Next>) -> Option<Status> {
        let terminal = self.terminal.clone();
        let mut was_turn = false;
        let (outcome, signal) = signals::interruptible(|cancel| {
            self.agent.begin_notes();
            let mut outcome = terminal.while_typing(cancel, || {
                let next = decide(self, cancel)?;
                was_turn = matches!(next, Next::Send(_));
                self.follow(next, cancel)
            });
            while was_turn && matches!(outcome, Ok(Some(Stop::Done))) && !self.agent.inbox().is_empty() {
                outcome = terminal.while_typing(cancel, || self.follow(Next::Proceed, cancel));
            }
            self.agent.end_notes(outcome.as_ref().map(|stop| stop.unwrap_or(Stop::Done)));
            terminal.settle();
            outcome
        });
        // What was meant to follow a turn that has gone well must not follow one that has not.
        if was_turn && !matches!(outcome, Ok(Some(Stop::Done))) {
            terminal.take_back();
        }
        let attended = io::stdin().is_terminal();
        if let Some(signal) = signal.filter(|signal| !attended || !signal.is_interrupt()) {
            return Some(signal.status());
        }
        let mut view = self.terminal.view();
        let status = match outcome {
            Ok(None) => return Some(Status::DONE),
            Ok(Some(Stop::Done)) => return None,
            Ok(Some(stop)) => {
                view.warn(&stop.to_string());
                Status::after(stop)
            }
            Err(error) => {
                view.fail(&error);
                Status::FAILED
            }
        };
        (!attended).then_some(status)
    }

    /// None if the user leaves.
    fn follow(&mut self, next: Next, cancel: &Cancel) -> Result<Option<Stop>> {
        match next {
            Next::Wait => Ok(Some(Stop::Done)),
            Next::Send(message) => self.turn(message, cancel).map(Some),
            Next::Proceed => self.work(Agent::proceed, cancel).map(Some),
            Next::Leave => Ok(None),
        }
    }

    fn turn(&mut self, mut message: Message, cancel: &Cancel) -> Result<Stop> {
        self.terminal.begin_turn();
        self.terminal.update(|view| view.begin("Waiting"));
        message.parts.append(&mut self.commands_run);
        match self.pending.take() {
            Some(Pending::Own(recipe)) => Ok(recipe.perform(&mut self.agent, &message, cancel)?.stop),
            Some(Pending::Command(recipe)) => Ok(recipe.perform_as_command(&mut self.agent, &message, cancel)?.stop),
            None => self.work(|agent, cancel| agent.prompt(message, cancel), cancel),
        }
    }

    /// Has the model `begin`, and asks what is to be asked when it stops.
    fn work(&mut self, begin: impl FnOnce(&mut Agent, &Cancel) -> Result<Stop>, cancel: &Cancel) -> Result<Stop> {
        // The model is asked for a plan only at the start of a turn.
        let asks_for_plan = self.agent.mode() == Mode::Plan;
        let mut stop = begin(&mut self.agent, cancel)?;
        while let Stop::MaxTurns(turns) = stop
            && can_ask()
            && self.terminal.confirm(&format!("The model has reached its limit of turns ({turns}). Go on?"), cancel)
        {
            stop = self.agent.proceed(cancel)?;
        }
        if asks_for_plan
            && stop == Stop::Done
            && self.agent.mode() == Mode::Plan
            && let Some(mode) = self.terminal.ask_about_plan(&self.agent.scope().settings, cancel)
        {
            self.agent.set_mode(mode)?;
            self.terminal.view().said(planning::ACCEPTED);
            return self.turn(Message::user(planning::ACCEPTED), cancel);
        }
        Ok(stop)
    }

    fn edit_conversation(&mut self) -> Result<()> {
        let before = serde_yaml::to_string(&self.agent.messages()).context("the conversation")?;
        let after = self.terminal.lend(|| editor::edit(&self.agent.scope().settings, &before, ".yaml"))?;
        if after == before {
            return Ok(());
        }
        let draft = self.app.paths.own.state.join("edited-conversation.yaml");
        match files::parse_yaml(&after, &draft) {
            Ok(messages) => self.agent.rewrite(messages),
            Err(error) => {
                files::write_atomic(&draft, after)?;
                Err(Error::invalid(format_args!("{error}. Your edit is kept in that file; the session is as it was")))
            }
        }
    }

    fn say_how_to_resume(&self) {
        let session = self.agent.session();
        let mut view = self.terminal.view();
        if !session.id.is_empty() && self.agent.log().recap().messages() > 0 && !view.options.quiet {
            let command = format!("{} session -r --id {}", self.app.brand.name, session.id);
            let hint = Line::of(view.theme.dim, "To go on: ").and(PLAIN, command);
            view.show(&[hint]);
        }
    }
}

/// Whether the terminal can show a message box. One that cannot gets a plain line to type in.
fn has_box() -> bool {
    can_ask() && screen::can_redraw()
}
