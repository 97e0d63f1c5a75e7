//! Adding, trying and removing MCP servers.

use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{ExtensionConfig, Settings};
use brant_context::App;
use brant_sdk::{Error, Result};
use brant_tools::mcp::manage::{self, Entry, NewServer, Removal};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::custom_methods::caller::Caller;
use crate::custom_methods::settings;
use crate::request::Request;
use crate::{Server, plugins};

/// A variable or a header.
#[derive(Deserialize)]
struct Pair {
    name: String,
    value: Option<String>,
}

/// Adds an MCP server. Takes `name`; `command` (a line) or `address`; `variables?` and `headers?`, lists of `name` and
/// `value`; `force?`. Gives `id`, `tools?`, `warnings`. Unless forced it starts the server first, and gives only
/// `failure` if that fails. Meanwhile it may send `_agent/sign_in` and its end.
///
/// A server that fails its trial is no error of the request, as the user may want it all the same.
pub fn add(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    app.refresh_policy()?;
    plugins::refresh(server);
    let new = new_server(request)?;
    let entry = new.check(app, &settings(server)?)?;
    let config = entry.config();
    let was_signed_in = is_signed_in(app, &config);
    let outcome = try_and_store(server, request, &new, &entry);
    // A sign-in for a server that was not added would have no row to sign out from.
    if let Some(secret) = manage::sign_in_secret(&config).filter(|_| !was_signed_in)
        && !is_in_use(&secret, &settings(server)?)
    {
        app.secrets.remove(&secret)?;
    }
    outcome
}

fn try_and_store(server: &Server, request: &Request, new: &NewServer, entry: &Entry) -> Result<Value> {
    let app = &server.app;
    let mut tools = None;
    if request.params["force"] != true {
        let cancel = begin_trial(server);
        let outcome = try_server(server, request, &entry.config_for_trial(app), &cancel);
        cancel.check()?;
        match outcome {
            Ok(names) => tools = Some(names),
            Err(error) => return Ok(json!({"failure": app.secrets.redact(&error.message)})),
        }
        if request.client.is_gone() {
            return Err(Error::cancelled());
        }
        // A trial may take minutes, in which someone else may take the name.
        new.check(app, &settings(server)?)?;
    }
    let mut warnings = Vec::new();
    entry.store(app, &mut |_, saved| warnings.extend(saved.notice))?;
    Ok(json!({"id": entry.config().key(), "tools": tools, "warnings": warnings}))
}

/// Starts an MCP server to try it, and may sign in as `add` does. Takes `id`. Gives the names of its `tools`.
pub fn check(server: &Server, request: &Request) -> Result<Value> {
    server.app.refresh_policy()?;
    let config = configured(server, request)?;
    Ok(json!({"tools": try_server(server, request, &config, &begin_trial(server))?}))
}

/// Calls off the `add` or `check` under way, as another of those or a provider's `login` does. Gives nothing.
pub fn cancel(server: &Server, _: &Request) -> Result<Value> {
    lock(&server.login).cancel();
    Ok(Value::Null)
}

/// Forgets an MCP server's sign-in. Takes `id`. Gives `wasSignedIn`.
pub fn sign_out(server: &Server, request: &Request) -> Result<Value> {
    let secret = manage::sign_in_secret(&configured(server, request)?);
    let was_signed_in = secret.map(|name| server.app.secrets.remove(&name)).transpose()?;
    Ok(json!({"wasSignedIn": was_signed_in.unwrap_or_default()}))
}

/// Removes an MCP server. Takes `id`. Gives `turnedOff`: true if it comes from another file than the user's config, and
/// so is only turned off.
pub fn remove(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    app.refresh_policy()?;
    let config = configured(server, request)?;
    let removal = manage::remove(app, &config)?;
    // With its row gone, the client would have no way to sign out.
    if let Some(secret) = manage::sign_in_secret(&config)
        && !is_in_use(&secret, &settings(server)?)
    {
        app.secrets.remove(&secret)?;
    }
    Ok(json!({"turnedOff": matches!(removal, Removal::TurnedOff)}))
}

pub fn is_signed_in(app: &App, config: &ExtensionConfig) -> bool {
    manage::sign_in_secret(config).is_some_and(|name| matches!(app.secrets.get(&name), Ok(Some(_))))
}

fn is_in_use(secret: &str, settings: &Settings) -> bool {
    settings.extensions().iter().filter_map(manage::sign_in_secret).any(|other| other == secret)
}

fn configured(server: &Server, request: &Request) -> Result<ExtensionConfig> {
    manage::find(&server.app, &settings(server)?, request.text("id")?).cloned()
}

/// A trial may be a sign-in, and one of those waits at a time.
fn begin_trial(server: &Server) -> Cancel {
    let cancel = server.cancel.child();
    std::mem::replace(&mut *lock(&server.login), cancel.clone()).cancel();
    cancel
}

fn try_server(server: &Server, request: &Request, config: &ExtensionConfig, cancel: &Cancel) -> Result<Vec<String>> {
    let scope =
        FEATURES.scope(&server.app, settings(server)?, std::env::current_dir()?, Caller::of(server, request))?;
    let tools = scope.extensions.try_server(config, cancel);
    scope.close();
    tools
}

fn new_server(request: &Request) -> Result<NewServer> {
    let name = request.text("name")?.trim();
    let command: Option<String> = request.get("command")?;
    let address: Option<String> = request.get("address")?;
    let mut new = match (command, address) {
        (Some(line), None) => NewServer::of_command_line(name, &line)?,
        (None, Some(address)) => NewServer::of_address(name, &address)?,
        _ => return Err(Error::invalid("give either a `command` or an `address`")),
    };
    new.variables.extend(pairs(request, "variables")?);
    for (name, value) in pairs(request, "headers")? {
        let value = value.ok_or_else(|| Error::invalid(format_args!("give the header {name} a value")))?;
        new.headers.push((name, value));
    }
    Ok(new)
}

/// An empty value counts as none.
fn pairs(request: &Request, what: &str) -> Result<Vec<(String, Option<String>)>> {
    let mut pairs = Vec::new();
    for Pair { name, value } in request.get::<Option<Vec<Pair>>>(what)?.unwrap_or_default() {
        let name = name.trim();
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            // The name is not quoted, as it may be a whole `NAME=secret`.
            return Err(Error::invalid(format_args!(
                "the names of {what} have only letters, digits, `_`, `-` and `.`; give each value apart from its name"
            )));
        }
        pairs.push((name.into(), value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())));
    }
    Ok(pairs)
}
