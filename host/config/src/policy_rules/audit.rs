//! What a policy demands of the audit trail.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use brant_base::http;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    /// The collector; `/v1/logs` is added. It must be `https`, unless it is on this machine.
    pub endpoint: Endpoint,
    /// A PEM file of private authorities for the collector, relative to the policy. A brand lists it in `files`. If
    /// several policies name one host, the first decides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<PathBuf>,
    /// `true` also records the user's messages, the model's answers, and tools' arguments and results.
    #[serde(default)]
    pub contents: bool,
    /// Names and values for each request. Users can read the policy, so use a token that can only send.
    ///
    /// Never written out, as `info` and refusals show a policy, and these may hold a token.
    #[serde(default, skip_serializing, deserialize_with = "headers")]
    pub headers: BTreeMap<String, String>,
    /// The megabytes that records may take on each user's disk, 64 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spool_mb: Option<NonZeroU32>,
}

/// The address of a collector, without `/v1/logs`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Endpoint(pub String);

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("expected a collector's address, such as https://otel.example.com:4318")?;
        if url.scheme() == "http" && !http::is_loopback(&url) {
            return Err("audit records leave this machine only over https; change the address");
        }
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err("the address must have no user, password or query; a policy's `headers` can hold a token");
        }
        let address = http::shown(&url);
        Ok(Self(address.trim_end_matches('/').trim_end_matches("/v1/logs").into()))
    }
}

fn headers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let headers = BTreeMap::<String, String>::deserialize(deserializer)?;
    for (name, value) in &headers {
        if HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
            return Err(D::Error::custom(format_args!("the header {name:?} has a character that HTTP forbids")));
        }
    }
    Ok(headers)
}
