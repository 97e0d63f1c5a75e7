//! Generates `sdk/schema` from the SDK's types.

use std::collections::BTreeMap;

use brant_sdk::manifest::Manifest;
use brant_sdk::provider::{ChatEvent, ChatRequest};
use brant_sdk::wire::{Method, MethodSchema, Reply, Request};
use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use crate::support::plugins::repository;

const REGENERATE: &str = "UPDATE_SCHEMA=1 cargo test -p brant --test blackbox abi::schema";

/// Each module's methods, and who answers them.
const MODULES: &[(&[MethodSchema], &str)] = &[
    (brant_sdk::wire::METHODS, "plugin"),
    (brant_sdk::provider::METHODS, "plugin"),
    (brant_sdk::mcp::METHODS, "plugin"),
    (brant_sdk::extension::METHODS, "plugin"),
    (brant_sdk::guard::METHODS, "plugin"),
    (brant_sdk::audit::METHODS, "plugin"),
    (brant_sdk::middleware::METHODS, "plugin"),
    (brant_sdk::command::METHODS, "plugin"),
    (brant_sdk::service::METHODS, "host"),
    (brant_sdk::sign_in::METHODS, "host"),
    (brant_sdk::agent::METHODS, "host"),
    (brant_sdk::schedule::METHODS, "host"),
    (brant_sdk::http::METHODS, "host"),
    (brant_sdk::process::METHODS, "host"),
];

pub fn messages() -> Value {
    let generator = &mut SchemaGenerator::default();
    let mut methods = Map::new();
    for (module, callee) in MODULES {
        for MethodSchema { name, params, result } in *module {
            let method = json!({"callee": callee, "params": params(generator), "result": result(generator)});
            assert!(methods.insert((*name).into(), method).is_none(), "two methods are called {name}");
        }
    }
    methods[ChatRequest::NAME]["event"] = generator.subschema_for::<ChatEvent>().into();
    json!({
        "$schema": generator.settings().meta_schema,
        "description": "Every message of ABI 1. A method's `params` travel in a `request`; the rest, each in a `reply`.",
        "manifest": generator.subschema_for::<Manifest>(),
        "request": generator.subschema_for::<Request<Value>>(),
        "reply": generator.subschema_for::<Reply<Value>>(),
        "methods": methods,
        "$defs": generator.take_definitions(true).into_iter().collect::<BTreeMap<_, _>>(),
    })
}

#[test]
fn the_published_schemas_match_the_types() {
    for (name, schema) in [("messages", messages()), ("manifest", schemars::schema_for!(Manifest).into())] {
        let (file, text) = (format!("sdk/schema/{name}.schema.json"), format!("{schema:#}\n"));
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(repository().join(&file), &text).unwrap();
        }
        assert!(super::read(&file) == text, "{file} is out of date; run: {REGENERATE}");
    }
}

#[test]
fn no_module_is_left_out() {
    let (mut paths, mut modules) = (vec![repository().join("sdk/src")], 0);
    while let Some(path) = paths.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => modules += std::fs::read_to_string(path).unwrap_or_default().matches("\nmethods! {").count(),
        }
    }
    assert_eq!(modules, MODULES.len(), "add the new module to MODULES in {}, then run: {REGENERATE}", file!());
}
