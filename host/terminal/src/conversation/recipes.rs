//! `/recipe`: drafting a recipe from a conversation.

use std::io::Write;

use brant_automation::recipe;
use brant_base::Cancel;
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
}
