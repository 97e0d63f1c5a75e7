//! The indexes that the policy, the brand and the user have set, and reaching them as far as the policy allows.

use std::collections::BTreeMap;
use std::path::PathBuf;

use brant_base::artifact::PublicKey;
use brant_base::files;
use brant_base::http::Http;
use brant_config::Config;
use brant_config::brand::Brand;
use brant_config::plugin_lock::IndexEntry;
use brant_config::policy::Part;
use brant_sdk::{Context, Error, Result};
use jiff::{SignedDuration, Timestamp};

use crate::cache::{Cache, Listing, Seen};
use crate::catalogue;
use crate::index::{self, Index, SetBy};
use crate::location::Location;
use crate::open_index::OpenIndex;
use crate::wanted::Wanted;

/// How long a search goes by the catalogue that it has.
const FRESH_FOR: SignedDuration = SignedDuration::from_mins(10);

/// The coarsest that file systems have.
const FILE_TIME_STEP: SignedDuration = SignedDuration::from_secs(2);

type Entries = BTreeMap<String, IndexEntry>;

pub struct Indexes<'a> {
    config: &'a Config,
    pub(crate) http: &'a Http,
}

impl<'a> Indexes<'a> {
    pub fn new(config: &'a Config, http: &'a Http) -> Self {
        Self { config, http }
    }

    /// Allowed or not. Of two with one name or one place, the policy's wins over the brand's, and that over the user's.
    pub fn all(&self) -> Result<Vec<Index>> {
        let mut listed = Vec::new();
        for part in self.config.policy.parts() {
            listed.extend(of_policy(part)?);
        }
        listed.extend(Self::of_brand(&self.config.brand)?);
        for (name, entry) in self.users_entries()? {
            listed.push(Index::read(&name, &entry, &self.users_file(), SetBy::User)?);
        }
        let mut all: Vec<Index> = Vec::new();
        for index in listed {
            if !all.iter().any(|other| other.name == index.name || other.location == index.location) {
                all.push(index);
            }
        }
        Ok(all)
    }

    pub fn of_brand(brand: &Brand) -> Result<Vec<Index>> {
        brand.indexes.iter().map(|(name, entry)| Index::read(name, entry, &brand.file(), SetBy::Brand)).collect()
    }

    /// Those that may be used. It is an error if there is none.
    pub fn usable(&self) -> Result<Vec<Index>> {
        let all = self.all()?;
        let usable = Vec::from_iter(all.iter().filter(|index| self.check_allowed(&index.location).is_ok()).cloned());
        if usable.is_empty() {
            all.iter().try_for_each(|index| self.check_allowed(&index.location))?;
            let command = &self.config.brand.name;
            return Err(Error::not_found(format_args!(
                "there is no index to look in; add one with `{command} plugin index add NAME INDEX --key PUBLIC_KEY`"
            )));
        }
        Ok(usable)
    }

    pub fn named(&self, name: &str) -> Result<Index> {
        let command = &self.config.brand.name;
        let index = self.all()?.into_iter().find(|index| index.name == name);
        index.ok_or_else(|| {
            Error::not_found(format_args!("no index is called `{name}`; see `{command} plugin index list`"))
        })
    }

    /// Fails if a policy forbids taking plugins from there. Each allows the indexes that it sets itself.
    pub fn check_allowed(&self, location: &Location) -> Result<()> {
        for part in self.config.policy.parts() {
            let Some(patterns) = &part.rules.allowed_indexes else { continue };
            let mut own = of_policy(part)?;
            if part.file == self.config.brand.file() {
                own.extend(Self::of_brand(&self.config.brand)?);
            }
            let is_listed = patterns.iter().any(|pattern| location.matches(pattern));
            if !is_listed && !own.iter().any(|index| index.location == *location) {
                return Err(part.refusal("allowed_indexes", format_args!("the index {location}")));
            }
        }
        Ok(())
    }

    /// Adds an index for the user, once its catalogue has proved the key right.
    pub fn add(&self, name: &str, location: Location, key: PublicKey) -> Result<OpenIndex> {
        index::check_name(name)?;
        let new = Index { name: name.into(), location, key, id: None, set_by: SetBy::User };
        let _lock = files::lock(&self.users_file())?;
        if let Some(old) = self.all()?.iter().find(|old| old.name == new.name || old.location == new.location) {
            if old.name == new.name && old.entry() == new.entry() {
                return self.open(old);
            }
            let fix = if old.set_by == SetBy::User {
                "remove it first".into()
            } else {
                format!("the {} sets it", old.set_by)
            };
            return Err(Error::invalid(format_args!("there already is {old}, with the key {}; {fix}", old.key.id())));
        }
        let open = self.open(&new)?;
        let mut entries = self.users_entries()?;
        entries.insert(name.into(), new.entry());
        self.save(&entries).map(|()| open)
    }

