//! Slash commands in the terminal: showing what they lead to, and running those that only it has.

use brant_agent::{Agent, Start};
use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_config::settings::edit;
use brant_sdk::chat::Message;
use brant_sdk::{Error, Result};
use brant_slash::{Effect, FrontEndCommand, Listed, Place};
use brant_store::entry::Entry;

use super::{Conversation, Next, Pending};
use crate::message_box::Entered;
use crate::text::{self, Line, PLAIN};
use crate::{can_ask, checkup, editor, out, programs, screen};

/// Those that cannot be changed, and what a message may hold.
const FIXED_KEYS: [(&str, &str); 5] = [
    ("Up, Down", "Recall what you typed"),
    // A second one ends the program if the turn will not stop. Twice on an empty line leaves.
    ("Ctrl-C", "Stop the turn, or drop the line"),
    // It prints the command that resumes the session.
    ("Ctrl-D", "Leave"),
    // That may be a text file, a picture, a PDF or a folder's names, also in `run -t`. `@` and some letters find files
    // by fuzzy match. A file that a rule keeps from the model is not attached.
    ("@PATH", "Attach a file"),
    // It runs in your shell. With `!` the model gets the output with your next message; with `!!` it gets nothing.
    ("!COMMAND, !!COMMAND", "Run a command, and show it to the model or not"),
];

impl Conversation {
    /// Runs what was entered if it is a command.
    pub(super) fn interpret(&mut self, entered: &Entered, cancel: &Cancel) -> Result<Next> {
        let line = entered.text.as_str();
        if let Some(command) = line.strip_prefix('!').filter(|_| can_ask()) {
            return self.run_in_shell(command, cancel);
        }
        let mut run = || brant_slash::run(&mut self.agent, line, Place::Terminal, cancel);
        let name = line.split_whitespace().next().unwrap_or_default().to_lowercase();
        let effect = if name == "/recipe" { self.terminal.busy("Drafting", run) } else { run() };
        match effect? {
            Some(Effect::Say(text)) => self.say(&text),
            Some(Effect::Table(rows)) => {
                let dim = self.terminal.theme().dim;
                let rows: Vec<_> = rows.iter().map(|(label, value)| (Line::of(dim, label), value.as_str())).collect();
                self.show(&text::columns(&rows, screen::width()))
            }
            Some(Effect::Send { notice, message }) => {
                if !notice.is_empty() {
                    self.say(&notice)?;
                }
                if name == "/prompt" {
                    self.terminal.view().said(&message.text());
                }
                Ok(Next::Send(message))
            }
            Some(Effect::Recipe(recipe, task)) => {
                self.pending = Some(Pending::Command(*recipe));
                Ok(Next::Send(task))
            }
            Some(Effect::FrontEnd(command, rest)) => self.run_own(command, &rest, cancel),
            None => Ok(self.send(entered)),
        }
    }

    fn run_own(&mut self, command: FrontEndCommand, rest: &str, cancel: &Cancel) -> Result<Next> {
        match command {
            FrontEndCommand::Help => self.help(rest, cancel),
            FrontEndCommand::Exit => Ok(Next::Leave),
            FrontEndCommand::New => self.start_anew(rest, cancel),
            FrontEndCommand::Resume => self.resume(rest, cancel),
            FrontEndCommand::Copy => self.copy(),
            FrontEndCommand::Effort => self.pick_effort(cancel),
            FrontEndCommand::Diff => self.diff(rest, cancel),
            FrontEndCommand::Rewind => self.rewind(rest, cancel),
            FrontEndCommand::Model => self.pick_model(cancel),
            FrontEndCommand::Edit => self.compose(rest, cancel),
            FrontEndCommand::Doctor => self.doctor(rest, cancel),
            FrontEndCommand::Theme => self.change_theme(rest, cancel),
            FrontEndCommand::Fold => self.fold(rest, cancel),
        }
    }

    pub(super) fn say(&self, text: &str) -> Result<Next> {
        self.show(&text::paragraph(Line::of(PLAIN, "  "), PLAIN, text, screen::width()))
    }

    pub(super) fn show(&self, lines: &[Line]) -> Result<Next> {
        self.terminal.settle();
        self.terminal.view().show(lines);
        Ok(Next::Wait)
    }

