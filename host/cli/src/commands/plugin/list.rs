//! `plugin list`.

use brant_context::App;
use brant_loader::Plugin;
use brant_sdk::Result;
use serde_json::{Value, json};

use super::{Format, describe};
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// How to print it
    #[arg(short, long, value_enum, default_value = "text")]
    format: Format,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let plugins = app.plugins.all();
        for problem in &app.plugins.problems() {
            out::note(format_args!("warning: {}", out::inert(problem)));
        }
        match self.format {
            Format::Json => {
                let rows: Vec<_> = plugins.iter().map(|plugin| row(plugin)).collect::<Result<_>>()?;
                out::line(serde_json::to_string_pretty(&rows)?)?;
            }
            Format::Text if plugins.is_empty() => {
                let name = &app.brand.name;
                out::note(format_args!("No plugins, so no provider and no tool. Add one: {name} plugin install FILE"));
            }
            Format::Text => {
                let width = plugins.iter().map(|plugin| plugin.manifest.name.len()).max().unwrap_or_default();
                for plugin in &plugins {
                    let it = &plugin.manifest;
                    let source = plugin.source;
                    let placement = describe::placement(plugin.trusted);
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

fn row(plugin: &Plugin) -> Result<Value> {
    let manifest = &plugin.manifest;
    Ok(json!({
        "name": manifest.name,
        "version": manifest.version,
        "path": plugin.path()?.to_string_lossy(),
        "source": plugin.source,
        "trusted": plugin.trusted,
        "description": manifest.description,
        "interfaces": manifest.interfaces,
    }))
}
