//! Holding a subagent to the tools that its definition lists.

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::policy::wildcard;
use brant_config::settings::ExtensionConfig;
use brant_sdk::Result;
use brant_sdk::agent::RunAgent;
use brant_sdk::guard::own_tool_names;
use brant_tools::Tool;

use crate::Scope;

pub struct ToolLimits {
    /// None for all.
    allowed: Option<Vec<String>>,
    denied: Vec<String>,
}

impl ToolLimits {
    /// None if `request` sets no limit.
    pub fn of(scope: &Scope, request: &RunAgent) -> Option<Self> {
        if request.tools.is_none() && request.disallowed_tools.is_empty() {
            return None;
        }
        // The rules are the session's, so part of a tool cannot be granted or withheld for one subagent.
        for entry in request.tools.iter().flatten().chain(&request.disallowed_tools).filter(|it| it.contains('(')) {
            let agent = &request.name;
            scope
                .warn(format_args!("agent `{agent}`: `{entry}` names part of a tool, and so does not grant that tool"));
        }
        let whole = |entry: &String| entry.split('(').next().unwrap_or_default().trim().to_owned();
        Some(Self { allowed: request.tools.clone(), denied: request.disallowed_tools.iter().map(whole).collect() })
    }

    /// Cuts `extensions` down to the tools that the limits leave, of those that `scope` has.
    pub fn apply(&self, extensions: &mut Vec<ExtensionConfig>, scope: &Arc<Scope>, cancel: &Cancel) -> Result<()> {
        let tools = scope.extensions.toolset(brant_tools::Profile::Whole, cancel)?.tools;
        for entry in &self.denied {
            if own_tool_names(entry).is_empty() && !tools.iter().any(|tool| names(entry, tool)) {
                scope.warn(format_args!("a subagent is to do without `{entry}`, which is no tool here"));
            }
        }
        extensions.retain_mut(|config| {
            let own = tools.iter().filter(|tool| tool.extension.config.key() == config.key());
            config.available_tools = own.filter(|tool| self.allows(tool)).map(|tool| tool.info.name.clone()).collect();
            // An empty list would stand for all of its tools.
            !config.available_tools.is_empty()
        });
        Ok(())
    }

    fn allows(&self, tool: &Tool) -> bool {
        let is_listed = |entry: &String| {
            // A command that outlasts its wait can be followed only through `job`.
            let brings_job = entry.eq_ignore_ascii_case("shell") || own_tool_names(entry).contains(&"shell");
            names(entry, tool) || (brings_job && tool.name == "job")
        };
        let is_allowed = self.allowed.as_ref().is_none_or(|allowed| allowed.iter().any(is_listed));
        is_allowed && !self.denied.iter().any(|entry| names(entry, tool))
    }
}

/// Whether `entry` means `tool`: by our name, another agent's, or its extension's, with `*` for any text.
fn names(entry: &str, tool: &Tool) -> bool {
    if own_tool_names(entry).contains(&tool.name.as_str()) {
        return true;
    }
    let entry = entry.to_lowercase();
    let entry = entry.strip_prefix("mcp__").unwrap_or(&entry);
    let key = tool.extension.config.key();
    let bare = &tool.info.name;
    // opencode joins a server and its tool with one underscore.
    let spellings = [tool.name.clone(), format!("{key}__{bare}"), format!("{key}_{bare}"), key];
    spellings.iter().any(|spelling| wildcard(entry, &spelling.to_lowercase()))
}
