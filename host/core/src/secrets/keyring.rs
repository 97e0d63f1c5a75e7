//! The system keyring, which holds all of a product's secrets as one JSON object so that it asks at most once.

use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use keyring::Entry;

use super::Values;
use crate::{Context, Error, Result};

/// A frozen bus never answers.
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
/// Long enough to type a password into the keyring's dialog.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);

pub(super) fn read(service: &str) -> Result<Values> {
    let stored = with_entry(service, |entry| match entry.get_password() {
        Err(keyring::Error::NoEntry) => Ok("{}".into()),
        other => other,
    })?;
    let values = serde_json::from_str(&stored).map_err(|_| Error::invalid("its entry is not a JSON object"))?;
    Ok(super::as_values(values))
}

pub(super) fn write(service: &str, values: &Values) -> Result<()> {
    let json = serde_json::to_string(values)?;
    with_entry(service, move |entry| entry.set_password(&json))
}

fn with_entry<T: Send + 'static>(
    service: &str,
    job: impl FnOnce(Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<T> {
    static CONNECTED: OnceLock<Result<()>> = OnceLock::new();
    let connect = || Entry::store_status().as_ref().copied().map_err(Error::other);
    CONNECTED.get_or_init(|| within(CONNECT_LIMIT, connect)).clone()?;
    let service = service.to_owned();
    within(ANSWER_LIMIT, move || Entry::new(&service, "secrets").and_then(job).map_err(Error::other))
}

/// The keyring's calls cannot be cancelled, so one that takes too long is left behind on its thread.
fn within<T: Send + 'static>(limit: Duration, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(job())).context("cannot start a thread")?;
    receiver.recv_timeout(limit).map_err(|_| Error::other(format_args!("no answer in {} s", limit.as_secs())))?
}
