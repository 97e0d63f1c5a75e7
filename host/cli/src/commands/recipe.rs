//! `recipe`: checking, listing and sharing recipes.

use std::sync::Arc;

use brant_agent::Options;
use brant_automation::recipe::{self, Listed};
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::Result;
use serde_json::json;

use super::recipe_args::{self, RecipeArgs, pair};
use crate::terminal::{self, Opening};
use crate::{Status, out};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Report every problem of recipes and their sub-recipes
    Validate {
        /// Names, files or links
        #[arg(required = true, value_name = "RECIPE")]
        recipes: Vec<String>,
    },
    /// List the recipes that can be run by name
    List {
        /// The form of the list
        #[arg(long, value_name = "FORMAT", default_value = "text", value_parser = ["text", "json"])]
        format: String,
        /// Show each one's file and parameters too
        #[arg(short, long)]
        verbose: bool,
    },
    /// Print a link that holds a recipe
    Deeplink(Target),
    /// Start a conversation with a recipe
    Open(Target),
    /// Print a recipe's parameters, and the files and secrets that it needs, as JSON
    Needs {
        /// A name or a file
        recipe: String,
        /// Check each line of standard input, a JSON object of values, and print what more it needs
        #[arg(long)]
        each: bool,
    },
    /// Print the JSON Schema of recipes, for editors
    Schema,
}

#[derive(clap::Args)]
pub struct Target {
    /// A name, a file or a link
    recipe: String,
    /// A parameter's value
    #[arg(short, long = "param", alias = "params", value_name = "KEY=VALUE", value_parser = pair)]
    params: Vec<(String, String)>,
}

impl Command {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        match self {
            Self::Validate { recipes } => {
                let verdicts = recipes.iter().map(|name| validate(app, name)).collect::<Result<Vec<_>>>()?;
                return Ok(if verdicts.contains(&false) { Status::FAILED } else { Status::DONE });
            }
            Self::List { format, verbose } => list(app, format == "json", verbose)?,
            Self::Deeplink(Target { recipe, params }) => {
                let template = recipe_args::find(app, &recipe)?;
                let values = params.into_iter().collect();
                let recipe = template.preview(&values, &std::env::current_dir()?).into_recipe()?;
                for warning in &recipe.warnings {
                    out::warning(warning);
                }
                if !recipe.sub_recipes.is_empty() {
                    out::warning("the link does not hold the sub-recipes; they must lie where it is opened");
                }
                out::line(template.link(&app.brand.name, &values)?)?;
            }
            Self::Open(Target { recipe, params }) => {
                let args = RecipeArgs { recipe: Some(recipe), params, ..RecipeArgs::default() };
                let recipe = args.load(app, false)?;
                let mut options = Options::default();
                if let Some(recipe) = &recipe {
                    recipe.configure(app, &mut options);
                }
                let task = recipe.as_ref().and_then(|recipe| recipe.prompt.clone());
                let opening = Opening { task, recipe, ..Opening::default() };
                return terminal::converse(app, options, terminal::Options::default(), opening);
            }
            Self::Needs { recipe, each } => super::recipe_needs::print(app, &recipe_args::find(app, &recipe)?, each)?,
            Self::Schema => out::write(recipe::SCHEMA)?,
        }
        Ok(Status::DONE)
    }
}

fn validate(app: &App, name: &str) -> Result<bool> {
    let Ok(template) = recipe_args::find(app, name).map_err(out::error) else { return Ok(false) };
    let report = template.validate();
    for problem in &report.problems {
        if problem.is_warning { out::warning(problem) } else { out::error(problem) }
    }
    if report.is_valid() {
        out::line(format_args!("{} is valid", out::inert(&template.name())))?;
    }
    Ok(report.is_valid())
}

fn list(app: &App, as_json: bool, verbose: bool) -> Result<()> {
    let dir = std::env::current_dir()?;
    let mut rows = Vec::new();
    let mut objects = Vec::new();
    for Listed { name, path, recipe } in recipe::list(app, &Settings::load(app, &dir)?, &dir) {
        let recipe = match recipe {
            Ok(recipe) => recipe,
            Err(_) => {
                out::warning(format_args!(
                    "{} is left out; `{} recipe validate` says why",
                    path.display(),
                    app.brand.name
                ));
                continue;
            }
        };
        let title = &recipe.title;
        let description = &recipe.description;
        objects
            .push(json!({"name": name, "source": "Local", "path": path, "title": title, "description": description}));
        rows.push(vec![name, description.lines().next().unwrap_or_default().into()]);
        if verbose {
            let details =
                [path.display().to_string()].into_iter().chain(recipe.parameters.iter().map(|it| it.signature()));
            rows.extend(details.map(|detail| vec![String::new(), detail]));
        }
    }
    if as_json {
        return out::line(json!(objects));
    }
    if rows.is_empty() {
        out::note(format_args!("There are no recipes. Put some in {}/recipes.", app.brand.project_dir_name()));
    }
    out::write(out::columns("", rows))
}
