//! The system keyring, which holds all of a product's secrets as one JSON object so that it asks at most once.

use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use brant_sdk::{Context, Error, Result};
use keyring::Entry;

use super::Values;
use super::parts::{self, Entries};

/// In units of UTF-16. Windows takes 2,560 bytes, and the others any amount.
const ENTRY_LIMIT: usize = if cfg!(windows) { 1280 } else { usize::MAX };
/// A frozen bus never answers.
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
/// Long enough to type a password into the keyring's dialog.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);

/// Why a store of secrets cannot be used.
#[derive(Clone)]
pub(super) enum Failure {
    /// This machine has no keyring, as a server or a container has none.
    Absent(Error),
    /// There may be one, behind a bus that does not answer.
    Unreachable(Error),
    /// It is locked, or has refused.
    Failed(Error),
}

impl Failure {
    /// A keyring that is not there holds nothing. Of any other that cannot be said.
    pub fn unless_absent<T: Default>(self) -> Result<T> {
        match self {
            Self::Absent(_) => Ok(T::default()),
            other => Err(other.into()),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Absent(error) | Failure::Unreachable(error) | Failure::Failed(error) => error,
        }
    }
}

pub(super) fn read(service: &str) -> Result<Values, Failure> {
    let stored = with_service(service, parts::read)?.unwrap_or_else(|| "{}".into());
    let values = serde_json::from_str(&stored);
    let values = values.map_err(|_| Failure::Failed(unusable("its entry is not a JSON object")))?;
    Ok(super::as_values(values))
}

pub(super) fn write(service: &str, values: &Values) -> Result<(), Failure> {
    let json = serde_json::json!(values).to_string();
    with_service(service, move |service| parts::write(service, &json, ENTRY_LIMIT))
}

struct Service(String);

impl Entries for Service {
    fn get(&self, account: &str) -> Result<Option<String>> {
        match Entry::new(&self.0, account).and_then(|entry| entry.get_password()) {
            Err(keyring::Error::NoEntry) => Ok(None),
            other => other.map(Some).map_err(Error::other),
        }
    }

    fn set(&self, account: &str, text: &str) -> Result<()> {
        Entry::new(&self.0, account).and_then(|entry| entry.set_password(text)).map_err(Error::other)
    }

    fn delete(&self, account: &str) -> Result<()> {
        Entry::new(&self.0, account).and_then(|entry| entry.delete_credential()).map_err(Error::other)
    }
}

fn with_service<T: Send + 'static>(
    service: &str,
    job: impl FnOnce(&Service) -> Result<T> + Send + 'static,
) -> Result<T, Failure> {
    static CONNECTED: OnceLock<Result<(), Failure>> = OnceLock::new();
    CONNECTED.get_or_init(connect).clone()?;
    let service = Service(service.into());
    let answer = within(ANSWER_LIMIT, move || job(&service));
    answer.map_err(|error| Failure::Failed(unusable(error)))
}

fn connect() -> Result<(), Failure> {
    match within(CONNECT_LIMIT, || Ok(Entry::store_status())) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(error)) if is_absent(error) => Err(Failure::Absent(Error::other("this machine has no system keyring"))),
        Ok(Err(error)) => Err(Failure::Unreachable(unusable(error))),
        Err(error) => Err(Failure::Unreachable(unusable(error))),
    }
}

/// Whether there is no session bus, or no keyring on it. Other systems always have one.
fn is_absent(error: &keyring::Error) -> bool {
    // The libraries below hand over their errors as text: secret-service's own, the C library's, and D-Bus's.
    let signs = ["no secret service provider", "No such file", "Connection refused", "DBus.Error.ServiceUnknown"];
    let said = error.to_string();
    signs.iter().any(|sign| said.contains(sign))
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::other(format_args!(
        "cannot use the system keyring: {cause}. Unlock it and try again, or set `disable_keyring: true` to keep \
         secrets in a file"
    ))
}

/// The keyring's calls cannot be cancelled, so one that takes too long is left behind on its thread.
fn within<T: Send + 'static>(limit: Duration, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(job())).context("cannot start a thread")?;
    receiver.recv_timeout(limit).map_err(|_| Error::other(format_args!("no answer in {} s", limit.as_secs())))?
}
