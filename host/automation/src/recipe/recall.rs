//! What a resumed session keeps of its recipe besides the instructions: the settings and the sub-recipes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use brant_agent::{Options, Scope};
use brant_config::settings::as_text;
use brant_context::App;
use brant_sdk::Result;
use brant_store::session::Session;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::read::SETTINGS;
use super::{Recipe, SubRecipe, Template, Values};

const STATE_KEY: &str = "recipe_in_force";

/// This is a stored format: fields may be added, never changed.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct InForce {
    settings: BTreeMap<String, Value>,
    sub_recipes: BTreeMap<String, Stored>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    path: PathBuf,
    values: Values,
    sequential_when_repeated: bool,
    description: Option<String>,
}

impl Recipe {
    /// Stores what of it has taken effect in the session, beside what an earlier recipe left there.
    pub(super) fn remember(&self, scope: &Scope) -> Result<()> {
        let mut in_force: InForce = serde_json::from_value(scope.state.get(STATE_KEY)?).unwrap_or_default();
        for (key, name) in own_settings() {
            if let Some(value) = self.settings.get(key).filter(|it| scope.settings.text(name) == Some(as_text(it))) {
                in_force.settings.insert(name.into(), value.clone());
            }
        }
        // The user agreed to a stranger's sub-recipes for one run.
        if !self.origin.needs_consent() {
            for SubRecipe { name, path, values, sequential_when_repeated, description, .. } in self.sub_recipes.clone()
            {
                in_force.sub_recipes.insert(name, Stored { path, values, sequential_when_repeated, description });
            }
        }
        if in_force == InForce::default() {
            return Ok(());
        }
        let mut value = serde_json::to_value(in_force)?;
        scope.app.secrets.redact_value(&mut value, brant_config::secrets::Secrets::redact);
        scope.state.set(STATE_KEY, value)
    }
}

/// Adds them to `options`, below what those already say. It gives a warning for each sub-recipe that cannot be had.
pub fn recall(app: &Arc<App>, earlier: &Session, options: &mut Options) -> Result<Vec<String>> {
    let Some(stored) = app.sessions()?.state(&earlier.id, STATE_KEY)? else { return Ok(Vec::new()) };
    let InForce { mut settings, sub_recipes } = serde_json::from_value(stored).unwrap_or_default();
    // An imported session may name any setting.
    settings.retain(|name, _| own_settings().any(|(_, own)| own == name));
    options.flags.splice(..0, settings);

    let mut recipe = Recipe::default();
    let mut warnings = Vec::new();
    for (name, stored) in sub_recipes {
        if stored.values.values().any(|value| brant_config::secrets::masks_in(value).next().is_some()) {
            warnings
                .push(format!("the sub-recipe `{name}` is left out, as it was given a secret, which is not stored"));
            continue;
        }
        match Template::open(&stored.path).and_then(SubRecipe::new) {
            Ok(mut sub) => {
                sub.name = name;
                sub.values = stored.values;
                sub.sequential_when_repeated = stored.sequential_when_repeated;
                sub.description = stored.description;
                recipe.sub_recipes.push(sub);
            }
            Err(error) => warnings.push(format!("the sub-recipe `{name}` is left out: {error}")),
        }
    }
    options.sources.splice(..0, recipe.sources(app, &earlier.working_dir));
    Ok(warnings)
}

/// Each key of a recipe with its setting, less the model, which every session stores.
fn own_settings() -> impl Iterator<Item = (&'static str, &'static str)> {
    SETTINGS.into_iter().filter(|(_, name)| !matches!(*name, "PROVIDER" | "MODEL"))
}
