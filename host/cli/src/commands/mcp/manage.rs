//! `mcp add|list|remove`: the servers in the user's config.

use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::{Error, Result};
use brant_tools::mcp::manage::{self, NewServer, Removal, describe};

use crate::{Status, out};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an MCP server to every session
    Add(Add),
    /// List the MCP servers that a session in this folder would have
    List,
    /// Remove an MCP server, and the secrets that were stored with it
    Remove { name: String },
}

#[derive(clap::Args)]
pub struct Add {
    /// A name for it, which starts the names of its tools
    name: String,
    /// A variable for it, or an input of its server.json. Without a value, it is a secret of that name
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// A header to send. Its value goes to the secret store
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Its address, the path of its server.json, or its command, after `--` if that has options
    #[arg(required = true, value_name = "SERVER")]
    words: Vec<String>,
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        let settings = Settings::load(app, ".")?;
        match self {
            Self::Add(add) => add.run(app, &settings)?,
            Self::List => list(app, &settings)?,
            Self::Remove { name } => remove(app, &settings, &name)?,
        }
        Ok(Status::DONE)
    }
}

impl Add {
    fn run(self, app: &App, settings: &Settings) -> Result<()> {
        let command = &app.brand.name;
        let entry = self.new_server()?.check(app, settings)?;
        entry.store(app, &mut |name, saved| {
            saved.notice.iter().for_each(out::warning);
            out::note(format_args!("Saved {name} in {}.", saved.place));
        })?;
        let config = entry.config();
        out::note(format_args!("Added {}: {}", config.key(), describe(app, &config).unwrap_or_default()));
        for name in entry.secrets.keys() {
            if app.secrets.get(name)?.is_none() {
                out::note(format_args!("It needs a secret: run `{command} secret set {name}`."));
            }
        }
        Ok(())
    }

    fn new_server(self) -> Result<NewServer> {
        let mut new = NewServer { name: self.name, words: self.words, ..NewServer::default() };
        for word in self.env {
            new.variables.push(match word.split_once('=') {
                Some((name, value)) => (name.into(), Some(value.into())),
                None => (word, None),
            });
        }
        for header in self.header {
            let (name, value) =
                header.split_once(':').ok_or_else(|| Error::invalid("write a header as `NAME: VALUE`"))?;
            new.headers.push((name.trim().into(), value.trim().into()));
        }
        Ok(new)
    }
}

fn list(app: &App, settings: &Settings) -> Result<()> {
    for warning in settings.warnings() {
        out::warning(warning);
    }
    let mut rows = Vec::new();
    for config in settings.extensions() {
        let state = if config.enabled { "on" } else { "off" };
        rows.extend(describe(app, config).map(|server| vec![config.key(), state.into(), server]));
    }
    if rows.is_empty() { out::line("There is no MCP server.") } else { out::write(out::columns("", rows)) }
}

fn remove(app: &App, settings: &Settings, name: &str) -> Result<()> {
    let config = manage::find(app, settings, name)?;
    let key = config.key();
    match manage::remove(app, config)? {
        Removal::Removed => out::note(format_args!("Removed {key}.")),
        Removal::TurnedOff => {
            out::note(format_args!("Turned {key} off in your config, as it comes from another file."))
        }
    }
    Ok(())
}
