//! Scripted HTTP.

use std::collections::VecDeque;
use std::fmt::Display;

use serde_json::Value;

use crate::http::{BaseUrl, HttpHead, OpenHttp};
use crate::manifest::covers;
use crate::{Error, Result};

/// A request that the plugin made.
#[derive(Clone, Debug, PartialEq)]
pub struct HttpRequest {
    /// Such as `POST`.
    pub method: String,
    /// The whole address.
    pub url: String,
    /// Names and values, as the plugin gave them.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl HttpRequest {
    pub(super) fn new(OpenHttp { method, url, headers, .. }: OpenHttp, body: &[u8]) -> Self {
        Self { method: if method.is_empty() { "GET".into() } else { method }, url, headers, body: body.into() }
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The body as JSON; null if it is not.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
enum Piece {
    Data(Vec<u8>),
    Cut,
    Stall,
}

/// What the server answers.
#[derive(Clone, Debug)]
#[must_use]
pub struct HttpReply {
    status: u16,
    headers: Vec<(String, String)>,
    pieces: VecDeque<Piece>,
}

impl HttpReply {
    /// A status and a body.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), pieces: VecDeque::new() }.then(body)
    }

    /// A status and a JSON body.
    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Server-sent events: a `data:` line for each item, and one read for each.
    pub fn events(data: impl IntoIterator<Item = impl Display>) -> Self {
        let start = Self::new(200, "").header("content-type", "text/event-stream");
        data.into_iter().fold(start, |reply, data| reply.then(format!("data: {data}\n\n")))
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), value.into()));
        self
    }

    /// Adds bytes to the body, which arrive in a read of their own.
    pub fn then(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.pieces.extend(Some(bytes.into()).filter(|bytes| !bytes.is_empty()).map(Piece::Data));
        self
    }

    /// Breaks the connection instead of ending the body.
    pub fn then_cut(mut self) -> Self {
        self.pieces.push_back(Piece::Cut);
        self
    }

    /// Goes silent instead of ending the body, until the call is cancelled.
    pub fn then_stall(mut self) -> Self {
        self.pieces.push_back(Piece::Stall);
        self
    }
}

/// The requests so far, and what is left of each body. A handle is a place in `bodies`, counted from 1.
#[derive(Default)]
pub(super) struct Web {
    pub requests: Vec<HttpRequest>,
    bodies: Vec<VecDeque<Piece>>,
}

impl Web {
    pub fn start(&mut self, HttpReply { status, headers, pieces }: HttpReply) -> HttpHead {
        self.bodies.push(pieces);
        HttpHead { handle: self.bodies.len() as u64, status, headers }
    }

    /// None if the body has stalled.
    pub fn read(&mut self, handle: u64) -> Option<Result<Vec<u8>>> {
        let Some(body) = self.bodies.get_mut((handle as usize).wrapping_sub(1)) else {
            return Some(Err(Error::not_found(format_args!("there is no response {handle}"))));
        };
        match body.pop_front_if(|piece| !matches!(piece, Piece::Stall)) {
            Some(Piece::Data(bytes)) => Some(Ok(bytes)),
            Some(_) => Some(Err(Error::transient("the connection was cut"))),
            None => body.is_empty().then(|| Ok(Vec::new())),
        }
    }
}

/// Whether a manifest's `hosts` cover an address. `setting` gives the value of a `$SETTING`.
pub(super) fn is_covered(url: &str, hosts: &[String], setting: impl Fn(&str) -> Option<String>) -> bool {
    let Some(place) = host_and_port(url) else { return false };
    hosts.iter().any(|pattern| match pattern.strip_prefix('$') {
        Some(name) => setting(name).and_then(|address| host_and_port(&address)).as_ref() == Some(&place),
        None => covers(pattern, &place.0, place.1),
    })
}

fn host_and_port(url: &str) -> Option<(String, u16)> {
    let origin = BaseUrl::parse(url).ok()?.origin.to_ascii_lowercase();
    let (scheme, authority) = origin.split_once("://")?;
    let authority = authority.rsplit('@').next()?;
    Some(match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((host, port)) => (host.into(), port.parse().ok()?),
        None => (authority.into(), if scheme == "http" { 80 } else { 443 }),
    })
}
