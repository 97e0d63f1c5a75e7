//! `plugin list`.

use brant_context::App;
use brant_loader::{InstalledPlugin, Plugin, Source};
use brant_sdk::Result;
use serde_json::{Value, json};

use super::{Format, sheet};
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// How to print it
    #[arg(short, long, value_enum, default_value = "text")]
    format: Format,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let in_use = app.plugins.all();
        let disabled = app.plugins.disabled();
        let mut warnings = app.plugins.problems();
        // A start is silent about what the user has agreed to hide, but the list is not.
        for plugin in &in_use {
            let hiding = app.plugins.hidden_by(plugin).map(|it| app.plugins.hiding_warning(&plugin.manifest, &it));
            warnings.extend(hiding.filter(|warning| !warnings.contains(warning)));
        }
        for warning in &warnings {
            out::note(format_args!("warning: {}", out::inert(warning)));
        }
        let plugins: Vec<_> = in_use.iter().map(|it| (it, true)).chain(disabled.iter().map(|it| (it, false))).collect();
        match self.format {
            Format::Json => {
                // An index that cannot be read has had its warning, and has no rows.
                let installed = app.plugins.installed().unwrap_or_default();
                let rows = plugins.iter().map(|(plugin, enabled)| row(plugin, *enabled, &installed));
                out::line(serde_json::to_string_pretty(&rows.collect::<Result<Vec<_>>>()?)?)?;
            }
            Format::Text if plugins.is_empty() => {
                let name = &app.brand.name;
                out::note(format_args!("No plugins, so no provider and no tool. Add one: {name} plugin install FILE"));
            }
            Format::Text => {
                let width = plugins.iter().map(|(plugin, _)| plugin.manifest.name.len()).max().unwrap_or_default();
                for (plugin, enabled) in plugins {
                    let it = &plugin.manifest;
                    let source = plugin.source;
                    let placement = if enabled { sheet::placement(plugin.trusted) } else { "disabled" };
                    let about = out::inert(it.description.lines().next().unwrap_or_default());
                    out::line(format_args!(
                        "{:width$}  {:8}  {source:12}  {placement:8}  {about}",
                        it.name, it.version
                    ))?;
                }
            }
        }
        Ok(Status::DONE)
    }
}

fn row(plugin: &Plugin, enabled: bool, installed: &[InstalledPlugin]) -> Result<Value> {
    let manifest = &plugin.manifest;
    let installed = installed.iter().find(|it| plugin.source == Source::Installed && it.name == manifest.name);
    Ok(json!({
        "name": manifest.name,
        "version": manifest.version,
        "path": plugin.path()?.to_string_lossy(),
        "source": plugin.source,
        "trusted": plugin.trusted,
        "enabled": enabled,
        "description": manifest.description,
        "interfaces": manifest.interfaces,
        // A file that fails its checks is still listed; using it names the cause.
        "hash": plugin.hash().ok(),
        "origin": installed.map(|it| &it.origin),
        "index": installed.and_then(|it| it.index.as_ref()),
        "signer": installed.map_or_else(|| plugin.file_signer(), |it| it.signer.clone()),
        "needs": brant_loader::needs::of(manifest),
        "data": plugin.data_dir().to_string_lossy(),
    }))
}
