//! The recipes that the user's config makes commands, and drafting one.

use std::io::Write;

use brant_agent::{Agent, Scope};
use brant_automation::recipe::{self, Template, Values};
use brant_base::Cancel;
use brant_sdk::chat::Message;
use brant_sdk::{Context, Error, Result};

use crate::Effect;

/// None if no recipe is called `name`. `rest` is `KEY=VALUE` pairs, or else the value of its first parameter.
pub fn run(scope: &Scope, name: &str, rest: &str, cancel: &Cancel) -> Result<Option<Effect>> {
    let shortcuts = recipe::shortcuts(&scope.settings)?;
    let Some(shortcut) = shortcuts.into_iter().find(|shortcut| shortcut.command == name) else { return Ok(None) };
    let template = Template::open(&scope.working_dir.join(shortcut.recipe_path))?;
    let parameters = template.parameters();
    let pair = |word: &String| {
        let (key, value) = word.split_once('=').filter(|(key, _)| parameters.iter().any(|it| it.key == *key))?;
        Some((key.into(), value.into()))
    };
    let pairs = shlex::split(rest).and_then(|words| words.iter().map(pair).collect::<Option<Values>>());
    let (mut values, more) = match (pairs, parameters.iter().find(|it| it.is_needed()).or(parameters.first())) {
        (Some(pairs), _) => (pairs, None),
        (None, Some(parameter)) => (Values::from([(parameter.key.clone(), rest.into())]), None),
        (None, None) => (Values::new(), Some(rest.to_owned())),
    };
    template.ask(&mut values, &*scope.user.frontend, cancel);
    let recipe = template.render(&values, &scope.working_dir)?;
    let task = [recipe.instructions.clone(), recipe.prompt.clone(), more].into_iter().flatten().collect::<Vec<_>>();
    Ok(Some(Effect::Recipe(Box::new(recipe), Message::user(task.join("\n\n")))))
}

/// `/recipe`: writes a recipe that would do what the conversation has done.
pub fn draft(agent: &mut Agent, name: &str, cancel: &Cancel) -> Result<Effect> {
    let mut path = agent.scope().working_dir.join(if name.is_empty() { "recipe" } else { name });
    if !path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml") {
        path.add_extension("yaml");
    }
    if path.exists() {
        return Err(Error::invalid(format_args!("{} exists; name another file: /recipe FILE", path.display())));
    }
    let text = recipe::draft(agent, cancel)?;
    std::fs::create_dir_all(path.parent().unwrap_or(&path))
        .and_then(|()| std::fs::File::create_new(&path)?.write_all(text.as_bytes()))
        .context(path.display())?;
    let command = &agent.scope().app.brand.name;
    Ok(Effect::Say(format!("Wrote {}. Read it over, then use `{command} run --recipe`.", path.display())))
}
