//! The user's own recipes, as tasks that a session's model can delegate.
//!
//! A project's are left out: merely listing one takes in whatever files it includes.

use std::sync::Arc;

use brant_agent::Scope;
use brant_agent::jobs::Source;
use brant_sdk::{Error, Result};

use super::find::{files_in, users_folders};
use super::sub::Offer;
use super::{Recipe, SubRecipe, Template, describe};

/// Each one adds to every request.
const MAX_RECIPES: usize = 100;

/// The valid recipes in `RECIPE_PATH` and in the user's and the brand's folders.
pub fn library(scope: &Scope) -> Vec<Arc<dyn Source>> {
    let files = files_in(users_folders(&scope.app, &scope.settings, &scope.working_dir)).into_iter().take(MAX_RECIPES);
    let recipes = files.filter_map(|(_, path)| Template::open(&path).and_then(SubRecipe::new).ok());
    recipes.map(|sub| Arc::new(Offer::unasked(scope, sub)) as _).collect()
}

/// Nobody chose such a recipe for this session, so it may bring nothing that the session lacks.
pub(super) fn check_adds_nothing(recipe: &Recipe, parent: &Scope) -> Result<()> {
    let running: Vec<_> = parent.extensions.running().iter().map(|it| describe(&it.config)).collect();
    let sub_recipes = recipe.sub_recipes.iter().map(|sub| ("sub-recipe", sub.name.clone()));
    match sub_recipes.chain(recipe.starts()).find(|start| !running.contains(start)) {
        None => Ok(()),
        Some((kind, line)) => Err(Error::denied(format_args!(
            "the recipe needs more than this session has ({kind}: {line}); the user can run it with --recipe"
        ))),
    }
}
