//! Which agent to run, and what to tell the user when it is missing or signed out.

use std::path::PathBuf;

use brant_sdk::process::{Child, STDERR, STDIN, STDOUT, Spawn};
use brant_sdk::sign_in::GetToken;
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
    /// The agent's own command that signs the user in.
    sign_in: Option<String>,
    token: Option<TokenVariable>,
    #[serde(skip)]
    id: String,
    #[serde(skip)]
    pub dir: PathBuf,
}

/// How the agent is given the token of a sign-in through the host, in place of its own sign-in.
/// For Copilot that takes the user's own client id: this program has none with GitHub, and borrows none.
#[derive(Deserialize)]
struct TokenVariable {
    /// The setting that asks for this.
    when: String,
    variable: String,
}

impl Program {
    pub fn of(open: Open) -> Result<Self> {
        let config: Option<Self> = serde_json::from_value(open.config)?;
        Ok(Self { id: open.id, dir: open.working_dir, ..config.unwrap_or_default() })
    }

    /// The command that signs the user in, if one is known.
    pub fn sign_in_command(&self, host: &Host) -> Result<Option<String>> {
        match self.token_in_use(host)? {
            Some(_) => Ok(Some(format!("{} login {}", host.info()?.name, self.id))),
            None => Ok(self.sign_in.clone()),
        }
    }

    fn token_in_use(&self, host: &Host) -> Result<Option<&TokenVariable>> {
        let Some(token) = &self.token else { return Ok(None) };
        Ok(host.setting(&token.when)?.is_some_and(|value| !value.trim().is_empty()).then_some(token))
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
        let mut spawn = Spawn::new(name).args(args).input(STDIN).output(STDOUT).output(STDERR);
        if let Some(token) = self.token_in_use(host)? {
            spawn = spawn.env(&token.variable, host.request(&GetToken::default())?.token);
        }
        let child = spawn.start(host);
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
