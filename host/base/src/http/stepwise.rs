//! Following redirects one at a time, so that each address can be judged before it is contacted.

use brant_sdk::{Error, Result};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Request, Response, StatusCode, Url};

use super::{Http, MAX_REDIRECTS, UrlCheck, onward, redirect, shown};
use crate::Cancel;

/// Decides whether a redirect is followed. It may wait for the user.
pub type RedirectCheck<'a> = dyn Fn(&Url) -> Result<()> + 'a;

impl Http {
    /// As [`send`](Self::send), but `may_follow` sees every redirect, within an origin too.
    pub fn send_stepwise(
        &self,
        mut request: Request,
        check: Option<&UrlCheck>,
        may_follow: &RedirectCheck<'_>,
        cancel: &Cancel,
    ) -> Result<Response> {
        let client = self.stepwise_client.get_or_init(|| self.build(Client::builder(), Policy::none()));
        let client = client.as_ref().map_err(Clone::clone)?;
        for _ in 0..=MAX_REDIRECTS {
            if let Some(check) = check {
                check(request.url())?;
            }
            let sent = request.try_clone();
            let response = cancel.wait(self.execute(client, request))??;
            self.note_peer(&response);
            let Some(next) = sent.and_then(|sent| next_request(sent, &response)) else { return Ok(response) };
            if response.url().scheme() == "https" && next.url().scheme() != "https" {
                return Err(Error::denied(format_args!("refused a redirect from https to {}", shown(next.url()))));
            }
            may_follow(next.url())?;
            request = next;
        }
        Err(Error::invalid(format_args!("too many redirects, the last to {}", shown(request.url()))))
    }
}

/// What follows `sent`, if `response` is a redirect that it may take.
fn next_request(sent: Request, response: &Response) -> Option<Request> {
    let url = redirect(response)?;
    let mut next = if url.origin() == sent.url().origin() { sent } else { onward(&sent)? };
    let becomes_get = match response.status() {
        StatusCode::SEE_OTHER => next.method() != Method::HEAD,
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => next.method() == Method::POST,
        _ => false,
    };
    if becomes_get {
        *next.method_mut() = Method::GET;
        *next.body_mut() = None;
        next.headers_mut().remove(CONTENT_TYPE);
        next.headers_mut().remove(CONTENT_LENGTH);
    }
    *next.url_mut() = url;
    Some(next)
}
