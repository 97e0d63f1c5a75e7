//! Which requests go through the system's proxy.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Proxy, Url};

/// The system's proxies, except for plain HTTP to this machine. Keys and passwords go there without TLS because they
/// do not leave the machine, and a proxy would read them.
pub fn of_system() -> Proxy {
    let system = Matcher::from_system();
    Proxy::custom(move |url| {
        if url.scheme() == "http" && is_this_machine(url) {
            return None;
        }
        system.intercept(&url.as_str().parse().ok()?).as_ref().and_then(address_with_login)
    })
}

/// The system's proxy, for a proxy of ours that passes a request on.
pub struct NextProxy {
    /// Its host and port.
    pub address: String,
    /// Whether it speaks HTTP without TLS.
    pub is_plain: bool,
    pub authorization: Option<String>,
}

pub fn next_proxy(url: &Url) -> Option<NextProxy> {
    if is_this_machine(url) {
        return None;
    }
    let proxy = Matcher::from_system().intercept(&url.origin().ascii_serialization().parse().ok()?)?;
    Some(NextProxy {
        address: format!("{}:{}", proxy.uri().host()?, proxy.uri().port_u16().unwrap_or(80)),
        is_plain: proxy.uri().scheme_str() == Some("http"),
        authorization: proxy.basic_auth().and_then(|header| header.to_str().ok()).map(String::from),
    })
}

fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.') == "localhost",
    }
}

/// The matcher has turned the proxy's own login into a header, and reqwest takes it only as a part of the address.
fn address_with_login(proxy: &Intercept) -> Option<Url> {
    let mut address = Url::parse(&proxy.uri().to_string()).ok()?;
    if let Some(header) = proxy.basic_auth() {
        let login = STANDARD.decode(header.as_bytes().strip_prefix(b"Basic ")?).ok()?;
        // The setters escape all but this.
        let login = String::from_utf8(login).ok()?.replace('%', "%25");
        let (user, password) = login.split_once(':').unwrap_or((&login, ""));
        address.set_username(user).ok()?;
        address.set_password(Some(password)).ok()?;
    }
    Some(address)
}
