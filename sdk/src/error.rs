//! The one error type that crosses the ABI.

use std::fmt::{self, Display};
use std::io;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that decide what the host does next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A key is missing or was refused.
    Auth,
    /// Too many requests. The host waits and retries.
    RateLimit,
    /// The account has no credit left.
    Credits,
    /// The conversation does not fit the model. The host compacts it and retries. Add `context_limit` if the server
    /// told it.
    ContextLength,
    /// A fault that may pass, such as a cut connection. The host retries.
    Transient,
    /// The request or input is wrong, and would be again. Pass on a server's words after `HTTP` and the status, and the
    /// host mends a chat if it can. Add `refused_feature` if you can do without what the server names.
    Invalid,
    /// The thing that was named does not exist.
    NotFound,
    /// A rule, a policy or the user refused.
    Denied,
    /// The model's vendor will not answer this. The host neither retries nor turns to another model.
    Refused,
    /// The call was cancelled.
    Cancelled,
    /// The callee does not know the method.
    Unsupported,
    /// Anything else, kinds from later versions included.
    #[default]
    #[serde(other)]
    Other,
}

/// A failure: a kind for code, and a message for whoever acts next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Error {
    /// What went wrong.
    pub kind: ErrorKind,
    /// The cause and, where there is one, the fix.
    pub message: String,
    /// How long the server asked us to wait, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// The model's context size in tokens, where an overflow error gave it away.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_limit: Option<u64>,
    /// A provider's own name for a feature of its request that the server has refused, and that it can do without.
    /// The host then asks again, with that name in `refused_features` among the options.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_feature: Option<String>,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), ..Self::default() }
    }

    /// An [`ErrorKind::Other`].
    pub fn other(message: impl Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// An [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// An [`ErrorKind::NotFound`].
    pub fn not_found(message: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// An [`ErrorKind::Denied`].
    pub fn denied(message: impl Display) -> Self {
        Self::new(ErrorKind::Denied, message)
    }

    /// An [`ErrorKind::Transient`].
    pub fn transient(message: impl Display) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    /// An [`ErrorKind::Cancelled`].
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "cancelled")
    }

    /// An [`ErrorKind::Unsupported`] that names the method.
    pub fn unsupported(method: &str) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("`{method}` is not supported"))
    }

    /// Adds the delay that the server asked for.
    #[must_use]
    pub fn retry_after(mut self, delay: Duration) -> Self {
        self.retry_after_ms = Some(delay.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Adds the model's true context size.
    #[must_use]
    pub fn context_limit(mut self, tokens: u64) -> Self {
        self.context_limit = Some(tokens);
        self
    }

    /// Sets [`refused_feature`](Self::refused_feature) to the first of `features` that the message of an
    /// [`ErrorKind::Invalid`] names. Give those that the request has used.
    #[must_use]
    pub fn blaming<'a>(mut self, features: impl IntoIterator<Item = &'a str>) -> Self {
        if self.kind == ErrorKind::Invalid && self.refused_feature.is_none() {
            let words: Vec<_> = self.message.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
            self.refused_feature = features.into_iter().find(|feature| words.contains(feature)).map(String::from);
        }
        self
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    /// An `Error` that passed through a reader or writer comes out as it went in.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Self::not_found(error),
            _ => Self::other(error),
        })
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::invalid(error)
    }
}

/// Says what was being done when an error happened.
pub trait Context<T> {
    /// Puts `what` and a colon before the message. The kind of an [`Error`] or an I/O error is kept.
    fn context(self, what: impl Display) -> Result<T>;
}

impl<T, E: Into<Box<dyn std::error::Error>>> Context<T> for Result<T, E> {
    fn context(self, what: impl Display) -> Result<T> {
        self.map_err(|error| {
            let error = match error.into().downcast::<Error>() {
                Ok(own) => *own,
                Err(foreign) => foreign.downcast::<io::Error>().map_or_else(Error::other, |io| (*io).into()),
            };
            Error { message: format!("{what}: {error}"), ..error }
        })
    }
}
