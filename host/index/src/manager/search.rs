//! Searching every index.

use brant_sdk::{Error, ErrorKind, Result};
use serde::Serialize;

use super::Manager;
use crate::cache::Listing;
use crate::index::Index;

#[derive(Serialize)]
pub struct Hit {
    #[serde(flatten)]
    pub listing: Listing,
    pub index: String,
}

/// What went wrong with one index. The others are searched all the same.
pub enum Trouble {
    /// An earlier catalogue stood in.
    Stale(String),
    Failed(Error),
}

impl Manager<'_> {
    /// What has every word of `text` in its name or description. With `refresh`, no earlier catalogue will do.
    pub fn search(&self, text: &str, refresh: bool, report: &mut dyn FnMut(Trouble)) -> Result<Vec<Hit>> {
        let words = Vec::from_iter(text.split_whitespace().map(str::to_lowercase));
        let mut hits = Vec::new();
        for index in self.indexes().usable()? {
            match self.search_one(&index, &words, refresh, report) {
                Ok(found) => hits.extend(found.into_iter().map(|listing| Hit { listing, index: index.name.clone() })),
                Err(error) => report(Trouble::Failed(error)),
            }
        }
        // The very name first, then names with more of the words. The sort keeps the rest in the order of their names.
        hits.sort_by_cached_key(|Hit { listing: Listing { name, .. }, .. }| {
            (!words.contains(name), words.iter().filter(|word| !name.contains(*word)).count())
        });
        Ok(hits)
    }

    fn search_one(
        &self,
        index: &Index,
        words: &[String],
        refresh: bool,
        report: &mut dyn FnMut(Trouble),
    ) -> Result<Vec<Listing>> {
        let indexes = self.indexes();
        if !refresh && indexes.is_fresh(index) {
            return indexes.search(index, words);
        }
        match indexes.open(index) {
            Ok(_) => indexes.search(index, words),
            Err(error) if error.kind == ErrorKind::Transient && !refresh => {
                let found = indexes.search(index, words).map_err(|_| error.clone())?;
                report(Trouble::Stale(format!("{error}; searching the catalogue that was fetched before")));
                Ok(found)
            }
            Err(error) => Err(error),
        }
    }
}
