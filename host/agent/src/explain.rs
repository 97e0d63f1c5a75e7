//! The ruling on a call that is only described. Nothing of it runs.

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, ExtensionKind};
use brant_gate::{Ruling, Subject};
use brant_sdk::guard::Action;
use brant_sdk::{Error, Result};
use brant_tools::Resolved;
use serde_json::{Map, Value};

use crate::Scope;

/// `input` is the call's arguments as JSON, or else the text of its first one.
pub fn explain(scope: &Arc<Scope>, tool: &str, input: &str, cancel: &Cancel) -> Result<Ruling> {
    let given = serde_json::from_str::<Map<String, Value>>(input).ok();
    let configured = brant_tools::configured(&scope.app, scope.settings.extensions());
    let (mut builtins, servers): (Vec<_>, Vec<_>) =
        configured.into_iter().partition(|config| config.kind == ExtensionKind::Builtin);
    let owner = tool.split_once("__").map(|(owner, _)| owner);

    // A server says nothing about a call beforehand, so there is no need to start it.
    if let Some(server) = servers.iter().find(|config| Some(&*config.key()) == owner) {
        let arguments = given.unwrap_or_else(|| Map::from_iter([(String::new(), input.into())]));
        let action = Action { extension: server.key(), tool: tool.into(), arguments, ..Action::default() };
        return Ok(scope.gate.rule_on(&Subject::of_plugin(&action)));
    }
    builtins.extend(owner.filter(|id| builtins.iter().all(|it| it.key() != *id)).map(ExtensionConfig::builtin));
    for (key, error) in scope.extensions.start(&builtins, cancel) {
        scope.warn(format_args!("extension `{key}`: {error}"));
    }
    let toolset = scope.extensions.toolset(brant_tools::Profile::Whole, cancel)?;
    let arguments = given.or_else(|| Some(fill(&toolset.find(tool)?.info.input_schema, input))).unwrap_or_default();
    let resolved = toolset.resolve(tool, &Value::from(arguments).to_string(), cancel)?;
    let Resolved { tool, call, .. } = &resolved;
    let mut preview = tool.extension.backend.preview(call, cancel).map_err(|error| {
        Error::invalid(format_args!("{error}; give all the arguments of `{}` as a JSON object", tool.name))
    })?;
    let extension = tool.extension.config.key();
    let (name, arguments) = resolved.judged_as(&mut preview, call.arguments.clone())?;
    let action = Action { extension, tool: name, arguments, preview, ..Action::default() };
    Ok(scope.gate.rule_on(&Subject::of("", tool, &action)))
}

/// `input` for a tool's first parameter, and empty text for the others that it needs.
fn fill(schema: &Value, input: &str) -> Map<String, Value> {
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut arguments: Map<_, _> = required.map(|name| (name.into(), "".into())).collect();
    let first = schema["properties"].as_object().and_then(|properties| properties.keys().next());
    if let Some(name) = first
        && !input.is_empty()
    {
        arguments.insert(name.clone(), input.into());
    }
    arguments
}
