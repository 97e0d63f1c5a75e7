//! `login` and `logout`.

use std::sync::Arc;

use brant_agent::Scope;
use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_config::identity::Identity;
use brant_config::settings::Settings;
use brant_context::{App, Frontend};
use brant_providers::Provider;
use brant_sdk::sign_in::Flow;
use brant_sdk::{Context, Error, Result};

use crate::terminal::{self, Terminal};
use crate::{Status, out, signals};

#[derive(clap::Args)]
pub struct Login {
    /// The provider, if not the one in use
    provider: Option<String>,
    /// Get a code to enter on any device
    #[arg(long)]
    device: bool,
    /// Sign in with this machine's browser
    #[arg(long, conflicts_with = "device")]
    browser: bool,
}

#[derive(clap::Args)]
pub struct Logout {
    /// The provider, if not the one in use
    provider: Option<String>,
}

impl Login {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let flow = self.device.then_some(Flow::Device).or(self.browser.then_some(Flow::Browser));
        with_provider(app, self.provider, "Signing in", |scope, provider, cancel| {
            scope.login(provider, flow, cancel)?;
            Ok(signed_in(app, provider))
        })
    }
}

impl Logout {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        with_provider(app, self.provider, "Signing out", |scope, provider, cancel| {
            let words = if scope.logout(provider, cancel)? { "Signed out of" } else { "You were not signed in to" };
            Ok(format!("{words} {}.", provider.name()))
        })
    }
}

/// On a first run with someone at the terminal, signs them in to the brand. Their groups decide which policy binds them,
/// so this comes before a session.
pub fn on_first_run(app: &Arc<App>) -> Result<Status> {
    if app.brand.sign_in.is_none() || !terminal::can_ask() || Identity::read(&app.paths).is_some() {
        return Ok(Status::DONE);
    }
    app.refresh_policy()?;
    if !brant_providers::awaits_first_sign_in(app, &Settings::load(app, ".")?)? {
        return Ok(Status::DONE);
    }
    let status = Login { provider: app.brand.gateway_id(), device: false, browser: false }.run(app)?;
    app.refresh_policy()?;
    Ok(status)
}

fn signed_in(app: &App, provider: &Provider) -> String {
    let is_gateway = app.brand.gateway_id().as_ref() == Some(&provider.info.id);
    match Identity::read(&app.paths).filter(|_| is_gateway) {
        Some(identity) => format!("Signed in to {} as {}.", provider.name(), identity.name),
        None => format!("Signed in to {}.", provider.name()),
    }
}

/// Does `work` for the provider that is `named` or in use, and prints what it says.
fn with_provider(
    app: &Arc<App>,
    named: Option<String>,
    activity: &str,
    work: impl FnOnce(&Arc<Scope>, &Provider, &Cancel) -> Result<String>,
) -> Result<Status> {
    let working_dir = std::env::current_dir().context("the current folder")?;
    let settings = Settings::load(app, &working_dir)?;
    let id = named.or_else(|| settings.provider()).ok_or_else(|| none_in_use(app, &settings))?;
    let app = brant_providers::app_for_sign_in(app, &id);
    let settings = Settings::load(&app, &working_dir)?;
    let provider = brant_providers::find(&app, &settings, &id)?;
    let terminal = Arc::new(Terminal::new(&app, terminal::Options::default()));
    terminal.configure(&settings);
    let scope = FEATURES.scope(&app, settings, working_dir, terminal.clone())?;
    let (said, signal) = signals::interruptible(|cancel| terminal.busy(activity, || work(&scope, &provider, cancel)));
    scope.close();
    if let Some(signal) = signal {
        return Ok(signal.status());
    }
    let said = said.map_err(|error| Error::new(error.kind, scope.user.mask(&error.message)))?;
    out::note(out::inert(&said));
    Ok(Status::DONE)
}

fn none_in_use(app: &App, settings: &Settings) -> Error {
    let with_sign_in = brant_providers::all(app, settings).into_iter().filter(Provider::signs_in);
    let ids: Vec<_> = with_sign_in.map(|provider| provider.info.id).collect();
    if ids.is_empty() {
        return Error::not_found("no provider is in use, and none that is installed has a sign-in");
    }
    Error::not_found(format_args!("no provider is in use; name one of: {}", ids.join(", ")))
}
