//! `term`: one session for each shell, which sees the commands typed there.

use std::sync::Arc;

use brant_context::App;
use brant_sdk::{Error, Result};
use brant_store::session::{Kind, Session};
use clap::Parser;
use serde_json::Value;

use super::info::masking;
use crate::{Status, out};

const VARIABLE: &str = "AGENT_SESSION_ID";
/// The field of the session that holds the commands that the model has not seen.
const TYPED: &str = "typed_commands";
/// Limit: commands that `term` remembers. Past it: the oldest go.
const MAX_COMMANDS: usize = 50;
/// Limit: a command that `term` remembers, in characters. Past it: cut.
const MAX_COMMAND_CHARS: usize = 1000;
/// In a script, what follows this line is only for `--default`.
const DEFAULT: &str = "# --default\n";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the script for your shell's start-up file
    Init {
        shell: Shell,
        /// Share the session of this name, in place of a new one
        #[arg(short, long)]
        name: Option<String>,
        /// Also send what is no command to the model
        #[arg(long)]
        default: bool,
    },
    /// Send a message to this shell's session
    Run {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Print the session's size and model, for a prompt
    Info,
    #[command(hide = true)]
    Log {
        #[arg(allow_hyphen_values = true)]
        command: String,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    Nu,
    #[value(alias = "pwsh")]
    Powershell,
}

#[derive(Parser)]
struct Run {
    #[command(flatten)]
    args: super::run::Args,
}

impl Command {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        match (self, std::env::var(VARIABLE)) {
            (Self::Init { shell, name, default }, _) => {
                out::write(shell.script(app, &session(app, name)?.id, default)?)?
            }
            (Self::Run { words }, Ok(id)) => return send(app, &id, &words.join(" ")),
            (Self::Run { .. }, Err(_)) => {
                let fix = format!(
                    "put `eval \"$({} term init bash)\"` in its start-up file, with its own name",
                    app.brand.name
                );
                return Err(Error::not_found(format_args!("this shell has no session; {fix}")));
            }
            (Self::Info, Ok(id)) => {
                let Session { usage, model, .. } = app.sessions()?.get(&id)?;
                let about = model.map(|model| format!("{}k {}", usage.total_tokens().div_ceil(1000), model.model));
                out::line(out::inert(&about.unwrap_or_default()))?;
            }
            (Self::Log { command }, Ok(id)) => log(app, &id, &command)?,
            (Self::Info | Self::Log { .. }, Err(_)) => {}
        }
        Ok(Status::DONE)
    }
}

impl Shell {
    fn script(self, app: &App, session: &str, is_default: bool) -> Result<String> {
        let program = super::program(app)?;
        let (script, program) = match self {
            Self::Bash => (include_str!("init.bash"), format!("'{}'", program.replace('\'', r"'\''"))),
            Self::Zsh => (include_str!("init.zsh"), format!("'{}'", program.replace('\'', r"'\''"))),
            Self::Fish => {
                (include_str!("init.fish"), format!("'{}'", program.replace('\\', r"\\").replace('\'', r"\'")))
            }
            Self::Nu => (include_str!("init.nu"), serde_json::to_string(&program)?),
            Self::Powershell => (include_str!("init.ps1"), format!("'{}'", program.replace('\'', "''"))),
        };
        let (usual, more) = script.split_once(DEFAULT).unwrap_or((script, ""));
        let script = [usual, if is_default { more } else { "" }].concat();
        Ok(script.replace("%SESSION%", session).replace("%NAME%", &app.brand.name).replace("%PROGRAM%", &program))
    }
}

fn session(app: &App, name: Option<String>) -> Result<Session> {
    let store = app.sessions()?;
    let filter = brant_store::session::Filter { kinds: vec![Kind::Terminal], ..Default::default() };
    if let Some(name) = &name
        && let Some(shared) = store.list(&filter)?.into_iter().find(|session| session.name == *name)
    {
        return Ok(shared);
    }
    // As one that the user named, it outlives a first message that fails.
    let name = name.unwrap_or_else(|| "Terminal".into());
    let working_dir = std::env::current_dir()?;
    store.create(Session { name, user_set_name: true, kind: Kind::Terminal, working_dir, ..Session::default() })
}

/// What starts with a space stays private, as it does in a shell's history.
fn log(app: &App, id: &str, command: &str) -> Result<()> {
    if command.trim().is_empty()
        || command.starts_with([' ', '@'])
        || command.starts_with(&format!("{} term", app.brand.name))
    {
        return Ok(());
    }
    let words = shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(String::from).collect());
    for (name, value) in words.iter().filter_map(|word| word.split_once(['=', ':'])) {
        app.secrets.mask_if_secret(name, value);
    }
    let masked = masking::command("", &words);
    let shown = if masked.trim_start() == words.join(" ") { command } else { masked.trim_start() };
    let shown: String = app.secrets.redact(shown).chars().take(MAX_COMMAND_CHARS).collect();
    let add = |session: &mut Session| {
        if let Value::Array(typed) = session.other.entry(TYPED).or_insert_with(|| Value::Array(Vec::new())) {
            typed.push(shown.into());
            typed.drain(..typed.len().saturating_sub(MAX_COMMANDS));
        }
    };
    app.sessions()?.update(id, add).map(drop)
}

fn send(app: &Arc<App>, id: &str, message: &str) -> Result<Status> {
    let folder = std::env::current_dir()?;
    let mut typed = None;
    app.sessions()?.update(id, |session| (session.working_dir, typed) = (folder, session.other.remove(TYPED)))?;
    let typed: String = typed
        .iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
        .map(|it| format!("$ {it}\n"))
        .collect();
    let before =
        if typed.is_empty() { typed } else { format!("Commands that I have run since my last message:\n{typed}\n") };
    Run::parse_from(["run", "--resume", "--session-id", id, &format!("--text={before}{message}")]).args.run(app)
}
