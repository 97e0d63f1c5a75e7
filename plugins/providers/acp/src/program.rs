//! Which agent to run, and what to tell the user when it is missing or signed out.

use std::path::PathBuf;

use brant_sdk::process::{Child, STDERR, STDIN, STDOUT, Spawn};
use brant_sdk::{Context, Error, ErrorKind, Host, Open, Result};
use serde::Deserialize;

const COMMAND: &str = "ACP_COMMAND";

/// A provider's `config` in the manifest.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Program {
    /// Empty if a setting gives it.
    command: Vec<String>,
    /// Its name on npm.
    package: Option<String>,
    /// The command that signs the user in.
    pub sign_in: Option<String>,
    #[serde(skip)]
    pub dir: PathBuf,
}

impl Program {
    pub fn of(open: Open) -> Result<Self> {
        let config: Option<Self> = serde_json::from_value(open.config)?;
        Ok(Self { dir: open.working_dir, ..config.unwrap_or_default() })
    }

    /// Gives the child, and its name.
    pub fn start(&self, host: &Host) -> Result<(Child, String)> {
        let command = match self.command.as_slice() {
            [] => words(&host.setting(COMMAND)?.unwrap_or_default()).context(COMMAND)?,
            command => command.to_vec(),
        };
        let [name, args @ ..] = command.as_slice() else {
            return Err(Error::invalid(format_args!("set {COMMAND} to the agent's command, such as `opencode acp`")));
        };
        let child = Spawn::new(name).args(args).input(STDIN).output(STDOUT).output(STDERR).start(host);
        let child = child.map_err(|error| match (error.kind, &self.package) {
            (ErrorKind::NotFound, Some(package)) => {
                Error::not_found(format_args!("{error}. `npm install -g {package}` installs it"))
            }
            (ErrorKind::Unsupported, _) => Error::other(format_args!("this host cannot start `{name}`: {error}")),
            _ => error,
        })?;
        Ok((child, name.clone()))
    }
}

/// A JSON list, or words that quotes may join. A backslash is plain, as Windows paths are full of them.
fn words(line: &str) -> Result<Vec<String>> {
    if line.trim_start().starts_with('[') {
        return Ok(serde_json::from_str(line)?);
    }
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in line.chars() {
        match quote {
            Some(open) if open == character => quote = None,
            None if matches!(character, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            None if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), |open| Err(Error::invalid(format_args!("a {open} is not closed"))))
}
