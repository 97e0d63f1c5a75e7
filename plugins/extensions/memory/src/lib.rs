//! The `memory` extension: notes that outlast a session, for every project or for one.

mod entry;
mod files;
mod store;
#[cfg(test)]
mod tests;
mod tools;

use brant_sdk::service::Level;
use brant_sdk::{Call, Extension, Host, Open, Result, Toolbox};
use store::Store;

brant_sdk::export!(include_str!("../manifest.json"), extension: Memory);

/// Limit: memories in the system prompt, in bytes. Past it: only their categories are named.
/// They are paid for in every request.
const PROMPT_BYTES: usize = 16_000;

const GUIDE: &str = "You can keep memories between sessions. Save a lasting fact or preference when the user asks or \
    agrees, and never a secret. Global memories hold everywhere; the others belong to this project, and you must \
    retrieve them.";

struct Memory {
    global: Store,
    project: Store,
}

impl Extension for Memory {
    fn open(host: &Host, Open { working_dir, .. }: Open) -> Result<Self> {
        let info = host.info()?;
        let goose = info.goose_config_dir.as_ref();
        let global = Store::new(info.config_dir.join("memory"), goose.map(|dir| dir.join("memory")), None);
        let in_project = |name: &str| working_dir.join(name).join("memory");
        let (own, inherited) = (in_project(&info.project_dir_name), goose.map(|_| in_project(".goose")));
        Ok(Self { global, project: Store::new(own, inherited, Some(working_dir)) })
    }

    fn tools(&self) -> Toolbox<Self> {
        let tools = Toolbox::new().with::<tools::Remember>().with::<tools::Retrieve>();
        tools.with::<tools::RemoveCategory>().with::<tools::RemoveOne>()
    }

    fn instructions(&self, call: &Call) -> Result<String> {
        let (mut shown, mut left_out) = (String::new(), Vec::new());
        for category in self.global.categories() {
            match self.global.entries(&category).map(|entries| entry::show(&category, &entries)) {
                Ok(text) if shown.len() + text.len() <= PROMPT_BYTES => shown += &text,
                Ok(_) => left_out.push(category),
                Err(error) => call.log(Level::Warning, error.message),
            }
        }
        let mut text = GUIDE.to_owned();
        if !shown.is_empty() {
            text += &format!("\n\nGlobal memories:\n{}", shown.trim_end());
        }
        if !left_out.is_empty() {
            text += &format!("\n\nGlobal categories too long to show here: {}.", left_out.join(", "));
        }
        Ok(text)
    }
}

impl Memory {
    fn store(&self, is_global: bool) -> &Store {
        if is_global { &self.global } else { &self.project }
    }
}
