//! Keys and tokens: from the environment, the system keyring, or a file that only its owner can read.

mod filter;
mod keyring;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, OnceLock};

use serde_json::{Map, Value};

pub use self::filter::Filter;
use crate::brand::Brand;
use crate::paths::Paths;
use crate::policy::Policy;
use crate::settings::{Settings, as_text};
use crate::sync::lock;
use crate::{Context, Error, Result, files};

/// What stands in for a secret.
pub const MASK: &str = "[redacted]";
/// Shorter values turn up in ordinary text too often to mask.
const SHORTEST_MASKED: usize = 8;

type Values = BTreeMap<String, String>;

pub struct Secrets {
    brand: Brand,
    paths: Paths,
    policy: Policy,
    keyring_is_on: OnceLock<Result<bool>>,
    /// What each place held when it was first read, or why it could not be.
    read: Mutex<BTreeMap<Place, Result<Values>>>,
    masked: Mutex<BTreeSet<String>>,
    files_are_masked: Once,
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
    /// For the user, the first time that the file stands in for a keyring that does not work.
    pub notice: Option<String>,
}

impl Secrets {
    /// Reads nothing yet.
    pub(crate) fn new(brand: &Brand, paths: &Paths, policy: &Policy) -> Self {
        Self {
            brand: brand.clone(),
            paths: paths.clone(),
            policy: policy.clone(),
            keyring_is_on: OnceLock::new(),
            read: Mutex::default(),
            masked: Mutex::default(),
            files_are_masked: Once::new(),
        }
    }

