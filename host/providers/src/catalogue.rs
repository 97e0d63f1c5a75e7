//! Prices and context sizes from a catalogue in the format of OpenRouter's model list, kept in a cache file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::http::{self, Http};
use brant_base::sync::lock;
use brant_base::{Cancel, files};
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::chat::Usage;
use brant_sdk::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const URL_KEY: &str = "PRICE_CATALOGUE";
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BYTES: usize = 16 << 20;

/// US dollars for one token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub price: Option<Price>,
    pub context_limit: Option<u64>,
}

/// What the catalogue says of one model.
pub struct Lookup {
    key: String,
    file: PathBuf,
    http: Http,
    /// None if fetching is turned off.
    url: Option<String>,
    /// The user named the address, rather than the brand.
    asked_for: bool,
    /// None until the cache has been read.
    facts: Arc<Mutex<Option<Facts>>>,
    refreshed: std::sync::Once,
}

impl Price {
    /// The price that a provider's definition gives for `model`, if it is in dollars.
    pub fn defined(definition: &Value, model: &str) -> Option<Self> {
        let entry = definition["models"].as_array()?.iter().find(|entry| entry["name"] == model)?;
        let in_dollars = entry["currency"].as_str().is_none_or(|it| it == "$" || it.eq_ignore_ascii_case("USD"));
        let input = rate(&entry["input_token_cost"])?;
        let output = rate(&entry["output_token_cost"])?;
        in_dollars.then_some(Self { input, output, cache_read: None, cache_write: None })
    }

    pub fn of(&self, usage: &Usage) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cache_read_tokens).saturating_sub(usage.cache_write_tokens);
        fresh as f64 * self.input
            + usage.cache_read_tokens as f64 * self.cache_read.unwrap_or(self.input)
            + usage.cache_write_tokens as f64 * self.cache_write.unwrap_or(self.input)
            + usage.output_tokens as f64 * self.output
    }
}

impl Lookup {
    /// Reads and fetches nothing yet.
    pub fn new(app: &App, settings: &Settings, model: &str) -> Result<Self> {
        let offline = settings.flag("OFFLINE")?;
        let url = settings.text(URL_KEY).filter(|url| url.contains("://"));
        let asked_for = url.as_ref().is_some_and(|url| app.brand.defaults.values().all(|default| default != url));
        Ok(Self {
            key: key(model),
            file: app.paths.own.state.join("model-catalogue.json"),
            http: app.http.clone(),
            url: if asked_for || !offline { url } else { None },
            asked_for,
            facts: Arc::default(),
            refreshed: std::sync::Once::new(),
        })
    }

    /// What the cache says now. A stale cache is refreshed in the background, for later turns,
    /// but not by a process that has so far talked to this machine alone.
    pub fn facts(&self) -> Facts {
        let known = *lock(&self.facts).get_or_insert_with(|| self.cached());
        if self.asked_for || self.http.has_left_this_machine() {
            self.refreshed.call_once(|| drop(self.refresh().map(|work| brant_base::cancel::runtime().spawn(work))));
        }
        known
    }

    /// As [`facts`](Self::facts), but waits for the catalogue if the cache has no price.
    pub fn facts_with_price(&self, cancel: &Cancel) -> Result<Facts> {
        if let Some(work) = self.refresh()
            && self.cached().price.is_none()
        {
            cancel.wait(work)?.context("cannot fetch the price catalogue")?;
        }
        Ok(self.facts())
    }

    fn cached(&self) -> Facts {
        let bytes = std::fs::read(&self.file).unwrap_or_default();
        let all: BTreeMap<&str, Facts> = serde_json::from_slice(&bytes).unwrap_or_default();
        all.get(self.key.as_str()).copied().unwrap_or_default()
    }

