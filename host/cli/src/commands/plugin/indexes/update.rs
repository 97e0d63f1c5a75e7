//! `plugin update`.

use brant_context::App;
use brant_index::{Pick, Update};
use brant_sdk::{Error, Result};

use super::{manager, obtain};
use crate::commands::plugin::done;
use crate::commands::plugin::install::Consent;
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin or bundle [default: all that came from an index, and the builtin ones]
    name: Option<String>,
    /// Only say what is newer or withdrawn. It fails if an installed version has been withdrawn
    #[arg(long)]
    check: bool,
    /// Run the new version in the host's process, unconfined
    #[arg(long, requires = "name", conflicts_with = "check")]
    trust: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut handle =
            |update: Update<'_>| if self.check { announce(app, update) } else { self.install(app, update) };
        let updates = manager(app).each_update(self.name.as_deref(), &mut handle)?;
        updates.warnings.iter().for_each(out::warning);
        updates.failures.iter().for_each(out::error);
        match (updates.failures.len(), updates.count) {
            (0, 0) => done("There is nothing to update."),
            (0, _) => Ok(Status::DONE),
            _ => Ok(Status::FAILED),
        }
    }

    fn install(&self, app: &App, Update { held, from, release, withdrawal, .. }: Update<'_>) -> Result<()> {
        if let Some(why) = withdrawal {
            out::warning(format_args!("the installed {why}"));
        }
        let pick = Pick { from, release, is_locked: false, trust: self.trust, inherit_data: false };
        obtain::install(app, &[pick], &self.consent)?;
        let command = &app.brand.name;
        let name = &release.name;
        if held.is_some_and(|held| held.trusted) && app.plugins.named(name).is_ok_and(|now| !now.trusted) {
            out::warning(format_args!(
                "{name} now runs isolated; `{command} plugin install {name} --trust` trusts it again"
            ));
        }
        Ok(())
    }
}

fn announce(app: &App, update: Update<'_>) -> Result<()> {
    let name = &update.release.name;
    let mut line = format!("{name} {} -> {} ({})", update.version, update.release.version, update.from.index.name);
    for change in update.changes() {
        line += &format!("; {change}");
    }
    out::line(out::inert(&line.replace('\n', " ")))?;
    let command = &app.brand.name;
    match update.withdrawal {
        Some(why) => Err(Error::denied(format_args!("the installed {why}; run `{command} plugin update {name}`"))),
        None => Ok(()),
    }
}
