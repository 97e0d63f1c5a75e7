//! Who a sign-in is of, by OpenID Connect's ID token and UserInfo endpoint.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use brant_base::Cancel;
use brant_config::identity::Identity;
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::{Map, Value};

use crate::server::Server;

/// The claims that may name a user, the best first.
const NAME_CLAIMS: [&str; 3] = ["email", "preferred_username", "upn"];

type Claims = Map<String, Value>;

/// `grant` is the token endpoint's answer, and `earlier` the user whose sign-in it renews.
pub fn identity(
    server: &Server<'_>,
    grant: &Value,
    groups_claim: &str,
    earlier: Option<&Identity>,
    cancel: &Cancel,
) -> Result<Identity> {
    let id_token = grant["id_token"].as_str();
    let mut claims = id_token.map(|token| of_id_token(token, server)).transpose()?.unwrap_or_default();
    // Whether the issuer has said all that it will. If not, the rest stays as it was.
    let mut has_answered = id_token.is_some();
    // Many issuers keep the ID token small, and give the rest only when asked.
    if name(&claims).is_none() || groups(&claims, groups_claim).is_none() {
        match server.user_info(grant["access_token"].as_str().unwrap_or_default(), cancel) {
            Ok(more) if claims.get("sub").is_none_or(|subject| more.get("sub") == Some(subject)) => {
                claims = more.into_iter().chain(claims).collect();
                has_answered = true;
            }
            Err(error) if error.kind == ErrorKind::Transient => has_answered = false,
            _ => {}
        }
    }
    let subject = claims.get("sub").and_then(Value::as_str).or(earlier.map(|it| it.subject.as_str()));
    let subject = subject.ok_or_else(|| refused("the issuer does not say who has signed in"))?;
    let earlier = earlier.filter(|earlier| !has_answered && earlier.subject == subject);
    Ok(Identity {
        subject: subject.into(),
        name: name(&claims).or(earlier.map(|it| it.name.as_str())).unwrap_or(subject).into(),
        groups: groups(&claims, groups_claim).or_else(|| earlier?.groups.clone()),
    })
}

/// It has come straight from the token endpoint over TLS, which stands in for a check of its signature (OpenID Connect
/// Core, section 3.1.3.7).
fn of_id_token(token: &str, server: &Server<'_>) -> Result<Claims> {
    let payload = token.split('.').nth(1).and_then(|part| URL_SAFE_NO_PAD.decode(part).ok());
    let Some(claims) = payload.and_then(|bytes| serde_json::from_slice::<Claims>(&bytes).ok()) else {
        return Err(refused("the ID token cannot be read; have the issuer sign it, and not encrypt it"));
    };
    if claims.get("iss").and_then(Value::as_str) != server.metadata.issuer.as_deref() {
        return Err(refused("the ID token is from another issuer"));
    }
    if !claims.get("aud").and_then(texts).is_some_and(|audiences| audiences.contains(&server.client.client_id)) {
        return Err(refused("the ID token is for another client"));
    }
    Ok(claims)
}

fn name(claims: &Claims) -> Option<&str> {
    NAME_CLAIMS.iter().find_map(|claim| claims.get(*claim)?.as_str().filter(|name| !name.is_empty()))
}

/// A claim's name may have dots in it, or they may lead to one inside another, as in `realm_access.roles`.
fn groups(claims: &Claims, claim: &str) -> Option<Vec<String>> {
    if let Some(value) = claims.get(claim) {
        return texts(value);
    }
    let (outer, inner) = claim.split_once('.')?;
    groups(claims.get(outer)?.as_object()?, inner)
}

/// Issuers write a list of one as the bare text.
fn texts(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::String(text) => Some(vec![text.clone()]),
        Value::Array(items) => items.iter().map(|item| Some(item.as_str()?.to_owned())).collect(),
        _ => None,
    }
}

fn refused(reason: &str) -> Error {
    Error::new(ErrorKind::Auth, reason)
}
