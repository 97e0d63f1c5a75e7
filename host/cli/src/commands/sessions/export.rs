//! `session export` and `session diagnostics`.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::{Context, Result};
use brant_store::session;
use serde_json::json;

use super::choose;
use crate::commands::selector::Selector;
use crate::out;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,
    /// The file to write, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// JSON and YAML can be imported again; ATIF is for benchmarks such as Terminal-Bench
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Markdown,
    Json,
    Yaml,
    Atif,
}

impl Args {
    pub fn run(self, app: &App) -> Result<()> {
        let store = app.sessions()?;
        let id = choose(store, &self.selector)?.id;
        let export = || session::export(store, &app.secrets, &id);
        let text = match self.format {
            Format::Markdown => out::inert(&session::markdown(&export()?)?).into_owned(),
            Format::Json => format!("{:#}\n", export()?),
            Format::Yaml => serde_yaml::to_string(&export()?).context("cannot write YAML")?,
            Format::Atif => {
                format!("{:#}\n", session::atif(store, &app.secrets, &id, (&app.brand.name, &app.brand.version))?)
            }
        };
        match &self.output {
            Some(path) => save(path, &text, "Session exported to"),
            None => out::write(text),
        }
    }
}

#[derive(clap::Args)]
pub struct Diagnostics {
    #[command(flatten)]
    selector: Selector,
    /// The file to write [default: diagnostics_ID.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Diagnostics {
    pub fn run(self, app: &App) -> Result<()> {
        let session = choose(app.sessions()?, &self.selector)?;
        let export = session::export(app.sessions()?, &app.secrets, &session.id)?;
        // A broken config may be the very thing to report.
        let settings = Settings::load(app, &session.working_dir);
        let problems = settings.as_ref().map_or_else(|error| vec![error.to_string()], |found| found.warnings().into());
        let extensions = settings.iter().flat_map(Settings::extensions).filter(|extension| extension.enabled);
        let extensions: Vec<_> = extensions.map(|extension| &extension.name).collect();
        let plugins = app.plugins.all();
        let plugins =
            plugins.iter().map(|plugin| json!({"name": plugin.manifest.name, "version": plugin.manifest.version}));
        let report = json!({
            "schemaVersion": 1,
            "generatedAt": jiff::Timestamp::now(),
            "system": {
                "app_version": app.brand.version,
                "os": OS,
                "architecture": ARCH,
                "provider": export["provider_name"],
                "model": export["model_config"]["model_name"],
                "enabled_extensions": extensions,
            },
            "extensions": {"enabled": extensions},
            "plugins": plugins.collect::<Vec<_>>(),
            "errors": problems.iter().map(|problem| app.secrets.redact(problem)).collect::<Vec<_>>(),
            "session": export,
        });
        let path = self.output.unwrap_or_else(|| format!("diagnostics_{}.json", session.id).into());
        save(&path, &format!("{report:#}\n"), "Diagnostics report saved to:")
    }
}

fn save(path: &Path, text: &str, done: &str) -> Result<()> {
    // A pipe or a device cannot be replaced by a new file.
    if path.exists() && !path.is_file() {
        std::fs::write(path, text).context(format_args!("cannot write {}", path.display()))?;
    } else {
        files::write_atomic(path, text)?;
    }
    out::line(format_args!("{done} {}", path.display()))
}
