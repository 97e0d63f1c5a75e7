//! Adding and removing the servers in the user's config.

mod entry;
mod new_server;
mod server_json;

use brant_config::secrets::{MASK, masked_arguments};
use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings, edit};
use brant_context::App;
use brant_sdk::{Error, Result};

pub use self::entry::Entry;
pub use self::new_server::NewServer;
use super::oauth;
use super::target::parse_url;

pub enum Removal {
    Removed,
    /// It comes from another file than the user's config.
    TurnedOff,
}

/// The server with this name.
pub fn find<'a>(app: &App, settings: &'a Settings, name: &str) -> Result<&'a ExtensionConfig> {
    let key = ExtensionConfig::key_of(name);
    let is_it = |config: &&ExtensionConfig| config.key() == key && config.kind != ExtensionKind::Builtin;
    settings.extensions().iter().find(is_it).ok_or_else(|| {
        let command = &app.brand.name;
        Error::not_found(format_args!("there is no MCP server `{key}`; see `{command} mcp list`"))
    })
}

/// Removes a server, and the secrets that were stored with it.
pub fn remove(app: &App, config: &ExtensionConfig) -> Result<Removal> {
    let key = config.key();
    edit::remove_extension(app, &key)?;
    let left = Settings::load(app, ".")?;
    if find(app, &left, &key).is_ok() {
        edit::enable_extension(app, &key, false)?;
        return Ok(Removal::TurnedOff);
    }
    let own_prefix = format!("MCP_{key}_").to_uppercase().replace('-', "_");
    for name in secrets_of(config).iter().filter(|name| name.starts_with(&own_prefix)) {
        if left.extensions().iter().all(|other| !secrets_of(other).contains(name)) {
            app.secrets.remove(name)?;
        }
    }
    Ok(Removal::Removed)
}

fn secrets_of(config: &ExtensionConfig) -> &[String] {
    match &config.kind {
        ExtensionKind::Stdio { env_keys, .. } | ExtensionKind::StreamableHttp { env_keys, .. } => env_keys,
        ExtensionKind::Builtin => &[],
    }
}

/// The name of the secret that a sign-in to the server makes. None for a command, and where that depends on a variable.
pub fn sign_in_secret(config: &ExtensionConfig) -> Option<String> {
    let ExtensionKind::StreamableHttp { uri, client_id, scopes, .. } = &config.kind else { return None };
    if uri.contains('$') || client_id.as_ref().is_some_and(|id| id.contains('$')) {
        return None;
    }
    Some(oauth::secret_name(&parse_url(uri).ok()?, client_id.as_deref(), scopes))
}

/// Its command or address, fit to be shown. None if it is no server.
pub fn describe(app: &App, config: &ExtensionConfig) -> Option<String> {
    let text = match &config.kind {
        ExtensionKind::Stdio { cmd, args, .. } => [std::slice::from_ref(cmd), args].concat().join(" "),
        ExtensionKind::StreamableHttp { uri, .. } => uri.clone(),
        ExtensionKind::Builtin => return None,
    };
    Some(app.secrets.redact_output(&text).replace(char::is_control, "\u{fffd}"))
}

/// The same for a client, which cannot read the config itself: what merely may be a secret is masked too.
pub fn describe_masked(app: &App, config: &ExtensionConfig) -> Option<String> {
    let mut config = config.clone();
    match &mut config.kind {
        ExtensionKind::Stdio { cmd, args, .. } => {
            let words = std::iter::once(&*cmd).chain(&*args).map(String::as_str);
            // The command may be a whole line.
            let mut masked = masked_arguments(words);
            *cmd = masked.remove(0);
            *args = masked;
        }
        ExtensionKind::StreamableHttp { uri, .. } => {
            if let Some((address, _)) = uri.split_once('?') {
                *uri = format!("{address}?{MASK}");
            }
        }
        ExtensionKind::Builtin => {}
    }
    describe(app, &config)
}
