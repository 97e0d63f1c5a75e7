//! The entries of a policy's `extensions`: names, commands and addresses.

use std::collections::BTreeMap;

use brant_sdk::{Context, Error, Result};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::values::{ExtensionConfig, ExtensionKind};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct ExtensionPattern {
    text: String,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    /// A lone word is also the name of a plugin's extension.
    Command {
        variables: BTreeMap<String, String>,
        words: Vec<String>,
    },
    Address(Url),
}

impl TryFrom<String> for ExtensionPattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if text.starts_with("http://") || text.starts_with("https://") {
            return Ok(Self { form: Form::Address(Url::parse(&text).context(&text)?), text });
        }
        let mut words = shlex::split(&text).unwrap_or_default();
        let program = words.iter().position(|word| !word.contains('='));
        let program = program.ok_or_else(|| Error::invalid(format_args!("`{text}` is no name, command or address")))?;
        let split = |word: String| word.split_once('=').map(|(name, value)| (name.into(), value.into()));
        let variables = words.drain(..program).filter_map(split).collect();
        Ok(Self { text, form: Form::Command { variables, words } })
    }
}

impl From<ExtensionPattern> for String {
    fn from(pattern: ExtensionPattern) -> Self {
        pattern.text
    }
}

impl ExtensionPattern {
    /// Replaces each word of a command for which `replacement` gives another.
    pub(crate) fn replace_words(&mut self, replacement: impl Fn(&str) -> Option<String>) {
        let Form::Command { words, .. } = &mut self.form else { return };
        for word in words {
            if let Some(new) = replacement(word) {
                *word = new;
            }
        }
    }

    /// A server is judged by what would run or be reached, never by the name that its user gave it.
    pub fn allows(&self, extension: &ExtensionConfig) -> bool {
        match (&self.form, &extension.kind) {
            (Form::Command { .. }, ExtensionKind::Builtin) => {
                wildcard(&self.text.to_lowercase().replace(' ', ""), &extension.key())
            }
            (Form::Command { variables, words }, ExtensionKind::Stdio { cmd, args, envs, env_keys, .. }) => {
                let is_listed = |name, value: Option<&String>| {
                    variables.get(name).is_some_and(|allowed| allowed == "*" || Some(allowed) == value)
                };
                words.len() == args.len() + 1
                    && words.iter().zip([cmd].into_iter().chain(args)).all(|(pattern, word)| argument(pattern, word))
                    && envs.iter().all(|(name, value)| is_listed(name, Some(value)))
                    && env_keys.iter().all(|name| is_listed(name, None))
            }
            (Form::Address(pattern), ExtensionKind::StreamableHttp { uri, socket, .. }) => {
                // A variable or a socket could lead anywhere.
                socket.is_none() && !uri.contains('$') && Url::parse(uri).is_ok_and(|url| address(pattern, &url))
            }
            _ => false,
        }
    }
}

/// A `*` in an argument stands for part of one name: not an option, `..`, a deeper path or another source (`npm:x`).
fn argument(pattern: &str, word: &str) -> bool {
    const SEPARATORS: [char; 3] = ['/', '\\', ':'];
    let part = |(pattern, part): (&str, &str)| pattern == part || (part != ".." && wildcard(pattern, part));
    pattern.starts_with('-') == word.starts_with('-')
        && pattern.matches(SEPARATORS).eq(word.matches(SEPARATORS))
        && pattern.split(SEPARATORS).zip(word.split(SEPARATORS)).all(part)
}

fn address(pattern: &Url, url: &Url) -> bool {
    pattern.scheme() == url.scheme()
        && pattern.port_or_known_default() == url.port_or_known_default()
        && wildcard(pattern.host_str().unwrap_or_default(), url.host_str().unwrap_or_default())
        && wildcard(pattern.path(), url.path())
        && pattern.query().is_none_or(|query| wildcard(query, url.query().unwrap_or_default()))
}

/// Whether `text` is `pattern` with anything in place of each `*`.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((first, more)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = more.rsplit_once('*').unwrap_or(("", more));
    let rest = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    rest.and_then(|rest| middle.split('*').try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}
