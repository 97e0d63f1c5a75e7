//! The slash commands. This one table runs them, and feeds `/help` and completion.

use brant_agent::{Agent, Start};
use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, Mode, edit};
use brant_sdk::chat::Message;
use brant_sdk::{Error, Result};
use brant_slash::Effect;
use brant_tools::mcp;

use super::{Conversation, Next};
use crate::terminal::editor::{self, Word};
use crate::terminal::text::{self, Line, PLAIN};
use crate::terminal::theme::Palette;
use crate::terminal::{checkup, screen};

struct Command {
    /// Its name, then any others.
    names: &'static [&'static str],
    /// Its arguments; empty if it takes none.
    usage: &'static str,
    about: &'static str,
    run: Run,
}

enum Run {
    Here(fn(&mut Conversation, &str, &Cancel) -> Result<Next>),
    /// One of those that `run` takes too.
    Shared,
}

const fn command(names: &'static [&'static str], usage: &'static str, about: &'static str, run: Run) -> Command {
    Command { names, usage, about, run }
}

#[rustfmt::skip]
static COMMANDS: &[Command] = &[
    command(&["/help", "/?"], "", "Show this list", Run::Here(Conversation::help)),
    command(&["/exit", "/quit"], "", "Leave", Run::Here(|_, _, _| Ok(Next::Leave))),
    command(&["/new"], "", "Start a new session", Run::Here(Conversation::start_anew)),
    command(&["/clear"], "", "Make the model forget the conversation", Run::Shared),
    command(&["/compact", "/summarize"], "", "Summarise the conversation to make room", Run::Shared),
    command(&["/diff"], "", "Show what this session has changed", Run::Here(Conversation::diff)),
    command(&["/rewind"], "[TURN] [files|chat] [-y]", "Go back to before a turn", Run::Here(Conversation::rewind)),
    command(&["/status"], "", "Show the model, tools and tokens", Run::Shared),
    command(&["/model"], "[--provider ID] [NAME]", "Show or change the model", Run::Here(Conversation::model)),
    command(&["/mode"], "[NAME]", "Show or change which calls need approval", Run::Here(Conversation::mode)),
    command(&["/goal"], "TEXT|off", "Have the model check a goal before it stops", Run::Shared),
    command(&["/grind"], "TEXT|off", "Keep the model at a goal until the turn limit", Run::Shared),
    command(&["/edit"], "[TEXT]", "Write a message in your editor", Run::Here(Conversation::compose)),
    command(&["/builtin"], "NAME,...", "Add installed extensions to this session", Run::Here(Conversation::builtin)),
    command(&["/extension"], "COMMAND|URL", "Add an MCP server to this session", Run::Here(Conversation::extension)),
    command(&["/skills"], "[NAME]...", "List the skills, or have the model follow some", Run::Shared),
    command(&["/prompts"], "[--extension NAME]", "List extensions' prompts", Run::Here(Conversation::list_prompts)),
    command(&["/prompt"], "NAME [--info] [K=V]...", "Send one of those prompts", Run::Here(Conversation::use_prompt)),
    command(&["/recipe"], "[FILE]", "Draft a recipe from this conversation", Run::Here(Conversation::draft_recipe)),
    command(&["/reload"], "", "Take up new versions of plugins", Run::Here(Conversation::reload)),
    command(&["/doctor"], "", "Check the setup, with one call to the model", Run::Here(Conversation::doctor)),
    command(&["/t", "/theme"], "[light|dark|ansi]", "Change the colours", Run::Here(Conversation::change_theme)),
    command(&["/r"], "", "Fold or unfold tools' output from now on", Run::Here(Conversation::fold)),
];

const KEYS: [(&str, &str); 5] = [
    ("Ctrl-J, Alt-Enter", "Start a new line"),
    ("Tab", "Complete a command or a path"),
    ("Up, Ctrl-R", "Recall or search what you typed"),
    ("Ctrl-C", "Stop the turn, or drop the line"),
    ("Ctrl-D", "Leave"),
];

