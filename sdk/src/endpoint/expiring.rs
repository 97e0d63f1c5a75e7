//! Credentials that a plugin gets for itself.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crate::export::lock;
use crate::{ErrorKind, Result};

/// Credentials are replaced this long before their end.
const MARGIN: Duration = Duration::from_secs(60);

/// Keeps credentials until shortly before they expire, or until they are refused.
pub struct Expiring<T>(Mutex<Option<(Arc<T>, Option<SystemTime>)>>);

impl<T> Default for Expiring<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Expiring<T> {
    /// Calls `send` with the kept credentials, or with new ones from `get`, which also says when they expire.
    /// If kept ones are refused, it gets new ones and tries once more.
    pub fn with<R>(
        &self,
        get: impl Fn() -> Result<(T, Option<SystemTime>)>,
        send: impl Fn(&T) -> Result<R>,
    ) -> Result<R> {
        let kept = lock(&self.0).clone().filter(|(_, end)| end.is_none_or(|end| SystemTime::now() + MARGIN < end));
        match kept.as_ref().map(|(credentials, _)| send(credentials)) {
            Some(Err(error)) if error.kind == ErrorKind::Auth => {}
            Some(outcome) => return outcome,
            None => {}
        }
        let (credentials, end) = get()?;
        let credentials = Arc::new(credentials);
        *lock(&self.0) = Some((credentials.clone(), end));
        send(&credentials)
    }
}
