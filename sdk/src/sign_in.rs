//! The `sign_in` services, which are open to every provider and to nothing else.
//!
//! For OAuth, describe the [`OAuthClient`] under `oauth` in the provider's `config`, and send each request
//! [`with_token`](Host::with_token). The host finds the server's endpoints, signs the user in, stores the tokens and
//! renews them.
//!
//! ```no_run
//! # fn example(call: &brant_sdk::Call) -> brant_sdk::Result<()> {
//! let response = call.with_token(|token| call.get("https://llm.example/v1/models").bearer(token).send()?.success())?;
//! # Ok(()) }
//! ```
//!
//! For any other scheme, set `signs_in` in the manifest and write [`Provider::login`](crate::Provider::login) with
//! [`ShowSignIn`] and [`Host::store_credential`].

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::service::Lookup;
use crate::wire::{Empty, is_default};
use crate::{Call, ErrorKind, Host, Result};

/// How a token is first got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flow {
    /// The user enters a code on any device (RFC 8628).
    Device,
    /// The user's browser returns to a port on this machine, with PKCE (RFC 7636 and 8252).
    Browser,
    /// The client's id and secret are enough, and no user takes part (RFC 6749, section 4.4).
    ClientCredentials,
}

messages! {
    /// A client of an OAuth server. In each text, `${NAME}` stands for a setting or secret that the provider declares.
    pub struct OAuthClient {
        /// The server. Its OpenID Connect or RFC 8414 metadata must name the same issuer, and gives those of the next
        /// four addresses that are left out. All need `https`, except on loopback.
        pub issuer: String,
        /// The page on which the browser flow begins.
        pub authorization_url: String,
        /// Where a device code is asked for.
        pub device_url: String,
        /// Where tokens are asked for.
        pub token_url: String,
        /// Where tokens are revoked (RFC 7009).
        pub revocation_url: String,
        /// Required: the id under which the client is registered. Register a public, native client.
        pub client_id: String,
        /// Its secret, if it has one. It goes as HTTP Basic, unless the metadata offers only `client_secret_post`.
        pub client_secret: String,
        /// What is asked for: a list or, in a provider's definition, words. OpenID servers give a refresh token only
        /// for `offline_access`.
        pub scopes: Vec<String>,
        /// `browser` (a code with PKCE), `device`, or `client_credentials`, which needs no user and stores nothing. By
        /// default the browser if this machine has one, and else a device code.
        #[serde(skip_serializing_if = "is_default")]
        pub flow: Option<Flow>,
        /// Where the browser returns to, if not `http://127.0.0.1/oauth_callback`. It may name `localhost`. Without a
        /// port, a free one is used.
        pub redirect_uri: String,
        /// More for the request that begins a flow, such as `{"audience": "llm"}`. With `openid` and `offline_access`,
        /// the browser flow sends `prompt=consent`. An empty value leaves a parameter out, that one too.
        pub parameters: BTreeMap<String, String>,
    }

    /// Asks for an access token that is good now. Processes take turns at renewing it.
    ///
    /// If nobody is signed in, a `provider/chat` whose user is present waits for them to do so. Any other call gets
    /// `auth`, with the command to run.
    pub struct GetToken {
        /// The client, if not the one under `oauth` in the provider's `config`.
        #[serde(skip_serializing_if = "is_default")]
        pub client: Option<OAuthClient>,
        /// A token that the model's server has just refused.
        #[serde(skip_serializing_if = "is_default")]
        pub refused: Option<String>,
    }

    /// An access token. It is masked from now on.
    pub struct AccessToken {
        /// What follows `Bearer`.
        pub token: String,
    }

    /// Signs the user in anew, for a `provider/login` that makes its client in code.
    pub struct SignInWithOAuth {
        /// The client.
        pub client: OAuthClient,
    }

    /// Shows the user where to sign in, and returns at once. The call may then stay silent until it stores a credential
    /// or the code expires.
    ///
    /// It is for `provider/login`, and for a `provider/chat` whose user is present and is not already signing in. Any
    /// other call gets `auth`, with the command to run.
    pub struct ShowSignIn {
        /// An `http` or `https` address.
        pub url: String,
        /// What to enter there, if anything.
        pub code: String,
        /// The seconds that the user has: 300 by default, and at most 1800.
        pub expires_in: Option<u64>,
    }

    /// Asks for a credential that this provider has stored.
    pub struct GetCredential {
        /// Up to 64 of `a-z`, `0-9`, `-` and `_`.
        pub name: String,
    }

    /// Keeps a credential in the user's store of secrets, where only this provider of this plugin finds it. It is masked
    /// like any secret, and goes when the user signs out or removes the plugin.
    pub struct StoreCredential {
        /// Up to 64 of `a-z`, `0-9`, `-` and `_`. A provider may have 16.
        pub name: String,
        /// Up to 16 KB; none removes it.
        pub value: Option<String>,
    }

    /// Waits until no other call, in any process, has locked this provider's credentials. The lock ends with the call.
    pub struct LockCredentials {}

    /// Ends that lock early.
    pub struct UnlockCredentials {}
}

methods! {
    "sign_in/token": GetToken => AccessToken;
    "sign_in/oauth": SignInWithOAuth => Empty;
    "sign_in/show": ShowSignIn => Empty;
    "sign_in/get": GetCredential => Lookup;
    "sign_in/set": StoreCredential => Empty;
    "sign_in/lock": LockCredentials => Empty;
    "sign_in/unlock": UnlockCredentials => Empty;
}

impl OAuthClient {
    /// Each text in which `${NAME}` may stand.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let single = [
            &mut self.issuer,
            &mut self.authorization_url,
            &mut self.device_url,
            &mut self.token_url,
            &mut self.revocation_url,
            &mut self.client_id,
            &mut self.client_secret,
            &mut self.redirect_uri,
        ];
        single.into_iter().chain(&mut self.scopes).chain(self.parameters.values_mut())
    }
}

impl Host {
    /// Calls `send` with the user's access token. If that fails with [`ErrorKind::Auth`] and the host has another
    /// token, it calls `send` once more.
    pub fn with_token<T>(&self, mut send: impl FnMut(&str) -> Result<T>) -> Result<T> {
        let first = self.request(&GetToken::default())?.token;
        let refusal = match send(&first) {
            Err(error) if error.kind == ErrorKind::Auth => error,
            outcome => return outcome,
        };
        let second = self.request(&GetToken { client: None, refused: Some(first.clone()) })?.token;
        if second == first { Err(refusal) } else { send(&second) }
    }

    /// A credential that this provider has stored.
    pub fn credential(&self, name: &str) -> Result<Option<String>> {
        Ok(self.request(&GetCredential { name: name.into() })?.value)
    }

    /// Stores a credential, or removes it.
    pub fn store_credential(&self, name: &str, value: Option<&str>) -> Result<()> {
        self.request(&StoreCredential { name: name.into(), value: value.map(String::from) }).map(drop)
    }
}

impl Call {
    /// Does `work` while no other process does such work for this provider. Read the credential again within it: another
    /// process may just have renewed it.
    pub fn with_credentials_locked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.request(&LockCredentials {})?;
        let outcome = work();
        // If this fails, the lock still ends with the call.
        let _ = self.request(&UnlockCredentials {});
        outcome
    }
}
