//! The reference of tools is what the real plugins list.

use brant_sdk::agent::{ExtensionList, ExtensionState, ListExtensions, ListSources, SourceList};
use brant_sdk::manifest::{ExtensionInfo, Manifest};
use brant_sdk::mcp::ToolInfo;
use brant_sdk::testing::{Plugin, TestHost};
use serde_json::Value;

use super::manifests;
use super::page::{Page, quoted, quoted_list, sentences};
use crate::support::{Home, plugins};

/// Its tools in a session that has a use for them all: with a skill, an MCP server, subagents and patches.
fn tools_of(manifest: &Manifest, extension: &ExtensionInfo) -> Vec<ToolInfo> {
    let home = Home::new();
    home.write("work/.agents/skills/release/SKILL.md", "---\ndescription: Cuts a release.\n---\nTag it.\n");
    let server = ExtensionState { enabled: true, is_server: true, ..ExtensionState::default() };
    let plugin = Plugin { table: plugins::load(&manifest.name), manifest: &serde_json::to_string(manifest).unwrap() };
    let host = TestHost::new(plugin)
        .interface(brant_sdk::extension::INTERFACE)
        .id(&extension.id)
        .working_dir(home.path("work"))
        .setting("EDIT_TOOL", "apply_patch")
        .service(|_: ListSources| Ok(SourceList { may_delegate: true, sources: Vec::new() }))
        .service(move |_: ListExtensions| Ok(ExtensionList { may_change: true, extensions: vec![server.clone()] }));
    let instance = host.open().unwrap();
    instance.tools().unwrap()
}

fn type_of(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return quoted_list(choices.iter().map(|choice| choice.as_str().unwrap()));
    }
    if let Some(options) = schema["anyOf"].as_array() {
        return options.iter().map(type_of).collect::<Vec<_>>().join(" or ");
    }
    match schema["type"].as_str().unwrap() {
        "array" => format!("list of {}", type_of(&schema["items"])),
        other => other.into(),
    }
}

/// Adds a row for each property within `schema`, at any depth. `path` leads to the schema.
fn add_arguments(rows: &mut Vec<[String; 3]>, path: &str, schema: &Value) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let shown = if is_required { path.clone() } else { format!("{path}?") };
        rows.push([quoted(&shown), type_of(property), property["description"].as_str().unwrap_or_default().into()]);
        add_arguments(rows, &path, property);
    }
    if let Some(items) = schema.get("items") {
        add_arguments(rows, &format!("{path}[]"), items);
    }
    for option in schema["anyOf"].as_array().into_iter().flatten() {
        add_arguments(rows, path, option);
    }
}

fn add_tool(page: &mut Page, tool: &ToolInfo) {
    page.add(&format!("### {}", tool.name));
    if tool.description.contains('\n') {
        page.code(&tool.description);
    } else {
        let offer = match tool.meta.as_ref().and_then(|marks| marks["offer"].as_str()) {
            Some("unless_lean") => "The lean profile leaves it out",
            Some("on_demand") => "It is offered when the model searches for it",
            _ => "",
        };
        page.add(&sentences(&[&tool.description, offer]));
    }
    let mut rows = Vec::new();
    add_arguments(&mut rows, "", &tool.input_schema);
    page.table(["Argument", "Type", "Meaning"], rows);
}

fn add_extension(page: &mut Page, manifest: &Manifest, extension: &ExtensionInfo) {
    let id = &extension.id;
    page.heading_for_plugin(&format!("## {id}"), &manifest.name);
    let default = if extension.default_enabled { "It is on by default" } else { "It is off by default" };
    let prefix =
        if extension.unprefixed { "Its tools have no prefix".into() } else { format!("Its tools start with `{id}__`") };
    page.add(&sentences(&[&extension.description, default, &prefix]));
    let tools = tools_of(manifest, extension);
    assert!(!tools.is_empty(), "`{id}` lists no tool; give it what it needs in `tools_of`");
    for tool in &tools {
        add_tool(page, tool);
    }
}

#[test]
fn the_manual_lists_every_tool() {
    let mut page = Page::new(
        "Reference: tools",
        "The tools of each builtin [extension](extensions.md), in the words that the model reads. An argument with \
         `?` is optional. Some tools are offered only in a session that has a use for them.",
    );
    let manifests = manifests::all();
    let mut extensions: Vec<_> =
        manifests.iter().flat_map(|it| it.extensions.iter().map(move |own| (it, own))).collect();
    extensions.sort_by_key(|(_, extension)| !extension.default_enabled);
    for (manifest, extension) in extensions {
        add_extension(&mut page, manifest, extension);
    }
    page.check("reference-tools.md");
}
