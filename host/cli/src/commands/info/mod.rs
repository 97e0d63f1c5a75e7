//! `info`: what is in force, and where it comes from.

pub(super) mod masking;
pub(super) mod sections;

use std::sync::Arc;

use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::App;
use brant_providers::Model;
use brant_sdk::Result;

use super::config;
use crate::signals::{self, Signal};
use crate::terminal::{self, Terminal};
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// Also list each setting with its source, the secrets' names, the extensions and the plugins
    #[arg(short, long)]
    verbose: bool,
    /// Make one call to the model, to see that the provider and its key work
    #[arg(long)]
    check: bool,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        out::line(format_args!("{} {}", app.brand.display_name, app.brand.version))?;
        let section = |title: &str, rows: sections::Rows| {
            if rows.is_empty() {
                return Ok(());
            }
            out::write(format!("\n{title}\n{}", app.secrets.redact(&out::columns("  ", rows))))
        };
        // What needs no settings comes first, as it helps to find a file that does not load.
        section("Folders", sections::folders(app))?;
        section("Links", sections::links(app))?;
        for part in app.policy.parts() {
            section(&format!("Policy in {}", part.place()), sections::policy(part))?;
        }
        let settings = config::settings(app)?;
        if self.verbose {
            let secrets = sections::secrets(app)?;
            section("Settings", sections::settings(app, &settings))?;
            section("Secrets", secrets)?;
            section("Extensions", sections::extensions(app, &settings))?;
            section("Plugins", sections::plugins(app))?;
        } else {
            section("Settings", sections::main_settings(app, &settings))?;
        }
        let asks = self.check || !settings.flag("OFFLINE")?;
        let (limit, signal) = with_model(app, &settings, |model, cancel| {
            Ok(if asks { model.limit(cancel) } else { model.limit_offline() })
        });
        if let Some(signal) = signal {
            return Ok(signal.status());
        }
        // The warnings and `--check` say why a model cannot be used.
        let limit = limit.map(|limit| vec!["context".into(), format!("{} tokens ({})", limit.tokens, limit.source)]);
        section("Model", limit.into_iter().collect())?;
        for warning in &warnings(app, &settings) {
            out::warning(warning);
        }
        if self.check { check(app, &settings) } else { Ok(Status::DONE) }
    }
}

fn check(app: &Arc<App>, settings: &Settings) -> Result<Status> {
    let (answered, signal) = with_model(app, settings, Model::test_connection);
    if let Some(signal) = signal {
        return Ok(signal.status());
    }
    out::line(out::inert(&format!("\n{}.", answered?)))?;
    Ok(Status::DONE)
}

/// Opens the configured model, outside any session, for `work`.
fn with_model<T>(
    app: &Arc<App>,
    settings: &Settings,
    work: impl FnOnce(&Model, &Cancel) -> Result<T>,
) -> (Result<T>, Option<Signal>) {
    let terminal = Arc::new(Terminal::new(app, terminal::Options { quiet: true }));
    let ended = signals::interruptible(|cancel| {
        let (provider, name) = brant_providers::choose(app, settings, None, None, None)?;
        let scope = FEATURES.scope(app, settings.clone(), std::env::current_dir()?, terminal.clone())?;
        work(&scope.open_model(provider, &name, cancel)?, cancel)
    });
    terminal.settle();
    ended
}

/// What would get in the way of a run.
fn warnings(app: &App, settings: &Settings) -> Vec<String> {
    let name = &app.brand.name;
    let plugins = app.plugins.all();
    let mut warnings = [settings.warnings(), &app.plugins.problems(), &brant_providers::problems(app)].concat();
    warnings.extend(settings.mode().err().map(|error| error.message));
    warnings.extend(
        brant_gate::check_rules(app, &std::env::current_dir().unwrap_or_default()).err().map(|error| error.message),
    );
    let manifests: Vec<_> = plugins.iter().map(|plugin| &plugin.manifest).collect();
    for (name, part) in app.policy.idle_locks(&manifests) {
        let file = part.place();
        warnings.push(format!(
            "{file}: locked: `{name}` is no setting, nor one of an installed plugin's; check its spelling"
        ));
    }
    if plugins.iter().all(|plugin| plugin.manifest.providers.is_empty() && plugin.manifest.engines.is_empty()) {
        warnings.push(format!("no provider is installed; add one with `{name} plugin install FILE`"));
    } else {
        let chosen = brant_providers::choose(app, settings, None, None, None);
        let allowed = chosen.and_then(|(provider, model)| provider.check_policy(app, settings, &model));
        warnings.extend(allowed.err().map(|error| error.message));
    }
    let enabled: Vec<_> = sections::all_extensions(app, settings).into_iter().filter(|it| it.enabled).collect();
    let problems: Vec<_> = enabled.iter().filter_map(|it| sections::extension_problem(app, it)).collect();
    if problems.len() == enabled.len() {
        warnings.push("no extension is both installed and on, so the model has no tools".into());
    }
    warnings.extend(problems.into_iter().map(|error| error.message));
    warnings
}
