//! What a server's config comes to, once its secrets and variables are filled in.

use std::collections::{BTreeMap, HashMap};

use brant_config::settings::ExtensionKind;
use brant_os::process::{STDERR, STDIN, STDOUT, Spawn};
use brant_sdk::{Context, Error, Result};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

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
                let env = variables(setup, envs, env_keys)?;
                let dir = cwd.as_deref().map(|dir| expand(dir, &env)).transpose()?.map(Into::into);
                let program = cmd.clone();
                let args = args.clone();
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
                let env = variables(setup, envs, env_keys)?;
                let header = |(name, value): (&String, &String)| {
                    let value = expand(value, &env)?;
                    setup.app.secrets.mask_if_secret(name, &value);
                    let what = format!("the header `{name}`");
                    Ok((name.parse().context(&what)?, value.trim().parse().context(&what)?))
                };
                let client = match socket {
                    Some(socket) => setup.app.http.client_for_socket(&setup.working_dir.join(expand(socket, &env)?))?,
                    None => setup.app.http.client()?.clone(),
                };
                let client_secret = |name: &String| env.get(name).cloned().map_or_else(|| secret(setup, name), Ok);
                Ok(Self::Remote(Box::new(Remote {
                    url: parse_url(&expand(uri, &env)?)?,
                    headers: headers.iter().map(header).collect::<Result<_>>()?,
                    client,
                    client_id: client_id.as_deref().map(|id| expand(id, &env)).transpose()?,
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

fn variables(setup: &ToolSetup, envs: &BTreeMap<String, String>, keys: &[String]) -> Result<BTreeMap<String, String>> {
    let mut all = envs.clone();
    for (name, value) in envs {
        setup.app.secrets.mask_if_secret(name, value);
    }
    for name in keys.iter().filter(|name| !envs.contains_key(*name)) {
        all.insert(name.clone(), secret(setup, name)?);
    }
    Ok(all)
}

fn secret(setup: &ToolSetup, name: &str) -> Result<String> {
    setup.app.secrets.get(name)?.ok_or_else(|| {
        let brand = &setup.app.brand.name;
        Error::not_found(format_args!("the secret {name} is not set; export it, or run `{brand} secret set {name}`"))
    })
}

/// Fills in `$NAME` and `${NAME}`. A `$` before any other word is text.
fn expand(text: &str, variables: &BTreeMap<String, String>) -> Result<String> {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) = braced.unwrap_or(piece.split_at(end));
        match variables.get(name.trim()) {
            Some(value) => expanded.extend([value, rest]),
            None if braced.is_some() => {
                return Err(Error::invalid(format_args!(
                    "`${{{name}}}` has no value; list it under `env_keys` or `envs`"
                )));
            }
            None => expanded.extend(["$", piece]),
        }
    }
    Ok(expanded)
}
