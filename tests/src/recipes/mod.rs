//! Recipes: rendering, validating, finding and running them.

mod finding;
mod outcomes;
mod patterns;
mod sub_recipes;
mod validation;
mod values;

use serde_json::Value;

use crate::support::{Home, Model, Run};

const HEAD: &str = "title: T\ndescription: D\n";

/// A home with `work/r.yaml`, which is `body` under a title and a description.
fn home_with(body: &str) -> Home {
    let home = Home::new();
    home.write("work/r.yaml", format!("{HEAD}{body}"));
    home
}

fn run(home: &Home, model: &Model, args: &[&str]) -> Run {
    home.brant(&[&["run", "--recipe", "r.yaml"], args].concat()).model(model)
}

#[track_caller]
fn render(home: &Home, recipe: &str, params: &[&str]) -> Value {
    let mut args = vec!["run", "--render-recipe", "--recipe", recipe];
    args.extend(params.iter().flat_map(|param| ["--params", param]));
    serde_yaml::from_str(&home.brant(&args).ok().stdout).unwrap()
}
