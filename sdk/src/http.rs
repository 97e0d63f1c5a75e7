//! The `http` service: the host's client, with the user's proxies and certificates.
//!
//! ```no_run
//! # fn ask(host: &brant_sdk::Host) -> brant_sdk::Result<serde_json::Value> {
//! host.get("https://example.com/v1/models").bearer("key").send()?.success()?.json()
//! # }
//! ```

mod base_url;
mod failure;

use std::io::{self, BufRead, Read};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use base_url::BaseUrl;
pub use failure::failure;

use crate::wire::Empty;
use crate::{Error, Host, Result};

/// Limit: a server's answer that is not streamed, in bytes. Past it: the request fails.
/// [`Response::bytes`] holds it in memory.
const MAX_BODY_BYTES: u64 = 64 << 20;

messages! {
    /// Sends a request, whose body is the blob, and waits for the head of the response.
    ///
    /// Redirects within an origin are followed. Only `GET` and `HEAD` follow one to another origin, and take no
    /// headers along but those that choose the content, such as `accept` and `range`.
    pub struct OpenHttp {
        /// Such as `POST`; empty for `GET`.
        pub method: String,
        /// An `http` or `https` address.
        pub url: String,
        /// Names and values.
        pub headers: Vec<(String, String)>,
        /// The milliseconds after which the request fails, unless the whole response has come.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub timeout_ms: Option<u64>,
    }

    /// The head of a response, whatever its status.
    pub struct HttpHead {
        /// Names the body in `http/read` and `http/close`.
        pub handle: u64,
        /// The status code.
        pub status: u16,
        /// Names, in lower case, and values.
        pub headers: Vec<(String, String)>,
    }

    /// Waits for more of a body, which comes as the reply's blob. An empty blob is the end, and frees the handle.
    pub struct ReadHttp {
        /// From the head.
        pub handle: u64,
    }

    /// Gives up a body before its end. An unknown handle is no error.
    pub struct CloseHttp {
        /// From the head.
        pub handle: u64,
        /// Whether the end is due: the host then waits a moment for it, so that the connection can be used again.
        pub drain: bool,
    }
}

methods! {
    "http/open": OpenHttp => HttpHead;
    "http/read": ReadHttp => Empty;
    "http/close": CloseHttp => Empty;
}

impl Host {
    /// Starts a request. The manifest must list `http` under `needs.services`.
    pub fn http<'a>(&self, method: &str, url: impl Into<String>) -> Request<'a> {
        let open = OpenHttp { method: method.into(), url: url.into(), ..OpenHttp::default() };
        Request { host: self.clone(), open, body: &[] }
    }

    /// Starts a `GET` request.
    pub fn get<'a>(&self, url: impl Into<String>) -> Request<'a> {
        self.http("GET", url)
    }

    /// Starts a `POST` request.
    pub fn post<'a>(&self, url: impl Into<String>) -> Request<'a> {
        self.http("POST", url)
    }
}

/// A request in the making.
#[derive(Clone)]
#[must_use]
pub struct Request<'a> {
    host: Host,
    open: OpenHttp,
    body: &'a [u8],
}

impl<'a> Request<'a> {
    /// Sets a header, in place of any other of that name.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.open.headers.retain(|(old, _)| !old.eq_ignore_ascii_case(name));
        self.open.headers.push((name.into(), value.into()));
        self
    }

    /// Sets `authorization: Bearer TOKEN`.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", format!("Bearer {token}"))
    }

    /// Limits the time for the request and its whole response. Work that belongs to no call has no other limit.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.open.timeout_ms = Some(limit.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Sets the body, which is sent as it is, and its type.
    pub fn body(self, content_type: &str, body: &'a [u8]) -> Self {
        Self { body, ..self.header("content-type", content_type) }
    }

    /// Sends the request. Any status is a response: see [`Response::success`]. A network fault is `Transient`.
    pub fn send(self) -> Result<Response> {
        let (head, _) = self.host.exchange(&self.open, self.body)?;
        Ok(Response { host: self.host, head, chunk: io::Cursor::default(), ended: false })
    }

    /// Sends the request with `value` as its JSON body.
    pub fn send_json(self, value: &impl Serialize) -> Result<Response> {
        self.body("application/json", &serde_json::to_vec(value)?).send()
    }
}

/// A response whose body is still arriving. Dropping it before the end drops the connection.
pub struct Response {
    host: Host,
    head: HttpHead,
    chunk: io::Cursor<Vec<u8>>,
    ended: bool,
}

impl Response {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.head.status
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// How long the server asks to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        failure::delay(self.header("retry-after-ms"), self.header("retry-after"), SystemTime::now())
    }

    /// Passes a 2xx response through, and turns any other into the [`failure`] that it stands for.
    pub fn success(self) -> Result<Self> {
        if (200..300).contains(&self.status()) { Ok(self) } else { Err(failure::of_response(self)) }
    }

    /// The whole body, up to 64 MB.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        if self.take(MAX_BODY_BYTES + 1).read_to_end(&mut body)? as u64 > MAX_BODY_BYTES {
            return Err(Error::other(format_args!("the server's answer is over {} MB", MAX_BODY_BYTES >> 20)));
        }
        Ok(body)
    }

    /// The whole body, as JSON.
    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        parse(&String::from_utf8_lossy(&self.bytes()?))
    }

    /// Call it after a stream's last event: it keeps the connection for the next request.
    pub fn finish(mut self) {
        self.close(true);
    }

    fn close(&mut self, drain: bool) {
        if !std::mem::replace(&mut self.ended, true) {
            let _ = self.host.request(&CloseHttp { handle: self.head.handle, drain });
        }
    }
}

impl BufRead for Response {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if !self.ended && self.chunk.fill_buf()?.is_empty() {
            let (_, bytes) =
                self.host.exchange(&ReadHttp { handle: self.head.handle }, &[]).map_err(io::Error::other)?;
            self.ended = bytes.is_empty();
            self.chunk = io::Cursor::new(bytes);
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.chunk.consume(amount);
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(buffer)
    }
}

impl Drop for Response {
    fn drop(&mut self) {
        self.close(false);
    }
}

/// Parses JSON that a server sent. The error shows how the text starts, and is `Transient` if it was cut short.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        let message = format!("cannot read the server's answer ({error}): {}", failure::excerpt(json, 200));
        if error.is_eof() { Error::transient(message) } else { Error::other(message) }
    })
}
