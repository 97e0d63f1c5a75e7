//! `plugin install`.

use std::io::{IsTerminal, stderr, stdin};
use std::path::{Path, PathBuf};

use brant_base::Cancel;
use brant_base::artifact::{Artifact, PublicKey};
use brant_context::App;
use brant_loader::Candidate;
use brant_sdk::{Error, Result};

use super::describe::Sheet;
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// The library. A signature is looked for beside it, with `.minisig` added
    #[arg(value_name = "FILE|URL")]
    place: String,
    /// Run this file in the host's process, unconfined, whoever signed it
    #[arg(long)]
    trust: bool,
    /// Insist on a signature by this public key, without trusting it
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Grant what it asks for without a question, as happens when there is no terminal
    #[arg(short, long)]
    yes: bool,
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
        let Candidate { artifact, manifest, signer, publisher } = &candidate;
        if artifact.in_the_clear && self.key.is_none() && publisher.is_none() {
            return Err(Error::denied("anyone on the way can change a download over http; use https, or add --key"));
        }
        app.plugins.check_install(&candidate, self.trust)?;

        let trusted = self.trust || publisher.is_some();
        let mut sheet = Sheet::default();
        sheet.add_identity(manifest);
        if let Ok(old) = app.plugins.named(&manifest.name) {
            sheet.add("Replaces", format_args!("{} ({})", old.manifest.version, old.source));
        }
        sheet.add_signer(signer.as_ref(), app.plugins.publishers());
        sheet.add_needs(manifest, trusted);
        out::note(sheet.text());

        let can_ask = stdin().is_terminal() && stderr().is_terminal();
        if can_ask && !self.yes && !trusted && !cliclack::confirm("Grant this and install?").interact()? {
            return Err(Error::denied("nothing was installed"));
        }
        app.plugins.install(&candidate, self.trust)?;
        super::report(app, "Installed", &manifest.name)
    }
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
