//! Fetching the live policy into the cache: at once, or again and again in the background.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brant_base::http::{self, Http};
use brant_base::sync::lock;
use brant_base::{Cancel, artifact, files};
use brant_sdk::{Context, ErrorKind, Result};
use jiff::{SignedDuration, Timestamp};
use reqwest::Url;

use super::{Document, LivePolicy, Signed};

/// Limit: a live policy, as published, in bytes. Past it: refused.
pub const MAX_BYTES: u64 = 1 << 20;
const FETCH_TIME: Duration = Duration::from_secs(10);
/// For so long, a process that is starting has the machine to itself.
const HEAD_START: Duration = Duration::from_millis(100);
/// The time between tries that fail. No sleep is longer, as a sleep does not count while the machine is suspended.
const LONGEST_SLEEP: SignedDuration = SignedDuration::from_secs(30);

impl LivePolicy {
    /// Puts the server's policy in the cache, unless it is forged or older than one that was here before.
    pub fn fetch(&self, http: &Http) -> Result<()> {
        let url = Url::parse(&self.url).context(&self.url)?;
        let place = http::shown(&url);
        let bytes = artifact::download(&url, MAX_BYTES, Some(FETCH_TIME), http, &Cancel::new());
        // A fault of the connection names the address by itself.
        let bytes = if bytes.as_ref().is_err_and(|error| error.kind == ErrorKind::Transient) {
            bytes
        } else {
            bytes.context(&place)
        }?;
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
                std::thread::sleep(HEAD_START);
                while let Some(pause) = weak.upgrade().map(|live| live.fetch_if_due(&http)) {
                    std::thread::sleep(pause.min(LONGEST_SLEEP).unsigned_abs());
                }
            });
        });
    }

    /// Waits for a fetch if the policy is older than its `refresh`, as it is after a pause. Otherwise a run that is
    /// shorter than a fetch would never be bound by a change. Once a try has failed, nobody waits for the next.
    pub fn catch_up(&self, http: &Http) {
        let is_behind = || self.age() > refresh_of(self.held()) && !self.has_failed.load(Ordering::SeqCst);
        if !is_behind() {
            return;
        }
        let _one_at_a_time = lock(&self.fetching);
        if is_behind() {
            self.try_fetch(http);
        }
    }

    /// It gives the time until the next look.
    fn fetch_if_due(&self, http: &Http) -> SignedDuration {
        let _one_at_a_time = lock(&self.fetching);
        let age = self.age();
        let period = self.period();
        if age < period {
            return period - age;
        }
        self.try_fetch(http);
        self.period()
    }

    fn try_fetch(&self, http: &Http) {
        let outcome = self.fetch(http);
        self.has_failed.store(outcome.is_err(), Ordering::SeqCst);
        if let Err(error) = outcome {
            tracing::warn!(message = ?error.message);
        }
    }

    fn age(&self) -> SignedDuration {
        self.fetched_at().map_or(SignedDuration::MAX, |time| Timestamp::now().duration_since(time))
    }

    /// A quarter of the `refresh` interval is left for the download.
    fn period(&self) -> SignedDuration {
        // The cache may be ahead of what is held, which an idle session does not take up.
        let is_ahead = self.held().is_none_or(|held| held.serial < self.highest_serial());
        let cached = if is_ahead { self.read_cache().ok().map(Arc::new) } else { None };
        refresh_of(cached.or_else(|| self.held())) * 3 / 4
    }
}

fn refresh_of(signed: Option<Arc<Signed>>) -> SignedDuration {
    let written = signed.and_then(|signed| Some(signed.document.as_ref().ok()?.refresh));
    written.unwrap_or_else(|| Document::default().refresh).0
}
