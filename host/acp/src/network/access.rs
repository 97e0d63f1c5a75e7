//! Who may come in.

use std::net::IpAddr;

use brant_base::http::listen::{Request, Token, header};
use brant_sdk::{Error, Result};
use hyper::Uri;
use percent_encoding::percent_decode_str;

pub struct AccessCheck {
    secret: Option<Token>,
    origins: Vec<String>,
    /// Elsewhere we cannot know the names by which other machines call this one.
    is_on_loopback: bool,
}

impl AccessCheck {
    pub fn new(secret: Option<&str>, origins: &[String], is_on_loopback: bool) -> Result<Self> {
        let origin = |text: &String| match text.trim().trim_end_matches('/').to_lowercase() {
            // Every sandboxed frame and local file of any site has the origin `null`.
            origin if origin.contains('*') || !origin.contains("://") => Err(Error::invalid(format_args!(
                "--allowed-origin `{text}`: give one origin, such as https://example.com"
            ))),
            origin => Ok(origin),
        };
        let origins = origins.iter().map(origin).collect::<Result<_>>()?;
        Ok(Self { secret: secret.map(Token::new), origins, is_on_loopback })
    }

    /// Refuses what a foreign page has sent, also through a name of its own that leads here.
    pub(super) fn check_source(&self, request: &Request) -> Result<(), &'static str> {
        let origin = header(request, "origin").to_lowercase();
        let host = host_of(header(request, "host"));
        let takes_loopback = self.origins.is_empty() && self.secret.is_some();
        let is_allowed = self.origins.contains(&origin) || (takes_loopback && is_loopback(&host_of(&origin)));
        if request.headers().contains_key("origin") && !is_allowed {
            return Err("This origin is not allowed; see --allowed-origin.");
        }
        if self.is_on_loopback && !is_loopback(&host) && self.origins.iter().all(|origin| host_of(origin) != host) {
            return Err("This host name is not allowed; see --allowed-origin.");
        }
        Ok(())
    }

    pub(super) fn has_secret(&self, request: &Request) -> bool {
        let Some(expected) = self.secret else { return true };
        let in_query =
            request.uri().query().and_then(|query| query.split('&').find_map(|it| it.strip_prefix("token=")));
        let in_query = in_query.map(|token| Token::new(&percent_decode_str(token).decode_utf8_lossy()));
        let in_header = Token::new(header(request, "x-secret-key"));
        [Some(in_header), Token::of_bearer(request), in_query].contains(&Some(expected))
    }
}

/// The name or address in an origin or a `Host` header.
fn host_of(text: &str) -> String {
    text.parse::<Uri>()
        .ok()
        .and_then(|uri| Some(uri.host()?.trim_matches(['[', ']']).to_lowercase()))
        .unwrap_or_default()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
