//! The tools as the model sees them, and the way back from its names to the extensions'.

use std::collections::HashSet;
use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::ExtensionKind;
use brant_context::estimate_tokens;
use brant_loader::RemovedTool;
use brant_sdk::mcp::{CallTool, ToolInfo};
use brant_sdk::provider::ToolSpec;
use brant_sdk::{Error, Result};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::extension::Instructions;
use crate::on_demand::{self, ToolGroup};
use crate::{Extension, ToolSetup, arguments};

/// The longest tool name that every vendor takes.
const MAX_NAME: usize = 64;
/// The most MCP tools that are sent, however small: some vendors refuse a request with more than 128 in all.
const MAX_SENT: usize = 100;

pub struct Tool {
    /// The name that the model and the rules use.
    pub name: String,
    pub info: ToolInfo,
    pub extension: Arc<Extension>,
}

impl Tool {
    /// Whether its results outlast a compaction. A server cannot ask for that, as they then stand beside the user's words.
    pub fn gives_instructions(&self) -> bool {
        self.extension.config.kind == ExtensionKind::Builtin
            && self.info.meta.as_ref().is_some_and(|meta| meta["lasting"] == true)
    }

    /// Whether both change nothing, or they are one tool that says it can bear it.
    pub fn may_run_beside(&self, other: &Self) -> bool {
        let is_concurrent = self.info.meta.as_ref().is_some_and(|meta| meta["concurrent"] == true);
        (self.info.annotations.read_only_hint && other.info.annotations.read_only_hint)
            || (is_concurrent && self.name == other.name)
    }
}

/// A call that is ready for its extension.
pub struct Resolved<'a> {
    pub tool: &'a Tool,
    pub call: CallTool,
}

/// The tools and instructions of the running extensions, at one moment.
#[derive(Default)]
pub struct Toolset {
    pub tools: Vec<Tool>,
    /// A serialised [`ToolSpec`] for each tool that the model is sent.
    pub specs: Vec<Box<RawValue>>,
    pub instructions: Vec<Instructions>,
    /// What stands in for the servers' tools, when they load on demand.
    catalogue: Option<Arc<Extension>>,
    removed: Vec<RemovedTool>,
}

impl Toolset {
    pub(crate) fn gather(setup: &ToolSetup, extensions: Vec<Arc<Extension>>, cancel: &Cancel) -> Result<Self> {
        let mut set = Self { removed: setup.app.plugins.removed_tools(), ..Self::default() };
        let mut taken = HashSet::new();
        let mut groups = Vec::new();
        for extension in extensions {
            match set.add(&extension, &mut taken, cancel) {
                Ok(group) => groups.push((extension.config.kind != ExtensionKind::Builtin, group)),
                Err(error) => {
                    cancel.check()?;
                    setup.user.warn(format_args!("extension `{}`: {error}", extension.config.key()));
                }
            }
        }
        let servers = || groups.iter().filter(|(is_server, _)| *is_server).map(|(_, group)| group);
        let budget = setup.settings.get("MCP_TOOL_BUDGET")?.unwrap_or(u64::MAX);
        let count: usize = servers().map(|group| group.specs.len()).sum();
        if count > MAX_SENT || (count > 0 && estimate_tokens(servers().map(ToolGroup::bytes).sum()) > budget) {
            let held = groups.extract_if(.., |(is_server, _)| *is_server).map(|(_, group)| group).collect();
            let catalogue = Arc::new(on_demand::extension(held));
            groups.push((false, set.add(&catalogue, &mut taken, cancel)?));
            set.catalogue = Some(catalogue);
        }
        for (_, ToolGroup { about, specs }) in groups {
            set.specs.extend(specs.iter().map(to_raw_value).collect::<Result<Vec<_>, _>>()?);
            set.instructions.push(about);
        }
        Ok(set)
    }

    /// Makes an extension's tools callable, and gives what the model would be told of it.
    fn add(&mut self, extension: &Arc<Extension>, taken: &mut HashSet<String>, cancel: &Cancel) -> Result<ToolGroup> {
        let key = extension.config.key();
        let instructions = extension.backend.instructions(cancel)?;
        let mut specs = Vec::new();
        for info in extension.backend.tools(cancel)?.into_iter().filter(|info| is_available(extension, &info.name)) {
            let bare = extension.unprefixed && !taken.contains(&info.name);
            let name = unique_name(&if bare { info.name.clone() } else { format!("{key}__{}", info.name) }, taken);
            let input_schema =
                if info.input_schema.is_object() { info.input_schema.clone() } else { json!({"type": "object"}) };
            specs.push(ToolSpec { name: name.clone(), description: info.description.clone(), input_schema });
            self.tools.push(Tool { name, info, extension: extension.clone() });
        }
        Ok(ToolGroup { about: Instructions { name: key, instructions: instructions.trim().into() }, specs })
    }

