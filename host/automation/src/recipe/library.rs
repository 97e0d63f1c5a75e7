//! The user's own recipes, as tasks that a session's model can delegate.
//!
//! A project's are left out: merely listing one takes in whatever files it includes.

use std::sync::Arc;

use brant_agent::Scope;
use brant_agent::jobs::Source;

use super::find::{files_in, users_folders};
use super::sub::Offer;
use super::{SubRecipe, Template};

/// Limit: recipes that the model is offered to delegate to. Past it: the rest are left out.
/// Each one adds to every request.
const MAX_RECIPES: usize = 100;

/// The valid recipes in `RECIPE_PATH` and in the user's and the brand's folders.
pub fn library(scope: &Scope) -> Vec<Arc<dyn Source>> {
    let files = files_in(users_folders(&scope.app, &scope.settings, &scope.working_dir)).into_iter().take(MAX_RECIPES);
    let recipes = files.filter_map(|(_, path)| Template::open(&path).and_then(SubRecipe::new).ok());
    recipes.map(|sub| Arc::new(Offer::unasked(scope, sub)) as _).collect()
}
