//! A recipe in a link: `BRAND://recipe?config=BASE64&key=value`, where the config is the unrendered recipe as JSON.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use brant_sdk::{Context, Error, Result};
use reqwest::Url;
use serde_json::Value;

use super::skeleton::Skeleton;
use super::{Origin, Template, Values, tags};

impl Template {
    /// A link that holds this recipe and these values.
    pub fn link(&self, scheme: &str, values: &Values) -> Result<String> {
        let cannot = |why: &str| Error::invalid(format_args!("{}: a link cannot hold this recipe: {why}", self.name()));
        let words = ["include", "extends", "import"];
        if words.iter().any(|word| tags::line_of(&self.text, &tags::find(&self.text), "{%", word).is_some()) {
            return Err(cannot("it needs other files; share its folder instead"));
        }
        let tree = Skeleton::verbatim(&self.name(), &self.text).parse().map_err(|problem| {
            cannot(&format!("it must be YAML before it is rendered, with every tag inside text ({problem})"))
        })?;
        let config = URL_SAFE_NO_PAD.encode(with_types(tree).to_string());
        let mut link = Url::parse(&format!("{scheme}://recipe")).context(scheme)?;
        link.query_pairs_mut().append_pair("config", &config).extend_pairs(values);
        // Only forms read `+` as a space.
        Ok(link.as_str().replace('+', "%20"))
    }

    pub(super) fn from_link(link: &str, working_dir: &Path) -> Result<Self> {
        let invalid = |why: &str| Error::invalid(format_args!("this is not a recipe's link: {why}"));
        let url = Url::parse(link.trim()).ok().filter(|url| url.host_str() == Some("recipe"));
        let url = url.ok_or_else(|| invalid("expected NAME://recipe?config=...; download a file to run it"))?;
        let mut values: Values = url.query_pairs().into_owned().collect();
        let config = values.remove("config").ok_or_else(|| invalid("it has no `config`"))?;
        // Older links have the standard alphabet, whose `+` has by now been read as a space.
        let config = config.trim_end_matches('=').replace([' ', '+'], "-").replace('/', "_");
        let tree = URL_SAFE_NO_PAD.decode(config).ok().and_then(|json| serde_json::from_slice::<Value>(&json).ok());
        let tree = tree.ok_or_else(|| invalid("its `config` is damaged; copy the whole link again"))?;
        Ok(Self { path: None, dir: working_dir.into(), text: format!("{tree:#}"), origin: Origin::Link, values })
    }
}

/// Gives the fields that goose reads as numbers and booleans their types back.
fn with_types(mut tree: Value) -> Value {
    const TYPED: [&str; 9] = [
        "timeout",
        "bundled",
        "enabled",
        "temperature",
        "max_turns",
        "max_retries",
        "timeout_seconds",
        "on_failure_timeout_seconds",
        "sequential_when_repeated",
    ];
    match &mut tree {
        Value::Array(items) => {
            for item in items.iter_mut() {
                *item = with_types(item.take());
            }
        }
        Value::Object(map) => {
            let is_free = |key: &str| matches!(key, "json_schema" | "values" | "envs" | "env" | "headers");
            for (key, value) in map.iter_mut().filter(|(key, _)| !is_free(key)) {
                let typed = if TYPED.contains(&key.as_str()) {
                    value.as_str().and_then(|text| text.parse().ok())
                } else {
                    None
                };
                *value = typed.unwrap_or_else(|| with_types(value.take()));
            }
        }
        _ => {}
    }
    tree
}
