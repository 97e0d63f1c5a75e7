//! The recipes that have a name in a folder, with those that cannot run.

use std::path::{Path, PathBuf};

use brant_config::settings::Settings;
use brant_context::App;
use serde_json::{Map, Value};

use super::find::files;
use super::{Problem, Recipe, Template};

pub struct Listed {
    pub name: String,
    pub path: PathBuf,
    /// Or its mistakes.
    pub recipe: Result<Recipe, Vec<Problem>>,
}

/// Nearest first.
pub fn list(app: &App, settings: &Settings, working_dir: &Path) -> Vec<Listed> {
    let mut all = Vec::new();
    for (name, path) in files(app, settings, working_dir) {
        let template = Template::open(&path);
        let recipe = match &template {
            Ok(template) => validated(template),
            Err(error) => Err(vec![unreadable(&path, &error.message)]),
        };
        // The working folder holds many files that are not meant as recipes.
        let is_among_recipes = path.parent() != Some(working_dir);
        if recipe.is_ok() || is_among_recipes || template.is_ok_and(|it| looks_like_a_recipe(&it.text)) {
            all.push(Listed { name, path, recipe });
        }
    }
    all
}

fn validated(template: &Template) -> Result<Recipe, Vec<Problem>> {
    let report = template.validate();
    if report.is_valid() {
        return Ok(report.recipe);
    }
    Err(report.problems.into_iter().filter(|problem| !problem.is_warning).collect())
}

fn unreadable(path: &Path, message: &str) -> Problem {
    let cause = message.strip_prefix(&format!("{}: ", path.display())).unwrap_or(message);
    Problem::new(path.display(), None, cause)
}

/// Whether it has the keys that a recipe needs. The mistake may be in one of them, so each may have a slip.
fn looks_like_a_recipe(text: &str) -> bool {
    let keys = outermost_keys(text);
    let has = |wanted: &str| keys.iter().any(|key| strsim::damerau_levenshtein(&key.to_lowercase(), wanted) <= 1);
    (has("title") || has("description")) && (has("prompt") || has("instructions"))
}

/// Of JSON or YAML that need not be valid.
fn outermost_keys(text: &str) -> Vec<String> {
    if let Ok(object) = serde_json::from_str::<Map<String, Value>>(text) {
        return object.into_iter().map(|(key, _)| key).collect();
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = text.split(['\n', '\r']);
    let with_keys = lines.clone().filter(|line| line.contains(':') && !line.trim_start().starts_with('#'));
    let least = with_keys.map(indent).min().unwrap_or_default();
    let outermost = lines.filter(|line| indent(line) == least);
    let keys = outermost.filter_map(|line| line.trim_start().split([':', ' ']).next());
    keys.map(|key| format!("{:.64}", key.trim_matches(['"', '\'']))).collect()
}
