//! The size of a model's context window, from the best source so far.

use std::sync::Mutex;

use brant_base::sync::lock;
use brant_context::event::LimitSource;

const GUESS: u64 = 128_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub tokens: u64,
    pub source: LimitSource,
}

/// None until a source has answered, or all have been asked.
#[derive(Default)]
pub(super) struct KnownLimit(Mutex<Option<Limit>>);

impl KnownLimit {
    pub fn set(&self, tokens: u64, source: LimitSource) {
        *lock(&self.0) = Some(Limit { tokens, source });
    }

    /// The limit as far as it is known without asking anyone.
    pub fn so_far(&self) -> Limit {
        lock(&self.0).unwrap_or(Limit { tokens: GUESS, source: LimitSource::Guess })
    }

    /// The limit, asking `look_up` the first time that there is none.
    pub fn settle(&self, look_up: impl FnOnce() -> Option<Limit>) -> Limit {
        let known = *lock(&self.0);
        known.unwrap_or_else(|| {
            let limit = look_up().filter(|limit| limit.tokens > 0).unwrap_or_else(|| self.so_far());
            *lock(&self.0).get_or_insert(limit)
        })
    }

    /// An overflow has shown the true size. It replaces any other figure, but for a smaller one that the user set.
    pub fn learn(&self, tokens: u64) {
        let known = self.so_far();
        if tokens > 0 && (known.source != LimitSource::Setting || tokens < known.tokens) {
            self.set(tokens, LimitSource::OverflowError);
        }
    }
}
