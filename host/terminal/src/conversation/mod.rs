//! The interactive session: read a message, run a turn, repeat.

mod commands;
mod header;
mod prompts;
mod recipes;
mod rewind;
mod trust;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use brant_agent::{Agent, Start};
use brant_automation::FEATURES;
use brant_automation::recipe::Recipe;
use brant_base::{Cancel, files};
use brant_context::{App, Stop};
use brant_sdk::chat::Message;
use brant_sdk::{Context, Error, Result};
use reedline::Signal;

use super::editor::{self, Editor, Surroundings, Vocabulary};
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
    Leave,
}

/// Holds a conversation until the user leaves. Without a terminal, each line of standard input is a message,
/// and the first failure ends it.
pub fn converse(app: &Arc<App>, options: brant_agent::Options, display: Options, opening: Opening) -> Result<Status> {
    let terminal = Arc::new(Terminal::new(app, display));
    let options = brant_agent::Options { rewind: true, ..options };
    let (started, signal) = signals::interruptible(|cancel| {
        trust::ask(app, &options, &terminal, cancel)?;
        let agent =
            terminal.busy("Starting", || Agent::start(app, &FEATURES, options.clone(), terminal.clone(), cancel))?;
        let mut conversation = Conversation { app: app.clone(), terminal, agent, options, pending: None };
        conversation.open(&opening).map(|()| conversation)
    });
    if let Some(signal) = signal {
        return Ok(signal.status());
    }
    let mut conversation = started?;
    let status = conversation.run(opening.task);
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
        if opening.history {
            for entry in self.agent.history() {
                self.terminal.view().replay(entry);
            }
            self.terminal.settle();
        }
        Ok(())
    }

    fn run(&mut self, task: Option<String>) -> Result<Status> {
        if let Some(status) = task.and_then(|task| self.step(|_, _| Ok(Next::Send(Message::user(task))))) {
            return Ok(status);
        }
        let mut editor = can_ask().then(|| self.editor());
        loop {
            let line = match &mut editor {
                Some(editor) => self.read(editor)?,
                None => {
                    let bytes =
                        io::BufRead::split(io::stdin().lock(), b'\n').next().transpose().context("standard input")?;
                    bytes.map(|bytes| brant_sdk::text::decode(&bytes).trim_end_matches('\r').to_owned())
                }
            };
            let Some(line) = line else { return Ok(Status::DONE) };
            let line = line.as_str();
            if editor.is_some() && self.app.secrets.redact_output(line) != line {
                editor::history::forget(&self.app, &[line.into()])
                    .unwrap_or_else(|it| self.terminal.view().warn(&it.message));
            }
            if let Some(status) = self.step(|conversation, cancel| conversation.interpret(line, cancel)) {
                return Ok(status);
            }
        }
    }

    /// Does what `decide` leads to. Gives the exit status if the conversation is over.
    fn step(&mut self, decide: impl FnOnce(&mut Self, &Cancel) -> Result<Next>) -> Option<Status> {
        let (outcome, signal) = signals::interruptible(|cancel| {
            let outcome = decide(self, cancel).and_then(|next| match next {
                Next::Wait => Ok(Some(Stop::Done)),
                Next::Send(message) => self.turn(message, cancel).map(Some),
                Next::Leave => Ok(None),
            });
            self.terminal.settle();
            outcome
        });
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

    fn turn(&mut self, message: Message, cancel: &Cancel) -> Result<Stop> {
        self.terminal.update(|view| view.begin("Waiting"));
        let mut stop = match self.pending.take() {
            Some(Pending::Own(recipe)) => return Ok(recipe.perform(&mut self.agent, &message, cancel)?.stop),
            Some(Pending::Command(recipe)) => {
                return Ok(recipe.perform_as_command(&mut self.agent, &message, cancel)?.stop);
            }
            None => self.agent.prompt(message, cancel)?,
        };
        while let Stop::MaxTurns(turns) = stop
            && can_ask()
            && self.terminal.confirm(&format!("The model has reached its limit of turns ({turns}). Go on?"), cancel)
        {
            stop = self.agent.proceed(cancel)?;
        }
        Ok(stop)
    }

    fn editor(&self) -> Editor {
        let key = self.agent.scope().settings.text("CLI_NEWLINE_KEY").and_then(|key| key.trim().chars().next());
        // Ctrl-M is Enter, and Ctrl-C the way out.
        let key = key.map(|key| key.to_ascii_lowercase()).filter(|key| !matches!(key, 'c' | 'm')).unwrap_or('j');
        let editor = Editor::new(&self.terminal.theme(), key);
        if self.options.start == Start::Unstored {
            return editor;
        }
        match editor::history::open(&self.app) {
            Ok(history) => editor.with_history(history),
            Err(error) => {
                self.terminal.view().warn(&format!("what you type will not be remembered: {error}"));
                editor
            }
        }
    }

    /// The next line; none if the user leaves.
    fn read(&self, editor: &mut Editor) -> Result<Option<String>> {
        let theme = self.terminal.theme();
        // One Ctrl-C too many, meant for a turn that has just ended, should not end the session.
        let mut warned = false;
        self.terminal.view().before_prompt();
        loop {
            let status = if warned { Line::of(theme.yellow, "Ctrl-C again to leave") } else { self.status_line() };
            let vocabulary = Vocabulary::of(self.agent.scope());
            match editor.read(Surroundings { theme, status, vocabulary })? {
                Signal::Success(line) => {
                    self.terminal.view().after_prompt();
                    return Ok(Some(line));
                }
                Signal::CtrlC(typed) if !typed.is_empty() => warned = false,
                Signal::CtrlC(_) if !warned => {
                    warned = true;
                    screen::erase_previous_row();
                }
                _ => {
                    screen::erase_previous_row();
                    return Ok(None);
                }
            }
        }
    }

    fn edit_conversation(&mut self) -> Result<()> {
        let before = serde_yaml::to_string(&self.agent.messages()).context("the conversation")?;
        let after = editor::edit(&self.agent.scope().settings, &before, ".yaml")?;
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
        if !session.id.is_empty() && !self.agent.history().is_empty() && !view.options.quiet {
            let command = format!("{} session -r --id {}", self.app.brand.name, session.id);
            let hint = Line::of(view.theme.dim, "To go on: ").and(PLAIN, command);
            view.show(&[hint]);
        }
    }
}
