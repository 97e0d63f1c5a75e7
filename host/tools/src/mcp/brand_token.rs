//! The token of the brand's single sign-on, for the servers that the brand lists as its own.

use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_sdk::{Context, Result};
use brant_sign_in::SingleSignOn;
use reqwest::header::{AUTHORIZATION, HOST, HeaderValue};

use super::target::Remote;
use crate::ToolSetup;

/// The `Authorization` header of a connection's requests, if they carry the brand's token.
pub type Latest = Arc<Mutex<Option<HeaderValue>>>;

pub struct BrandToken {
    sign_on: SingleSignOn,
    pub latest: Latest,
}

impl BrandToken {
    /// None for any other server.
    pub fn of(setup: &ToolSetup, config: &ExtensionConfig, remote: &Remote) -> Result<Option<Self>> {
        let mut listed = setup.app.brand.sign_in.iter().flat_map(|sign_in| &sign_in.servers);
        // At a shared front end, `Host` could pass the request on to someone else's server.
        let has_own_way = [AUTHORIZATION, HOST].iter().any(|name| remote.headers.contains_key(name));
        if !listed.any(|pattern| pattern.allows(config)) || has_own_way {
            return Ok(None);
        }
        let sign_on = SingleSignOn::of(&setup.app, &setup.user, &setup.launcher)?;
        Ok(sign_on.map(|sign_on| Self { sign_on, latest: Latest::default() }))
    }

    /// Puts a token in place that is good now, and is not `refused` if another can be had.
    pub fn renew(&self, refused: Option<&str>, cancel: &Cancel) -> Result<String> {
        let token = self.sign_on.token(refused, cancel)?;
        let mut header = HeaderValue::try_from(format!("Bearer {token}")).context("the sign-in's token")?;
        header.set_sensitive(true);
        *lock(&self.latest) = Some(header);
        Ok(token)
    }
}
