//! What is known of a model without asking its server: a snapshot that is built in, and a live list over it.

mod live;
mod name;
mod price;
mod snapshot;

use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::Result;
use brant_sdk::provider::ModelFacts;

use self::live::{Listed, LiveList};
pub use self::price::Price;
use self::snapshot::Row;

pub struct Catalogue {
    row: Row,
    live: LiveList,
}

impl Catalogue {
    /// Reads no file and fetches nothing yet.
    pub fn new(app: &App, settings: &Settings, provider: &str, model: &str) -> Result<Self> {
        Ok(Self { row: snapshot::find(provider, model), live: LiveList::new(app, settings, model)? })
    }

    /// For the provider's plugin. They stay the same all session, as a change would cost the cached prefix.
    pub fn facts(&self) -> &ModelFacts {
        &self.row.facts
    }

    /// Whether the model is known to be text-only at this very provider.
    pub fn lacks_pictures(&self) -> bool {
        self.row.is_providers_own && self.row.takes_pictures == Some(false)
    }

    pub fn price(&self) -> Option<Price> {
        self.choose(self.row.price, |listed| listed.price)
    }

    pub fn context_limit(&self) -> Option<u64> {
        self.choose(self.row.facts.context_limit, |listed| listed.context_limit)
    }

    /// As [`price`](Self::price), but waits for the live list if the price is to come from there.
    pub fn wait_for_price(&self, cancel: &Cancel) -> Result<Option<Price>> {
        if self.row.price.is_none() || self.live.is_users_choice {
            self.live.fetch_if_unpriced(cancel)?;
        }
        Ok(self.price())
    }

    /// The brand's live list is one gateway's, so it gives way to a fact about the provider in use.
    fn choose<T>(&self, built_in: Option<T>, live: impl Fn(Listed) -> Option<T>) -> Option<T> {
        if built_in.is_some() && self.row.is_providers_own && !self.live.is_users_choice {
            return built_in;
        }
        live(self.live.listed()).or(built_in)
    }
}
