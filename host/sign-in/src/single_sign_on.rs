//! The brand's sign-in, for what needs its token besides the gateway.

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::secrets::Owner;
use brant_context::{App, UserChannel};
use brant_os::process::Launcher;
use brant_sdk::Result;
use brant_sdk::sign_in::OAuthClient;

use crate::{Account, Occasion, Store};

pub struct SingleSignOn {
    account: Account,
    client: OAuthClient,
}

impl SingleSignOn {
    /// None if the brand has none.
    pub fn of(app: &Arc<App>, user: &Arc<UserChannel>, launcher: &Launcher) -> Result<Option<Self>> {
        let (Some(sign_in), Some(provider)) = (&app.brand.sign_in, app.brand.gateway_id()) else { return Ok(None) };
        let owner = Owner { plugin: app.gateway_plugin()?.data_name().into(), provider };
        let account = Account::new(Store { app: app.clone(), owner }, user.clone(), launcher.clone(), None);
        Ok(Some(Self { account, client: sign_in.client() }))
    }

    /// A token that is good now, and is not `refused` if another can be had. A user who is present may be asked to
    /// sign in.
    pub fn token(&self, refused: Option<&str>, cancel: &Cancel) -> Result<String> {
        self.account.token(&self.client, refused, Occasion::Chat, cancel)
    }
}
