//! A server's address, however the user wrote it.

use std::net::Ipv4Addr;

use crate::{Error, Result};

/// An address that paths are added to.
///
/// ```
/// # use brant_sdk::http::BaseUrl;
/// for typed in ["localhost:8080", "http://localhost:8080/v1/", "http://localhost:8080/v1/messages"] {
///     let root = BaseUrl::parse(typed)?.api_root("v1", &["messages"]);
///     assert_eq!(root.join("models"), "http://localhost:8080/v1/models");
/// }
/// # Ok::<(), brant_sdk::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BaseUrl {
    /// The scheme, host and port.
    pub origin: String,
    /// Empty, or a path with a slash at its start and none at its end.
    pub path: String,
    /// What follows the `?`, if anything. It is kept in every address that is made from this one.
    pub query: String,
}

impl BaseUrl {
    /// Reads an address. Without a scheme it is `http` on this machine or a private network, and `https` elsewhere.
    pub fn parse(text: &str) -> Result<Self> {
        let (address, query) = text.trim().split_once('?').unwrap_or((text.trim(), ""));
        let (scheme, rest) = address.split_once("://").map_or((None, address), |(scheme, rest)| (Some(scheme), rest));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let scheme = scheme.unwrap_or(if is_nearby(authority) { "http" } else { "https" }).to_ascii_lowercase();
        if !["http", "https"].contains(&scheme.as_str()) || authority.is_empty() || authority.contains(' ') {
            let shown = address.rsplit('@').next().unwrap_or_default();
            return Err(Error::invalid(format_args!("`{shown}` is not an address such as https://example.com/v1")));
        }
        let path = path.trim_end_matches('/').into();
        Ok(Self { origin: format!("{scheme}://{authority}"), path, query: query.into() })
    }

    /// The root of the API. An address that ends in one of `endpoints` loses it; any other gains `version`,
    /// unless it already names one, as `/v1`, `/api/v2` and `/v1beta/openai` do.
    #[must_use]
    pub fn api_root(mut self, version: &str, endpoints: &[&str]) -> Self {
        let is_version = |part: &str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..]);
        if let Some(endpoint) = endpoints.iter().find(|endpoint| self.ends_in(endpoint)) {
            self.path.truncate(self.path.len() - endpoint.len() - 1);
        } else if !version.is_empty() && !self.path.rsplit('/').take(2).any(is_version) {
            self.path = format!("{}/{version}", self.path);
        }
        self
    }

    /// Adds as much of `path`, and its query, as the address does not have yet: `/api` below which `api/v1` is
    /// wanted becomes `/api/v1`, and `/api/v1/models` stays as it is.
    #[must_use]
    pub fn below(mut self, path: &str) -> Self {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let own = format!("{}/", self.path);
        let wanted = format!("/{}/", path.trim_matches('/'));
        if wanted != "//" && !own.contains(&wanted) {
            let ends = wanted.match_indices('/').map(|(at, _)| at);
            let shared = ends.filter(|&end| self.path.ends_with(&wanted[..end])).max().unwrap_or(0);
            self.path += &wanted[shared..wanted.len() - 1];
        }
        if !query.is_empty() {
            self.query = query.into();
        }
        self
    }

    /// Whether the last parts of the path are these.
    pub fn ends_in(&self, parts: &str) -> bool {
        self.path.strip_suffix(parts).is_some_and(|rest| rest.ends_with('/'))
    }

    /// The address of `path`, which may have a query of its own, below this one.
    pub fn join(&self, path: &str) -> String {
        let slash = if path.is_empty() { "" } else { "/" };
        let url = format!("{}{}{slash}{}", self.origin, self.path, path.trim_start_matches('/'));
        match self.query.as_str() {
            "" => url,
            query => format!("{url}{}{query}", if path.contains('?') { '&' } else { '?' }),
        }
    }
}

fn is_nearby(authority: &str) -> bool {
    let address = authority.rsplit('@').next().unwrap_or_default();
    let host = address.split(':').next().unwrap_or_default().to_ascii_lowercase();
    let private = |ip: Ipv4Addr| ip.is_loopback() || ip.is_private() || ip.is_unspecified();
    let nearby = match host.as_str() {
        _ if host.starts_with('[') => address.starts_with("[::1]"),
        _ if !host.contains('.') => true,
        name => name.parse().is_ok_and(private) || [".localhost", ".local"].iter().any(|end| name.ends_with(end)),
    };
    nearby && !address.ends_with(":443")
}

#[cfg(test)]
mod tests {
    use super::BaseUrl;

    #[test]
    fn every_spelling_gives_the_endpoint() {
        for (typed, root) in [
            ("api.example.com", "https://api.example.com/v1"),
            (" HTTPS://api.example.com/v1/ ", "https://api.example.com/v1"),
            ("api.example.com/chat/completions", "https://api.example.com"),
            ("api.example.com/openai", "https://api.example.com/openai/v1"),
            ("api.example.com/api/v2", "https://api.example.com/api/v2"),
            ("api.example.com/v1beta/openai", "https://api.example.com/v1beta/openai"),
            ("api.example.com:8443", "https://api.example.com:8443/v1"),
            ("192.168.1.5:1234", "http://192.168.1.5:1234/v1"),
            ("[::1]:1234", "http://[::1]:1234/v1"),
            ("gateway:443", "https://gateway:443/v1"),
        ] {
            let url = BaseUrl::parse(typed).unwrap().api_root("v1", &["chat/completions"]).join("x");
            assert_eq!(url, format!("{root}/x"));
        }
        assert_eq!(BaseUrl::parse("a.example/b?c=d").unwrap().join("e?f=g"), "https://a.example/b/e?f=g&c=d");
        for (own, path) in
            [("", "api/v1"), ("/api", "/api/v1/"), ("/api/v1", "api/v1"), ("/api/v1", "v1"), ("/api/v1", "")]
        {
            assert_eq!(BaseUrl::parse(&format!("a.example{own}")).unwrap().below(path).path, "/api/v1");
        }
        for bad in ["", "ftp://example.com", "http://", "two words"] {
            assert!(BaseUrl::parse(bad).is_err(), "{bad}");
        }
    }
}
