//! Recipes in a conversation: drafting one, and those that are slash commands.

use std::io::Write;

use brant_automation::recipe::{self, Shortcut};
use brant_base::Cancel;
use brant_sdk::chat::Message;
use brant_sdk::{Context, Error, Result};

use super::{Conversation, Next};

impl Conversation {
    pub(super) fn draft_recipe(&mut self, name: &str, cancel: &Cancel) -> Result<Next> {
        let mut path = self.agent.scope().working_dir.join(if name.is_empty() { "recipe" } else { name });
        if !path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml") {
            path.add_extension("yaml");
        }
        if path.exists() {
            return Err(Error::invalid(format_args!("{} exists; name another file: /recipe FILE", path.display())));
        }
        let text = self.terminal.busy("Drafting", || recipe::draft(&self.agent, cancel))?;
        std::fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| std::fs::File::create_new(&path)?.write_all(text.as_bytes()))
            .context(path.display())?;
        self.say(&format!("Wrote {}. Read it over, then use `{} run --recipe`.", path.display(), self.app.brand.name))
    }

    /// Runs `line` if it names a recipe.
    pub(super) fn shortcut(&mut self, line: &str, cancel: &Cancel) -> Result<Option<Next>> {
        Ok(brant_slash::recipe(&self.agent, line, cancel)?.map(|(recipe, task)| {
            self.pending = Some(super::Pending::Guest(recipe));
            Next::Send(Message::user(task))
        }))
    }

    pub(super) fn shortcuts(&self) -> Vec<Shortcut> {
        recipe::shortcuts(&self.agent.scope().settings).unwrap_or_default()
    }
}
