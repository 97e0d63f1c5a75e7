//! The one HTTP client: for plugins, MCP servers and downloads alike.

pub mod listen;
mod proxy;
mod stepwise;
mod tls;

use std::error::Error as _;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use brant_sdk::{Error, ErrorKind, Result};
pub use reqwest::Url;
use reqwest::header::LOCATION;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, Method, Request, Response};

pub use self::proxy::{NextProxy, next_proxy};
pub use self::stepwise::RedirectCheck;
pub use self::tls::Roots;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Limit: redirects of one request. Past it: the request fails.
const MAX_REDIRECTS: usize = 10;
/// What a redirect to another origin keeps. Any other header might be a credential.
const HARMLESS_HEADERS: [&str; 6] = ["accept", "accept-encoding", "accept-language", "if-range", "range", "user-agent"];

/// Decides whether an address may be reached. It sees the first one, and each redirect to another origin.
pub type UrlCheck = dyn Fn(&Url) -> Result<()> + Send + Sync;

/// Takes the secrets out of a line for the log.
pub type Mask = Arc<dyn Fn(&str) -> String + Send + Sync>;

/// Clones share one client and its connections.
#[derive(Clone)]
pub struct Http {
    user_agent: String,
    mask: Mask,
    roots: Roots,
    client: Arc<OnceLock<Result<Client>>>,
    /// It follows no redirect by itself.
    stepwise_client: Arc<OnceLock<Result<Client>>>,
    left_this_machine: Arc<AtomicBool>,
}

impl Http {
    pub fn new(user_agent: String, mask: Mask) -> Self {
        Self {
            user_agent,
            mask,
            roots: Roots::OfUser,
            client: Arc::default(),
            stepwise_client: Arc::default(),
            left_this_machine: Arc::default(),
        }
    }

    /// One like this that trusts `roots`, and so shares no connection with it.
    pub fn trusting(&self, roots: Roots) -> Self {
        Self { roots, client: Arc::default(), stepwise_client: Arc::default(), ..self.clone() }
    }

    /// The client, built on first use. It limits only the time to connect, and by itself follows redirects only
    /// within an origin: downloads go through [`send`](Self::send).
    pub fn client(&self) -> Result<&Client> {
        let client = self.client.get_or_init(|| self.build(Client::builder(), Policy::custom(within_origin)));
        client.as_ref().map_err(Clone::clone)
    }

    /// A client like the other, whose every connection goes to a Unix socket.
    pub fn client_for_socket(&self, path: &std::path::Path) -> Result<Client> {
        #[cfg(unix)]
        return self.build(Client::builder().unix_socket(path), Policy::custom(within_origin));
        #[cfg(not(unix))]
        return Err(Error::invalid(format_args!("cannot use {}: this system has no Unix sockets", path.display())));
    }

    fn build(&self, builder: reqwest::ClientBuilder, redirects: Policy) -> Result<Client> {
        let builder = builder.user_agent(&self.user_agent).connect_timeout(CONNECT_TIMEOUT);
        let builder = builder.redirect(redirects).referer(false).proxy(proxy::of_system());
        builder.tls_backend_preconfigured(tls::config(&self.roots)?).build().map_err(|error| explain(&error))
    }

    /// Whether anything but this machine has answered [`send`](Self::send).
    pub fn has_left_this_machine(&self) -> bool {
        self.left_this_machine.load(Ordering::Relaxed)
    }

    fn note_peer(&self, response: &Response) {
        if response.remote_addr().is_some_and(|peer| !peer.ip().is_loopback()) {
            self.left_this_machine.store(true, Ordering::Relaxed);
        }
    }

    /// Sends one request with one of our clients, and logs it.
    pub async fn execute(&self, client: &Client, request: Request) -> Result<Response> {
        let method = request.method().clone();
        let url = request.url().clone();
        let began = Instant::now();
        let response = client.execute(request).await.map_err(|error| explain_under(&self.roots, &error));
        match &response {
            Ok(response) => self.log(&method, &url, response.status().as_u16(), began),
            Err(error) => self.log(&method, &url, error, began),
        }
        response
    }

    /// An address with nothing in it that is a secret, or looks like one.
    pub fn masked(&self, url: &Url) -> String {
        without_tokens(&(self.mask)(&shown(url)))
    }

