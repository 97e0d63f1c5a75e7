//! `update`. Nothing else ever looks for a new version.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::process::Command;

use brant_base::{Cancel, files};
use brant_config::brand;
use brant_context::App;
use brant_dist::{Channel, Installation, Inventory, Offer, Packaged};
use brant_loader::{Source, is_older};
use brant_sdk::{Context, Error, Result};

use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// Only say whether there is a newer version
    #[arg(long, conflicts_with_all = ["to", "force"])]
    check: bool,
    /// Go to the newest pre-release
    #[arg(short, long, conflicts_with = "to")]
    canary: bool,
    /// Go to this version, even an older one
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// Look here instead: an address or folder with the published files, or one archive
    #[arg(long, value_name = "PLACE")]
    from: Option<String>,
    /// Take an older version, or another brand's or platform's. It must still be signed, and start
    #[arg(long)]
    force: bool,
    /// Run the new version's `configure` afterwards
    #[arg(short, long, conflicts_with = "check")]
    reconfigure: bool,
    /// Go back to the version that was in use before
    #[arg(long, exclusive = true)]
    rollback: bool,
    /// Install this unpacked copy under a folder such as ~/.local, where it can be updated
    #[arg(long, value_name = "PREFIX", exclusive = true)]
    install: Option<PathBuf>,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let dir = app.brand.dir.as_deref().ok_or_else(|| {
            Error::invalid("this program is not part of a release; update it in the way that it was installed")
        })?;
        if let Some(packaged) = Packaged::read(dir)? {
            let wants_another = self.rollback || self.to.is_some();
            return Err(if wants_another { packaged.refuse_version() } else { packaged.refuse_update() });
        }
        let report = match &self.install {
            Some(prefix) => install(prefix, &Offer::unpacked(dir)?)?,
            None if self.rollback => {
                let name = &app.brand.name;
                let version = installation(app, dir)?.roll_back(|version, folder| {
                    let brand_text = files::read_text(&folder.join("share").join(name).join(brand::FILE_NAME))?;
                    check_stays_under_policy(app, version, &brand_text)
                })?;
                format!("Rolled back to {name} {version}.")
            }
            None => self.update(app, dir)?,
        };
        out::line(out::inert(&report))?;
        if !self.reconfigure {
            return Ok(Status::DONE);
        }
        let program = installation(app, dir)?.program(&app.brand.name);
        let status = Command::new(&program).arg("configure").status().context(program.display())?;
        Ok(if status.success() { Status::DONE } else { Status::FAILED })
    }

    fn update(&self, app: &App, dir: &Path) -> Result<String> {
        let ours = Inventory::read(dir)?;
        let Inventory { name, version: old, update_keys, .. } = &ours;
        let source = self.from.as_ref().or(app.brand.update_url.as_ref());
        let source =
            source.ok_or_else(|| Error::invalid(format_args!("{name} has no update address; give one with --from")))?;
        let http = &app.http;
        let cancel = &Cancel::new();
        let channel = if self.canary { Channel::Canary } else { Channel::Latest };
        let wanted = match &self.to {
            Some(version) => Some(version.trim_start_matches('v').to_owned()),
            None if brant_dist::is_archive(source) => None,
            None => Some(Offer::newest(source, &ours, channel, http, cancel)?),
        };
        if let Some(settled) = wanted.as_ref().map(|wanted| self.settle(&ours, wanted)).transpose()?.flatten() {
            return Ok(settled);
        }
        if update_keys.is_empty() {
            return Err(Error::denied(
                "this build knows no key to check an update with; use the new version's install script",
            ));
        }
        let installation = installation(app, dir)?;
        let place = if brant_dist::is_archive(source) { None } else { wanted.as_ref() };
        let place = place.map_or_else(|| source.clone(), |version| Offer::place(source, &ours, version));
        let offer = Offer::fetch(&place, update_keys, http, cancel)?;

        let new = &offer.inventory;
        if let Some(wanted) = wanted.filter(|wanted| *wanted != new.version) {
            return Err(Error::denied(format_args!("the archive for {wanted} holds version {}", new.version)));
        }
        if !self.force && (&new.name, &new.platform) != (name, &ours.platform) {
            return Err(Error::denied(format_args!(
                "the archive holds {} for {}, and this is {name} for {}; add --force to install it all the same",
                new.name, new.platform, ours.platform
            )));
        }
        if let Some(settled) = self.settle(&ours, &new.version)? {
            return Ok(settled);
        }
        if new.name != *name {
            return install(installation.prefix(), &offer);
        }
        let brand_text = offer.brand_text();
        check_stays_under_policy(app, &new.version, &brand_text)?;
        // The first version with a live policy refuses to go back to one without.
        let can_go_back = app.policy.live().is_some() || !follows_live_policy(&brand_text)?;
        installation.add(&offer)?;
        warn_of_hidden_plugins(app, new);
        let updated = format!("Updated {name} from {old} to {}.", new.version);
        Ok(if can_go_back { format!("{updated} To go back: {name} update --rollback") } else { updated })
    }

    /// What to say instead of installing `version`, if anything.
    fn settle(&self, ours: &Inventory, version: &str) -> Result<Option<String>> {
        let Inventory { name, version: old, .. } = ours;
        match ours.compare(version)? {
            _ if self.force => Ok(None),
            Ordering::Greater if self.check => Ok(Some(format!("{name} {version} is available; this is {old}."))),
            Ordering::Greater => Ok(None),
            Ordering::Less if self.to.is_some() => Ok(None),
            Ordering::Less => {
                let advice = format!(
                    "{version} is on offer, which is older than {old}; to go down to it, update with --to {version}"
                );
                if self.check { Ok(Some(advice + ".")) } else { Err(Error::denied(advice)) }
            }
            Ordering::Equal => Ok(Some(format!("{name} {old} is up to date."))),
        }
    }
}