    fn help(&mut self, _: &str, cancel: &Cancel) -> Result<Next> {
        let theme = self.terminal.theme();
        let commands = brant_slash::list_with_prompts(self.agent.scope(), Place::Terminal, cancel);
        let mut rows = Vec::new();
        for Listed { names, usage, about } in &commands {
            let label = Line::of(theme.accent, names.join(", ")).and(theme.dim, format!(" {usage}").trim_end());
            rows.push((label, about.as_str()));
        }
        rows.push((Line::default(), ""));
        let keys = self.terminal.with_box(|message_box| message_box.keys.help().collect::<Vec<_>>());
        rows.extend(keys.into_iter().flatten().map(|(key, about)| (Line::of(theme.accent, key), about)));
        rows.extend(FIXED_KEYS.map(|(key, about)| (Line::of(theme.accent, key), about)));
        self.show(&text::columns(&rows, screen::width()))
    }

    fn start_anew(&mut self, _: &str, cancel: &Cancel) -> Result<Next> {
        let model = self.agent.session().model.clone().unwrap_or_default();
        let mut options = brant_agent::Options {
            start: if self.options.start == Start::Unstored { Start::Unstored } else { Start::New },
            working_dir: Some(self.agent.scope().working_dir.clone()),
            name: None,
            provider: Some(model.provider),
            model: Some(model.model),
            ..self.options.clone()
        };
        options.flags.push(("MODE".into(), self.agent.mode().as_str().into()));
        self.switch_to(options, cancel).map(|()| Next::Wait)
    }

    /// Leaves this session for another. If that cannot start, this one goes on.
    pub(super) fn switch_to(&mut self, options: brant_agent::Options, cancel: &Cancel) -> Result<()> {
        let agent = self
            .terminal
            .busy("Starting", || Agent::start(&self.app, &FEATURES, options, self.terminal.clone(), cancel))?;
        self.say_how_to_resume();
        self.agent = agent;
        self.commands_run.clear();
        self.connect_box();
        self.show_banner();
        Ok(())
    }

    fn compose(&mut self, start: &str, _: &Cancel) -> Result<Next> {
        let text = self.terminal.lend(|| editor::edit(&self.agent.scope().settings, start, ".md"))?;
        if text.trim().is_empty() {
            return self.say("The message is empty, so it was not sent.");
        }
        self.terminal.view().said(&text);
        Ok(self.send(&Entered::plain(text)))
    }

    fn doctor(&mut self, _: &str, cancel: &Cancel) -> Result<Next> {
        let mut findings = checkup::installation(&self.app);
        findings.extend(self.terminal.busy("Checking", || checkup::session(&mut self.agent, cancel)));
        cancel.check()?;
        self.show(&checkup::render(&findings, &self.terminal.theme(), screen::width()))
    }

    fn change_theme(&mut self, name: &str, _: &Cancel) -> Result<Next> {
        let palette = if name.is_empty() { self.terminal.theme().palette.next() } else { name.parse()? };
        self.terminal.view().use_palette(palette);
        edit::set(&self.app, "CLI_THEME", palette.name())?;
        self.say(&format!("The theme is now {}.", palette.name()))
    }

    fn fold(&mut self, _: &str, _: &Cancel) -> Result<Next> {
        let full = !self.terminal.view().full_output;
        self.terminal.view().full_output = full;
        self.say(if full { "Tools' output is now shown in full." } else { "Tools' output is now folded." })
    }

    fn copy(&mut self) -> Result<Next> {
        let answer = self.agent.log().last(Entry::is_said_by_model)?.map(|entry| entry.message.text());
        programs::copy(&out::inert(&answer.ok_or_else(|| Error::not_found("there is no answer to copy yet"))?));
        self.say("The last answer was given to the terminal, for its clipboard.")
    }

    /// What was typed, with the files that it names. Lines from a pipe are data, and attach nothing.
    pub(super) fn send(&self, line: &Entered) -> Next {
        match line.text.trim() {
            "" => Next::Wait,
            text if can_ask() => Next::Send(brant_slash::with_attachments(self.agent.scope(), text, &line.visible)),
            text => Next::Send(Message::user(text)),
        }
    }
}
