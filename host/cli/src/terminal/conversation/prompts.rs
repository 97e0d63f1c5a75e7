//! `/prompts` and `/prompt`: the message templates that extensions offer.

use std::collections::BTreeMap;
use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_sdk::chat::{Media, Message, Part, Role};
use brant_sdk::mcp::{GetPrompt, Prompt};
use brant_sdk::{Content, Error, Result};
use brant_tools::Extension;

use super::commands::usage;
use super::{Conversation, Next};
use crate::terminal::screen;
use crate::terminal::text::{self, Line};

impl Conversation {
    pub(super) fn list_prompts(&mut self, arguments: &str, cancel: &Cancel) -> Result<Next> {
        let only = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
            [] => None,
            ["--extension", name] => Some(ExtensionConfig::key_of(name)),
            _ => return Err(usage("/prompts")),
        };
        let theme = self.terminal.theme();
        let mut prompts = self.prompts(cancel);
        prompts.retain(|(extension, _)| only.as_ref().is_none_or(|key| extension.config.key() == *key));
        if prompts.is_empty() {
            return self.say("There are no prompts.");
        }
        let rows = prompts.iter().map(|(extension, prompt)| {
            let name = Line::of(theme.accent, &prompt.name).and(theme.dim, format!(" {}", extension.config.key()));
            (name, prompt.description.as_str())
        });
        self.show(&text::columns(&rows.collect::<Vec<_>>(), screen::width()))
    }

    pub(super) fn use_prompt(&mut self, arguments: &str, cancel: &Cancel) -> Result<Next> {
        let words = shlex::split(arguments).unwrap_or_default();
        let (name, words) = words.split_first().ok_or_else(|| usage("/prompt"))?;
        let found = self.prompts(cancel).into_iter().find(|(_, prompt)| prompt.name == *name);
        let (extension, prompt) =
            found.ok_or_else(|| Error::not_found(format_args!("there is no prompt `{name}`; /prompts lists them")))?;
        if words.iter().any(|word| word == "--info") {
            return self.describe(&prompt);
        }
        let pairs = words.iter().map(|word| word.split_once('=').map(|(key, value)| (key.into(), value.into())));
        let arguments: BTreeMap<_, _> = pairs.collect::<Option<_>>().ok_or_else(|| usage("/prompt"))?;
        if let Some(missing) = prompt.arguments.iter().find(|it| it.required && !arguments.contains_key(&it.name)) {
            return Err(Error::invalid(format_args!("`{name}` needs {}=VALUE", missing.name)));
        }
        let messages = extension.backend.get_prompt(&GetPrompt { name: name.clone(), arguments }, cancel)?;
        let parts = messages.into_iter().filter_map(|message| part(message.content)).collect();
        let message = Message { role: Role::User, parts };
        self.terminal.view().said(&message.text());
        Ok(Next::Send(message))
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

    /// An extension that fails costs only its own prompts.
    fn prompts(&self, cancel: &Cancel) -> Vec<(Arc<Extension>, Prompt)> {
        let scope = self.agent.scope();
        let mut all = Vec::new();
        for extension in scope.extensions.running() {
            match extension.backend.prompts(cancel) {
                Ok(prompts) => all.extend(prompts.into_iter().map(|prompt| (extension.clone(), prompt))),
                Err(error) => scope.warn(format_args!("extension `{}`: {error}", extension.config.key())),
            }
        }
        all
    }
}

fn part(content: Content) -> Option<Part> {
    match content {
        Content::Text { text, .. } => Some(Part::text(text)),
        Content::Resource { resource } => resource.text.map(Part::text),
        Content::ResourceLink(resource) => Some(Part::text(resource.uri)),
        Content::Image { data, mime_type } => Some(Part::Image(Media { data, mime_type, name: None })),
        _ => None,
    }
}
