//! Listing recipes, and making one ready for a session.

use std::path::Path;

use brant_automation::recipe::{self, Recipe, Template, Values};
use brant_config::settings::Settings;
use brant_sdk::{Error, Result};
use serde_json::{Value, json};

use super::{Method, Request, Server};
use crate::request::read;

pub const METHODS: &[Method] = &[("_agent/recipes", list, &[]), ("_agent/recipes/get", get, &[])];

fn list(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let folder = request.folder("cwd")?;
    let recipes = recipe::files(app, &Settings::load(app, &folder)?, &folder).into_iter().filter_map(|(name, path)| {
        let recipe = Template::open(&path).ok()?.validate().into_recipe().ok()?;
        Some(json!({"name": name, "path": path.to_string_lossy(), "title": recipe.title, "description": recipe.description}))
    });
    Ok(json!({"recipes": Value::from_iter(recipes)}))
}

fn get(server: &Server, request: &Request) -> Result<Value> {
    let folder = request.folder("cwd")?;
    let (template, values) = find(server, &request.params, &folder)?;
    let recipe = template.preview(&values, &folder).into_recipe()?;
    Ok(json!({
        "title": recipe.title, "description": recipe.description, "instructions": recipe.instructions,
        "prompt": recipe.prompt, "parameters": recipe.parameters, "values": template.values, "starts": recipe.starts(),
        "needsConsent": template.origin.needs_consent(),
    }))
}

/// The recipe that the `_meta` of a new session asks for, if any.
pub fn for_session(server: &Server, wanted: &Value, folder: &Path) -> Result<Option<Recipe>> {
    if wanted["recipe"].is_null() {
        return Ok(None);
    }
    let (template, values) = find(server, wanted, folder)?;
    if template.origin.needs_consent() && wanted["consent"] != true {
        return Err(Error::denied("this recipe comes from elsewhere, so the user must see it and agree first"));
    }
    template.render(&values, folder).map(Some)
}

/// What `recipe` and `values` in `wanted` name.
pub fn find(server: &Server, wanted: &Value, folder: &Path) -> Result<(Template, Values)> {
    let app = &server.app;
    let name = read::<String>("recipe", &wanted["recipe"])?;
    let template = Template::find(app, &Settings::load(app, folder)?, folder, &name, &server.cancel)?;
    let values = wanted["values"].as_object().into_iter().flatten();
    Ok((template, values.map(|(key, value)| (key.clone(), brant_config::settings::as_text(value))).collect()))
}
