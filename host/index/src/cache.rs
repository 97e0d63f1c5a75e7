//! What this machine last fetched from one index's own place. A mirror has no say in it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use brant_base::artifact::{self, PublicKey};
use brant_base::files;
use brant_config::plugin_lock::Kind;
use brant_sdk::{Context, Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::catalogue::{self, Catalogue, Release};
use crate::location::Location;

/// A line with the [`Seen`], and then a line for each name, so that a search parses no catalogue.
const LISTING_FILE: &str = "listing";

pub struct Cache {
    dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub id: String,
    pub serial: u64,
    pub expires: Timestamp,
    /// When the fetch began.
    pub fetched: Timestamp,
}

/// What a search shows of one name: its newest version that is not withdrawn.
#[derive(Serialize)]
pub struct Listing {
    pub name: String,
    pub version: String,
    pub kind: Kind,
    pub platforms: Vec<String>,
    pub description: String,
}

impl Listing {
    pub fn runs_here(&self) -> bool {
        self.kind == Kind::Bundle || self.platforms.contains(&brant_dist::platform())
    }
}

impl Cache {
    pub fn new(state_dir: &Path, location: &Location, key: &PublicKey) -> Self {
        let id = artifact::hash(format!("{location}\n{}", key.file_text()).as_bytes());
        Self { dir: state_dir.join("plugin-indexes").join(&id[..32]) }
    }

    pub fn seen(&self) -> Option<Seen> {
        let mut line = String::new();
        BufReader::new(File::open(self.dir.join(LISTING_FILE)).ok()?).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    /// Fails if `catalogue` is of another index than what was `seen` before it was fetched, or older.
    pub fn check_follows(&self, catalogue: &Catalogue, seen: Option<Seen>) -> Result<()> {
        let Some(seen) = seen else { return Ok(()) };
        let fault = if catalogue.id != seen.id {
            "of another index than the one seen here before".into()
        } else if catalogue.serial < seen.serial {
            format!("older than one seen before (serial {}, after {})", catalogue.serial, seen.serial)
        } else {
            return Ok(());
        };
        Err(Error::denied(format_args!(
            "the catalogue is {fault}, so it may hide a withdrawal; \
             if you know that the index was started anew, delete {}",
            self.dir.display()
        )))
    }

    /// Keeps a verified catalogue, unless another process has kept a newer one meanwhile.
    pub fn keep(&self, catalogue: &Catalogue, fetched: Timestamp) -> Result<()> {
        let listing_file = self.dir.join(LISTING_FILE);
        let _lock = files::lock(&listing_file)?;
        if self.seen().is_some_and(|seen| seen.serial > catalogue.serial) {
            return Ok(());
        }
        let mut listing = serde_json::to_string(&Seen {
            id: catalogue.id.clone(),
            serial: catalogue.serial,
            expires: catalogue.expires,
            fetched,
        })?;
        for release in catalogue.by_name().filter_map(shown) {
            let Release { name, version, kind, .. } = release;
            let platforms = catalogue::one_line(&Vec::from_iter(release.hashes.keys().map(String::as_str)).join(" "));
            listing +=
                &format!("\n{name}\t{version}\t{kind}\t{platforms}\t{}", catalogue::one_line(&release.description));
        }
        files::write_atomic(&listing_file, listing)
    }

    pub fn forget(&self) -> Result<()> {
        files::optional(fs::remove_dir_all(&self.dir).context(self.dir.display())).map(drop)
    }

    /// The names that have every one of `words`, which are in lower case, in the name or the description.
    pub fn search(&self, words: &[String]) -> Result<Vec<Listing>> {
        let file = self.dir.join(LISTING_FILE);
        let text = fs::read_to_string(&file).context(file.display())?;
        let mut found = Vec::new();
        for line in text.lines().skip(1) {
            let [name, version, kind, platforms, description] = Vec::from_iter(line.split('\t'))[..] else { continue };
            let folded = description.to_lowercase();
            if words.iter().all(|word| name.contains(word) || folded.contains(word)) {
                found.push(Listing {
                    name: name.into(),
                    version: version.into(),
                    kind: if kind == Kind::Bundle.as_str() { Kind::Bundle } else { Kind::Plugin },
                    platforms: platforms.split(' ').map(String::from).collect(),
                    description: description.into(),
                });
            }
        }
        Ok(found)
    }
}

fn shown(releases: &[Release]) -> Option<&Release> {
    let mut on_offer = releases.iter().filter(|release| release.withdrawn.is_none());
    on_offer.clone().rfind(|release| release.version.pre.is_empty()).or_else(|| on_offer.next_back())
}
