//! Listing recipes, and making one ready for a session.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_automation::recipe::{self, Listed, Parameter, Problem, Recipe, Template, Values};
use brant_config::settings::Settings;
use brant_sdk::{Error, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Method, Request, Server};
use crate::request::read;

pub const METHODS: &[Method] = &[("_agent/recipes", list, &[]), ("_agent/recipes/get", get, &[])];

/// Takes `cwd`. Gives `recipes`: `name`, `path`, `title`, `description`. Also the `broken` ones: `name`, `path`,
/// `problems` (`file`, `line?`, `message`).
fn list(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let folder = request.folder("cwd")?;
    let describe = |Problem { file, line, message, .. }: &Problem| {
        let message = app.secrets.redact(message);
        json!({"file": file, "line": line, "message": message})
    };
    let mut recipes = Vec::new();
    let mut broken = Vec::new();
    for Listed { name, path, recipe } in recipe::list(app, &Settings::load(app, &folder)?, &folder) {
        let path = path.to_string_lossy();
        match recipe {
            Ok(Recipe { title, description, .. }) => {
                recipes.push(json!({"name": name, "path": path, "title": title, "description": description}));
            }
            Err(problems) => {
                let problems = Value::from_iter(problems.iter().map(describe));
                broken.push(json!({"name": name, "path": path, "problems": problems}));
            }
        }
    }
    Ok(json!({"recipes": recipes, "broken": broken}))
}

/// Takes `cwd`, `recipe`, `values?`. Gives `title`, `description`, `instructions?`, `prompt?`, `parameters` as in the
/// file (with `secret?`), the `values` of a link, `starts` (`[kind, line]`), `needsConsent`, `digest`.
fn get(server: &Server, request: &Request) -> Result<Value> {
    let folder = request.folder("cwd")?;
    let (template, values) = find(server, &request.params, &folder)?;
    let recipe = template.preview(&values, &folder).into_recipe()?;
    Ok(json!({
        "title": recipe.title, "description": recipe.description, "instructions": recipe.instructions,
        "prompt": recipe.prompt, "parameters": fields(&recipe.parameters), "values": template.values,
        "starts": recipe.starts(), "needsConsent": template.origin.needs_consent(),
        "digest": digest(&template, &folder),
    }))
}

/// Each as the file has it, and `secret` if it takes one.
pub fn fields(parameters: &[Parameter]) -> Value {
    let field = |parameter: &Parameter| {
        let mut field = json!(parameter);
        if parameter.is_secret() {
            field["secret"] = true.into();
        }
        field
    };
    parameters.iter().map(field).collect()
}

/// The recipe that the `_meta` of a new session asks for, if any.
///
/// Metadata of `session/new`: `recipe?` (a name, file or link) and `values?`. A recipe that needs it takes `consent`:
/// the `digest` of what the user saw, or `true`.
pub fn for_session(server: &Server, wanted: &Value, folder: &Path) -> Result<Option<Recipe>> {
    if wanted["recipe"].is_null() {
        return Ok(None);
    }
    let (template, values) = find(server, wanted, folder)?;
    if wanted["consent"].as_str().is_some_and(|agreed| agreed != digest(&template, folder)) {
        return Err(Error::denied("this recipe has changed since you agreed to it; open it again from Recipes"));
    }
    if template.origin.needs_consent() && wanted["consent"] != true && !wanted["consent"].is_string() {
        return Err(Error::denied("this recipe comes from elsewhere, so the user must see it and agree first"));
    }
    template.render(&values, folder).map(Some)
}

/// Of its text and of all that it starts, which may stand in other files.
fn digest(template: &Template, folder: &Path) -> String {
    let starts = template.preview(&Values::new(), folder).into_recipe().map(|recipe| recipe.starts());
    // One from a repository lies in another folder each time.
    let own_folder = template.dir.to_string_lossy();
    let starts = starts.iter().flatten().map(|(_, line)| line.replace(&*own_folder, ""));
    BASE64_STANDARD.encode(Sha256::digest(json!([template.text, Vec::from_iter(starts)]).to_string()))
}

/// What `recipe` and `values` in `wanted` name.
pub fn find(server: &Server, wanted: &Value, folder: &Path) -> Result<(Template, Values)> {
    let app = &server.app;
    let name = read::<String>("recipe", &wanted["recipe"])?;
    let template = Template::find(app, &Settings::load(app, folder)?, folder, &name, &server.cancel)?;
    Ok((template, values(wanted)))
}

pub fn values(wanted: &Value) -> Values {
    let given = wanted["values"].as_object().into_iter().flatten();
    given.map(|(key, value)| (key.clone(), brant_config::settings::as_text(value))).collect()
}
