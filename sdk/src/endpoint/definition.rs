//! The format of a provider file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::TokenCommand;
use crate::http::BaseUrl;
use crate::manifest::Setting;
use crate::sign_in::OAuthClient;
use crate::{Context, Error, Host, Result};

/// The keys whose values are not text, and which people quote all the same.
const NUMBERS: [&str; 3] = ["context_limit", "timeout_seconds", "refresh_interval"];
const FLAGS: [&str; 6] = ["requires_auth", "supports_streaming", "dynamic_models", "reasoning", "required", "secret"];

/// A provider as data. Unknown keys are left to the plugin, which finds them in [`Open::config`](crate::Open::config).
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Definition {
    /// The provider's id. By default the file's name.
    pub name: String,
    /// The format that the server speaks, which chooses the plugin: `openai`, `anthropic`, `ollama`, or one that an
    /// installed plugin lists. `_compatible` may follow.
    pub engine: String,
    /// Its name in menus.
    pub display_name: String,
    /// One line for menus.
    pub description: String,
    /// The address, with or without its scheme, `/v1` or the whole path. `${NAME}` stands for the value of a setting.
    ///
    /// [`BaseUrl`] reads it.
    pub base_url: String,
    /// Replaces the address's path.
    pub base_path: String,
    /// The name of the secret that holds the key. Child processes do not get that variable.
    pub api_key_env: String,
    /// The header for the key or token, if not the engine's usual one. In `authorization` it follows `Bearer`, unless
    /// it has a scheme of its own.
    pub auth_header: String,
    /// A secret with a bearer token, for when there is no key.
    pub bearer_token_env: String,
    /// A command that prints a token, for when there is neither.
    pub auth: Option<TokenCommand>,
    /// A sign-in with OAuth, for when there is none of these.
    pub oauth: Option<OAuthClient>,
    /// False if the server also works without a key.
    pub requires_auth: Option<bool>,
    /// More headers. Values may hold `${NAME}`; a header whose setting is not set is left out.
    pub headers: BTreeMap<String, String>,
    /// A secret with yet more headers, as `name=value,name=value` or as lines of `name: value`. It is not looked up in
    /// the keyring when the key is in the environment.
    pub headers_env: String,
    /// The header for the session's id, if not `agent-session-id`.
    pub session_id_header_override: Option<String>,
    /// The settings and secrets that `${NAME}` refers to, each as `{name, required, secret, default, description}`. One
    /// that is not listed is a plain setting, so list those that are secret.
    pub env_vars: Vec<Setting>,
    /// False asks for whole answers.
    pub supports_streaming: Option<bool>,
    /// Seconds of silence after which the host retries a reply.
    pub timeout_seconds: Option<u64>,
    /// False offers only `models`, and never asks the server for its list.
    pub dynamic_models: Option<bool>,
    /// Known models, the default first.
    pub models: Vec<DefinedModel>,
}

/// What a definition says of a model.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DefinedModel {
    /// What `--model` takes.
    pub name: String,
    /// The size of its context window in tokens. The host prefers it to the server's word.
    pub context_limit: Option<u64>,
    /// Whether it takes a thinking effort.
    pub reasoning: bool,
}

impl Definition {
    /// Reads a definition as people write it: null counts as absent, and numbers and flags may be quoted.
    pub fn read(json: &Value) -> Result<Self> {
        let Value::Object(fields) = tidy("", json) else { return Err(Error::invalid("expected a JSON object")) };
        Self::deserialize(&fields).map_err(|error| {
            // serde does not say where it was.
            let alone = |(key, value): &(&String, &Value)| Value::from_iter([((*key).clone(), (*value).clone())]);
            let culprit = fields.iter().find(|field| Self::deserialize(alone(field)).is_err());
            Error::invalid(format_args!("`{}`: {error}", culprit.map_or("", |(key, _)| key)))
        })
    }

    /// The settings and secrets that it reads, for [`ProviderInfo::keys`](crate::manifest::ProviderInfo::keys).
    pub fn keys(&self) -> Vec<Setting> {
        let key = |name: &str, secret, required| Setting { name: name.into(), secret, required, ..Setting::default() };
        let has_other_way = self.auth.is_some() || self.oauth.is_some() || !self.bearer_token_env.is_empty();
        let needs_key = self.requires_auth != Some(false) && !has_other_way;
        let mut all = vec![key(&self.api_key_env, true, needs_key)];
        all.extend(self.env_vars.iter().cloned());
        all.extend([&self.bearer_token_env, &self.headers_env].map(|name| key(name, true, false)));
        all.extend(variables(&self.base_url).map(|name| key(name, false, true)));
        all.extend(self.headers.values().flat_map(|value| variables(value)).map(|name| key(name, false, false)));
        if let Some(mut client) = self.oauth.clone() {
            let is_only_way = self.api_key_env.is_empty();
            all.extend(variables(&client.client_secret).map(|name| key(name, true, is_only_way)));
            all.extend(client.texts_mut().flat_map(|text| variables(text)).map(|name| key(name, false, is_only_way)));
        }
        let mut seen = vec![String::new()];
        all.retain(|key| (!seen.contains(&key.name)).then(|| seen.push(key.name.clone())).is_some());
        all
    }

