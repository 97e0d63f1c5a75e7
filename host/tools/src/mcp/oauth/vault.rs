//! One server's tokens and our registration with it, kept as one secret.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use brant_base::files;
use brant_base::sync::lock;
use brant_context::App;
use brant_sdk::Result;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationMetadata, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::mcp::peer::Peer;
use crate::mcp::target::Remote;

/// This is a stored format: fields may be added, never changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Saved {
    pub registration: Registration,
    pub credentials: StoredCredentials,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    pub metadata: AuthorizationMetadata,
    pub client_id: String,
    /// Only one that the server gave us; a configured one stays where it is.
    pub client_secret: Option<String>,
    pub redirect_uri: String,
}

impl Saved {
    pub fn can_refresh(&self) -> bool {
        json!(self.credentials.token_response)["refresh_token"].is_string()
    }
}

impl Registration {
    pub fn is_with(&self, server: &AuthorizationMetadata) -> bool {
        self.metadata.issuer == server.issuer && self.metadata.token_endpoint == server.token_endpoint
    }
}

/// The secret is named after the address, so that a token never goes to another server of the same name.
pub fn secret_name(url: &Url, client_id: Option<&str>, scopes: &[String]) -> String {
    let hash = Sha256::digest(json!([url.as_str(), client_id, scopes]).to_string());
    let hash: String = hash[..8].iter().map(|byte| format!("{byte:02X}")).collect();
    let host = url.host_str().unwrap_or_default().to_uppercase();
    format!("MCP_OAUTH_{}_{hash}", host.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// Clones share one state.
#[derive(Clone)]
pub struct Vault {
    app: Arc<App>,
    peer: Arc<Peer>,
    name: String,
    saved: Arc<Mutex<Option<Saved>>>,
    /// The registration of a sign-in whose tokens are about to come.
    next: Arc<Mutex<Option<Registration>>>,
}

impl Vault {
    pub fn new(app: &Arc<App>, peer: &Arc<Peer>, remote: &Remote) -> Self {
        let name = secret_name(&remote.url, remote.client_id.as_deref(), &remote.scopes);
        Self { app: app.clone(), peer: peer.clone(), name, saved: Arc::default(), next: Arc::default() }
    }

    pub fn saved(&self) -> Option<Saved> {
        lock(&self.saved).clone()
    }

    /// Reads the secret. One that cannot be understood only costs a sign-in.
    pub fn reload(&self) -> Result<Option<Saved>> {
        if let Some(saved) = self.app.secrets.get(&self.name)?.and_then(|text| serde_json::from_str(&text).ok()) {
            self.keep(saved);
        }
        Ok(self.saved())
    }

    pub fn expect(&self, registration: Registration) {
        *lock(&self.next) = Some(registration);
    }

    pub fn forget(&self) -> Result<()> {
        *lock(&self.saved) = None;
        self.app.secrets.remove(&self.name).map(drop)
    }

    fn keep(&self, saved: Saved) {
        *lock(&self.saved) = Some(saved);
    }

    fn store(&self, credentials: StoredCredentials) -> Result<()> {
        let next = lock(&self.next).take();
        let Some(registration) = next.or_else(|| Some(self.saved()?.registration)) else { return Ok(()) };
        let saved = Saved { registration, credentials };
        let text = serde_json::to_string(&saved)?;
        self.keep(saved);
        if let Some(notice) = self.app.secrets.set(&self.name, &text)?.notice {
            self.peer.warn(notice);
        }
        Ok(())
    }

    /// A keyring or a lock may block, which the runtime's one thread must not.
    async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T, AuthError> {
        let vault = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&vault).map_err(|error| error.message)).await;
        done.unwrap_or_else(|panic| Err(panic.to_string())).map_err(AuthError::CredentialStoreError)
    }
}

#[async_trait]
impl CredentialStore for Vault {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.saved().map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.aside(|vault| vault.store(credentials)).await
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.aside(Self::forget).await
    }

    /// A refresh token may be good for one use, so processes take turns, and each starts from the latest.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let turn = |vault: &Self| {
            let guard = files::lock(&vault.app.paths.own.state.join(&vault.name))?;
            vault.app.secrets.refresh();
            vault.reload().map(|_| guard)
        };
        Ok(Some(CredentialRefreshGuard::new(self.aside(turn).await?)))
    }
}
