//! The plugins.

use std::path::PathBuf;

use brant_context::App;
use brant_sdk::Result;
use serde_json::{Value, json};

use super::{Method, Request, Server};

pub const METHODS: &[Method] = &[("_agent/plugins", list, &[])];

fn list(server: &Server, _: &Request) -> Result<Value> {
    let app = &server.app;
    // The user may have just installed one in a terminal.
    app.plugins.reload();
    let plugins = app.plugins.all().into_iter().map(|plugin| {
        let it = &plugin.manifest;
        let facts = server.console.plugin_facts(app, &it.name).unwrap_or_else(|error| vec![("Problem", error.message)]);
        json!({"name": it.name, "version": it.version, "description": it.description, "source": plugin.source,
            "trusted": plugin.trusted, "facts": facts})
    });
    Ok(json!({"plugins": Value::from_iter(plugins), "problems": app.plugins.problems()}))
}

/// The files and folders that say which plugins are in use.
pub fn places(app: &App) -> Vec<PathBuf> {
    let own = &app.paths.own;
    vec![own.data.join("plugins"), own.config.join("publishers"), own.config.join("plugin-indexes.yaml")]
}

/// Takes up what was installed or removed elsewhere, before a session opens.
pub fn refresh(server: &Server) {
    server.app.plugins.reload();
}
