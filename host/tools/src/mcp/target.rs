//! What a server's config comes to, once its secrets and variables are filled in.

use std::collections::HashMap;

use brant_config::settings::{ExtensionConfig, ExtensionKind};
use brant_os::process::{STDERR, STDIN, STDOUT, Spawn};
use brant_sdk::{Context, Error, Result};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

use super::variables::{Variables, secret};
use crate::{ToolSetup, docker};

pub enum Target {
    Child(Spawn),
    Remote(Box<Remote>),
}

pub struct Remote {
    pub url: Url,
    pub headers: HashMap<HeaderName, HeaderValue>,
    pub client: reqwest::Client,
    /// A client that was registered by hand.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
}

impl Target {
    pub fn of(setup: &ToolSetup, kind: &ExtensionKind) -> Result<Self> {
        match kind {
            ExtensionKind::Stdio { cmd, args, envs, env_keys, cwd } => {
                let variables = Variables::of(setup, envs, env_keys)?;
                let dir = cwd.as_deref().map(|dir| variables.fill(dir)).transpose()?.map(Into::into);
                let program = variables.fill_for_child(cmd);
                let args: Vec<_> = args.iter().map(|arg| variables.fill_for_child(arg)).collect();
                let mut filled = kind.clone();
                if let ExtensionKind::Stdio { cmd: filled_cmd, args: filled_args, .. } = &mut filled {
                    filled_cmd.clone_from(&program);
                    filled_args.clone_from(&args);
                }
                check_filled(setup, kind, filled)?;
                let env = variables.own;
                let inputs = vec![STDIN];
                let outputs = vec![STDOUT, STDERR];
                let spawn = Spawn { program, args, env, dir, inputs, outputs, ..Spawn::default() };
                Ok(Self::Child(match setup.container.as_deref() {
                    Some(id) => docker::inside(id, spawn),
                    None => spawn,
                }))
            }
            ExtensionKind::StreamableHttp {
                uri,
                headers,
                envs,
                env_keys,
                socket,
                client_id,
                client_secret_key,
                scopes,
            } => {
                let variables = Variables::of(setup, envs, env_keys)?;
                let header = |(name, value): (&String, &String)| {
                    let value = variables.fill(value)?;
                    setup.app.secrets.mask_if_secret(name, &value);
                    let what = format!("the header `{name}`");
                    Ok((name.parse().context(&what)?, value.trim().parse().context(&what)?))
                };
                let client = match socket {
                    Some(socket) => {
                        setup.app.http.client_for_socket(&setup.working_dir.join(variables.fill(socket)?))?
                    }
                    None => setup.app.http.client()?.clone(),
                };
                let client_secret =
                    |name: &String| variables.own.get(name).cloned().map_or_else(|| secret(setup, name), Ok);
                Ok(Self::Remote(Box::new(Remote {
                    url: parse_url(&variables.fill(uri)?)?,
                    headers: headers.iter().map(header).collect::<Result<_>>()?,
                    client,
                    client_id: client_id.as_deref().map(|id| variables.fill(id)).transpose()?,
                    client_secret: client_secret_key.as_ref().map(client_secret).transpose()?,
                    scopes: scopes.clone(),
                })))
            }
            ExtensionKind::Builtin => Err(Error::invalid("this is not an MCP server")),
        }
    }
}

pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::invalid("the server's address must be a URL that starts with https:// or http://"))
}

/// The policy has judged the command as it is written, and a variable could make anything of that.
fn check_filled(setup: &ToolSetup, written: &ExtensionKind, filled: ExtensionKind) -> Result<()> {
    if filled == *written {
        return Ok(());
    }
    setup.app.policy.check_extension(&ExtensionConfig::new("with its variables filled in", filled))
}
