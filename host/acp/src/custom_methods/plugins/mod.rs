//! Finding, installing and managing plugins.

mod indexes;
mod list;
mod plan;

use brant_index::Manager;
use brant_sdk::Result;

use super::Method;
use crate::Server;
use crate::changes::Topic;
use crate::plugins::{manager, refresh};

pub const METHODS: &[Method] = &[
    ("_agent/plugins", list::list, &[]),
    ("_agent/plugins/search", indexes::search, &[]),
    ("_agent/plugins/updates", indexes::updates, &[]),
    ("_agent/plugins/plan", plan::show, &[]),
    ("_agent/plugins/apply", plan::apply, &[Topic::Plugins, Topic::Settings]),
    ("_agent/plugins/indexes", indexes::list, &[]),
    ("_agent/plugins/indexes/add", indexes::add, &[Topic::Plugins]),
    ("_agent/plugins/indexes/remove", indexes::remove, &[Topic::Plugins]),
];

/// With the policy and the plugins as a command would find them that started now.
fn fresh_manager(server: &Server) -> Result<Manager<'_>> {
    server.app.refresh_policy()?;
    refresh(server);
    Ok(manager(&server.app))
}

/// A name, an address or a path, with the `~` that a shell would have expanded.
fn typed_place(text: &str) -> String {
    let text = text.trim();
    if text.starts_with('~') { brant_sdk::path::expand_home(text).display().to_string() } else { text.into() }
}
