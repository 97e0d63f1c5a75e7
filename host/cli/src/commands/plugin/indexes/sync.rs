//! `plugin sync`.

use std::path::Path;

use brant_config::bundles::Bundles;
use brant_config::plugin_lock::{Kind, Lock, Pin};
use brant_config::settings::Settings;
use brant_context::App;
use brant_index::{Held, Pick, Release};
use brant_sdk::{Error, Result};

use super::lock::{Source, count, pinned};
use super::{manager, obtain};
use crate::commands::plugin::done;
use crate::commands::plugin::install::Consent;
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Change nothing, and fail if anything differs from the lock or has been withdrawn
    #[arg(long)]
    check: bool,
    /// Run this plugin in the host's process, unconfined. A lock itself grants no trust
    #[arg(long, value_name = "NAME", conflicts_with = "check")]
    trust: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let (lock, sources) = self.source.open(app)?;
        if let Some(name) = self.trust.iter().find(|name| !lock.plugins.iter().any(|pin| pin.name == **name)) {
            return Err(Error::not_found(format_args!("--trust {name}: the lock pins no such plugin")));
        }
        let all_held = manager(app).held()?;
        let mut picks = Vec::new();
        let mut refusals = Vec::new();
        for pin in &lock.plugins {
            let from = &sources[&pin.index];
            let usable = |release: &Release| manager(app).check_allowed(release);
            let release = match pinned(app, from, pin).and_then(|release| usable(release).map(|()| release)) {
                Ok(release) => release,
                Err(refusal) => {
                    refusals.push(refusal);
                    continue;
                }
            };
            let held = all_held.iter().find(|held| held.name == pin.name && held.kind == pin.kind);
            let trust = self.trust.contains(&pin.name);
            let Some(difference) = difference(pin, held, trust) else { continue };
            if self.check {
                out::line(out::inert(&format!("{release} ({}): {difference}", from.index.location)))?;
            }
            // A lock may be a stranger's. Its word does not put its own plugin in the place of someone else's.
            let is_locked = match held {
                Some(held) => held.signer.as_ref() == Some(&pin.signer),
                None => pin.kind == Kind::Bundle || app.plugins.named(&pin.name).is_err(),
            };
            picks.push(Pick { from, release, is_locked, trust, inherit_data: false });
        }
        for refusal in &refusals {
            out::error(refusal);
        }
        if !refusals.is_empty() {
            return Ok(Status::FAILED);
        }
        if self.check && !picks.is_empty() {
            disabled(app, &lock)?.iter().for_each(out::error);
            let command = &app.brand.name;
            return Err(Error::other(format_args!("this is not what the lock pins; run `{command} plugin sync`")));
        }
        obtain::install(app, &picks, &self.consent)?;
        // A lock may be a stranger's, so it does not switch on what the user has switched off.
        let disabled = disabled(app, &lock)?;
        if !disabled.is_empty() {
            disabled.iter().for_each(out::error);
            return Ok(Status::FAILED);
        }
        done(format_args!("In step with the lock, which pins {}.", count(lock.plugins.len())))
    }
}

/// An error for each pinned plugin or bundle that is installed, but out of use.
fn disabled(app: &App, lock: &Lock) -> Result<Vec<Error>> {
    let plugins = app.plugins.installed()?;
    let mut bundles = Bundles::default();
    if lock.plugins.iter().any(|pin| pin.kind == Kind::Bundle) {
        bundles = Bundles::without_projects(app, &Settings::load(app, ".")?, Path::new("."))?;
    }
    let mut errors = Vec::new();
    for Pin { name, kind, .. } in &lock.plugins {
        let fix = match kind {
            Kind::Plugin if plugins.iter().any(|plugin| plugin.name == *name && !plugin.enabled) => {
                format!("run `{} plugin enable {name}`", app.brand.name)
            }
            Kind::Bundle if bundles.switched_off.contains(&app.paths.bundle(name)) => {
                "take it out of `disabledPlugins` in settings.json, or enable it under `plugins` in the config".into()
            }
            _ => continue,
        };
        errors.push(Error::other(format_args!("the lock pins {name}, which is disabled; {fix}")));
    }
    Ok(errors)
}

/// How what is installed falls short of the pin.
fn difference(pin: &Pin, held: Option<&Held>, trust: bool) -> Option<String> {
    Some(match held {
        None => "not installed".into(),
        Some(held) if held.version != pin.version => format!("{} is installed", held.version),
        Some(held) if !pin.has_hash(&held.hash) => "another build is installed".into(),
        Some(held) if held.signer.as_ref() != Some(&pin.signer) => "it is installed with another signer".into(),
        Some(held) if !held.is_intact() => "its files have changed since they were installed".into(),
        Some(held) if trust && !held.trusted => "it is not trusted".into(),
        Some(_) => return None,
    })
}
