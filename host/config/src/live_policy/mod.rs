//! A brand's live policy on this machine: the cached copy, and whether work may go on under it.
//!
//! The cache is the user's own file, so its signature is checked whenever it is read. A process never goes back to an
//! older policy than one that it has held, nor a home to an older one than it has fetched.

mod document;
mod fetch;
mod signed;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Once};

use brant_base::artifact::PublicKey;
use brant_base::files;
use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use jiff::{SignedDuration, Timestamp};

pub use self::document::{Case, Document};
pub use self::fetch::MAX_BYTES;
pub use self::signed::Signed;
use crate::brand::Brand;
use crate::identity::Identity;
use crate::paths::Paths;
use crate::policy_rules::Rules;

/// Users are told so long before a policy expires, if that is the lesser part of its life.
const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A clock that is put right may go back by a little.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug)]
pub struct LivePolicy {
    pub url: String,
    key_files: Vec<PathBuf>,
    brand_name: String,
    brand_version: String,
    pub contact: String,
    cache_file: PathBuf,
    /// Holds the time at which the server last gave a good policy.
    fetched_file: PathBuf,
    /// Holds the highest serial so far. It is among the data, so that it outlasts a cache that is cleared.
    serial_file: PathBuf,
    identity_file: PathBuf,
    held: Mutex<Option<Arc<Signed>>>,
    watching: Once,
    fetching: Mutex<()>,
    /// Whether the last try to refresh it failed.
    has_failed: AtomicBool,
}

impl LivePolicy {
    /// None if the brand names none.
    pub(crate) fn of(brand: &Brand, paths: &Paths) -> Option<Self> {
        let source = brand.live_policy.as_ref()?;
        let folder = paths.own.state.join("live-policy");
        Some(Self {
            url: source.url.clone(),
            key_files: source.keys.iter().map(|key| brand.file().with_file_name("").join(key)).collect(),
            brand_name: brand.name.clone(),
            brand_version: brand.version.clone(),
            contact: brand.contact.clone().unwrap_or_else(|| "your administrator".into()),
            cache_file: folder.join("policy.json"),
            fetched_file: folder.join("fetched"),
            serial_file: paths.own.data.join("live-policy-serial"),
            identity_file: Identity::file(paths),
            held: Mutex::default(),
            watching: Once::new(),
            fetching: Mutex::default(),
            has_failed: AtomicBool::new(false),
        })
    }

    /// The files whose change may change [`read_rules`](Self::read_rules).
    pub(crate) fn files(&self) -> [PathBuf; 2] {
        [self.cache_file.clone(), self.identity_file.clone()]
    }

    /// Takes up the cache if it is good, and gives the rules that bind this user, each with its place for messages.
    pub(crate) fn read_rules(&self) -> Vec<(String, Rules)> {
        if let Ok(signed) = self.read_cache() {
            *lock(&self.held) = Some(Arc::new(signed));
        }
        let Some(signed) = self.held() else { return Vec::new() };
        let Ok(document) = &signed.document else { return Vec::new() };
        let groups = Identity::read_file(&self.identity_file).and_then(|identity| identity.groups);
        let mut rules = vec![("the live policy".to_owned(), document.rules.clone())];
        for (number, case) in (1..).zip(&document.cases).filter(|(_, case)| case.applies(groups.as_deref())) {
            let is_guess = groups.is_none() && case.goes_by_group();
            let reason = if is_guess { ", which binds you as your groups are not known" } else { "" };
            rules.push((format!("case {number} of the live policy{reason}"), case.rules.clone()));
        }
        rules
    }

    /// The latest good policy that this process has read.
    pub fn held(&self) -> Option<Arc<Signed>> {
        lock(&self.held).clone()
    }

    /// When the server last gave a good policy. A time that has not come yet counts as none.
    pub fn fetched_at(&self) -> Option<Timestamp> {
        let time: Timestamp = read_value(&self.fetched_file)?;
        (time.duration_since(Timestamp::now()) < CLOCK_SLACK).then_some(time)
    }

