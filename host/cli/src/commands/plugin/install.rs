//! `plugin install`, and the one way in which every command installs.

use std::path::{Path, PathBuf};

use brant_base::Cancel;
use brant_base::artifact::{Artifact, PublicKey};
use brant_context::App;
use brant_loader::{Candidate, Request, Step};
use brant_sdk::{Error, Result};

pub use super::consent::Consent;
use super::describe::Sheet;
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
        if is_repository(&self.place) {
            return Err(Error::invalid(format_args!(
                "this is a git repository, not a library. If it holds skills or hooks, `git clone` it into {}",
                app.paths.agents.join("plugins").display()
            )));
        }
        let candidate = examine(app, &self.place, self.key.as_deref())?;
        if candidate.artifact.in_the_clear && self.key.is_none() && candidate.publisher.is_none() {
            return Err(Error::denied("anyone on the way can change a download over http; use https, or add --key"));
        }
        let request = Request { trust: self.trust, inherit_data: self.inherit_data, ..Request::new(candidate) };
        install(app, vec![request], &self.consent)
    }
}

/// Checks and shows the plugins, gets the user's consent, and installs all of them or none.
pub fn install(app: &App, requests: Vec<Request>, consent: &Consent) -> Result<Status> {
    if requests.is_empty() {
        return Ok(Status::DONE);
    }
    let plan = app.plugins.plan(requests, &app.secrets)?;
    out::note(Vec::from_iter(plan.steps.iter().map(|step| sheet(app, step).text())).join("\n\n"));
    consent.obtain(&plan)?;
    app.plugins.install(&plan)?;
    for step in &plan.steps {
        let name = &step.manifest().name;
        super::report(app, "Installed", name)?;
        if app.plugins.disabled().iter().any(|plugin| plugin.manifest.name == *name) {
            out::warning(format_args!("{name} is still disabled; run `{} plugin enable {name}`", app.brand.name));
        }
    }
    Ok(Status::DONE)
}

fn sheet(app: &App, step: &Step) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.add_identity(step.manifest());
    if let Some((version, source)) = &step.replaces {
        sheet.add("Replaces", format_args!("{version} ({source})"));
    }
    sheet.add_signer(step.request.candidate.signer.as_ref(), app.plugins.publishers());
    sheet.add_needs(step.manifest(), step.is_trusted());
    for change in &step.changes {
        sheet.add("Changed", change);
    }
    if let Some(folder) = &step.withheld_data {
        let folder = folder.display();
        sheet.add(
            "Data",
            format_args!(
                "its own. It gets neither the earlier plugin's folder ({folder}), nor its sign-ins or approvals. \
                 They are kept, and `plugin install --inherit-data` hands them over"
            ),
        );
    } else if step.request.inherit_data {
        sheet.add("Data", "the folder, sign-ins and approvals of the earlier plugin of this name");
    }
    sheet
}

/// What goose's command of this name takes.
fn is_repository(place: &str) -> bool {
    let place = place.trim_end_matches('/');
    let on_github = place.strip_prefix("https://github.com/").is_some_and(|path| path.split('/').count() == 2);
    on_github || place.ends_with(".git") || place.starts_with("git@")
}

/// Fetches a plugin, and checks its signature and manifest.
pub fn examine(app: &App, place: &str, key: Option<&Path>) -> Result<Candidate> {
    let key = key.map(PublicKey::read).transpose()?;
    app.plugins.examine(Artifact::fetch(place, &app.http, &Cancel::new())?, key.as_ref())
}