/// Fails if going to `version` would be a way out of the live policy. `brand_text` is that version's `brand.yaml`.
fn check_stays_under_policy(app: &App, version: &str, brand_text: &str) -> Result<()> {
    let Some(live) = app.policy.live() else { return Ok(()) };
    let name = &app.brand.name;
    if !follows_live_policy(brand_text)? {
        return Err(Error::denied(format_args!(
            "{name} {version} does not follow the live policy, so it is not allowed"
        )));
    }
    if live.fetch(&app.http).is_ok() {
        app.policy.refresh(&app.brand)?;
    }
    // A later version is the way out when the policy cannot be fetched or read, so that must not hold it up.
    if is_older(&app.brand.version, version) && !live.retires(&version.parse().map_err(Error::invalid)?) {
        return Ok(());
    }
    live.check_version(version)
}

fn follows_live_policy(brand_text: &str) -> Result<bool> {
    // A later version's brand may have keys that this one does not know.
    let their_brand: serde_json::Value = files::parse_yaml(brand_text, Path::new(brand::FILE_NAME))?;
    Ok(!their_brand["live_policy"].is_null())
}

fn warn_of_hidden_plugins(app: &App, new: &Inventory) {
    for plugin in app.plugins.all().iter().filter(|plugin| plugin.source == Source::Installed) {
        let manifest = &plugin.manifest;
        if let Some(shipped) = new.plugin_version(&manifest.name).filter(|it| is_older(&manifest.version, it)) {
            out::warning(app.plugins.hiding_warning(manifest, shipped));
        }
    }
}

fn installation(app: &App, dir: &Path) -> Result<Installation> {
    Installation::around(dir).ok_or_else(|| {
        Error::invalid(format_args!(
            "this copy was not put here by the install script; update it in the way that it was installed, \
             or install it with `{} update --install PREFIX`",
            app.brand.name
        ))
    })
}

fn install(prefix: &Path, offer: &Offer) -> Result<String> {
    let command = Installation::install(prefix, offer)?;
    let bin = command.parent().unwrap_or(prefix);
    if !std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|dir| dir == bin) {
        out::warning(format_args!("{} is not on your PATH; add it", bin.display()));
    }
    Ok(format!("Installed {} {} as {}.", offer.inventory.name, offer.inventory.version, command.display()))
}