impl Conversation {
    /// Runs `line` if it is a command.
    pub(super) fn interpret(&mut self, line: &str, cancel: &Cancel) -> Result<Next> {
        let (word, rest) = line.trim_end().split_once(char::is_whitespace).unwrap_or((line.trim_end(), ""));
        let name = word.to_lowercase();
        let rest = rest.trim();
        let Some(command) = COMMANDS.iter().find(|command| command.names.contains(&name.as_str())) else {
            if let Some(next) = word.starts_with('/').then(|| self.shortcut(line, cancel)).transpose()?.flatten() {
                return Ok(next);
            }
            return if looks_like_command(word) { Err(unknown(&name)) } else { Ok(Next::send(line)) };
        };
        if command.usage.is_empty() && !rest.is_empty() {
            return Err(Error::invalid(format_args!("{name} takes nothing after it")));
        }
        match command.run {
            Run::Here(run) => run(self, rest, cancel),
            Run::Shared => match brant_slash::run(&mut self.agent, &format!("{name} {rest}"), cancel)? {
                Some(Effect::Say(text)) if name == "/skills" && text != brant_slash::NO_SKILLS => self.tabulate(&text),
                Some(Effect::Say(text)) if name == "/status" => self.tabulate(&text),
                Some(Effect::Say(text)) => self.say(&text),
                Some(Effect::Prompt(text)) => Ok(Next::send(&text)),
                None => Err(unknown(&name)),
            },
        }
    }

