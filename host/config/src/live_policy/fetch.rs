//! Fetching the live policy into the cache: at once, or again and again in the background.

use std::sync::Arc;
use std::time::Duration;

use brant_base::http::{self, Http};
use brant_base::{Cancel, artifact, files};
use brant_sdk::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use reqwest::Url;

use super::{Document, LivePolicy};

/// The most that a published policy may have.
pub const MAX_BYTES: u64 = 1 << 20;
const SILENCE: Duration = Duration::from_secs(10);
/// The time between tries that fail. No sleep is longer, as a sleep does not count while the machine is suspended.
const LONGEST_SLEEP: SignedDuration = SignedDuration::from_secs(30);

impl LivePolicy {
    /// Puts the server's policy in the cache, unless it is forged or older than one that was here before.
    pub fn fetch(&self, http: &Http) -> Result<()> {
        let url = Url::parse(&self.url).context(&self.url)?;
        let place = http::shown(&url);
        let bytes = artifact::download(&url, MAX_BYTES, SILENCE, http, &Cancel::new());
        let bytes = bytes.context(format_args!("cannot fetch {place}"))?;
        let text = brant_sdk::text::decode(&bytes);

        let _lock = files::lock(&self.cache_file)?;
        let signed = self.open(&text, self.highest_serial()).context(format_args!("refused {place}"))?;
        // Readers take the serial before the cache, so in this order they never find the cache to be too old.
        for (file, contents) in [(&self.cache_file, &*text), (&self.serial_file, &signed.serial.to_string())] {
            if !files::read_text(file).is_ok_and(|stored| stored == contents) {
                files::write_atomic(file, contents)?;
            }
        }
        files::write_atomic(&self.fetched_file, Timestamp::now().to_string())
    }

    /// Has a thread fetch it whenever that is due, for as long as this is in use. Processes share one schedule.
    pub fn keep_fresh(self: &Arc<Self>, http: &Http) {
        self.watching.call_once(|| {
            let weak = Arc::downgrade(self);
            let http = http.clone();
            // Without the thread, the end of the grace period still forces a fetch.
            let _ = std::thread::Builder::new().spawn(move || {
                while let Some(pause) = weak.upgrade().map(|live| live.fetch_if_due(&http)) {
                    std::thread::sleep(pause.min(LONGEST_SLEEP).unsigned_abs());
                }
            });
        });
    }

    /// It gives the time until the next look.
    fn fetch_if_due(&self, http: &Http) -> SignedDuration {
        let age = self.fetched_at().map_or(SignedDuration::MAX, |time| Timestamp::now().duration_since(time));
        let period = self.period();
        if age < period {
            return period - age;
        }
        if let Err(error) = self.fetch(http) {
            tracing::warn!(message = ?error.message);
        }
        self.period()
    }

    /// A quarter of the `refresh` interval is left for the download.
    fn period(&self) -> SignedDuration {
        // The cache may be ahead of what is held, which an idle session does not take up.
        let latest = self.read_cache().map(Arc::new).ok().or_else(|| self.held());
        let refresh = latest.and_then(|signed| Some(signed.document.as_ref().ok()?.refresh));
        refresh.unwrap_or_else(|| Document::default().refresh).0 * 3 / 4
    }
}
