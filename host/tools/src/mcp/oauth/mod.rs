//! Signing in to a server with OAuth: discovery, registration, and the user's visit to the browser.
//!
//! rmcp refreshes tokens by itself, through the [`Vault`].

mod fetch;
mod vault;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use brant_base::sync::lock;
use brant_sdk::{Context, Error, ErrorKind, Result};
use brant_sign_in::Callback;
use reqwest::header::AUTHORIZATION;
use rmcp::transport::auth::{
    AuthClient, AuthError, AuthorizationCallback, AuthorizationManager, AuthorizationMetadata, OAuthClientConfig,
    WWWAuthenticateParams,
};

use self::fetch::{Fetcher, check_safe};
pub use self::vault::secret_name;
use self::vault::{Registration, Vault};
use super::connection::Patience;
use super::failure::Cause;
use super::peer::Peer;
use super::target::{Remote, parse_url};
use crate::ToolSetup;

/// How long the user has to sign in.
const SIGN_IN_TIME: Duration = Duration::from_secs(300);

/// A request that the server turned down.
pub struct Refusal<'a> {
    pub cause: &'a Cause,
    pub began: Instant,
    /// Whether a sign-in has already answered the same words.
    pub is_repeat: bool,
}

pub struct OAuth {
    /// False if the config gives the `Authorization` header itself, or the brand's token goes in it.
    pub applies: bool,
    peer: Arc<Peer>,
    vault: Vault,
    client: OnceLock<AuthClient<reqwest::Client>>,
    port: Option<u16>,
    /// The address of a document that describes this client, and serves as its id.
    metadata_url: Option<String>,
    /// When the last sign-in ended. Locked during one.
    signed_in: Mutex<Option<Instant>>,
    is_waiting: AtomicBool,
}

impl OAuth {
    pub fn new(setup: &ToolSetup, peer: &Arc<Peer>, remote: &Remote) -> Result<Self> {
        Ok(Self {
            applies: !remote.headers.contains_key(&AUTHORIZATION) && remote.url.password().is_none(),
            peer: peer.clone(),
            vault: Vault::new(&setup.app, peer, remote),
            client: OnceLock::new(),
            port: setup.settings.get("OAUTH_CALLBACK_PORT")?,
            metadata_url: setup.settings.text("OAUTH_CLIENT_METADATA_URL"),
            signed_in: Mutex::default(),
            is_waiting: AtomicBool::new(false),
        })
    }

    /// Whether it is the user's turn.
    pub fn is_waiting(&self) -> bool {
        self.is_waiting.load(Ordering::SeqCst)
    }