    /// The commands, for the editor.
    pub(super) fn words(&self) -> Vec<Word> {
        let arguments = |name| match name {
            "/mode" => Mode::ALL.map(|mode| mode.to_string()).into(),
            "/t" => Palette::ALL.map(|palette| palette.name().into()).into(),
            "/builtin" => (self.app.plugins.all().iter())
                .flat_map(|plugin| plugin.manifest.extensions.iter().map(|extension| extension.id.clone()))
                .collect(),
            "/model" => vec!["--provider".into()],
            _ => Vec::new(),
        };
        let words = |command: &'static Command| {
            command.names.iter().map(move |&name| Word {
                name: name.into(),
                usage: command.usage.into(),
                about: command.about.into(),
                arguments: arguments(command.names[0]),
            })
        };
        let recipes = self.shortcuts().into_iter().map(|shortcut| Word {
            name: shortcut.command,
            usage: "[TEXT]".into(),
            about: shortcut.recipe_path.display().to_string(),
            arguments: Vec::new(),
        });
        COMMANDS.iter().flat_map(words).chain(recipes).collect()
    }

    pub(super) fn say(&self, text: &str) -> Result<Next> {
        self.show(&text::paragraph(Line::of(PLAIN, "  "), PLAIN, text, screen::width()))
    }

    pub(super) fn show(&self, lines: &[Line]) -> Result<Next> {
        self.terminal.settle();
        self.terminal.view().show(lines);
        Ok(Next::Wait)
    }

    /// Shows lines that each start with a label.
    fn tabulate(&self, text: &str) -> Result<Next> {
        let dim = self.terminal.theme().dim;
        let rows = text.lines().filter_map(|line| line.split_once(' '));
        let rows: Vec<_> = rows.map(|(label, value)| (Line::of(dim, label), value.trim_start())).collect();
        self.show(&text::columns(&rows, screen::width()))
    }

    fn help(&mut self, _: &str, _: &Cancel) -> Result<Next> {
        let theme = self.terminal.theme();
        let commands = COMMANDS.iter().map(|command| {
            let usage = format!(" {}", command.usage);
            (Line::of(theme.accent, command.names.join(", ")).and(theme.dim, usage.trim_end()), command.about)
        });
        let keys = KEYS.map(|(keys, about)| (Line::of(theme.accent, keys), about));
        let recipes = self.shortcuts().into_iter().map(|it| (Line::of(theme.accent, it.command), "Run your recipe"));
        let rows: Vec<_> = commands.chain(recipes).chain([(Line::default(), "")]).chain(keys).collect();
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
        let agent = self
            .terminal
            .busy("Starting", || Agent::start(&self.app, &FEATURES, options, self.terminal.clone(), cancel))?;
        self.say_how_to_resume();
        self.agent = agent;
        self.show_banner();
        Ok(Next::Wait)
    }

    fn model(&mut self, arguments: &str, cancel: &Cancel) -> Result<Next> {
        let (provider, model) = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {
                let scope = self.agent.scope();
                let id = scope.model()?.id.clone();
                let all: Vec<_> =
                    brant_providers::all(&self.app, &scope.settings).into_iter().map(|it| it.info.id).collect();
                return self.say(&format!(
                    "The model is {} from {}.\nProviders: {}",
                    id.model,
                    id.provider,
                    all.join(", ")
                ));
            }
            ["--provider", provider] => (Some(provider), None),
            ["--provider", provider, model] | [model, "--provider", provider] => (Some(provider), Some(model)),
            [model] if !model.starts_with('-') => (None, Some(model)),
            _ => return Err(usage("/model")),
        };
        let id = self.agent.set_model(provider, model, cancel)?;
        self.say(&format!("The model is now {} from {}.", id.model, id.provider))
    }

    fn mode(&mut self, name: &str, _: &Cancel) -> Result<Next> {
        if name.is_empty() {
            let all = Mode::ALL.map(Mode::as_str).join(", ");
            return self.say(&format!("The mode is {}.\nModes: {all}", self.agent.mode()));
        }
        self.agent.set_mode(name.parse()?)?;
        self.say(&format!("The mode is now {}.", self.agent.mode()))
    }

    fn compose(&mut self, start: &str, _: &Cancel) -> Result<Next> {
        let text = editor::edit(&self.agent.scope().settings, start, ".md")?;
        if text.trim().is_empty() {
            return self.say("The message is empty, so it was not sent.");
        }
        self.terminal.view().said(&text);
        Ok(Next::send(&text))
    }

    fn builtin(&mut self, names: &str, cancel: &Cancel) -> Result<Next> {
        let names: Vec<_> = names.split([',', ' ']).filter(|name| !name.is_empty()).collect();
        if names.is_empty() {
            return Err(usage("/builtin"));
        }
        for &name in &names {
            self.agent.add_extension(ExtensionConfig::builtin(name), cancel)?;
        }
        self.say(&format!("Added {}.", names.join(", ")))
    }

    fn extension(&mut self, line: &str, cancel: &Cancel) -> Result<Next> {
        let taken = self.agent.scope().extensions.chosen();
        let config = match line.split_once("://") {
            _ if line.is_empty() => return Err(usage("/extension")),
            Some(("http" | "https", _)) => mcp::from_url(line, &taken)?,
            _ => mcp::from_command_line(line, &taken)?,
        };
        let added = format!("Added {}.", config.key());
        self.agent.add_extension(config, cancel)?;
        self.say(&added)
    }

    fn reload(&mut self, _: &str, cancel: &Cancel) -> Result<Next> {
        match self.agent.reload(cancel)?.join(", ") {
            changed if changed.is_empty() => self.say("No plugin in use has changed."),
            changed => self.say(&format!("Reloaded {changed}.")),
        }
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
}

impl Next {
    fn send(text: &str) -> Self {
        if text.trim().is_empty() { Self::Wait } else { Self::Send(Message::user(text.trim())) }
    }
}

pub(super) fn usage(name: &str) -> Error {
    let command = COMMANDS.iter().find(|command| command.names.contains(&name));
    Error::invalid(format_args!("use {name} {}", command.map_or("", |command| command.usage)))
}

/// Whether it is a slash and a name, unlike `/usr/bin/x`, `/tmp` or `//`.
fn looks_like_command(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    word.strip_prefix('/')
        .is_some_and(|name| name.is_empty() || (is_name(name) && !std::path::Path::new(word).exists()))
}

fn unknown(name: &str) -> Error {
    let names = COMMANDS.iter().flat_map(|command| command.names);
    let closest = names.map(|known| (strsim::damerau_levenshtein(name, known), known)).min();
    let advice = match closest.filter(|(distance, _)| distance * 3 < name.len()) {
        Some((_, close)) => format!("Did you mean {close}?"),
        None => "/help lists them; to send this as a message, start it with a space.".into(),
    };
    Error::not_found(format_args!("there is no command {name}. {advice}"))
}
