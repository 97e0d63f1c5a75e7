//! A user's sign-in to one provider: when one may begin, and keeping its token good.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::http::UrlCheck;
use brant_base::sync::lock;
use brant_config::identity::Identity;
use brant_context::UserChannel;
use brant_os::process::Launcher;
use brant_sdk::sign_in::{Flow, OAuthClient, ShowSignIn};
use brant_sdk::{Context, Error, ErrorKind, Result};
use serde_json::Value;

use crate::server::{Answer, Metadata, Server};
use crate::store::Store;
use crate::tokens::Tokens;
use crate::{browser, claims, device, prompt};

/// How servers say that a refresh token is no longer good: RFC 6749's word, and GitHub's.
const ENDED: [&str; 2] = ["invalid_grant", "bad_refresh_token"];

/// Why a provider wants the user signed in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The user has asked for it.
    Login,
    /// A request to the model needs it.
    Chat,
    /// Something that goes on unseen needs it, such as listing models.
    Other,
}

pub struct Account {
    pub store: Store,
    user: Arc<UserChannel>,
    launcher: Launcher,
    check: Option<Box<UrlCheck>>,
    /// A client's own token. It is not stored, as another can be had at any time.
    client_tokens: Mutex<Option<Tokens>>,
}

impl Account {
    /// `check` confines the sign-in of an isolated plugin to the addresses that it was granted.
    pub fn new(store: Store, user: Arc<UserChannel>, launcher: Launcher, check: Option<Box<UrlCheck>>) -> Self {
        Self { store, user, launcher, check, client_tokens: Mutex::default() }
    }

    /// An access token that is good now, and is not `refused` if another can be had.
    pub fn token(
        &self,
        client: &OAuthClient,
        refused: Option<&str>,
        occasion: Occasion,
        cancel: &Cancel,
    ) -> Result<String> {
        if client.flow == Some(Flow::ClientCredentials) {
            return self.client_token(client, refused, cancel);
        }
        if let Some(token) = self.stored_token(client, refused, cancel)? {
            return Ok(token);
        }
        self.check_may_prompt(occasion)?;
        let Some(_claim) = self.store.claim_sign_in()? else {
            self.user.warn(format_args!("waiting for the sign-in to {} that is under way elsewhere", self.provider()));
            self.store.wait_for_sign_in(cancel)?;
            return self.stored_token(client, refused, cancel)?.ok_or_else(|| self.not_signed_in());
        };
        // One may have ended just before the claim.
        match self.stored_token(client, refused, cancel)? {
            Some(token) => Ok(token),
            None => self.run_flow(client, cancel),
        }
    }

    /// Signs the user in anew.
    pub fn login(&self, client: &OAuthClient, occasion: Occasion, cancel: &Cancel) -> Result<()> {
        if client.flow == Some(Flow::ClientCredentials) {
            return self.client_token(client, None, cancel).map(drop);
        }
        let _claim = self.claim(occasion)?;
        self.run_flow(client, cancel).map(drop)
    }

    /// Shows the prompt of a provider's own scheme. It gives the time that the user has, and what to keep meanwhile.
    pub fn show(&self, request: &ShowSignIn, occasion: Occasion) -> Result<(Duration, Box<dyn Send>)> {
        let claim = self.claim(occasion)?;
        let shown = prompt::show(&self.user.frontend, self.provider(), &request.url, &request.code)?;
        Ok((prompt::time_for_user(request.expires_in), Box::new((shown, claim))))
    }

    /// Has the server revoke the tokens if it can, and removes every credential.
    pub fn logout(&self, client_secret: String, cancel: &Cancel) -> Result<()> {
        let _lock = self.store.lock(cancel)?;
        let tokens = self.store.tokens()?;
        self.store.clear()?;
        if let Some(tokens) = tokens
            && let Err(error) = self.revoke(tokens, client_secret, cancel)
        {
            self.user.warn(format_args!("the tokens are gone from this machine, but were not revoked: {error}"));
        }
        Ok(())
    }

    /// The stored token, renewed if need be; none if the user must sign in.
    fn stored_token(&self, client: &OAuthClient, refused: Option<&str>, cancel: &Cancel) -> Result<Option<String>> {
        let stored = || self.store.tokens().map(|tokens| tokens.filter(|tokens| tokens.belong_to(client)));
        if let Some(tokens) = stored()?.filter(|tokens| tokens.are_good(refused) && self.store.knows_user_of(tokens)) {
            return Ok(Some(tokens.access_token));
        }
        // A refresh token may be good for one use, so processes take turns, and each starts from the latest.
        let _lock = self.store.lock(cancel)?;
        let latest = stored()?;
        self.store.keep_identity(latest.as_ref())?;
        match latest {
            Some(tokens) if tokens.are_good(refused) => Ok(Some(tokens.access_token)),
            Some(tokens) => self.refresh(client, tokens),
            None => Ok(None),
        }
    }

    fn refresh(&self, client: &OAuthClient, old: Tokens) -> Result<Option<String>> {
        let Some(refresh_token) = old.refresh_token else { return Ok(None) };
        let server = self.server(client, old.server);
        let form = vec![("grant_type", "refresh_token".into()), ("refresh_token", refresh_token.clone())];
        // It is not cancelled: once the server has the request, its answer may hold the only token that is still good.
        let grant = match server.ask_for_tokens(form, &Cancel::new()) {
            Ok(Answer::Refused { code, .. }) if ENDED.contains(&code.as_str()) => {
                self.store.remove_tokens()?;
                return Ok(None);
            }
            Ok(Answer::Refused { mut error, .. }) => {
                error.message += &format!("; {}", self.how_to_sign_in());
                Err(error)
            }
            answer => answer.and_then(Answer::granted),
        };
        let grant = grant.context("cannot renew the sign-in")?;
        let mut tokens = Tokens::granted(&grant, &server).context("cannot renew the sign-in")?;
        tokens.refresh_token.get_or_insert(refresh_token);
        tokens.identity = old.identity;
        // Before anything else can fail, as the old refresh token may be spent.
        self.store.save_tokens(&tokens)?;
        let identity = self.identity(&server, &grant, tokens.identity.as_ref(), &Cancel::new())?;
        if identity != tokens.identity {
            tokens.identity = identity;
            self.store.save_tokens(&tokens)?;
        }
        Ok(Some(tokens.access_token))
    }

