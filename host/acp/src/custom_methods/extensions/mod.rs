//! Switching extensions, managing MCP servers, and reading resources. While a turn runs, its session's extensions
//! cannot be changed.

mod servers;

use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings};
use brant_context::App;
use brant_sdk::{Error, Result};
use brant_tools::mcp::manage;
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};
use crate::plugins;

pub const METHODS: &[Method] = &[
    ("_agent/extensions", list, &[]),
    ("_agent/extensions/set", set, &[Topic::Settings]),
    ("_agent/extensions/add", servers::add, &[Topic::Settings]),
    ("_agent/extensions/check", servers::check, &[Topic::Settings]),
    ("_agent/extensions/cancel", servers::cancel, &[]),
    ("_agent/extensions/sign_out", servers::sign_out, &[Topic::Settings]),
    ("_agent/extensions/remove", servers::remove, &[Topic::Settings]),
    ("_agent/resources/read", read_resource, &[]),
];

/// Takes `sessionId?`. Gives `extensions`: `id`, `name`, `description`, `default`, `running`, `server?` (its command or
/// address, masked), `signedIn`, `problem?`.
fn list(server: &Server, request: &Request) -> Result<Value> {
    plugins::refresh(server);
    let app = &server.app;
    let settings = settings(server, request)?;
    let running: Vec<_> = match request.session_id() {
        "" => Vec::new(),
        id => server.sessions.get(id)?.scope.extensions.running().iter().map(|it| it.config.clone()).collect(),
    };
    let defaults = brant_tools::configured(app, settings.extensions());
    let is_in = |configs: &[ExtensionConfig], key: &str| configs.iter().any(|config| config.key() == key);
    let mut all = known(app, &settings);
    all.retain(|config| app.policy.check_extension(config).is_ok());
    all.retain(|config| config.enabled || !is_missing(app, config));
    let own: Vec<_> = running.iter().filter(|config| !is_in(&all, &config.key())).cloned().collect();
    all.extend(own);
    let describe = |config: &ExtensionConfig| {
        let key = config.key();
        let plugin = app.plugins.extension(&key);
        let offer = plugin.iter().flat_map(|plugin| &plugin.manifest.extensions).find(|offer| offer.id == key);
        let name = offer.map(|offer| &offer.display_name).filter(|name| !name.is_empty()).unwrap_or(&config.name);
        json!({"id": key, "name": name, "description": offer.map_or(&config.description, |offer| &offer.description),
            "default": is_in(&defaults, &key), "running": is_in(&running, &key),
            "server": manage::describe_masked(app, config), "signedIn": servers::is_signed_in(app, config),
            "problem": is_missing(app, config).then(|| why_missing(app, &key))})
    };
    Ok(json!({"extensions": Value::from_iter(all.iter().map(describe))}))
}

/// Turns an extension on or off in a session or, with no session, by default. Takes `id`, `on`, `sessionId?`. Gives
/// nothing.
fn set(server: &Server, request: &Request) -> Result<Value> {
    server.app.refresh_policy()?;
    plugins::refresh(server);
    let app = &server.app;
    let settings = settings(server, request)?;
    let key = request.text("id")?;
    let enabled = request.get("on")?;
    let config = known(app, &settings).into_iter().find(|config| config.key() == key);
    let config = config.map(|config| ExtensionConfig { enabled, ..config });
    let config = config.ok_or_else(|| {
        Error::not_found(format_args!("there is no extension `{key}`, unless in a project's own config"))
    });
    match request.session_id() {
        "" => brant_tools::set_default(app, &settings, &config?.key(), enabled)?,
        id => server.sessions.get(id)?.between_turns(|agent| {
            if enabled {
                agent.add_extension(config?, &server.cancel)?
            } else {
                app.policy.check_unlocked("extensions").map(|()| _ = agent.scope().extensions.remove(key))?
            }
            // Listing the tools stores the choice.
            agent.tools(&server.cancel).map(drop)
        })?,
    }
    Ok(Value::Null)
}

/// Takes `sessionId`, `extension`, `uri`. Gives the resource's `contents`, as in MCP.
fn read_resource(server: &Server, request: &Request) -> Result<Value> {
    let running = server.sessions.get(request.session_id())?.scope.extensions.running();
    let key = request.text("extension")?;
    let extension = running.iter().find(|extension| extension.config.key() == key);
    let extension = extension.ok_or_else(|| Error::not_found(format_args!("the extension `{key}` is off")))?;
    Ok(json!({"contents": extension.backend.read_resource(request.text("uri")?, &server.cancel)?}))
}

/// A session's project may have extensions of its own.
fn settings(server: &Server, request: &Request) -> Result<Settings> {
    match request.session_id() {
        "" => super::settings(server),
        id => Settings::load(&server.app, &server.sessions.get(id)?.scope.working_dir),
    }
}

/// The config's own by name, and then those that plugins offer: an order that no switch changes.
fn known(app: &App, settings: &Settings) -> Vec<ExtensionConfig> {
    let mut others = settings.extensions().to_vec();
    others.sort_by_cached_key(ExtensionConfig::key);
    let mut offered = Vec::new();
    for offer in app.plugins.all().iter().flat_map(|plugin| &plugin.manifest.extensions) {
        let configured = others.iter().position(|config| config.key() == offer.id).map(|at| others.remove(at));
        offered.push(configured.unwrap_or_else(|| ExtensionConfig::builtin(&offer.id)));
    }
    [others, offered].concat()
}

/// Whether it is a plugin's, and no plugin in use offers it.
fn is_missing(app: &App, config: &ExtensionConfig) -> bool {
    config.kind == ExtensionKind::Builtin && app.plugins.extension(&config.key()).is_none()
}

fn why_missing(app: &App, key: &str) -> &'static str {
    if app.plugins.disabled_offer("extension", key).is_some() {
        "its plugin is disabled; enable that, or turn this off"
    } else {
        "no plugin offers it; install one, or turn this off"
    }
}
