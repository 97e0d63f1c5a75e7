//! The message templates that extensions offer.

use std::collections::BTreeMap;
use std::sync::Arc;

use brant_agent::{Agent, Scope};
use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_sdk::chat::{Media, Message, Part, Role};
use brant_sdk::mcp::{GetPrompt, Prompt};
use brant_sdk::{Content, Error, Result};
use brant_tools::Extension;

use crate::Effect;
use crate::effect::misuse;

pub const LIST_USAGE: &str = "[--extension NAME]";
pub const SEND_USAGE: &str = "NAME [--info] [K=V]...";

/// A prompt, and the extension that has it.
pub struct Offer {
    pub extension: Arc<Extension>,
    pub prompt: Prompt,
}

/// An extension that fails costs only its own prompts, and `warn` is told why.
pub fn all(scope: &Scope, cancel: &Cancel, warn: &mut dyn FnMut(String)) -> Vec<Offer> {
    let mut all = Vec::new();
    for extension in scope.extensions.running() {
        match extension.backend.prompts(cancel) {
            Ok(prompts) => all.extend(prompts.into_iter().map(|prompt| Offer { extension: extension.clone(), prompt })),
            Err(error) => warn(format!("extension `{}`: {error}", extension.config.key())),
        }
    }
    all
}

/// None if no prompt is called `name`. `rest` is `KEY=VALUE` pairs, or else the value of its first argument.
pub(crate) fn run(scope: &Scope, name: &str, rest: &str, cancel: &Cancel) -> Result<Option<Effect>> {
    let offers = all(scope, cancel, &mut |warning| scope.warn(warning));
    let Some(offer) = offers.iter().find(|offer| offer.prompt.name.to_lowercase() == name) else { return Ok(None) };
    let arguments = &offer.prompt.arguments;
    let pair = |word: &String| {
        let (key, value) = word.split_once('=').filter(|(key, _)| arguments.iter().any(|known| known.name == *key))?;
        Some((key.into(), value.into()))
    };
    let pairs = shlex::split(rest).and_then(|words| words.iter().map(pair).collect());
    let message = match (pairs, arguments.iter().find(|argument| argument.required).or(arguments.first())) {
        (Some(pairs), _) => offer.message(pairs, cancel)?,
        (None, Some(first)) => offer.message([(first.name.clone(), rest.into())].into(), cancel)?,
        (None, None) => {
            let mut message = offer.message(BTreeMap::new(), cancel)?;
            message.parts.push(Part::text(rest));
            message
        }
    };
    Ok(Some(Effect::Send { notice: String::new(), message }))
}

/// `/prompts`.
pub fn list(agent: &mut Agent, arguments: &str, cancel: &Cancel) -> Result<Effect> {
    let only = match arguments.split_whitespace().collect::<Vec<_>>()[..] {
        [] => None,
        ["--extension", name] => Some(ExtensionConfig::key_of(name)),
        _ => return Err(misuse("/prompts", LIST_USAGE)),
    };
    let scope = agent.scope();
    let mut rows = Vec::new();
    for Offer { extension, prompt } in all(scope, cancel, &mut |warning| scope.warn(warning)) {
        let key = extension.config.key();
        if only.as_ref().is_none_or(|only| *only == key) {
            rows.push((format!("{} {key}", prompt.name), prompt.description));
        }
    }
    Ok(if rows.is_empty() { Effect::Say("There are no prompts.".into()) } else { Effect::Table(rows) })
}

/// `/prompt`.
pub fn send(agent: &mut Agent, arguments: &str, cancel: &Cancel) -> Result<Effect> {
    let words = shlex::split(arguments).unwrap_or_default();
    let (name, words) = words.split_first().ok_or_else(|| misuse("/prompt", SEND_USAGE))?;
    let scope = agent.scope();
    let found = all(scope, cancel, &mut |warning| scope.warn(warning)).into_iter().find(|it| it.prompt.name == *name);
    let offer =
        found.ok_or_else(|| Error::not_found(format_args!("there is no prompt `{name}`; /prompts lists them")))?;
    if words.iter().any(|word| word == "--info") {
        return Ok(describe(offer.prompt));
    }
    let pairs = words.iter().map(|word| word.split_once('=').map(|(key, value)| (key.into(), value.into())));
    let arguments = pairs.collect::<Option<_>>().ok_or_else(|| misuse("/prompt", SEND_USAGE))?;
    Ok(Effect::Send { notice: String::new(), message: offer.message(arguments, cancel)? })
}

fn describe(prompt: Prompt) -> Effect {
    let mut rows = vec![(prompt.name, prompt.description)];
    for argument in prompt.arguments {
        let note = if argument.required { "" } else { " (optional)" };
        rows.push((format!("  {}={note}", argument.name), argument.description));
    }
    Effect::Table(rows)
}

impl Offer {
    /// The prompt with these arguments, as a message of the user's.
    pub fn message(&self, arguments: BTreeMap<String, String>, cancel: &Cancel) -> Result<Message> {
        let name = self.prompt.name.clone();
        if let Some(missing) = self.prompt.arguments.iter().find(|it| it.required && !arguments.contains_key(&it.name))
        {
            return Err(Error::invalid(format_args!("`{name}` needs {}=VALUE", missing.name)));
        }
        let messages = self.extension.backend.get_prompt(&GetPrompt { name, arguments }, cancel)?;
        let parts: Vec<_> = messages.into_iter().filter_map(|message| part(message.content)).collect();
        if parts.is_empty() {
            return Err(Error::other(format_args!("the prompt `{}` is empty", self.prompt.name)));
        }
        Ok(Message { role: Role::User, parts })
    }

    pub(crate) fn usage(&self) -> String {
        // A skill takes the rest of the line, and may say what that should be.
        if let [only] = &self.prompt.arguments[..]
            && only.name == "arguments"
        {
            return if only.description.is_empty() { "[TEXT]".into() } else { only.description.clone() };
        }
        let mut words = Vec::new();
        for argument in &self.prompt.arguments {
            let pair = format!("{}=...", argument.name);
            words.push(if argument.required { pair } else { format!("[{pair}]") });
        }
        if words.is_empty() { "[TEXT]".into() } else { words.join(" ") }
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
