//! What a provider has been given of its keys, and what it lacks.

use std::sync::Arc;

use brant_config::identity::Identity;
use brant_config::policy::address_owner;
use brant_config::secrets::Owner;
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::manifest::Setting;
use brant_sdk::{Error, ErrorKind, Result};

use super::Provider;

type Keys = Vec<String>;

impl Provider {
    pub fn secret_keys(&self) -> impl Iterator<Item = &Setting> {
        self.info.keys.iter().filter(|key| key.secret)
    }

    /// The keys that say where its requests go.
    pub fn address_keys(&self) -> impl Iterator<Item = &Setting> {
        let base_url = self.info.config["base_url"].as_str().unwrap_or_default();
        // One that ends in a path stays on the same server.
        let names_server = |key: &Setting| address_owner(&key.name).is_some() && !key.name.ends_with("_PATH");
        let is_in_base_url = move |key: &Setting| base_url.contains(&format!("${{{}}}", key.name));
        self.info.keys.iter().filter(move |key| !key.secret && (names_server(key) || is_in_base_url(key)))
    }

    /// A store that cannot be read may well hold one, and whatever uses it will say what is wrong.
    pub fn has_secret(&self, app: &App) -> bool {
        self.secret_keys().any(|key| !matches!(app.secrets.get(&key.name), Ok(None)))
    }

    pub fn is_signed_in(&self, app: &App) -> bool {
        let owner = Owner { plugin: self.plugin.data_name().into(), provider: self.info.id.clone() };
        self.signs_in() && app.secrets.credentials_of(&owner).is_ok_and(|names| !names.is_empty())
    }

    /// The secret that most users give it, if its manifest asks for that before anything else.
    pub fn leading_secret(&self) -> Option<&Setting> {
        self.info.keys.first().filter(|key| key.secret && !self.signs_in())
    }

    /// The keys that it cannot work without, and that have no value.
    pub fn missing_keys(&self, app: &App, settings: &Settings) -> Vec<&Setting> {
        // Another of its secrets, such as a token, may serve in place of the required one.
        let has_secret = self.has_secret(app);
        let is_set = |key: &Setting| if key.secret { has_secret } else { settings.text(&key.name).is_some() };
        self.info.keys.iter().filter(|key| key.required && key.default.is_none() && !is_set(key)).collect()
    }

    /// Whether it lacks nothing, and the user has chosen it or given it something.
    pub fn is_set_up(&self, app: &App, settings: &Settings) -> bool {
        let has_setting = self.info.keys.iter().any(|key| !key.secret && settings.text(&key.name).is_some());
        let has_secret = self.secret_keys().any(|key| matches!(app.secrets.get(&key.name), Ok(Some(_))));
        let is_chosen = settings.provider().is_some_and(|id| id.eq_ignore_ascii_case(&self.info.id));
        let is_defined = self.definition.is_some() && !self.signs_in();
        (has_setting || has_secret || is_chosen || is_defined || self.is_signed_in(app))
            && self.missing_keys(app, settings).is_empty()
            && self.missing_secret(app, settings).is_none()
    }

    /// The secret for want of which its server would refuse every request.
    pub fn missing_secret(&self, app: &App, settings: &Settings) -> Option<&Setting> {
        let required = self.secret_keys().find(|key| key.required && key.default.is_none());
        // A key that is optional for the sake of other servers is still needed at the vendor's own.
        let has_vendor = self.address_keys().any(|key| key.default.as_ref().is_some_and(|it| it.starts_with("https:")));
        let is_at_vendor = has_vendor
            && self.definition.is_none()
            && self.address_keys().all(|key| settings.text(&key.name).is_none_or(|it| Some(it) == key.default));
        required.or(self.leading_secret().filter(|_| is_at_vendor)).filter(|_| !self.has_secret(app))
    }

    /// Fails if a session that has these `settings` cannot go over to it.
    pub(super) fn check_ready(&self, app: &App, settings: &Settings) -> Result<()> {
        self.check_address_current(app, settings)?;
        let Some(Setting { name, .. }) = self.missing_secret(app, settings) else { return Ok(()) };
        let command = &app.brand.name;
        let message = format_args!("{name} is not set (export it, or run `{command} secret set {name}`)");
        Err(Error::new(ErrorKind::Auth, message))
    }

    /// A session keeps its settings but reads its secrets when it needs them, so it could send a key that was stored
    /// for a new address to the old one. `used` are the secrets that it had while its address was the configured one.
    pub(crate) fn check_key_fits_address(&self, app: &App, settings: &Settings, used: Option<&Keys>) -> Result<()> {
        match self.check_address_current(app, settings) {
            // A config that cannot be read names no new address.
            Err(refusal) if refusal.kind == ErrorKind::Denied => {
                let stored = self.stored_keys(app);
                if stored.is_empty() || used == Some(&stored) { Ok(()) } else { Err(refusal) }
            }
            _ => Ok(()),
        }
    }

    /// None while a variable gives it a key, as the keyring is then left alone.
    pub(crate) fn stored_keys(&self, app: &App) -> Keys {
        if self.secret_keys().any(|key| app.secrets.mask_variable(&key.name).is_some()) {
            return Keys::new();
        }
        self.secret_keys().filter_map(|key| app.secrets.get(&key.name).ok()?).collect()
    }

    fn check_address_current(&self, app: &App, settings: &Settings) -> Result<()> {
        let addresses: Vec<_> = self.address_keys().map(|key| key.name.as_str()).collect();
        match settings.first_outdated(app, &addresses)? {
            Some(name) => Err(Error::denied(format_args!(
                "{name} has changed since this session was opened; leave the session and open it again"
            ))),
            None => Ok(()),
        }
    }
}

/// Whether the brand's gateway is in use and the user has yet to sign in to it. Their groups decide which policy binds
/// them, so that comes before a session.
pub fn awaits_first_sign_in(app: &App, settings: &Settings) -> Result<bool> {
    if app.brand.sign_in.is_none() || Identity::read(&app.paths).is_some() {
        return Ok(false);
    }
    let Some((gateway, _)) = app.brand.gateway_definition().transpose()? else { return Ok(false) };
    let has_key = gateway.keys().iter().any(|key| key.secret && matches!(app.secrets.get(&key.name), Ok(Some(_))));
    Ok(settings.provider() == app.brand.gateway_id() && !has_key)
}

/// The product as it is for signing in to the provider `id`, or out of it.
pub fn app_for_sign_in(app: &Arc<App>, id: &str) -> Arc<App> {
    let is_single_sign_on = app.brand.sign_in.is_some() && app.brand.gateway_id() == Some(id.to_lowercase());
    if is_single_sign_on { app.for_sign_in() } else { app.clone() }
}
