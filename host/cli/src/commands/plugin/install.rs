//! `plugin install`, and the one way in which every command installs.

use std::path::PathBuf;

use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::App;
use brant_loader::{Request, Step};
use brant_sdk::Result;

pub use super::consent::Consent;
use super::manager::manager;
use super::sheet;
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// A name in an index, as [INDEX:]NAME[@VERSION], or a library, whose signature lies beside it with `.minisig` added
    #[arg(value_name = "NAME|FILE|URL")]
    pub(super) place: String,
    /// Run this file in the host's process, unconfined, whoever signed it
    #[arg(long)]
    pub(super) trust: bool,
    /// Insist on a signature by this public key, without trusting it
    #[arg(long, value_name = "FILE")]
    pub(super) key: Option<PathBuf>,
    /// Give it the folder, sign-ins and approvals of the plugin that had its name, though another signed that
    #[arg(long)]
    pub(super) inherit_data: bool,
    #[command(flatten)]
    pub(super) consent: Consent,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let request = manager(app).fetch_file(&self.place, self.key.as_deref(), &Cancel::new())?;
        let request = Request { trust: self.trust, inherit_data: self.inherit_data, ..request };
        install(app, vec![request], &self.consent)
    }
}

/// Checks and shows the plugins, gets the user's consent, and installs all of them or none.
pub fn install(app: &App, requests: Vec<Request>, consent: &Consent) -> Result<Status> {
    if requests.is_empty() {
        return Ok(Status::DONE);
    }
    let plan = app.plugins.plan(requests, &app.secrets)?;
    out::note(Vec::from_iter(plan.steps.iter().map(|step| sheet::text(&app.plugins.describe_step(step)))).join("\n\n"));
    consent.obtain(&plan)?;
    app.plugins.install(&plan)?;
    for step in &plan.steps {
        let name = &step.manifest().name;
        super::report(app, "Installed", name)?;
        tell_how_to_turn_on(app, step);
        if app.plugins.disabled().iter().any(|plugin| plugin.manifest.name == *name) {
            out::warning(format_args!("{name} is still disabled; run `{} plugin enable {name}`", app.brand.name));
        }
    }
    Ok(Status::DONE)
}

/// An extension that is installed still gives the model no tools until it is on.
fn tell_how_to_turn_on(app: &App, step: &Step) {
    let Ok(settings) = Settings::load(app, ".") else { return };
    let command = &app.brand.name;
    for id in step.extensions_to_offer(&settings, &app.policy) {
        out::note(format_args!(
            "The extension {id} is off. Turn it on with `--with-builtin {id}`, or for good in `{command} configure`."
        ));
    }
}
