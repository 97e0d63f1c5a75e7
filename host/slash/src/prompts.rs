//! The message templates that extensions offer.

use std::collections::BTreeMap;
use std::sync::Arc;

use brant_agent::Scope;
use brant_base::Cancel;
use brant_sdk::chat::{Media, Message, Part, Role};
use brant_sdk::mcp::{GetPrompt, Prompt};
use brant_sdk::{Content, Error, Result};
use brant_tools::Extension;

use crate::Effect;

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