    /// Logs a request whose headers have just come back, or which has failed.
    pub fn log(&self, method: &Method, url: &Url, status: impl Display, began: Instant) {
        tracing::info!(
            %method,
            address = %self.masked(url),
            status = (self.mask)(&status.to_string()),
            milliseconds = began.elapsed().as_millis(),
            "http"
        );
    }

    /// Sends `request`. A `GET` or `HEAD` follows redirects to other origins too, leaving its credentials behind.
    pub async fn send(&self, mut request: Request, check: Option<&UrlCheck>) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            check.map_or(Ok(()), |check| check(request.url()))?;
            let next = onward(&request);
            let response = self.execute(self.client()?, request).await?;
            self.note_peer(&response);
            let (Some(next), Some(url)) = (next, redirect(&response)) else { return Ok(response) };
            if response.url().scheme() == "https" && url.scheme() != "https" {
                return Err(Error::denied(format_args!("refused a redirect from https to {}", shown(&url))));
            }
            request = next;
            *request.url_mut() = url;
        }
        Err(Error::invalid(format_args!("too many redirects, the last to {}", shown(request.url()))))
    }
}

fn within_origin(attempt: Attempt<'_>) -> Action {
    match attempt.previous() {
        [first, ..] if first.origin() != attempt.url().origin() => attempt.stop(),
        previous if previous.len() > MAX_REDIRECTS => attempt.error("too many redirects"),
        _ => attempt.follow(),
    }
}

/// What another origin may see of `request`.
fn onward(request: &Request) -> Option<Request> {
    [Method::GET, Method::HEAD].contains(request.method()).then(|| {
        let mut next = Request::new(request.method().clone(), request.url().clone());
        let kept = request.headers().iter().filter(|(name, _)| HARMLESS_HEADERS.contains(&name.as_str()));
        next.headers_mut().extend(kept.map(|(name, value)| (name.clone(), value.clone())));
        *next.timeout_mut() = request.timeout().copied();
        next
    })
}

fn redirect(response: &Response) -> Option<Url> {
    let moved = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
    if !moved {
        return None;
    }
    response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
}

/// Whether `url` names this machine, which alone may be trusted without TLS.
pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// An address without its password and query, which may hold secrets.
pub fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
}

/// Some servers take their key as a part of the path, where nothing marks it as a secret.
fn without_tokens(address: &str) -> String {
    /// The scheme, the nothing between its slashes, and the host.
    const BEFORE_PATH: usize = 3;
    let mut parts: Vec<_> = address.split('/').collect();
    for part in parts.iter_mut().skip(BEFORE_PATH) {
        if may_be_a_token(part) {
            *part = "...";
        }
    }
    parts.join("/")
}

/// Whether a part of a path looks like a key.
pub fn may_be_a_token(part: &str) -> bool {
    part.len() >= 20 && part.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
}

/// Names the causes, which reqwest's own message leaves out, and says whether trying again may help.
pub fn explain(error: &reqwest::Error) -> Error {
    explain_under(&Roots::OfUser, error)
}

fn explain_under(roots: &Roots, error: &reqwest::Error) -> Error {
    let mut causes: Vec<_> = std::iter::successors(error.source(), |&cause| cause.source())
        .filter(|cause| !cause.is::<reqwest::Error>())
        .map(ToString::to_string)
        .filter(|cause| !cause.starts_with("client error"))
        .collect();
    causes.dedup();
    let causes = causes.join(": ");
    let place = error.url().map_or_else(|| "the server".into(), shown);
    // The TLS error lies inside I/O errors that hide it from `source`, so only its text is to be had.
    if error.is_connect() && causes.contains("certificate") {
        let fix = format!("for a private authority, name its PEM file in {}", roots.setting());
        return Error::other(format_args!("cannot trust {place}: {causes}; {fix}"));
    }
    let (kind, what) = match error {
        _ if error.is_builder() || error.is_redirect() => (ErrorKind::Invalid, "cannot send a request to"),
        _ if error.is_connect() => (ErrorKind::Transient, "cannot connect to"),
        _ => (ErrorKind::Transient, "lost the connection to"),
    };
    match error.status() {
        Some(status) => brant_sdk::http::failure(Some(status.as_u16()), &place),
        None => Error::new(kind, format_args!("{what} {place}: {causes}")),
    }
}
