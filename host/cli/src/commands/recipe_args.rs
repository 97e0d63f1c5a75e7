//! The flags that name a recipe, and the way from them to one that may run.

use std::path::Path;
use std::sync::Arc;

use brant_automation::recipe::{Recipe, SubRecipe, Template, Values};
use brant_base::Cancel;
use brant_config::settings::{Settings, as_text};
use brant_context::{App, Frontend};
use brant_sdk::{Context, Error, Result};

use crate::terminal::{self, Terminal};
use crate::{out, signals};

// A doc comment here would replace the help text of the command that takes these flags.
#[derive(Default, clap::Args)]
pub struct RecipeArgs {
    /// A recipe: a name, a file or a link
    #[arg(long, value_name = "RECIPE")]
    pub recipe: Option<String>,
    /// A value for one of the recipe's parameters
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, requires = "recipe")]
    pub params: Vec<(String, String)>,
    /// One more recipe that the model may run in a session of its own
    #[arg(long, value_name = "RECIPE", requires = "recipe")]
    pub sub_recipe: Vec<String>,
    /// Describe the recipe, and run nothing
    #[arg(long, requires = "recipe")]
    pub explain: bool,
    /// Print the recipe with its values filled in, and run nothing
    #[arg(long, requires = "recipe", conflicts_with = "explain")]
    pub render_recipe: bool,
    /// Run a recipe from a link or a repository without asking
    #[arg(long, requires = "recipe")]
    pub yes: bool,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.into()))
}

pub fn find(app: &App, name: &str) -> Result<Template> {
    let dir = std::env::current_dir()?;
    let settings = Settings::load(app, &dir)?;
    match signals::interruptible(|cancel| Template::find(app, &settings, &dir, name, cancel)) {
        (_, Some(_)) => Err(Error::cancelled()),
        (found, None) => found,
    }
}

impl RecipeArgs {
    /// Prints what `--explain` or `--render-recipe` asks for. False if neither does.
    pub fn show(&self, app: &Arc<App>) -> Result<bool> {
        let Some(name) = self.recipe.as_ref() else { return Ok(false) };
        if !self.explain && !self.render_recipe {
            return Ok(false);
        }
        let template = find(app, name)?;
        let dir = std::env::current_dir()?;
        let recipe = if self.explain {
            self.complete(app, template.preview(&self.values(), &dir).into_recipe()?)?
        } else {
            self.render(app, &template, &dir)?.0
        };
        for warning in &recipe.warnings {
            out::warning(warning);
        }
        let text = if self.explain {
            explain(&recipe, &template, &self.values())
        } else {
            serde_yaml::to_string(&recipe).context("the recipe")?
        };
        out::write(if out::is_terminal() { out::inert(&text) } else { text.as_str().into() }.as_bytes()).map(|()| true)
    }

    /// The recipe, if one is named, once the user has given its values and whatever consent it needs.
    pub fn load(&self, app: &Arc<App>, is_quiet: bool) -> Result<Option<Recipe>> {
        let Some(name) = &self.recipe else { return Ok(None) };
        let template = find(app, name)?;
        let (recipe, values) = self.render(app, &template, &std::env::current_dir()?)?;
        if !is_quiet {
            for warning in &recipe.warnings {
                out::warning(warning);
            }
        }
        if recipe.origin.needs_consent() && !self.yes {
            out::note(explain(&recipe, &template, &values));
            for (label, text) in [("Instructions", &recipe.instructions), ("Prompt", &recipe.prompt)] {
                let lines = text.iter().flat_map(|text| text.lines()).map(|line| format!("\n  {}", out::inert(line)));
                for it in text.iter().map(|_| lines.clone().collect::<String>()) {
                    out::note(format!("{label}:{it}\n"));
                }
            }
            if !terminal::can_ask() {
                return Err(Error::denied(
                    "this recipe comes from elsewhere; if you trust all of the above, add --yes",
                ));
            }
            if !with_terminal(app, |terminal, cancel| {
                terminal.consent("This recipe comes from elsewhere. Run it?", cancel)
            }) {
                return Err(Error::denied("the recipe was not run"));
            }
        }
        Ok(Some(Recipe { is_trusted: self.yes, ..recipe }))
    }

    fn values(&self) -> Values {
        self.params.iter().cloned().collect()
    }

    fn render(&self, app: &App, template: &Template, dir: &Path) -> Result<(Recipe, Values)> {
        let mut values = self.values();
        if terminal::can_ask() {
            with_terminal(app, |terminal, cancel| template.ask(&mut values, terminal as &dyn Frontend, cancel));
        }
        let recipe = template.render(&values, dir).map_err(|mut error| {
            if error.message.contains("no value was given") {
                error.message += "\nGive each value with --params KEY=VALUE";
            }
            error
        })?;
        Ok((self.complete(app, recipe)?, values))
    }

    fn complete(&self, app: &App, mut recipe: Recipe) -> Result<Recipe> {
        for name in &self.sub_recipe {
            let sub = SubRecipe::new(find(app, name)?).context("--sub-recipe")?;
            recipe.sub_recipes.retain(|own| own.name != sub.name);
            recipe.sub_recipes.push(sub);
        }
        Ok(recipe)
    }
}

fn with_terminal<T>(app: &App, ask: impl FnOnce(&Terminal, &Cancel) -> T) -> T {
    let terminal = Terminal::new(app, terminal::Options::default());
    signals::interruptible(|cancel| ask(&terminal, cancel)).0
}

fn explain(recipe: &Recipe, template: &Template, values: &Values) -> String {
    // Each row stays on its line, so that no text can pose as another.
    let row = |label: &str, text: &str| vec![label.to_owned(), text.trim().replace('\n', "⏎")];
    let mut rows = Vec::new();
    for parameter in &recipe.parameters {
        let value = values.get(&parameter.key).or(template.values.get(&parameter.key));
        let value = value.map(|value| format!(" = {value}")).unwrap_or_default();
        rows.push(row("parameter", &format!("{}{value}  {}", parameter.signature(), parameter.description)));
    }
    rows.extend(recipe.settings.iter().map(|(key, value)| row("setting", &format!("{key}: {}", as_text(value)))));
    rows.extend(recipe.extensions.is_none().then(|| row("extensions", "those that you have configured")));
    rows.extend(recipe.sub_recipes.iter().map(|it| row("sub-recipe", &format!("{} ({})", it.name, it.path.display()))));
    rows.extend(recipe.starts().iter().map(|(label, line)| row(label, line)));
    rows.extend(recipe.retry.iter().map(|retry| row("retries", &retry.max_retries.to_string())));
    rows.extend(recipe.response.iter().map(|response| row("result", &response.json_schema.to_string())));
    let heading = format!("{} ({})\n{}", recipe.title, template.name(), recipe.description.trim());
    format!("{}\n\n{}", out::inert(&heading), out::columns("  ", rows))
}
