//! Prices and context sizes from a list in the format of OpenRouter's, kept in a cache file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::http::{self, Http};
use brant_base::sync::lock;
use brant_base::{Cancel, files};
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::name::key;
use super::price::{Price, Rates, rate};

const URL_KEY: &str = "PRICE_CATALOGUE";
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const TIMEOUT: Duration = Duration::from_secs(20);
/// Limit: the price catalogue, in bytes. Past it: it is not used.
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Listed {
    pub price: Option<Price>,
    pub context_limit: Option<u64>,
}

/// What the list says of one model.
pub struct LiveList {
    key: String,
    file: PathBuf,
    http: Http,
    /// None if fetching is turned off.
    url: Option<String>,
    /// The user named the address, rather than the brand.
    pub is_users_choice: bool,
    /// None until the cache has been read.
    facts: Arc<Mutex<Option<Listed>>>,
    refreshed: std::sync::Once,
}

impl LiveList {
    /// Reads and fetches nothing yet.
    pub fn new(app: &App, settings: &Settings, model: &str) -> Result<Self> {
        let offline = settings.flag("OFFLINE")?;
        let url = settings.text(URL_KEY).filter(|url| url.contains("://"));
        let is_users_choice = url.as_ref().is_some_and(|url| app.brand.defaults.values().all(|default| default != url));
        Ok(Self {
            key: key(model),
            file: app.paths.own.state.join("model-catalogue.json"),
            http: app.http.clone(),
            url: if is_users_choice || !offline { url } else { None },
            is_users_choice,
            facts: Arc::default(),
            refreshed: std::sync::Once::new(),
        })
    }

    /// What the cache says now. A stale cache is refreshed in the background, for later turns,
    /// but not by a process that has so far talked to this machine alone.
    pub fn listed(&self) -> Listed {
        let known = *lock(&self.facts).get_or_insert_with(|| self.cached());
        if self.is_users_choice || self.http.has_left_this_machine() {
            self.refreshed.call_once(|| drop(self.refresh().map(|work| brant_base::cancel::runtime().spawn(work))));
        }
        known
    }

    /// Waits for the list if the cache has no price.
    pub fn fetch_if_unpriced(&self, cancel: &Cancel) -> Result<()> {
        if let Some(work) = self.refresh()
            && self.cached().price.is_none()
        {
            cancel.wait(work)?.context("cannot fetch the price catalogue")?;
        }
        Ok(())
    }

    fn cached(&self) -> Listed {
        let bytes = std::fs::read(&self.file).unwrap_or_default();
        let all: BTreeMap<&str, Listed> = serde_json::from_slice(&bytes).unwrap_or_default();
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

async fn fetch(client: &Http, url: &str) -> Result<BTreeMap<String, Listed>> {
    #[derive(Deserialize)]
    struct List {
        data: Vec<Model>,
    }
    #[derive(Deserialize)]
    struct Model {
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
    let facts = |model: &Model| Listed { price: price(&model.pricing), context_limit: model.context_length.as_u64() };
    Ok(listed.iter().map(|model| (key(&model.id), facts(model))).collect())
}

/// Prices are decimal strings. A router whose price depends on where it sends a request has `-1`.
fn price(pricing: &Value) -> Option<Price> {
    let rate = |name: &str| rate(&pricing[name]);
    let cache_read = rate("input_cache_read");
    let cache_write = rate("input_cache_write");
    let rates = Rates { input: rate("prompt")?, output: rate("completion")?, cache_read, cache_write };
    Some(Price { rates, long_prompt: None })
}
