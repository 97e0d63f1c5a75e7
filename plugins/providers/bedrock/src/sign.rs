//! Signature Version 4.

use std::time::SystemTime;

use brant_sdk::adapt::url_part;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use crate::credentials::Keys;

/// Both of Bedrock's APIs sign under this name.
const SERVICE: &str = "bedrock";

/// A request whose address is already escaped.
pub struct Unsigned<'a> {
    pub method: &'a str,
    pub url: &'a str,
    pub body: &'a [u8],
}

/// The headers that sign a request.
pub fn headers(request: &Unsigned<'_>, keys: &Keys, region: &str, now: SystemTime) -> Vec<(&'static str, String)> {
    let time = humantime::format_rfc3339_seconds(now).to_string().replace(['-', ':'], "");
    let (host, path, query) = split(request.url);
    let mut headers = vec![("host", host), ("x-amz-date", time.clone())];
    headers.extend(keys.session_token.clone().map(|token| ("x-amz-security-token", token)));

    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let canonical =
        [request.method, &path, &query, &lines, &names, &hex::encode(Sha256::digest(request.body))].join("\n");
    let scope = format!("{}/{region}/{SERVICE}/aws4_request", &time[..8]);
    let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex::encode(Sha256::digest(canonical)));
    let signature = scope.split('/').chain([&*to_sign]).fold(format!("AWS4{}", keys.secret).into_bytes(), hmac);

    let credential =
        format!("Credential={}/{scope}, SignedHeaders={names}, Signature={}", keys.id, hex::encode(signature));
    // The client writes `host` itself.
    headers[0] = ("authorization", format!("AWS4-HMAC-SHA256 {credential}"));
    headers
}

/// The host, path and query in their canonical forms. The path is escaped a second time.
fn split(url: &str) -> (String, String, String) {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let (scheme, rest) = address.split_once("://").unwrap_or_default();
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = host.strip_suffix(if scheme == "http" { ":80" } else { ":443" }).unwrap_or(host);
    let path = path.split('/').map(|segment| format!("/{}", url_part(segment))).collect();
    let mut pairs: Vec<_> =
        query.split_terminator('&').map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
    pairs.sort_unstable();
    let pairs: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}={value}")).collect();
    (host.to_lowercase(), path, pairs.join("&"))
}

fn hmac(key: Vec<u8>, text: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_signed_as_botocore_signs_it() {
        let url = "https://bedrock.eu-west-1.amazonaws.com:443/models?next=x%3D&by=TEXT";
        let keys = Keys { id: "id".into(), secret: "secret".into(), session_token: None };
        let headers = headers(&Unsigned { method: "GET", url, body: &[] }, &keys, "eu-west-1", SystemTime::UNIX_EPOCH);
        assert_eq!(
            &headers[0].1[headers[0].1.len() - 64..],
            "9460a5da84c96f231224dcaa5938a43c38179c1ef76de5b194338b6fda5020f6"
        );
    }
}