    /// What was installed from it stays.
    pub fn remove(&self, name: &str) -> Result<()> {
        let _lock = files::lock(&self.users_file())?;
        let mut entries = self.users_entries()?;
        if entries.remove(name).is_none() {
            let index = self.named(name)?;
            return Err(Error::denied(format_args!("{index} is set by the {}, and cannot be removed", index.set_by)));
        }
        self.save(&entries)
    }

    /// Fetches the catalogue.
    pub fn open(&self, index: &Index) -> Result<OpenIndex> {
        self.check_allowed(&index.location)?;
        self.check_key(index)?;
        OpenIndex::fetch(index, &self.config.paths.own.state, self.http).context(index)
    }

    /// Fetches the catalogue from a mirror, and later the files too. The index itself is not contacted.
    pub fn open_mirror(&self, index: &Index, mirror: &Location) -> Result<OpenIndex> {
        if *mirror == index.location {
            return self.open(index);
        }
        self.check_allowed(mirror)?;
        self.check_key(index)?;
        let open = OpenIndex::fetch_from_mirror(index, mirror, &self.config.paths.own.state, self.http);
        open.context(format_args!("the copy of the index {} in {mirror}", index.name))
    }

    /// The one among `indexes` that has the name. All must answer, or a second one could go unnoticed.
    pub fn open_the_one_with(&self, wanted: &Wanted, indexes: &[Index]) -> Result<OpenIndex> {
        let name = &wanted.name;
        let mut having = Vec::new();
        for index in indexes.iter().filter(|index| wanted.index.as_ref().is_none_or(|name| *name == index.name)) {
            let mut open = self.open(index);
            if let (Err(error), None, 2..) = (&mut open, &wanted.index, indexes.len()) {
                error.message += &format!("; to ask one index alone, write INDEX:{name}");
            }
            having.extend(Some(open?).filter(|open| !open.catalogue.releases_of(name).is_empty()));
        }
        if having.len() > 1 {
            let choices = Vec::from_iter(having.iter().map(|open| format!("{}:{name}", open.index.name))).join(" or ");
            return Err(Error::invalid(format_args!("`{name}` is in more than one index; write {choices}")));
        }
        having.pop().ok_or_else(|| match &wanted.index {
            Some(index) => Error::not_found(format_args!("there is no index `{index}` that has `{name}`")),
            None => {
                let command = &self.config.brand.name;
                Error::not_found(format_args!("no index has `{name}`; see `{command} plugin search`"))
            }
        })
    }

    /// The [fingerprint](OpenIndex::fingerprint) that it had when it was last fetched. It touches no network.
    pub fn fingerprint(&self, index: &Index) -> Option<String> {
        Some(catalogue::fingerprint(&self.cache(index).seen()?.id, &index.key))
    }

    /// Whether a search can do without [`open`](Self::open).
    pub fn is_fresh(&self, index: &Index) -> bool {
        let Some(Seen { fetched, expires, .. }) = self.cache(index).seen() else { return false };
        let now = Timestamp::now();
        let is_unchanged = match &index.location {
            Location::Folder(folder) => {
                let changed = folder.join("index.json").metadata().and_then(|file| file.modified());
                changed.is_ok_and(|it| Timestamp::try_from(it).is_ok_and(|changed| changed < fetched - FILE_TIME_STEP))
            }
            _ => true,
        };
        is_unchanged && now < expires && (fetched..fetched + FRESH_FOR).contains(&now)
    }

    /// Searches the catalogue that was last fetched, unless it has expired.
    pub fn search(&self, index: &Index, words: &[String]) -> Result<Vec<Listing>> {
        let cache = self.cache(index);
        let seen = cache.seen().ok_or_else(|| Error::not_found(format_args!("{index} has never been fetched")))?;
        catalogue::check_unexpired(seen.expires).context(index)?;
        cache.search(words)
    }

    /// A lock must not put its own key in place of the one that this machine has for the same place.
    fn check_key(&self, index: &Index) -> Result<()> {
        if index.set_by != SetBy::Lock {
            return Ok(());
        }
        match self.all()?.iter().find(|known| known.location == index.location && known.key != index.key) {
            Some(known) => Err(Error::denied(format_args!(
                "the lock has the key {} for {known}, whose key here is {}; find out which is right",
                index.key.id(),
                known.key.id()
            ))),
            None => Ok(()),
        }
    }

    fn cache(&self, index: &Index) -> Cache {
        Cache::new(&self.config.paths.own.state, &index.location, &index.key)
    }

    pub(crate) fn users_file(&self) -> PathBuf {
        self.config.paths.own.config.join("plugin-indexes.yaml")
    }

    fn users_entries(&self) -> Result<Entries> {
        Ok(files::optional(files::read_yaml::<Option<Entries>>(&self.users_file()))?.flatten().unwrap_or_default())
    }

    fn save(&self, entries: &Entries) -> Result<()> {
        files::rewrite_text(&self.users_file(), &serde_yaml::to_string(entries).context("the list of indexes")?)
    }
}

fn of_policy(part: &Part) -> Result<Vec<Index>> {
    part.rules.indexes.iter().map(|(name, entry)| Index::read(name, entry, &part.file, SetBy::Policy)).collect()
}
