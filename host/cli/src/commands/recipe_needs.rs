//! `recipe needs`: what another machine must have to run a recipe, and whether values fit it.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use brant_automation::recipe::{Recipe, Template, Values};
use brant_config::settings::ExtensionKind;
use brant_context::App;
use brant_sdk::{Context, Error, Result};
use serde_json::{Value, json};

use crate::out;

/// Prints one line of JSON about the recipe and, with `each`, one more for each line of values on standard input.
pub fn print(app: &App, template: &Template, each: bool) -> Result<()> {
    if template.origin.needs_consent() {
        return Err(Error::denied("this recipe comes from elsewhere; read it, save it as a file, and name that"));
    }
    let recipe = template.validate().into_recipe()?;
    let mut seen = Seen::default();
    let mut about = seen.news(app, &recipe);
    about["path"] = serde_json::to_value(&template.path)?;
    about["title"] = recipe.title.into();
    about["parameters"] = serde_json::to_value(recipe.parameters)?;
    out::line(about)?;
    let dir = std::env::current_dir()?;
    for line in each.then(|| io::stdin().lines()).into_iter().flatten() {
        let values: Values = serde_json::from_str(&line?).context("a line of values")?;
        out::line(match template.render(&values, &dir) {
            Ok(recipe) if recipe.prompt.is_none() => json!({"error": "the recipe has no `prompt`; add one"}),
            Ok(recipe) => seen.news(app, &recipe),
            Err(error) => json!({"error": error.message}),
        })?;
    }
    Ok(())
}

#[derive(Default)]
struct Seen {
    files: BTreeSet<PathBuf>,
    secrets: BTreeSet<String>,
    exposed: BTreeSet<String>,
}

impl Seen {
    /// What `recipe` needs that no earlier line has told.
    fn news(&mut self, app: &App, recipe: &Recipe) -> Value {
        let files: Vec<_> = recipe.parts.iter().filter(|path| self.files.insert(path.into())).collect();
        let mut secrets = Vec::new();
        let mut exposed = Vec::new();
        for extension in recipe.all_extensions() {
            let (written, named): (Vec<_>, Vec<_>) = match &extension.kind {
                ExtensionKind::Builtin => continue,
                ExtensionKind::Stdio { envs, env_keys, .. } => (envs.iter().collect(), env_keys.iter().collect()),
                ExtensionKind::StreamableHttp { envs, headers, env_keys, client_secret_key, .. } => {
                    (envs.iter().chain(headers).collect(), env_keys.iter().chain(client_secret_key).collect())
                }
            };
            secrets.extend(named.into_iter().filter(|name| self.secrets.insert(name.to_string())));
            for (name, value) in written {
                app.secrets.mask_if_secret(name, value);
                if app.secrets.redact(value) != *value && self.exposed.insert(name.clone()) {
                    exposed.push(name);
                }
            }
        }
        let files: Vec<_> = files.iter().map(|path| path.to_string_lossy()).collect();
        json!({"files": files, "secrets": secrets, "exposed": exposed, "has_response": recipe.response.is_some()})
    }
}