    /// Finds the tool that the model means, also by an older name, or with the prefix added or left out.
    pub fn resolve(&self, name: &str, arguments: &str, cancel: &Cancel) -> Result<Resolved<'_>> {
        let mut call = CallTool { name: name.into(), arguments: arguments::parse(arguments)? };
        if self.find(name).is_some_and(|tool| self.is_dispatcher(tool)) {
            call = on_demand::inner_call(&call)?;
        }
        let name = &call.name.clone();
        let tool = match self.find(name) {
            Some(tool) => tool,
            None => {
                let (extension, alias) = self.find_alias(name).ok_or_else(|| self.unknown(name))?;
                call = extension.backend.resolve(CallTool { name: alias.into(), ..call }, cancel)?;
                let is_it = |tool: &&Tool| Arc::ptr_eq(&tool.extension, extension) && tool.info.name == call.name;
                self.tools.iter().find(is_it).ok_or_else(|| self.unknown(&call.name))?
            }
        };
        call.name.clone_from(&tool.info.name);
        arguments::unquote(&mut call.arguments, &tool.info.input_schema);
        Ok(Resolved { tool, call })
    }

    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name).or_else(|| {
            let mut near = self.tools.iter().filter(|tool| tool.info.name == strip_key(&tool.extension, name));
            let first = near.next();
            if near.next().is_none() { first } else { None }
        })
    }

    fn is_dispatcher(&self, tool: &Tool) -> bool {
        tool.info.name == on_demand::CALL && self.catalogue.as_ref().is_some_and(|it| Arc::ptr_eq(it, &tool.extension))
    }

    fn find_alias<'a>(&self, name: &'a str) -> Option<(&Arc<Extension>, &'a str)> {
        let mut candidates = self.tools.iter().map(|tool| (&tool.extension, strip_key(&tool.extension, name)));
        candidates.find(|(extension, alias)| extension.aliases.contains_key(*alias))
    }

    fn unknown(&self, name: &str) -> Error {
        if let Some(removed) = self.removed.iter().find(|removed| removed.is_called(name)) {
            return Error::not_found(format_args!("{removed}."));
        }
        let names: Vec<_> = self.tools.iter().take(50).map(|tool| tool.name.as_str()).collect();
        Error::not_found(match names.as_slice() {
            [] => format!("There is no tool `{name}`, nor any other."),
            _ if self.catalogue.is_some() => {
                format!("There is no tool `{name}`. Look for one with {}.", on_demand::SEARCH)
            }
            _ => format!("There is no tool `{name}`. The tools include: {}.", names.join(", ")),
        })
    }
}

fn strip_key<'a>(extension: &Extension, name: &'a str) -> &'a str {
    name.strip_prefix(&extension.config.key()).and_then(|rest| rest.strip_prefix("__")).unwrap_or(name)
}

/// Whether `available_tools` lets the tool through, under its present name or an older one.
fn is_available(extension: &Extension, tool: &str) -> bool {
    let stands_for = |listed: &String| {
        let listed = strip_key(extension, listed);
        listed == tool || extension.aliases.get(listed).is_some_and(|tools| tools.iter().any(|name| name == tool))
    };
    let listed = &extension.config.available_tools;
    listed.is_empty() || listed.iter().any(stands_for)
}

/// `wanted` in the characters and length that vendors allow, numbered if that name is taken.
fn unique_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let mut base: String = wanted.chars().map(allowed).collect();
    // The end tells tools apart; the start is only the extension's name.
    base.drain(..base.len().saturating_sub(MAX_NAME));
    if !base.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        base.replace_range(..usize::from(base.len() == MAX_NAME), "_");
    }
    let mut name = base.clone();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        let suffix = format!("_{number}");
        name = format!("{}{suffix}", &base[..base.len().min(MAX_NAME - suffix.len())]);
    }
    name
}
