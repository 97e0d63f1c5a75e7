//! From a rendered tree to a [`Recipe`].

use std::collections::{BTreeMap, HashSet};

use brant_config::settings::{ExtensionConfig, Kind, known};
use serde_json::Value;

use super::fields::Node;
use super::{Check, Command, Parameter, Recipe, Response, Retry};

/// The keys under `settings`, and the settings that they are. None of these bears on what a session may do.
pub const SETTINGS: [(&str, &str); 9] = [
    (crate::goose::PROVIDER_KEY, "PROVIDER"),
    ("provider", "PROVIDER"),
    (crate::goose::MODEL_KEY, "MODEL"),
    ("model", "MODEL"),
    ("temperature", "TEMPERATURE"),
    ("thinking_effort", "THINKING_EFFORT"),
    ("max_tokens", "MAX_TOKENS"),
    ("max_turns", "MAX_TURNS"),
    ("max_tool_repetitions", "MAX_TOOL_REPETITIONS"),
];

/// All but the parameters and the sub-recipes.
pub fn recipe(root: &Node<'_>) -> Recipe {
    if root.clone().map("recipe").is_none() {
        if root.value.is_null() {
            root.fail("the file is empty; a recipe needs `title`, `description` and `prompt`");
        }
        return Recipe::default();
    }
    let required = |key| root.required(key).and_then(|node| node.text()).unwrap_or_default();
    if root.value["prompt"].is_null() && root.value["instructions"].is_null() {
        root.fail("there is nothing to do; add `prompt` or `instructions`");
    }
    Recipe {
        version: root.get("version").text().unwrap_or_else(|| "1.0.0".into()),
        title: required("title"),
        description: required("description"),
        instructions: root.get("instructions").text(),
        prompt: root.get("prompt").text(),
        extensions: root.get("extensions").given().map(|list| list.items().into_iter().filter_map(extension).collect()),
        settings: root.get("settings").map("settings").map(settings).unwrap_or_default(),
        activities: root.get("activities").items().iter().filter_map(Node::text).collect(),
        author: author(&root.get("author")),
        response: root.get("response").map("response").and_then(response),
        retry: root.get("retry").map("retry").map(retry),
        ..Recipe::default()
    }
}

pub fn parameters<'a>(root: &Node<'a>) -> Vec<(Parameter, Node<'a>)> {
    let mut keys = HashSet::new();
    let read = |node: Node<'a>| {
        let parameter = Parameter::read(node.clone())?;
        if !keys.insert(parameter.key.clone()) {
            node.fail(format_args!("`{}` is declared twice; remove one", parameter.key));
        }
        Some((parameter, node))
    };
    root.get("parameters").items().into_iter().filter_map(read).collect()
}

fn extension(node: Node<'_>) -> Option<ExtensionConfig> {
    if node.value.is_string() {
        return node.text().map(ExtensionConfig::builtin);
    }
    let fix = match node.get("type").text().unwrap_or_default().to_lowercase().as_str() {
        "sse" => "the SSE transport is retired; use `type: streamable_http` with the server's newer address",
        "inline_python" => "save the code as a file, and start it with `type: stdio`, `cmd: uv`, `args: [run, FILE]`",
        _ => {
            let node = node.map("extension")?;
            return node.or_fail(serde_json::from_value(node.skeleton.fill_tree(node.value, false)));
        }
    };
    node.get("type").fail(format_args!("this type is not supported: {fix}"));
    None
}

fn settings(node: Node<'_>) -> BTreeMap<String, Value> {
    let setting = |(key, name): &(&str, &str)| Some((key.to_string(), node.get(key).of(known::find(name)?.kind)?));
    SETTINGS.iter().filter_map(setting).collect()
}

fn author(node: &Node<'_>) -> BTreeMap<String, String> {
    let entries = if node.value.is_string() { vec![("contact".into(), node.clone())] } else { node.entries() };
    let texts = entries.into_iter().filter(|(_, node)| node.value.is_string());
    texts.filter_map(|(key, node)| Some((key, node.text()?))).collect()
}

fn response(node: Node<'_>) -> Option<Response> {
    let schema = node.get("json_schema").given()?;
    schema.or_fail(Response::new(schema.skeleton.fill_tree(schema.value, true)))
}

fn retry(node: Node<'_>) -> Retry {
    let command = |node: Node<'_>| {
        node.text()?;
        node.or_fail(Command::new(&node.skeleton.pieces(&brant_config::settings::as_text(node.value))))
    };
    let check = |node: Node<'_>| {
        let node = node.map("check")?;
        node.get("type").of::<String>(Kind::Choice(&["shell"]));
        Some(Check { command: command(node.required("command")?)? })
    };
    let checks = node.get("checks").items();
    if checks.is_empty() {
        node.warn("there are no `checks`, so nothing is ever retried");
    }
    Retry {
        max_retries: node.required("max_retries").and_then(|it| it.of(Kind::Count(0))).unwrap_or_default(),
        checks: checks.into_iter().filter_map(check).collect(),
        on_failure: command(node.get("on_failure")),
        timeout_seconds: node.get("timeout_seconds").of(Kind::Count(1)),
        on_failure_timeout_seconds: node.get("on_failure_timeout_seconds").of(Kind::Count(1)),
    }
}
