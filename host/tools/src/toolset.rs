//! The tools of a session, under the names that the model sees.

use std::collections::HashSet;
use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::ExtensionKind;
use brant_loader::RemovedTool;
use brant_sdk::Result;
use brant_sdk::mcp::{Offer, ToolInfo, ToolMarks};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::extension::Instructions;
use crate::offer::{self, Placing, Profile, Terms};
use crate::on_demand::{self, ToolGroup};
use crate::tool::Tool;
use crate::{Extension, ToolSetup};

/// The longest tool name that every vendor takes.
const MAX_NAME: usize = 64;

/// The tools and instructions of the running extensions, at one moment.
#[derive(Default)]
pub struct Toolset {
    pub tools: Vec<Tool>,
    /// A serialised `ToolSpec` for each tool that the model is sent.
    pub specs: Vec<Box<RawValue>>,
    pub instructions: Vec<Instructions>,
    pub(crate) profile: Profile,
    /// The names of the tools that the model is sent.
    pub(crate) offered: Vec<String>,
    /// What stands in for the tools that load on demand.
    pub(crate) catalogue: Option<Arc<Extension>>,
    pub(crate) removed: Vec<RemovedTool>,
}

impl Toolset {
    pub(crate) fn gather(
        setup: &ToolSetup,
        extensions: Vec<Arc<Extension>>,
        profile: Profile,
        asked_for: &[String],
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut set = Self { profile, removed: setup.app.plugins.removed_tools(), ..Self::default() };
        let mut taken = HashSet::new();
        let mut abouts = Vec::new();
        for extension in extensions {
            match set.add(&extension, &mut taken, cancel) {
                Ok(about) => abouts.push((extension, about)),
                Err(error) => {
                    cancel.check()?;
                    setup.user.warn(format_args!("extension `{}`: {error}", extension.config.key()));
                }
            }
        }
        let is_server = |extension: &Extension| extension.config.kind != ExtensionKind::Builtin;
        let servers = abouts.iter().filter(|(extension, _)| is_server(extension));
        let terms = Terms {
            profile,
            asked_for,
            server_budget: setup.settings.get("MCP_TOOL_BUDGET")?.unwrap_or(u64::MAX),
            server_instructions: servers.map(|(_, about)| about.instructions.len()).sum(),
        };
        let mut placings = offer::place(&set.tools, &terms);

        let mut held = Vec::new();
        for (extension, about) in abouts {
            let placed = |wanted| {
                let all = set.tools.iter().zip(&placings).filter(|(tool, _)| Arc::ptr_eq(&tool.extension, &extension));
                all.filter(|(_, placing)| **placing == wanted).map(|(tool, _)| tool).collect::<Vec<_>>()
            };
            let specs: Vec<_> = placed(Placing::OnDemand).into_iter().map(Tool::spec).collect();
            let is_left_out = placed(Placing::Sent).is_empty() && !placed(Placing::Unmentioned).is_empty();
            if is_server(&extension) && !specs.is_empty() {
                held.push(ToolGroup { about, specs });
                continue;
            }
            if !specs.is_empty() {
                held.push(ToolGroup {
                    about: Instructions { name: about.name.clone(), instructions: String::new() },
                    specs,
                });
            }
            if !is_left_out {
                set.instructions.push(about);
            }
        }
        if !held.is_empty() {
            let catalogue = Arc::new(on_demand::extension(held));
            set.add(&catalogue, &mut taken, cancel)?;
            set.catalogue = Some(catalogue);
            placings.resize(set.tools.len(), Placing::Sent);
        }
        set.send(&placings)?;
        Ok(set)
    }

    fn send(&mut self, placings: &[Placing]) -> Result<()> {
        let sent = self.tools.iter().zip(placings).filter(|(_, placing)| **placing == Placing::Sent);
        let mut sent: Vec<_> = sent.map(|(tool, _)| tool).collect();
        sent.sort_by_key(|tool| tool.marks.offer != Offer::First);
        for tool in sent {
            let spec = self.profile.spec(tool);
            self.specs.push(to_raw_value(&spec)?);
            self.offered.push(spec.name);
        }
        Ok(())
    }

    /// Makes an extension's tools callable, and gives its instructions.
    fn add(
        &mut self,
        extension: &Arc<Extension>,
        taken: &mut HashSet<String>,
        cancel: &Cancel,
    ) -> Result<Instructions> {
        let key = extension.config.key();
        let instructions = extension.backend.instructions(cancel)?;
        for info in extension.backend.tools(cancel)? {
            let marks = marks_of(&info, extension);
            if !is_available(extension, marks.in_place_of.as_ref().unwrap_or(&info.name)) {
                continue;
            }
            let bare = extension.unprefixed && !taken.contains(&info.name);
            let name = unique_name(&if bare { info.name.clone() } else { format!("{key}__{}", info.name) }, taken);
            self.tools.push(Tool { name, info, marks, extension: extension.clone() });
        }
        Ok(Instructions { name: key, instructions: instructions.trim().into() })
    }
}

/// A server may not have its results stand beside the user's words, nor decide what the model is sent.
fn marks_of(info: &ToolInfo, extension: &Extension) -> ToolMarks {
    let marks = info.meta.as_ref().and_then(|meta| ToolMarks::deserialize(meta).ok()).unwrap_or_default();
    match extension.config.kind {
        ExtensionKind::Builtin => marks,
        _ => ToolMarks { concurrent: marks.concurrent, ..ToolMarks::default() },
    }
}

pub(crate) fn strip_key<'a>(extension: &Extension, name: &'a str) -> &'a str {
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