    /// What it says of the model `name`.
    pub fn model(&self, name: &str) -> Option<&DefinedModel> {
        self.models.iter().find(|model| model.name == name)
    }

    pub(super) fn address(&self, host: &Host) -> Result<BaseUrl> {
        let fill = |template| match self.fill(host, template)? {
            Ok(text) => Ok(text),
            Err(name) => Err(Error::invalid(format_args!(
                "{name} is not set; export it, or run `{} config set {name} VALUE`",
                host.info()?.name
            ))),
        };
        // In `${HOST}/api/v1`, the user's value may already end in some of that path.
        let lead = variables(&self.base_url).next().filter(|name| self.base_url.starts_with(&format!("${{{name}}}")));
        let split = lead.map(|name| (name, self.base_url.split_at(name.len() + 3)));
        let mut address = match split.filter(|(_, (_, rest))| rest.is_empty() || rest.starts_with('/')) {
            Some((name, (variable, rest))) => BaseUrl::parse(&fill(variable)?).context(name)?.below(&fill(rest)?),
            None => BaseUrl::parse(&fill(&self.base_url)?).context("base_url")?,
        };
        if !self.base_path.is_empty() {
            address.path.clear();
        }
        Ok(address.below(&self.base_path))
    }

    pub(super) fn fill_headers(&self, host: &Host) -> Result<Vec<(String, String)>> {
        let mut headers = Vec::new();
        for (name, template) in &self.headers {
            headers.extend(self.fill(host, template)?.map(|value| (name.clone(), value)));
        }
        // A key in the environment must not make the keyring ask for a password on account of a rare option.
        let exported = |name: &str| !name.is_empty() && std::env::var_os(name).is_some();
        if self.headers_env.is_empty() || (exported(&self.api_key_env) && !exported(&self.headers_env)) {
            return Ok(headers);
        }
        let listed = host.secret(&self.headers_env)?.unwrap_or_default();
        // The vendors' own clients read the same variables as lines. A header's name holds neither mark.
        let (mark, end) = if listed.matches([':', '=']).next() == Some(":") { (':', '\n') } else { ('=', ',') };
        for pair in listed.split(end).filter(|pair| !pair.trim().is_empty()) {
            let forms = "name=value,name=value or be lines of `name: value`";
            let problem = || Error::invalid(format_args!("{} must look like {forms}", self.headers_env));
            let (name, value) = pair.split_once(mark).ok_or_else(problem)?;
            headers.push((name.trim().into(), value.trim().into()));
        }
        Ok(headers)
    }

    /// Fills in each `${NAME}`. The inner error is the first name that has no value.
    fn fill<'a>(&self, host: &Host, template: &'a str) -> Result<Result<String, &'a str>> {
        let mut text = template.to_owned();
        for name in variables(template) {
            let secret = name == self.api_key_env || self.env_vars.iter().any(|key| key.name == name && key.secret);
            let value = if secret { host.secret(name)? } else { host.setting(name)? };
            let Some(value) = value.filter(|value| !value.trim().is_empty()) else { return Ok(Err(name)) };
            text = text.replace(&format!("${{{name}}}"), value.trim());
        }
        Ok(Ok(text))
    }
}

/// The name in each `${NAME}`.
pub fn variables(template: &str) -> impl Iterator<Item = &str> {
    template.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// `key` is the one that holds `value`, or the list or map that it is in.
fn tidy(key: &str, value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let typed = |name: &str| key != "headers" && (NUMBERS.contains(&name) || FLAGS.contains(&name));
            let present = fields.iter().filter(|(name, value)| !(value.is_null() || typed(name) && *value == ""));
            present.map(|(name, value)| (name, tidy(if key == "headers" { key } else { name }, value))).collect()
        }
        Value::Array(_) if key == "scopes" => value.clone(),
        Value::Array(items) => items.iter().map(|item| tidy(key, item)).collect(),
        Value::String(name) if key == "models" => Value::from_iter([("name", name.as_str())]),
        Value::String(names) if key == "scopes" => names.split_whitespace().collect(),
        Value::String(text) if NUMBERS.contains(&key) || FLAGS.contains(&key) => {
            text.to_lowercase().parse().unwrap_or_else(|_| value.clone())
        }
        Value::Number(_) | Value::Bool(_) if ["headers", "default", "args"].contains(&key) => value.to_string().into(),
        _ => value.clone(),
    }
}
