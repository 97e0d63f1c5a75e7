//! `plugin search`.

use brant_config::plugin_lock::Kind;
use brant_context::App;
use brant_index::{Index, Indexes, Listing};
use brant_sdk::{ErrorKind, Result};
use serde::Serialize;

use super::indexes;
use crate::commands::plugin::Format;
use crate::{Status, out};

const LONGEST_DESCRIPTION: usize = 120;

#[derive(clap::Args)]
pub struct Args {
    /// Each must be in the name or the description. With none, everything is listed
    words: Vec<String>,
    /// Fetch the catalogues even if that was done in the last ten minutes
    #[arg(long)]
    refresh: bool,
    /// How to print what is found
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Serialize)]
struct Hit<'a> {
    #[serde(flatten)]
    listing: Listing,
    index: &'a str,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let words = Vec::from_iter(self.words.iter().flat_map(|words| words.split_whitespace()).map(str::to_lowercase));
        let indexes = indexes(app);
        let usable = indexes.usable()?;
        let mut status = Status::DONE;
        let mut hits = Vec::new();
        for index in &usable {
            match self.search(&indexes, index, &words) {
                Ok(found) => hits.extend(found.into_iter().map(|listing| Hit { listing, index: &index.name })),
                Err(error) => {
                    out::error(error);
                    status = Status::FAILED;
                }
            }
        }
        // The very name first, then names with more of the words. The sort keeps the rest in the order of their names.
        hits.sort_by_cached_key(|Hit { listing: Listing { name, .. }, .. }| {
            (!words.contains(name), words.iter().filter(|word| !name.contains(*word)).count())
        });
        match self.format {
            Format::Json => out::line(serde_json::to_string(&hits)?)?,
            Format::Text if hits.is_empty() => out::note("Nothing was found."),
            Format::Text => {
                let platform = brant_dist::platform();
                out::write(out::columns("", hits.into_iter().map(|hit| row(hit, &platform))))?;
            }
        }
        Ok(status)
    }

    fn search(&self, indexes: &Indexes<'_>, index: &Index, words: &[String]) -> Result<Vec<Listing>> {
        if !self.refresh && indexes.is_fresh(index) {
            return indexes.search(index, words);
        }
        match indexes.open(index) {
            Ok(_) => indexes.search(index, words),
            Err(error) if error.kind == ErrorKind::Transient && !self.refresh => {
                let found = indexes.search(index, words).map_err(|_| error.clone())?;
                out::warning(format_args!("{error}; searching the catalogue that was fetched before"));
                Ok(found)
            }
            Err(error) => Err(error),
        }
    }
}

fn row(Hit { listing, index }: Hit<'_>, platform: &String) -> Vec<String> {
    let remark = match listing.kind {
        Kind::Bundle => "(bundle) ",
        Kind::Plugin if !listing.platforms.contains(platform) => "(not for this platform) ",
        Kind::Plugin => "",
    };
    let description = remark.chars().chain(listing.description.chars().take(LONGEST_DESCRIPTION)).collect();
    vec![listing.name, listing.version, index.into(), description]
}