    fn run_flow(&self, client: &OAuthClient, cancel: &Cancel) -> Result<String> {
        let tokens = self.tokens_from_user(client, cancel).map_err(|error| match error.kind {
            ErrorKind::Cancelled => error,
            // Never `transient`, for which the request would be retried, and the user asked again.
            _ => Error::new(ErrorKind::Auth, self.user.mask(&format!("cannot sign in: {error}"))),
        })?;
        let _lock = self.store.lock(cancel)?;
        if let Some(notice) = self.store.save_tokens(&tokens)? {
            self.user.warn(notice);
        }
        self.user.trail.sign_in(self.provider());
        Ok(tokens.access_token)
    }

    fn tokens_from_user(&self, client: &OAuthClient, cancel: &Cancel) -> Result<Tokens> {
        let server = self.server(client, Metadata::default()).discover(cancel)?;
        let can_browse = server.metadata.authorization_endpoint.is_some() && browser::is_at_hand();
        let by_device = match client.flow {
            Some(flow) => flow == Flow::Device,
            None => server.metadata.device_authorization_endpoint.is_some() && !can_browse,
        };
        let brand_name = self.store.single_sign_on().map(|_| self.store.app.brand.display_name.as_str());
        let name = brand_name.unwrap_or(self.provider());
        let show = |url: &str, code: &str| prompt::show(&self.user.frontend, name, url, code);
        let grant = if by_device {
            device::sign_in(&server, show, cancel)?
        } else {
            browser::sign_in(&server, &self.launcher, show, cancel)?
        };
        let mut tokens = Tokens::granted(&grant, &server)?;
        tokens.identity = self.identity(&server, &grant, None, cancel)?;
        Ok(tokens)
    }

    /// Whom a grant is for. Only the brand's single sign-on needs to know.
    fn identity(
        &self,
        server: &Server<'_>,
        grant: &Value,
        earlier: Option<&Identity>,
        cancel: &Cancel,
    ) -> Result<Option<Identity>> {
        let Some(sign_in) = self.store.single_sign_on() else { return Ok(None) };
        claims::identity(server, grant, &sign_in.groups_claim, earlier, cancel).map(Some)
    }

    fn client_token(&self, client: &OAuthClient, refused: Option<&str>, cancel: &Cancel) -> Result<String> {
        let mut kept = lock(&self.client_tokens);
        if let Some(tokens) = kept.as_ref().filter(|tokens| tokens.belong_to(client) && tokens.are_good(refused)) {
            return Ok(tokens.access_token.clone());
        }
        let server = self.server(client, Metadata::default()).discover(cancel)?;
        let form = server.opening_fields(&[("grant_type", "client_credentials")]);
        let grant = server.ask_for_tokens(form, cancel).and_then(Answer::granted);
        let tokens = Tokens::granted(&grant.context("cannot get a token with the client's id and secret")?, &server)?;
        self.store.app.secrets.mask("access_token", &tokens.access_token);
        Ok(kept.insert(tokens).access_token.clone())
    }

    /// RFC 7009. With a refresh token go the access tokens that came of it.
    fn revoke(&self, tokens: Tokens, client_secret: String, cancel: &Cancel) -> Result<()> {
        let Some(endpoint) = tokens.server.revocation_endpoint.clone() else { return Ok(()) };
        let (hint, token) = match tokens.refresh_token {
            Some(token) => ("refresh_token", token),
            None => ("access_token", tokens.access_token),
        };
        let client = OAuthClient { client_secret, ..tokens.client };
        let form = vec![("token", token), ("token_type_hint", hint.into())];
        self.server(&client, tokens.server).post(&endpoint, form, cancel)?.granted().map(drop)
    }

    fn check_may_prompt(&self, occasion: Occasion) -> Result<()> {
        match occasion {
            Occasion::Login => Ok(()),
            Occasion::Chat if self.user.frontend.is_attended() => Ok(()),
            _ => Err(self.not_signed_in()),
        }
    }

    /// A user who asks to sign in is not held up by a prompt that they have left open somewhere else.
    fn claim(&self, occasion: Occasion) -> Result<Option<std::fs::File>> {
        self.check_may_prompt(occasion)?;
        let claim = self.store.claim_sign_in()?;
        if claim.is_none() && occasion != Occasion::Login {
            return Err(Error::new(ErrorKind::Auth, "a sign-in is under way elsewhere; finish it, and try again"));
        }
        Ok(claim)
    }

    fn not_signed_in(&self) -> Error {
        Error::new(ErrorKind::Auth, format_args!("you are not signed in; {}", self.how_to_sign_in()))
    }

    fn how_to_sign_in(&self) -> String {
        format!("run `{} login {}`", self.store.app.brand.name, self.provider())
    }

    fn server<'a>(&'a self, client: &'a OAuthClient, metadata: Metadata) -> Server<'a> {
        Server { http: &self.store.app.http, check: self.check.as_deref(), client, metadata }
    }

    fn provider(&self) -> &str {
        &self.store.owner.provider
    }
}