    /// The secret, which [`redact`](Self::redact) masks from now on. A keyring that does not work holds none.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        if self.policy.locker(name).is_some() {
            return Ok(self.settings()?.text(name).inspect(|value| self.mask(value)));
        }
        if let Some(value) = std::env::var(name).ok().filter(|value| !value.trim().is_empty()) {
            self.mask(&value);
            return Ok(Some(value.trim().into()));
        }
        for place in self.places()? {
            if let Some(value) = self.usable_values(&place)?.remove(name) {
                self.mask(&value);
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The names of the stored secrets, each with the place that [`get`](Self::get) takes it from.
    pub fn list(&self) -> Result<BTreeMap<String, Place>> {
        let mut names = BTreeMap::new();
        for place in self.places()?.into_iter().rev() {
            names.extend(self.usable_values(&place)?.into_keys().map(|name| (name, place.clone())));
        }
        Ok(names)
    }

    /// Stores a secret in the keyring or, failing that, in the file.
    pub fn set(&self, name: &str, value: &str) -> Result<Saved> {
        self.policy.check_unlocked(name)?;
        self.mask(value);
        let _lock = files::lock(&self.file())?;
        let insert = |values: &mut Values| values.insert(name.into(), value.into()).as_deref() != Some(value);
        let (file, keyring) = (Place::File(self.file()), Place::Keyring(self.brand.name.clone()));
        let mut notice = None;
        if self.keyring_is_on()? {
            match self.change(&keyring, insert) {
                Ok(_) => {
                    self.change(&file, |values| values.remove(name).is_some())?;
                    return Ok(Saved { place: keyring, notice });
                }
                Err(_) if self.file().exists() => {}
                Err(error) => notice = Some(format!("{error}; secrets go to {file}, which only you can read")),
            }
        }
        self.change(&file, insert)?;
        Ok(Saved { place: file, notice })
    }

    /// Has the stored secrets read anew on their next use, since another process may have changed them.
    pub fn refresh(&self) {
        lock(&self.read).retain(|_, values| values.is_err());
    }

    /// Forgets a secret, and tells whether there was one. goose's stay as they are.
    pub fn remove(&self, name: &str) -> Result<bool> {
        let _lock = files::lock(&self.file())?;
        let remove = |values: &mut Values| values.remove(name).is_some();
        let keyring = Place::Keyring(self.brand.name.clone());
        let in_keyring = self.keyring_is_on()? && self.usable_values(&keyring)?.contains_key(name);
        Ok(self.change(&Place::File(self.file()), remove)? | (in_keyring && self.change(&keyring, remove)?))
    }

    /// Has [`redact`](Self::redact) mask a secret that came from elsewhere, such as a token from a sign-in.
    pub fn mask(&self, value: &str) {
        if value.trim().len() >= SHORTEST_MASKED {
            lock(&self.masked).insert(value.trim().into());
        }
    }

    /// Masks the value of a variable, header or flag if its name suggests a secret.
    pub fn mask_if_secret(&self, name: &str, value: &str) {
        // The last word leaves out a scheme such as `Bearer`.
        let value = value.split_whitespace().last().filter(|value| !value.starts_with('$'));
        if let Some(value) = value.filter(|_| suggests_secret(name)) {
            self.mask(value);
        }
    }

    /// `text` without the secrets that were handed out or lie in the secrets files. It never opens the keyring.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.files_are_masked.call_once(|| {
            let files = [Some(self.file()), self.goose_file()].into_iter().flatten();
            files.flat_map(|path| read_file(&path)).flatten().for_each(|(_, value)| self.mask(&value));
        });
        let masked = lock(&self.masked);
        let found = masked.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        let mut spans: Vec<_> = found.map(|(start, secret)| (start, start + secret.len())).collect();
        if spans.is_empty() {
            return text.into();
        }
        spans.sort_unstable();
        let (mut redacted, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start >= done {
                redacted.extend([&text[done..start], MASK]);
            }
            done = done.max(end);
        }
        (redacted + &text[done..]).into()
    }

    fn file(&self) -> PathBuf {
        self.paths.own.config.join("secrets.yaml")
    }

    fn goose_file(&self) -> Option<PathBuf> {
        self.paths.goose.as_ref().map(|goose| goose.config.join("secrets.yaml"))
    }

    /// In the order searched. Our file comes first: it holds only what was saved while the keyring was out of use.
    fn places(&self) -> Result<Vec<Place>> {
        let keyring_is_on = self.keyring_is_on()?;
        let keyring = |service: &str| keyring_is_on.then(|| Place::Keyring(service.into()));
        let own = [Some(Place::File(self.file())), keyring(&self.brand.name)];
        let goose = self.goose_file().map(|file| [keyring("goose"), Some(Place::File(file))]);
        Ok(own.into_iter().chain(goose.into_iter().flatten()).flatten().collect())
    }

    fn settings(&self) -> Result<Settings> {
        Settings::outside_projects(&self.brand, &self.paths, &self.policy)
    }

    fn keyring_is_on(&self) -> Result<bool> {
        let is_on = || Ok(!self.settings()?.flag("DISABLE_KEYRING")?);
        self.keyring_is_on.get_or_init(is_on).clone()
    }

    fn usable_values(&self, place: &Place) -> Result<Values> {
        match place {
            Place::File(path) => read_file(path),
            Place::Keyring(_) => Ok(self.keyring_values(place).unwrap_or_default()),
        }
    }

    /// Asks the keyring once for each service, and not at all after a refusal.
    fn keyring_values(&self, place: &Place) -> Result<Values> {
        let mut read = lock(&self.read);
        let refusal = read.values().find(|values| values.is_err()).cloned();
        read.entry(place.clone()).or_insert_with(|| refusal.unwrap_or_else(|| place.read())).clone()
    }

    /// Reads `place` afresh, as another process may have written, and writes it back if `edit` says that it changed.
    fn change(&self, place: &Place, edit: impl Fn(&mut Values) -> bool) -> Result<bool> {
        let is_keyring = matches!(place, Place::Keyring(_));
        if is_keyring {
            lock(&self.read).retain(|other, values| other != place || values.is_err());
        }
        let mut values = if is_keyring { self.keyring_values(place)? } else { place.read()? };
        let changed = edit(&mut values);
        if changed {
            place.write(&values)?;
        }
        if is_keyring {
            lock(&self.read).insert(place.clone(), Ok(values));
        }
        Ok(changed)
    }
}

impl Place {
    fn read(&self) -> Result<Values> {
        match self {
            Self::File(path) => read_file(path),
            Self::Keyring(service) => keyring::read(service).context("cannot use the system keyring"),
        }
    }

    fn write(&self, values: &Values) -> Result<()> {
        match self {
            Self::File(path) => {
                // A file made by hand may be open to others, and a rewrite would keep it so.
                #[cfg(unix)]
                if path.exists() {
                    let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o600);
                    std::fs::set_permissions(path, owner_only).context(self)?;
                }
                files::write_atomic(path, serde_yaml::to_string(values).context(self)?)
            }
            Self::Keyring(service) => keyring::write(service, values).context("cannot use the system keyring"),
        }
    }
}

/// Whether a variable, header, setting or flag of this name is likely to hold a secret.
pub fn suggests_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    let endings = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASS", "_PAT", "AUTH", "AUTHORIZATION", "COOKIE"];
    endings.iter().any(|ending| name.ends_with(ending))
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
