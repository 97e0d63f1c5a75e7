//! The tokens of one sign-in.

use std::time::{SystemTime, UNIX_EPOCH};

use brant_config::identity::Identity;
use brant_sdk::sign_in::OAuthClient;
use brant_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::server::{Metadata, Server, seconds};

/// A token is renewed this many seconds before its end, or for the last quarter of a shorter life.
const MARGIN: u64 = 60;
/// For so many seconds, a token that is refused was refused for another reason than its age.
const NEW: u64 = 60;

/// This is a stored format: fields may be added, never changed. Those whose names end in `token` get masked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// Both in seconds since 1970.
    issued_at: u64,
    renew_at: Option<u64>,
    /// The client that they were issued to, without its secret.
    pub client: OAuthClient,
    pub server: Metadata,
    /// Only for the brand's single sign-on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
}

impl Tokens {
    /// Reads a token endpoint's answer (RFC 6749, section 5.1).
    pub fn granted(grant: &Value, server: &Server<'_>) -> Result<Self> {
        let is_token = |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        let Some(access_token) = grant["access_token"].as_str().filter(is_token) else {
            return Err(Error::other("the server's answer holds no `access_token` that a header can carry"));
        };
        if let Some(kind) = grant["token_type"].as_str().filter(|kind| !kind.eq_ignore_ascii_case("bearer")) {
            return Err(Error::other(format_args!("the server's token is of the type {kind:.40}, not Bearer")));
        }
        let issued_at = now();
        let renew_at = |life: u64| issued_at.saturating_add(life - MARGIN.min(life / 4));
        Ok(Self {
            access_token: access_token.into(),
            refresh_token: grant["refresh_token"].as_str().filter(|token| !token.is_empty()).map(String::from),
            issued_at,
            renew_at: seconds(&grant["expires_in"]).filter(|life| *life > 0).map(renew_at),
            client: OAuthClient { client_secret: String::new(), ..server.client.clone() },
            server: server.metadata.clone(),
            identity: None,
        })
    }

    /// Whether they come from this client's server, for what it asks for now.
    pub fn belong_to(&self, client: &OAuthClient) -> bool {
        let own = &self.client;
        own.issuer == client.issuer
            && own.token_url == client.token_url
            && own.client_id == client.client_id
            && own.scopes == client.scopes
            && own.parameters == client.parameters
    }

    /// Whether the access token is the one to send, given the one that has been refused.
    pub fn are_good(&self, refused: Option<&str>) -> bool {
        let now = now();
        let is_refused = refused == Some(&self.access_token);
        // Another would be refused too, and would cost the user a second sign-in.
        let is_best_to_be_had = self.refresh_token.is_none() && now < self.issued_at.saturating_add(NEW);
        self.renew_at.is_none_or(|time| now < time) && (!is_refused || is_best_to_be_had)
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
