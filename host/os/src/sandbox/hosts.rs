//! The hosts that tools may reach while the network is off.

use std::net::{IpAddr, Ipv6Addr};

use brant_base::http::Url;
use brant_sdk::manifest::covers;
use brant_sdk::{Error, Result};

/// The names under which a port of this machine is listed.
const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

#[derive(Clone, Debug, Default)]
pub struct Hosts(Vec<String>);

impl Hosts {
    pub fn new(patterns: Vec<String>) -> Result<Self> {
        let patterns: Vec<_> = patterns.iter().map(|pattern| pattern.trim().to_ascii_lowercase()).collect();
        for pattern in &patterns {
            let (host, port) = split(pattern);
            let name = host.strip_prefix("*.").unwrap_or(host);
            let is_name = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
            let is_address = host.starts_with('[') && host.trim_matches(['[', ']']).parse::<Ipv6Addr>().is_ok();
            let advice = if !is_name && !is_address && host != "*" {
                "is no host; write it as `pypi.org`, `*.example.com` or `example.com:443`"
            } else if LOCALHOST.contains(&host) && port.is_none_or(|port| port == 0) {
                "needs a port, as in `localhost:5432`"
            } else {
                continue;
            };
            return Err(Error::invalid(format_args!("SANDBOX_HOSTS: `{pattern}` {advice}")));
        }
        Ok(Self(patterns))
    }

    pub fn patterns(&self) -> &[String] {
        &self.0
    }

    /// The ports of this machine, to which tools connect as they would outside.
    pub fn local_ports(&self) -> Vec<u16> {
        let local = self.0.iter().map(|pattern| split(pattern)).filter(|(host, _)| LOCALHOST.contains(host));
        let mut ports: Vec<_> = local.filter_map(|(_, port)| port).collect();
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    pub fn needs_proxy(&self) -> bool {
        self.0.iter().any(|pattern| !LOCALHOST.contains(&split(pattern).0))
    }

    pub fn allows_url(&self, url: &Url) -> bool {
        self.allows(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
    }

    /// `host` is in lower case, as an address has it.
    pub fn allows(&self, host: &str, port: u16) -> bool {
        if LOCALHOST.contains(&host) {
            return self.local_ports().contains(&port);
        }
        let needs_naming = address_of(host).is_some_and(is_local) || host.trim_end_matches('.').ends_with("localhost");
        self.0.iter().any(|pattern| covers(pattern, host, port) && !(needs_naming && pattern.starts_with('*')))
    }
}

pub fn address_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// This machine, or the link on which a cloud hands out its credentials.
pub fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(it) => it.is_loopback() || it.is_link_local() || it.is_unspecified(),
        IpAddr::V6(it) => it.is_loopback() || it.is_unicast_link_local() || it.is_unspecified(),
    }
}

fn split(pattern: &str) -> (&str, Option<u16>) {
    let with_port = pattern.rsplit_once(':').and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    with_port.unwrap_or((pattern, None))
}
