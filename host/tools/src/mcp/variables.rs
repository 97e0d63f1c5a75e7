//! Filling in the variables of a server's entry: `${NAME}` and `${NAME:-default}`.

use std::collections::BTreeMap;

use brant_sdk::{Error, Result};

use crate::ToolSetup;

/// An entry's own variables come first, and then the environment.
pub struct Variables<'a> {
    setup: &'a ToolSetup,
    pub own: BTreeMap<String, String>,
}

impl<'a> Variables<'a> {
    pub fn of(setup: &'a ToolSetup, envs: &BTreeMap<String, String>, keys: &[String]) -> Result<Self> {
        let mut secrets = Self { setup, own: BTreeMap::new() };
        for name in keys.iter().filter(|name| envs.get(*name).is_none_or(|value| value.contains("${"))) {
            secrets.own.insert(name.clone(), secret(setup, name)?);
        }
        let mut own = secrets.own.clone();
        for (name, value) in envs {
            let value = secrets.fill_for_child(value);
            setup.app.secrets.mask_if_secret(name, &value);
            own.insert(name.clone(), value);
        }
        Ok(Self { setup, own })
    }

    /// For an address, a header or a folder, where `$NAME` counts too if it is the entry's own.
    pub fn fill(&self, text: &str) -> Result<String> {
        let (filled, missing) = self.substitute(text, true);
        match missing.first() {
            Some(name) => Err(Error::invalid(format_args!(
                "`${{{name}}}` has no value; list it under `env_keys` or `envs`, or export it"
            ))),
            None => Ok(filled),
        }
    }

    /// For a child's command and variables. What has no value stays, as it may be meant for a shell.
    pub fn fill_for_child(&self, text: &str) -> String {
        let (filled, missing) = self.substitute(text, false);
        for name in missing.into_iter().filter(|name| is_name(name)) {
            self.setup.user.warn(format_args!("`${{{name}}}` has no value, so an MCP server gets it as it is written"));
        }
        filled
    }

    /// The text, and the names in braces that have no value. A value is never searched for further variables.
    fn substitute<'t>(&self, text: &'t str, takes_bare_names: bool) -> (String, Vec<&'t str>) {
        let mut filled = String::new();
        let mut missing = Vec::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            filled += before;
            let found = match in_braces(after) {
                Some((inner, tail)) => {
                    let value = self.value(inner, takes_bare_names);
                    if value.is_none() {
                        missing.push(inner);
                    }
                    value.map(|value| (value, tail))
                }
                None => {
                    let (name, tail) = after.split_at(after.find(|c| !is_in_name(c)).unwrap_or(after.len()));
                    self.own.get(name).filter(|_| takes_bare_names).map(|value| (value.clone(), tail))
                }
            };
            let (value, tail) = found.unwrap_or(("$".into(), after));
            filled += &value;
            rest = tail;
        }
        (filled + rest, missing)
    }

    /// What `NAME` or `NAME:-default` stands for.
    fn value(&self, inner: &str, takes_bare_names: bool) -> Option<String> {
        let Some((name, default)) = inner.split_once(":-") else { return self.lookup(inner.trim()) };
        let value = self.lookup(name.trim()).filter(|value| !value.is_empty());
        // A default may name one more variable, as in `${A:-${B}}`.
        let is_nested_deeply = default.matches(":-").count() > 1;
        value.or_else(|| (!is_nested_deeply).then(|| self.substitute(default, takes_bare_names).0))
    }

    fn lookup(&self, name: &str) -> Option<String> {
        if let Some(value) = self.own.get(name) {
            return Some(value.clone());
        }
        let value = is_name(name).then(|| std::env::var(name).ok())??;
        self.setup.app.secrets.mask_if_secret(name, &value);
        Some(value)
    }
}

pub fn secret(setup: &ToolSetup, name: &str) -> Result<String> {
    setup.app.secrets.get(name)?.ok_or_else(|| {
        let brand = &setup.app.brand.name;
        Error::not_found(format_args!("the secret {name} is not set; export it, or run `{brand} secret set {name}`"))
    })
}

/// What is within the braces that `text` starts with, and what follows them.
fn in_braces(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('{')?;
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 0 => return Some((&text[..at], &text[at + 1..])),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_in_name)
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
