//! `secret set|remove|list|redact`. No command prints a secret, and none takes one as an argument, where `ps` would show it.

use std::io::{self, IsTerminal, Read};

use brant_agent::secret_filter::Filter;
use brant_context::App;
use brant_sdk::{Context, Error, Result};

use crate::{Status, out};

/// Limit: a secret, in bytes. Past it: refused.
const MAX_BYTES: u64 = 64 << 10;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Store a secret, read from standard input
    Set {
        /// Its name, such as OPENAI_API_KEY
        #[arg(value_parser = name)]
        key: String,
    },
    /// Forget a secret
    Remove {
        #[arg(value_parser = name)]
        key: String,
    },
    /// List the names of the stored secrets, and where each is kept
    List,
    /// Copy lines of JSON from standard input, with every known secret masked
    Redact {
        /// More variables that hold secrets
        names: Vec<String>,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        match self {
            Self::Set { key } => {
                let saved = app.secrets.set(&key, &read_value(&key)?)?;
                if let Some(notice) = &saved.notice {
                    out::warning(notice);
                }
                out::note(format_args!("Saved {key} in {}.", saved.place));
                if std::env::var_os(&key).is_some_and(|value| !value.is_empty()) {
                    out::warning(format_args!("the environment variable {key} overrides it"));
                }
            }
            Self::Remove { key } if app.secrets.remove(&key)? => out::note(format_args!("Removed {key}.")),
            Self::Remove { key } => {
                return Err(match app.secrets.list()?.get(&key) {
                    Some(place) => Error::invalid(format_args!("{key} is in {place}, which is only ever read")),
                    None => Error::not_found(format_args!("no secret is named {key}")),
                });
            }
            Self::List => {
                let rows = app.secrets.list()?.into_iter().map(|(name, place)| vec![name, place.to_string()]);
                out::write(out::columns("", rows))?;
            }
            Self::Redact { names } => {
                let filter = Filter::new(app, names);
                for line in io::stdin().lines() {
                    let mut value = serde_json::from_str(&line?).context("standard input must be lines of JSON")?;
                    filter.clean(&mut value)?;
                    out::line(value)?;
                }
            }
        }
        Ok(Status::DONE)
    }
}

fn name(text: &str) -> Result<String> {
    let is_plain = !text.is_empty() && !text.contains(|c: char| c == '=' || c.is_whitespace() || c.is_control());
    if is_plain { Ok(text.into()) } else { Err(Error::invalid("give the name alone, and the value on standard input")) }
}

fn read_value(key: &str) -> Result<String> {
    let value: String = if io::stdin().is_terminal() {
        cliclack::password(format!("Value of {key}")).interact().context("no value was read")?
    } else {
        let mut bytes = Vec::new();
        if io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes).context("standard input")? as u64 > MAX_BYTES {
            return Err(Error::invalid(format_args!("a secret has at most {} kB", MAX_BYTES >> 10)));
        }
        brant_sdk::text::decode(&bytes).into_owned()
    };
    match value.trim() {
        "" => Err(Error::invalid(format_args!("the value of {key} is empty; pipe it to standard input"))),
        value => Ok(value.into()),
    }
}
