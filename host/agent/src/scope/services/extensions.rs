//! The `extensions` services: what the session has, and changing that on the user's word.

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, ExtensionKind};
use brant_loader::{Served, ServiceCall};
use brant_sdk::agent::{
    DisableExtension, ExtensionList, ExtensionState, ListExtensionResources, ListExtensions, ProposeExtension,
    ReadExtensionResource,
};
use brant_sdk::mcp::{ResourceBody, ResourceList};
use brant_sdk::service::AskUser;
use brant_sdk::wire::{Empty, Method};
use brant_sdk::{Context, Error, Result};
use brant_tools::Extension;

use crate::Scope;

pub fn serve(scope: &Arc<Scope>, trusted: bool, call: &ServiceCall<'_>) -> Result<Served> {
    match call.method {
        ListExtensions::NAME => call.answer(|ListExtensions {}| Ok(list(scope))),
        ProposeExtension::NAME => {
            call.answer(|ProposeExtension { name }| propose(scope, &name, call.cancel).map(|()| Empty {}))
        }
        method if !trusted => Err(Error::denied(format_args!("only a trusted plugin may use `{method}`"))),
        DisableExtension::NAME => call.answer(|DisableExtension { name }| {
            check_changeable(scope)?;
            scope.extensions.remove(&running(scope, &name)?.config.key());
            Ok(Empty {})
        }),
        ListExtensionResources::NAME => call.answer(|ListExtensionResources { name }| {
            Ok(ResourceList { resources: running(scope, &name)?.backend.resources(call.cancel)? })
        }),
        ReadExtensionResource::NAME => call.answer(|ReadExtensionResource { name, uri }| {
            Ok(ResourceBody { contents: running(scope, &name)?.backend.read_resource(&uri, call.cancel)? })
        }),
        unknown => Err(Error::unsupported(unknown)),
    }
}

fn check_changeable(scope: &Scope) -> Result<()> {
    if scope.parent.is_some() {
        return Err(Error::denied("a subagent cannot change its extensions"));
    }
    scope.app.policy.check_unlocked("extensions")
}

fn running(scope: &Scope, name: &str) -> Result<Arc<Extension>> {
    let key = ExtensionConfig::key_of(name);
    let found = scope.extensions.running().into_iter().find(|extension| extension.config.key() == key);
    found.ok_or_else(|| Error::not_found(format_args!("no extension `{name}` is enabled")))
}

/// An extension that could start, and what it is for.
struct Known {
    key: String,
    config: ExtensionConfig,
    description: String,
}

/// The running, the configured, then the installed.
fn known(scope: &Scope) -> Vec<Known> {
    let offers = scope.app.plugins.extension_offers();
    let running = scope.extensions.running().into_iter().map(|extension| extension.config.clone());
    let mut known: Vec<Known> = Vec::with_capacity(offers.len());
    for config in running.chain(scope.settings.extensions().iter().cloned()) {
        let key = config.key();
        let description = match config.kind {
            ExtensionKind::Builtin => offers.iter().find(|(id, _)| *id == key).map(|(_, text)| text.clone()),
            _ => Some(config.description.clone()),
        };
        if let Some(description) = description
            && known.iter().all(|other| other.key != key)
        {
            known.push(Known { key, config, description });
        }
    }
    let chosen = known.len();
    for (key, description) in offers {
        if known[..chosen].iter().all(|other| other.key != key) {
            known.push(Known { config: ExtensionConfig::builtin(&key), key, description });
        }
    }
    known
}

fn list(scope: &Scope) -> ExtensionList {
    let running: Vec<_> = scope.extensions.running().iter().map(|extension| extension.config.key()).collect();
    let state = |Known { key, config, description }| {
        let enabled = running.contains(&key);
        let is_server = config.kind != ExtensionKind::Builtin;
        let is_allowed = enabled || scope.app.policy.check_extension(&config).is_ok();
        is_allowed.then_some(ExtensionState { name: key, description, enabled, is_server })
    };
    let extensions = known(scope).into_iter().filter_map(state).collect();
    ExtensionList { may_change: check_changeable(scope).is_ok(), extensions }
}

fn propose(scope: &Arc<Scope>, name: &str, cancel: &Cancel) -> Result<()> {
    if running(scope, name).is_ok() {
        return Ok(());
    }
    check_changeable(scope)?;
    let key = ExtensionConfig::key_of(name);
    let found = known(scope).into_iter().find(|known| known.key == key);
    let Known { config, description, .. } =
        found.ok_or_else(|| Error::not_found(format_args!("no extension `{name}` is installed or configured")))?;
    scope.app.policy.check_extension(&config)?;
    let about = match &config.kind {
        ExtensionKind::Builtin => String::new(),
        ExtensionKind::Stdio { cmd, args, .. } => format!("It runs: {cmd} {}", args.join(" ")),
        ExtensionKind::StreamableHttp { uri, .. } => format!("It connects to {uri}"),
    };
    let lines = [&format!("Enable the extension `{key}` for this session?"), &description, &about];
    let lines: Vec<_> = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
    let question = AskUser { message: scope.app.secrets.redact(&lines.join("\n")).to_string(), ..AskUser::default() };
    if !scope.user.ask(&question, cancel).accepted {
        return Err(Error::denied(format_args!(
            "`{key}` stays off: the user declined, or is not there to ask. They can enable it with `{} configure`",
            scope.app.brand.name
        )));
    }
    let failure = scope.extensions.start(&[ExtensionConfig { enabled: true, ..config }], cancel).pop();
    failure.map_or(Ok(()), |(_, error)| Err(error).context(format_args!("extension `{key}`")))
}