    /// The HTTP client, which sends the token of the last sign-in, in this process or an earlier one.
    pub fn client(&self, remote: &Remote, patience: Patience) -> Result<&AuthClient<reqwest::Client>> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let saved = if self.applies { self.vault.reload()? } else { None };
        let manager = patience.cancel.wait(async {
            let mut manager = self.manager(remote).await?;
            if let Some(saved) = saved {
                if saved.can_refresh() {
                    // This is how rmcp learns the resource's name, which a refresh must repeat.
                    let _ = manager.resolve_metadata().await;
                }
                manager.set_metadata(saved.registration.metadata.clone());
                manager.configure_client(client_config(&saved.registration, remote))?;
            }
            Ok(manager)
        })?;
        let manager = manager.map_err(explain)?;
        Ok(self.client.get_or_init(|| AuthClient::new(remote.client.clone(), manager)))
    }

    /// Answers a refusal, unless another thread has signed in since the request began.
    pub fn sign_in(&self, remote: &Remote, refusal: Refusal, patience: Patience) -> Result<()> {
        let Refusal { cause, began, is_repeat } = refusal;
        let mut signed_in = lock(&self.signed_in);
        if signed_in.is_some_and(|time| time > began) {
            return Ok(());
        }
        let challenge = match cause {
            Cause::Challenge(header) => Some(header.as_str()).filter(|header| !header.is_empty()),
            _ => self.vault.forget().map(|()| None)?,
        };
        let client = self.client(remote, patience)?;
        let limit = SIGN_IN_TIME.min(patience.limit.max(SIGN_IN_TIME / 5));
        let outcome = patience.cancel.wait_for(limit, Box::pin(self.authorize(remote, challenge, is_repeat)));
        let was_waiting = self.is_waiting.swap(false, Ordering::SeqCst);
        if was_waiting {
            self.peer.end_sign_in();
        }
        let Some(manager) = outcome? else {
            if was_waiting {
                // A server that has dropped our registration says so only in the browser.
                self.vault.forget()?;
            }
            return Err(Error::new(ErrorKind::Auth, format_args!("nobody did within {} s", limit.as_secs())));
        };
        let manager = manager?;
        patience.cancel.wait(async { *client.auth_manager.lock().await = manager })?;
        *signed_in = Some(Instant::now());
        self.peer.user.trail.sign_in(&self.peer.key);
        Ok(())
    }

    async fn manager(&self, remote: &Remote) -> Result<AuthorizationManager, AuthError> {
        let fetcher = Arc::new(Fetcher::new(self.peer.app.http.clone(), remote));
        let mut manager = AuthorizationManager::new_with_oauth_http_client(remote.url.clone(), fetcher).await?;
        manager.set_credential_store(self.vault.clone());
        Ok(manager)
    }

    async fn authorize(
        &self,
        remote: &Remote,
        challenge: Option<&str>,
        is_repeat: bool,
    ) -> Result<AuthorizationManager> {
        let mut manager = self.manager(remote).await.map_err(explain)?;
        let metadata = manager.resolve_metadata_from_challenge(challenge).await.map_err(explain)?.metadata;
        manager.set_metadata(metadata.clone());
        let earlier = self.vault.saved().filter(|saved| saved.registration.is_with(&metadata));
        // Asking the user again can help only if the server has moved to another authority.
        if is_repeat && earlier.is_some() {
            return Err(Error::new(ErrorKind::Auth, "the server refuses the token that was just issued for it"));
        }

        let mut scopes = remote.scopes.clone();
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }
        let wanted = challenge.map(|header| WWWAuthenticateParams::parse(header, &remote.url)).unwrap_or_default();
        if wanted.is_insufficient_scope() {
            scopes.extend(wanted.scope.iter().flat_map(|scope| scope.split_whitespace()).map(String::from));
            scopes.extend(earlier.iter().flat_map(|saved| &saved.credentials.granted_scopes).cloned());
        }
        scopes.sort();
        scopes.dedup();
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();

        let earlier = earlier.map(|saved| saved.registration);
        let callback = Callback::bind(self.port, earlier.as_ref().map(|earlier| earlier.redirect_uri.as_str())).await?;
        let registration = match earlier.filter(|earlier| earlier.redirect_uri == callback.uri) {
            Some(earlier) => Registration { metadata, ..earlier },
            None => self.register(&mut manager, remote, metadata, &callback.uri, &scopes).await?,
        };
        manager.configure_client(client_config(&registration, remote)).map_err(explain)?;

        let url = parse_url(&manager.get_authorization_url(&scopes).await.map_err(explain)?)?;
        check_safe(&url, &remote.url)?;
        self.is_waiting.store(true, Ordering::SeqCst);
        self.peer.show_sign_in(&url);
        // Without a browser, the address above is all that we can offer.
        let _ = self.peer.browse(&url);
        let answer = callback.wait(&url).await?;
        let answer = AuthorizationCallback::from_redirect_url(answer.as_str()).map_err(explain)?;
        self.vault.expect(registration);
        let exchange =
            manager.exchange_code_for_token_with_issuer(&answer.code, &answer.csrf_token, answer.issuer.as_deref());
        exchange.await.map_err(explain)?;
        Ok(manager)
    }

    /// A configured client comes first, then one that a document describes, then one registered now.
    async fn register(
        &self,
        manager: &mut AuthorizationManager,
        remote: &Remote,
        metadata: AuthorizationMetadata,
        redirect_uri: &str,
        scopes: &[&str],
    ) -> Result<Registration> {
        let takes_documents =
            metadata.additional_fields.get("client_id_metadata_document_supported").is_some_and(|it| *it == true);
        let document = if takes_documents { self.metadata_url.clone() } else { None };
        let known = remote.client_id.clone().or(document);
        let (client_id, client_secret) = match known {
            Some(id) => (id, None),
            None => {
                let fix =
                    "the server did not register us; give the extension a `client_id`, or an `Authorization` header";
                let registered = manager.register_client(&self.peer.app.brand.display_name, redirect_uri, scopes).await;
                registered.map(|client| (client.client_id, client.client_secret)).map_err(explain).context(fix)?
            }
        };
        Ok(Registration { metadata, client_id, client_secret, redirect_uri: redirect_uri.into() })
    }
}

fn client_config(registration: &Registration, remote: &Remote) -> OAuthClientConfig {
    let mut config = OAuthClientConfig::new(&registration.client_id, &registration.redirect_uri);
    config.client_secret =
        registration.client_secret.clone().or(remote.client_id.as_ref().and(remote.client_secret.clone()));
    config
}

fn explain(error: AuthError) -> Error {
    let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}")).unwrap_or_default();
    Error::new(ErrorKind::Auth, format_args!("{:.500}", format!("{error}{cause}")))
}
