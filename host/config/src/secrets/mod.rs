//! Keys and tokens: from the environment, the system keyring, or a file that only its owner can read.

mod assignments;
mod commands;
mod export;
mod find;
mod found;
mod keyring;
mod masking;
mod masks;
mod own;
mod parts;
mod secrecy;
mod sign_in;
mod tags;
mod words;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use brant_base::files;
use brant_base::sync::lock;
use brant_sdk::{Context, Error, Result};
use serde_json::{Map, Value};

pub use self::commands::masked_arguments;
use self::keyring::Failure;
pub use self::masking::MaskedStream;
pub use self::masks::MASK;
pub use self::masks::{Meaning, masks_in};
pub use self::secrecy::suggests_secret;
pub use self::sign_in::Owner;
use crate::brand::Brand;
use crate::paths::Paths;
use crate::policy::Policy;
use crate::settings::{Settings, as_text};

type Values = BTreeMap<String, String>;

/// New values by name. A name without one is to be removed.
pub type Changes = BTreeMap<String, Option<String>>;

pub struct Secrets {
    brand: Brand,
    paths: Paths,
    policy: Policy,
    keyring_is_on: OnceLock<Result<bool>>,
    /// What each service's entry in the keyring held when it was first read, or why it could not be.
    keyrings: Mutex<BTreeMap<String, Result<Values, Failure>>>,
    known: Mutex<masking::Known>,
}

/// Where secrets are stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    File(PathBuf),
    /// The system keyring, under this service name.
    Keyring(String),
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Keyring(service) => write!(formatter, "the system keyring ({service})"),
        }
    }
}

/// Where [`Secrets::set`] put a secret.
#[derive(Debug)]
pub struct Saved {
    pub place: Place,
    /// For the user, when the file stands in because this machine has no keyring.
    pub notice: Option<String>,
}

impl Secrets {
    /// Reads nothing yet.
    pub fn new(brand: &Brand, paths: &Paths, policy: &Policy) -> Self {
        Self {
            brand: brand.clone(),
            paths: paths.clone(),
            policy: policy.clone(),
            keyring_is_on: OnceLock::new(),
            keyrings: Mutex::default(),
            known: Mutex::new(masking::Known::new(paths)),
        }
    }