    /// The work of fetching, if the cache is stale and there is an address.
    fn refresh(&self) -> Option<impl Future<Output = Result<()>> + use<>> {
        let age =
            std::fs::metadata(&self.file).and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age <= MAX_AGE) {
            return None;
        }
        let url = self.url.clone()?;
        let http = self.http.clone();
        let file = self.file.clone();
        let key = self.key.clone();
        let facts = self.facts.clone();
        Some(async move {
            let all = fetch(&http, &url).await?;
            *lock(&facts) = Some(all.get(&key).copied().unwrap_or_default());
            // The cache only saves time, so a home that cannot be written to is no failure.
            let _ = files::write_atomic(&file, serde_json::to_vec(&all)?);
            Ok(())
        })
    }
}

async fn fetch(client: &Http, url: &str) -> Result<BTreeMap<String, Facts>> {
    #[derive(Deserialize)]
    struct List {
        data: Vec<Listed>,
    }
    #[derive(Deserialize)]
    struct Listed {
        id: String,
        #[serde(default)]
        context_length: Value,
        #[serde(default)]
        pricing: Value,
    }
    let explain = |error| http::explain(&error);
    let request = client.client()?.get(url).timeout(TIMEOUT).build().map_err(explain)?;
    let mut response = client.send(request, None).await?.error_for_status().map_err(explain)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        body.extend(chunk);
        if body.len() > MAX_BYTES {
            return Err(Error::invalid(format_args!("it is over {} MB", MAX_BYTES >> 20)));
        }
    }
    let mut listed = serde_json::from_slice::<List>(&body)?.data;
    // Where a dated snapshot and its alias share a key, the alias, which is shorter, comes last and stands.
    listed.sort_by_key(|model| std::cmp::Reverse(model.id.len()));
    let facts = |model: &Listed| Facts { price: price(&model.pricing), context_limit: model.context_length.as_u64() };
    Ok(listed.iter().map(|model| (key(&model.id), facts(model))).collect())
}

/// Prices are decimal strings. A router whose price depends on where it sends a request has `-1`.
fn price(pricing: &Value) -> Option<Price> {
    let rate = |name: &str| rate(&pricing[name]);
    let cache_read = rate("input_cache_read");
    let cache_write = rate("input_cache_write");
    Some(Price { input: rate("prompt")?, output: rate("completion")?, cache_read, cache_write })
}

fn rate(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|rate| rate.is_finite() && *rate >= 0.0)
}

/// One spelling for a model that vendors and gateways name in several: without the vendor, the region and the date.
fn key(name: &str) -> String {
    let name = name.rsplit('/').next().unwrap_or_default().to_lowercase();
    let mut name = name.trim_start_matches("databricks-").trim_end_matches("-latest");
    // Bedrock writes `us.anthropic.claude-x-20250101-v1:0`.
    while let Some((_, rest)) = name.split_once('.').filter(|(word, _)| word.bytes().all(|c| c.is_ascii_alphabetic())) {
        name = rest;
    }
    let name = name.trim_end_matches("-v1:0").replace(['.', '@'], "-");
    let words: Vec<_> = name.split('-').collect();
    let digits = |word: &str, count| word.len() == count && word.bytes().all(|c| c.is_ascii_digit());
    match words.as_slice() {
        [rest @ .., date] if digits(date, 8) => rest.join("-"),
        [rest @ .., year, month, day] if digits(year, 4) && digits(month, 2) && digits(day, 2) => rest.join("-"),
        _ => name,
    }
}

#[test]
fn vendors_names_meet_the_catalogues() {
    for (used, listed) in [
        ("gpt-4.1-2025-04-14", "openai/gpt-4.1"),
        ("claude-sonnet-4-5-20250929", "anthropic/claude-sonnet-4.5"),
        ("claude-sonnet-4-5@20250929", "anthropic/claude-sonnet-4.5"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic/claude-sonnet-4.5"),
        ("databricks-claude-sonnet-4-5", "anthropic/claude-sonnet-4.5"),
        ("models/Gemini-2.5-Pro", "google/gemini-2.5-pro"),
    ] {
        assert_eq!(key(used), key(listed));
    }
    assert_ne!(key("gpt-4.1"), key("openai/gpt-4.1-mini"));
    assert_ne!(key("qwen3:8b"), key("qwen/qwen3-8b"));
    assert_ne!(key("qwen/qwen3-8b:free"), key("qwen/qwen3-8b"));
}
