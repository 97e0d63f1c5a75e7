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
        // Its name, from the manifest.
        "name": manifest.name,
        // Its version, from the manifest.
        "version": manifest.version,
        // The library.
        "path": plugin.path()?.to_string_lossy(),
        // Where it comes from: `bundled`, `distribution`, `installed` or `path`.
        "source": plugin.source,
        // Whether it runs in the host's process, and not isolated.
        "trusted": plugin.trusted,
        // False if it is installed but disabled.
        "enabled": enabled,
        // One line, from the manifest.
        "description": manifest.description,
        // Such as `provider/1`, from the manifest.
        "interfaces": manifest.interfaces,
        // The library's SHA-256. A file that fails its checks has none, and using it names the cause.
        "hash": plugin.hash().ok(),
        // The file or address that it was installed from.
        "origin": installed.map(|it| &it.origin),
        // The `name` and `fingerprint` of the index that it came from, and the version's `digest` there.
        "index": installed.and_then(|it| it.index.as_ref()),
        // The public key, as the second line of its `.pub` file.
        "signer": installed.map_or_else(|| plugin.file_signer(), |it| it.signer.clone()),
        // All that it is granted, such as `"host api.acme.example"` and `"read $WORKSPACE"`.
        "needs": brant_loader::needs::of(manifest),
        // Its own folder.
        "data": plugin.data_dir().to_string_lossy(),
    }))
}