    /// Fails unless the policy that is held is in date, and allows this version of the program.
    pub fn check(&self) -> Result<()> {
        self.check_version(&self.brand_version).map_err(|refusal| match self.held_in_date() {
            Ok(_) => Error::denied(format_args!("{refusal}; run `{} update`", self.brand_name)),
            Err(_) => refusal,
        })
    }

    /// The same for any version.
    pub fn check_version(&self, version: &str) -> Result<()> {
        let signed = self.held_in_date()?;
        let objection = match &signed.document {
            Ok(document) => document.objection_to(&version.parse().map_err(Error::invalid)?),
            Err(error) => Some(format!("cannot read the live policy ({error})")),
        };
        match objection {
            Some(objection) => Err(Error::denied(format_args!("{} {version} {objection}", self.brand_name))),
            None => Ok(()),
        }
    }

    /// Whether the policy that is held lists this version as retired, however old that policy is.
    pub fn retires(&self, version: &semver::Version) -> bool {
        self.held().is_some_and(|signed| signed.document.as_ref().is_ok_and(|document| document.retires(version)))
    }

    fn held_in_date(&self) -> Result<Arc<Signed>> {
        let Self { brand_name, contact, .. } = self;
        let (Some(signed), Some(fetched_at)) = (self.held(), self.fetched_at()) else {
            return Err(Error::denied(format_args!("{brand_name} cannot work until it has fetched its policy")));
        };
        let Ok(document) = &signed.document else { return Ok(signed) };
        let now = Timestamp::now();
        if let Some(end) = signed.expires_at().filter(|end| *end <= now) {
            let end = end.strftime("%F %R UTC");
            return Err(Error::denied(format_args!(
                "the policy of {brand_name} expired at {end}; ask {contact} to publish it again"
            )));
        }
        if now.duration_since(fetched_at) > document.grace.0 {
            let grace = document.grace;
            return Err(Error::denied(format_args!(
                "{brand_name} has not fetched its policy for over {grace}, and cannot work until it has"
            )));
        }
        Ok(signed)
    }

    /// What users are to be told: the policy's own notice, and that it will soon expire.
    pub fn notices(&self) -> Vec<String> {
        let Some(signed) = self.held() else { return Vec::new() };
        let Ok(document) = &signed.document else { return Vec::new() };
        let mut notices = Vec::from_iter(document.notice.iter().map(|notice| notice.trim().to_owned()));
        let warning_time = EXPIRY_WARNING.min(document.expires.0 / 4);
        if let Some(end) = signed.expires_at().filter(|end| end.duration_since(Timestamp::now()) < warning_time) {
            let Self { brand_name, contact, .. } = self;
            let end = end.strftime("%F %R UTC");
            notices.push(format!("the policy of {brand_name} expires at {end}; ask {contact} to publish it again"));
        }
        notices
    }

    /// A cache that is no good is as none: `check` fails unless a policy is held, and a fetch replaces it.
    fn read_cache(&self) -> Result<Signed> {
        let lowest_serial = self.highest_serial();
        self.open(&files::read_text(&self.cache_file)?, lowest_serial)
    }

    fn highest_serial(&self) -> u64 {
        let stored = read_value(&self.serial_file).unwrap_or(0);
        stored.max(self.held().map_or(0, |signed| signed.serial))
    }

    fn open(&self, text: &str, lowest_serial: u64) -> Result<Signed> {
        let keys: Vec<_> = self.key_files.iter().map(|file| PublicKey::read(file)).collect::<Result<_>>()?;
        let signed = Signed::open(text, &self.brand_name, &keys)?;
        if signed.serial < lowest_serial {
            let serial = signed.serial;
            return Err(Error::denied(format_args!(
                "its serial {serial} is below {lowest_serial}, which was here before"
            )));
        }
        Ok(signed)
    }
}

fn read_value<T: std::str::FromStr>(file: &Path) -> Option<T> {
    files::read_text(file).ok()?.trim().parse().ok()
}
