//! The `http` service: one instance's open responses.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_base::http::{Http, RedirectCheck, UrlCheck, explain};
use brant_base::sync::lock;
use brant_base::tickets;
use brant_sdk::http::{CloseHttp, HttpHead, OpenHttp, ReadHttp};
use brant_sdk::wire::{Empty, Method};
use brant_sdk::{Error, Result};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Request, Response};

use crate::{Served, ServiceCall};

/// Limit: HTTP responses that one instance of a plugin has open. Past it: refused.
const MAX_OPEN: usize = 64;
/// How long the end of a body may trail its last event before the connection is given up.
const DRAIN: Duration = Duration::from_millis(100);

/// Hears a line about each request: its method, address, status and time.
type Report = dyn Fn(&str) + Send + Sync;

/// Dropping it drops the connections that are still open.
pub struct Connections {
    http: Http,
    check: Option<Box<UrlCheck>>,
    report: Box<Report>,
    /// The method and address of the latest request, if its status was no success.
    failed_request: Mutex<Option<String>>,
    /// A body is taken out while it is read, so a read that fails or is cancelled drops its connection.
    open: Mutex<HashMap<u64, Response>>,
    next_handle: AtomicU64,
    /// Whether a body may have tickets in place of pictures.
    takes_tickets: bool,
}

impl Connections {
    /// `check` confines an isolated plugin to the addresses that it was granted.
    pub fn new(http: &Http, check: Option<Box<UrlCheck>>, report: Box<Report>) -> Self {
        Self {
            http: http.clone(),
            check,
            report,
            failed_request: Mutex::default(),
            open: Mutex::default(),
            next_handle: AtomicU64::new(1),
            takes_tickets: false,
        }
    }

    #[must_use]
    pub fn taking_tickets(self, takes_tickets: bool) -> Self {
        Self { takes_tickets, ..self }
    }

    pub fn take_failed_request(&self) -> Option<String> {
        lock(&self.failed_request).take()
    }

    pub fn serve(&self, call: &ServiceCall<'_>, may_follow: Option<&RedirectCheck<'_>>) -> Result<Served> {
        match call.method {
            OpenHttp::NAME => call.answer(|open| self.open(open, call.blob, may_follow, call.cancel)),
            ReadHttp::NAME => {
                call.answer_with_blob(|ReadHttp { handle }| Ok((Empty {}, self.read(handle, call.cancel)?)))
            }
            CloseHttp::NAME => call.answer(|close| self.close(&close, call.cancel).map(|()| Empty {})),
            unknown => Err(Error::unsupported(unknown)),
        }
    }

    fn open(
        &self,
        open: OpenHttp,
        body: &[u8],
        may_follow: Option<&RedirectCheck<'_>>,
        cancel: &Cancel,
    ) -> Result<HttpHead> {
        if lock(&self.open).len() >= MAX_OPEN {
            return Err(Error::denied(format_args!("{MAX_OPEN} responses are open already; close one")));
        }
        let response = self.send(self.request(open, body)?, may_follow, cancel)?;
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let head = HttpHead {
            handle: self.next_handle.fetch_add(1, Ordering::Relaxed),
            status: response.status().as_u16(),
            headers: response.headers().iter().map(|(name, value)| (name.to_string(), text(value))).collect(),
        };
        lock(&self.open).insert(head.handle, response);
        Ok(head)
    }

    fn send(&self, request: Request, may_follow: Option<&RedirectCheck<'_>>, cancel: &Cancel) -> Result<Response> {
        let name = format!("{} {}", request.method(), self.http.masked(request.url()));
        let began = Instant::now();
        let response = match may_follow {
            Some(may_follow) => self.http.send_stepwise(request, self.check.as_deref(), may_follow, cancel),
            None => cancel.wait(self.http.send(request, self.check.as_deref())).flatten(),
        };
        let status = response.as_ref().ok().map(Response::status);
        let outcome = status.map_or_else(|| "no answer".into(), |status| status.as_u16().to_string());
        (self.report)(&format!("{name}: {outcome} after {} ms", began.elapsed().as_millis()));
        *lock(&self.failed_request) = status.is_some_and(|status| !status.is_success()).then_some(name);
        response
    }

    fn request(&self, OpenHttp { method, url, headers, timeout_ms }: OpenHttp, body: &[u8]) -> Result<Request> {
        let method = if method.is_empty() { Ok(reqwest::Method::GET) } else { method.parse() };
        let builder = self.http.client()?.request(method.map_err(Error::invalid)?, url);
        let mut request = builder.build().map_err(|error| explain(&error))?;
        for (name, value) in headers {
            let (Ok(key), Ok(value)) = (HeaderName::try_from(&name), HeaderValue::try_from(value)) else {
                return Err(Error::invalid(format_args!("the header {name:?} has a character that HTTP forbids")));
            };
            request.headers_mut().append(key, value);
        }
        *request.timeout_mut() = timeout_ms.map(Duration::from_millis);
        let body = if self.takes_tickets { tickets::redeem_bytes(body) } else { body.into() };
        *request.body_mut() = (!body.is_empty()).then(|| body.into_owned().into());
        Ok(request)
    }

    fn read(&self, handle: u64, cancel: &Cancel) -> Result<Vec<u8>> {
        let found = lock(&self.open).remove(&handle);
        let mut response = found.ok_or_else(|| Error::invalid(format_args!("response {handle} is not open")))?;
        while let Some(chunk) = cancel.wait(response.chunk())?.map_err(|error| explain(&error))? {
            if !chunk.is_empty() {
                lock(&self.open).insert(handle, response);
                return Ok(chunk.into());
            }
        }
        Ok(Vec::new())
    }

    fn close(&self, close: &CloseHttp, cancel: &Cancel) -> Result<()> {
        let found = lock(&self.open).remove(&close.handle);
        if let Some(mut response) = found
            && close.drain
        {
            cancel.wait_for(DRAIN, async { while let Ok(Some(_)) = response.chunk().await {} })?;
        }
        Ok(())
    }
}
