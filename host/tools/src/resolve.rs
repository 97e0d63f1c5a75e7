//! From a call as the model wrote it to the tool that it means, or to an error that gives the next step.

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::ExtensionKind;
use brant_sdk::guard::own_tool_names;
use brant_sdk::mcp::CallTool;
use brant_sdk::{Content, Error, Preview, Result, ToolResult};
use serde_json::{Map, Value};

use crate::arguments::{self, Misfits};
use crate::toolset::strip_key;
use crate::{Extension, Tool, Toolset, on_demand};

/// The most tools that an error lists.
const MAX_LISTED: usize = 50;
/// How alike two names must be for one to be suggested for the other, from 0 to 1.
const MIN_LIKENESS: f64 = 0.8;

/// A call that is ready for its extension.
pub struct Resolved<'a> {
    pub tool: &'a Tool,
    pub call: CallTool,
    misfits: Misfits,
    toolset: &'a Toolset,
}

impl Toolset {
    /// Finds the tool that the model means, and fits the arguments to it.
    pub fn resolve(&self, name: &str, arguments: &str, cancel: &Cancel) -> Result<Resolved<'_>> {
        let mut call = CallTool { name: name.into(), arguments: arguments::parse(arguments)? };
        if self.find(name).is_some_and(|tool| self.is_dispatcher(tool)) {
            call = on_demand::inner_call(&call)?;
        }
        let (tool, mut call) = self.tool_for(call, cancel)?;
        call.name.clone_from(&tool.info.name);
        let schema = &tool.info.input_schema;
        // An answer is data, and has a check of its own.
        let misfits = if tool.extension.backend.takes_answer() {
            arguments::unquote(&mut call.arguments, schema);
            Misfits::default()
        } else {
            arguments::fit(&mut call.arguments, schema)
        };
        let resolved = Resolved { tool, call, misfits, toolset: self };
        resolved.check()?;
        Ok(resolved)
    }

    /// The tool with this name, which may have its prefix added or left out.
    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name).or_else(|| {
            let mut near = self.tools.iter().filter(|tool| tool.info.name == strip_key(&tool.extension, name));
            let first = near.next();
            if near.next().is_none() { first } else { None }
        })
    }

    fn tool_for(&self, mut call: CallTool, cancel: &Cancel) -> Result<(&Tool, CallTool)> {
        if let Some(tool) = self.find(&call.name) {
            return Ok((tool, call));
        }
        if let Some((extension, alias)) = self.find_alias(&call.name) {
            let call = extension.backend.resolve(CallTool { name: alias.into(), ..call.clone() }, cancel)?;
            return Ok((self.find_in(extension, &call.name).ok_or_else(|| self.unknown(&call.name))?, call));
        }
        // Some servers leave a namespace, or the model's special tokens, on the name.
        let written = call.name.clone();
        call.name = written.trim_start_matches("functions.").split("<|").next().unwrap_or_default().trim().into();
        let foreign = arguments::tool_meant_by(&call);
        let builtin = |call: CallTool| Some((self.tools.iter().find(|tool| tool.name == call.name)?, call));
        let in_any_case = self.find(&call.name).or_else(|| self.find(&call.name.to_lowercase()));
        in_any_case.map(|tool| (tool, call)).or_else(|| builtin(foreign?)).ok_or_else(|| self.unknown(&written))
    }

    fn find_in(&self, extension: &Arc<Extension>, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| Arc::ptr_eq(&tool.extension, extension) && tool.info.name == name)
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
        if self.tools.is_empty() {
            return Error::not_found(format_args!("There is no tool `{name}`, nor any other."));
        }
        let mut message = format!("There is no tool `{name}`.");
        if let Some(tool) = self.nearest(name) {
            message += &format!(" `{}` may do that job, with {}.", tool.name, self.outline(tool));
        }
        let names: Vec<_> = self.offered.iter().take(MAX_LISTED).map(String::as_str).collect();
        message += &format!(" The tools include: {}.", names.join(", "));
        if self.catalogue.is_some() {
            message += &format!(" Look for others with {}.", on_demand::SEARCH);
        }
        Error::not_found(message)
    }

    /// A tool's arguments in a line, as the model has been told of them.
    fn outline(&self, tool: &Tool) -> String {
        arguments::outline(&self.profile.spec(tool).input_schema)
    }

    /// The tool that does another agent's job, one with a name that is alike, or the one that can do anything.
    fn nearest(&self, name: &str) -> Option<&Tool> {
        let name = name.to_lowercase();
        let likeness = |tool: &Tool| strsim::normalized_damerau_levenshtein(&name, &tool.name.to_lowercase());
        let alike = self.tools.iter().filter(|tool| tool.name.len().abs_diff(name.len()) < tool.name.len());
        let alike =
            alike.filter(|tool| likeness(tool) >= MIN_LIKENESS).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let words = own_tool_names(&name).iter().copied().chain(name.split(['_', '-', '.'])).chain(["shell"]);
        alike.or_else(|| words.into_iter().find_map(|word| self.tools.iter().find(|tool| tool.name == word)))
    }
}

impl Resolved<'_> {
    /// A plugin reads what its schema says, and no more. A server may take what its schema does not show.
    fn is_plugins(&self) -> bool {
        self.tool.extension.config.kind == ExtensionKind::Builtin
    }

    /// Refuses a call that would fail, or change something in another way than the model has asked for.
    fn check(&self) -> Result<()> {
        if !self.is_plugins() {
            return Ok(());
        }
        let mut faults = self.misfits.faults.clone();
        if !self.tool.info.annotations.read_only_hint || !faults.is_empty() {
            let unknown = self.misfits.unknown.iter().filter(|place| !arguments::is_commentary(place));
            faults.extend(unknown.map(|place| format!("there is no argument `{place}`")));
        }
        if faults.is_empty() { Ok(()) } else { Err(Error::invalid(format_args!("Not run: {}", self.advice(&faults)))) }
    }

    fn advice(&self, faults: &[String]) -> String {
        format!("{}. `{}` takes {}.", faults.join(", and "), self.tool.name, self.toolset.outline(self.tool))
    }

    /// The tool's result, with what the model should know of its arguments.
    pub fn remarked_on(&self, result: Result<ToolResult>) -> Result<ToolResult> {
        let mut result = result?;
        let Misfits { unknown, faults } = &self.misfits;
        if !unknown.is_empty() {
            let fate = if self.is_plugins() { "Ignored" } else { "Perhaps ignored" };
            let note = format!("[{fate}, as `{}` has no such argument: {}.]", self.tool.name, unknown.join(", "));
            result.content.push(Content::text(note));
        }
        if result.is_error && !faults.is_empty() {
            result.content.push(Content::text(format!("[{}]", self.advice(faults))));
        }
        Ok(result)
    }

    /// The tool's name and the arguments under which the call is judged: its own, unless `preview` names their equal.
    pub fn judged_as(&self, preview: &mut Preview, own: Map<String, Value>) -> Result<(String, Map<String, Value>)> {
        let extension = &self.tool.extension;
        let Some(equal) = preview.counts_as.take().filter(|_| extension.trusted || extension.backend.is_remote())
        else {
            return Ok((self.tool.name.clone(), own));
        };
        let tool = self.toolset.find_in(extension, &equal.name).ok_or_else(|| {
            Error::denied(format_args!("Not run: that would be the work of `{}`, which you do not have.", equal.name))
        })?;
        Ok((tool.name.clone(), equal.arguments))
    }
}
