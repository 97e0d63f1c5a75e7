//! `/prompts` and `/prompt`: the message templates that extensions offer.

use std::collections::BTreeMap;

use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_sdk::mcp::Prompt;
use brant_sdk::{Error, Result};
use brant_slash::prompts::{self, Offer};
use brant_slash::usage;

use super::{Conversation, Next};
use crate::screen;
use crate::text::{self, Line};

impl Conversation {
    pub(super) fn list_prompts(&mut self, arguments: &str, cancel: &Cancel) -> Result<Next> {
        let only = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => None,
            ["--extension", name] => Some(ExtensionConfig::key_of(name)),
            _ => return Err(usage("/prompts")),
        };
        let theme = self.terminal.theme();
        let mut prompts = self.prompts(cancel);
        prompts.retain(|Offer { extension, .. }| only.as_ref().is_none_or(|key| extension.config.key() == *key));
        if prompts.is_empty() {
            return self.say("There are no prompts.");
        }
        let rows = prompts.iter().map(|Offer { extension, prompt }| {
            let name = Line::of(theme.accent, &prompt.name).and(theme.dim, format!(" {}", extension.config.key()));
            (name, prompt.description.as_str())
        });
        self.show(&text::columns(&rows.collect::<Vec<_>>(), screen::width()))
    }

    pub(super) fn use_prompt(&mut self, arguments: &str, cancel: &Cancel) -> Result<Next> {
        let words = shlex::split(arguments).unwrap_or_default();
        let (name, words) = words.split_first().ok_or_else(|| usage("/prompt"))?;
        let found = self.prompts(cancel).into_iter().find(|offer| offer.prompt.name == *name);
        let offer =
            found.ok_or_else(|| Error::not_found(format_args!("there is no prompt `{name}`; /prompts lists them")))?;
        if words.iter().any(|word| word == "--info") {
            return self.describe(&offer.prompt);
        }
        let pairs = words.iter().map(|word| word.split_once('=').map(|(key, value)| (key.into(), value.into())));
        let arguments: BTreeMap<_, _> = pairs.collect::<Option<_>>().ok_or_else(|| usage("/prompt"))?;
        let message = offer.message(arguments, cancel)?;
        self.terminal.view().said(&message.text());
        Ok(Next::Send(message))
    }

    fn prompts(&self, cancel: &Cancel) -> Vec<Offer> {
        let scope = self.agent.scope();
        prompts::all(scope, cancel, &mut |warning| scope.warn(warning))
    }

    fn describe(&self, prompt: &Prompt) -> Result<Next> {
        let theme = self.terminal.theme();
        let arguments = prompt.arguments.iter().map(|argument| {
            let note = if argument.required { "" } else { " (optional)" };
            (Line::of(theme.cyan, format!("  {}=", argument.name)).and(theme.dim, note), argument.description.as_str())
        });
        let title = (Line::of(theme.accent, &prompt.name), prompt.description.as_str());
        self.show(&text::columns(&[title].into_iter().chain(arguments).collect::<Vec<_>>(), screen::width()))
    }
}