    /// The secret, which [`redact`](Self::redact) masks from now on.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        // Manifests and files choose the names that are asked for here.
        if name.starts_with(sign_in::PREFIX) {
            return Err(Error::denied(format_args!("{name} belongs to a provider's sign-in, and is for it alone")));
        }
        if self.policy.locker(name).is_some() {
            return Ok(self.settings()?.text(name).inspect(|value| self.mask(name, value)));
        }
        if let Some(value) = self.mask_variable(name) {
            return Ok(Some(value));
        }
        self.find(name, self.places()?)
    }

    /// The value in the first of `places` that has one.
    fn find(&self, name: &str, places: Vec<Place>) -> Result<Option<String>> {
        Ok(self.find_with_place(name, places)?.map(|(value, _)| value))
    }

    fn find_with_place(&self, name: &str, places: Vec<Place>) -> Result<Option<(String, Place)>> {
        // A bus that cannot be reached, as under `su`, must not stop a server that needs no key. But a key from
        // further down the list may be an older one.
        let mut unreachable = None;
        for place in places {
            let mut values = match self.read(&place) {
                Ok(values) => values,
                Err(Failure::Absent(_)) => continue,
                Err(Failure::Unreachable(error)) => {
                    unreachable = Some(error);
                    continue;
                }
                Err(Failure::Failed(error)) => return Err(error),
            };
            if let Some(value) = values.remove(name) {
                return unreachable.map_or(Ok(Some((value, place))), Err);
            }
        }
        Ok(None)
    }

    /// The names of the stored secrets, each with the place that [`get`](Self::get) takes it from. All of them are
    /// masked from now on.
    pub fn list(&self) -> Result<BTreeMap<String, Place>> {
        let mut names = BTreeMap::new();
        for place in self.places()?.into_iter().rev() {
            let values = self.read(&place).or_else(Failure::unless_absent)?;
            names.extend(values.into_keys().map(|name| (name, place.clone())));
        }
        Ok(names)
    }

    /// Stores a secret in the keyring or, where there is none or it is turned off, in the file.
    pub fn set(&self, name: &str, value: &str) -> Result<Saved> {
        self.write_changes(&Changes::from([(name.into(), Some(value.into()))]))
    }

    /// Has the keyring read anew on its next use, since another process may have changed it.
    pub fn refresh(&self) {
        lock(&self.keyrings).retain(|_, values| values.is_err());
    }

    /// Forgets a secret, and tells whether there was one. goose's stay as they are.
    pub fn remove(&self, name: &str) -> Result<bool> {
        let _lock = files::lock(&self.file())?;
        let remove = |values: &mut Values| values.remove(name).is_some();
        let mut was_there = self.change(&Place::File(self.file()), remove)?;
        if self.keyring_is_on()? {
            let keyring = Place::Keyring(self.brand.name.clone());
            was_there |= self.change(&keyring, remove).or_else(Failure::unless_absent)?;
        }
        Ok(was_there)
    }

    fn file(&self) -> PathBuf {
        self.paths.own.config.join("secrets.yaml")
    }

    fn goose_file(&self) -> Option<PathBuf> {
        self.paths.goose.as_ref().map(|goose| goose.config.join("secrets.yaml"))
    }

    /// In the order searched. Our file comes first: it holds only what was saved while the keyring was out of use.
    fn places(&self) -> Result<Vec<Place>> {
        let mut places = self.own_places()?;
        if let Some(file) = self.goose_file() {
            places.extend(self.keyring_is_on()?.then(|| Place::Keyring(crate::goose::NAME.into())));
            places.push(Place::File(file));
        }
        Ok(places)
    }

    fn own_places(&self) -> Result<Vec<Place>> {
        let mut places = vec![Place::File(self.file())];
        places.extend(self.keyring_is_on()?.then(|| Place::Keyring(self.brand.name.clone())));
        Ok(places)
    }

    fn settings(&self) -> Result<Settings> {
        Settings::outside_projects(&self.brand, &self.paths, &self.policy)
    }

    fn keyring_is_on(&self) -> Result<bool> {
        let is_on = || Ok(!self.settings()?.flag("DISABLE_KEYRING")?);
        self.keyring_is_on.get_or_init(is_on).clone()
    }

    /// What `place` holds, all of which is masked from now on.
    fn read(&self, place: &Place) -> Result<Values, Failure> {
        let values = match place {
            Place::File(path) => read_file(path).map_err(Failure::Failed)?,
            Place::Keyring(service) => {
                // The keyring is asked once for each service, and not at all after a refusal.
                let mut keyrings = lock(&self.keyrings);
                let refusal = keyrings.values().find(|values| values.is_err()).cloned();
                let read = || refusal.unwrap_or_else(|| keyring::read(service));
                keyrings.entry(service.clone()).or_insert_with(read).clone()?
            }
        };
        for (name, value) in &values {
            self.mask(name, value);
        }
        Ok(values)
    }

    /// Reads `place` afresh, as another process may have written, and writes it back if `edit` says that it changed.
    fn change(&self, place: &Place, edit: impl Fn(&mut Values) -> bool) -> Result<bool, Failure> {
        if matches!(place, Place::Keyring(_)) {
            self.refresh();
        }
        let mut values = self.read(place)?;
        if !edit(&mut values) {
            return Ok(false);
        }
        match place {
            Place::File(path) => write_file(path, &values).map_err(Failure::Failed)?,
            Place::Keyring(service) => {
                keyring::write(service, &values)?;
                lock(&self.keyrings).insert(service.clone(), Ok(values));
            }
        }
        Ok(true)
    }
}

fn write_file(path: &Path, values: &Values) -> Result<()> {
    // A file made by hand may be open to others, and a rewrite would keep it so.
    if path.exists() {
        brant_system::files::set_mode(path, 0o600).context(path.display())?;
    }
    files::write_atomic(path, serde_yaml::to_string(values).context(path.display())?)
}

fn read_file(path: &Path) -> Result<Values> {
    let text = files::optional(files::read_text(path))?.unwrap_or_default();
    files::check_size(&text, path)?;
    // The parser's own message may quote a secret.
    let values = serde_yaml::from_str::<Option<Map<String, Value>>>(&text).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        Error::invalid(format_args!("{}:{line}: expected lines of `NAME: value`", path.display()))
    })?;
    Ok(as_values(values.unwrap_or_default()))
}

/// goose stores some secrets, such as OAuth tokens, as objects.
fn as_values(values: Map<String, Value>) -> Values {
    let values = values.into_iter().filter(|(_, value)| !value.is_null() && value != "");
    values.map(|(name, value)| (name, as_text(&value))).collect()
}
