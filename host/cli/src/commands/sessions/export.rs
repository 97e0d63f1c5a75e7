//! `session export` and `session diagnostics`.

use std::env::consts::{ARCH, OS};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::{Context, Result};
use brant_store::session::{self, Export, Trajectory};
use serde::Serialize;
use serde_json::{Value, json};

use super::choose;
use crate::commands::document::{Fill, UntilCancelled, buffered, print, write_json};
use crate::commands::selector::Selector;
use crate::{Status, out, signals};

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
    pub fn run(self, app: &App) -> Result<Status> {
        let store = app.sessions()?;
        let id = choose(store, &self.selector)?.id;
        let output = self.output.as_deref();
        let deliver = |fill: Fill<'_>| match output {
            Some(path) => save(path, fill, "Session exported to"),
            None => print(fill).map(|()| Status::DONE),
        };
        let export = || Export::new(store, &app.secrets, &id);
        match self.format {
            Format::Markdown => {
                let export = export()?;
                deliver(&|writer| write_markdown(writer, &export))
            }
            Format::Json => {
                let export = export()?;
                deliver(&|writer| write_json(writer, &export))
            }
            Format::Yaml => {
                let export = export()?;
                deliver(&|writer| serde_yaml::to_writer(writer, &export).map_err(io::Error::other))
            }
            Format::Atif => {
                let trajectory = Trajectory::new(store, &app.secrets, &id, (&app.brand.name, &app.brand.version))?;
                deliver(&|writer| write_json(writer, &trajectory))
            }
        }
    }
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    facts: Value,
    session: Export<'a>,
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
    pub fn run(self, app: &App) -> Result<Status> {
        let session = choose(app.sessions()?, &self.selector)?;
        let export = Export::new(app.sessions()?, &app.secrets, &session.id)?;
        // A broken config may be the very thing to report.
        let settings = Settings::load(app, &session.working_dir);
        let problems = settings.as_ref().map_or_else(|error| vec![error.to_string()], |found| found.warnings().into());
        let extensions = settings.iter().flat_map(Settings::extensions).filter(|extension| extension.enabled);
        let extensions: Vec<_> = extensions.map(|extension| &extension.name).collect();
        let plugins = app.plugins.all();
        let plugins =
            plugins.iter().map(|plugin| json!({"name": plugin.manifest.name, "version": plugin.manifest.version}));
        let facts = json!({
            "schemaVersion": 1,
            "generatedAt": jiff::Timestamp::now(),
            "system": {
                "app_version": app.brand.version,
                "os": OS,
                "architecture": ARCH,
                "provider": export.field("provider_name"),
                "model": export.field("model_config")["model_name"],
                "enabled_extensions": extensions,
            },
            "extensions": {"enabled": extensions},
            "plugins": plugins.collect::<Vec<_>>(),
            "errors": problems.iter().map(|problem| app.secrets.redact(problem)).collect::<Vec<_>>(),
        });
        let report = Report { facts, session: export };
        let path = self.output.unwrap_or_else(|| format!("diagnostics_{}.json", session.id).into());
        save(&path, &|writer| write_json(writer, &report), "Diagnostics report saved to:")
    }
}

fn write_markdown(writer: &mut dyn Write, export: &Export<'_>) -> io::Result<()> {
    let mut write = |section: &str| Ok(writer.write_all(out::inert(section).as_bytes())?);
    session::markdown(export, &mut write).map_err(io::Error::other)
}

fn save(path: &Path, fill: Fill<'_>, done: &str) -> Result<Status> {
    // A pipe or a device cannot be replaced by a new file.
    if path.exists() && !path.is_file() {
        let written = File::create(path).and_then(|mut file| buffered(&mut file, fill));
        written.context(format_args!("cannot write {}", path.display()))?;
    } else {
        // A signal fails the write, which then takes its draft away.
        let (written, signal) = signals::interruptible(|cancel| {
            files::write_atomic_with(path, |file| buffered(&mut UntilCancelled { file, cancel }, fill))
        });
        if let (Err(_), Some(signal)) = (&written, signal) {
            return Ok(signal.status());
        }
        written?;
    }
    out::line(format_args!("{done} {}", path.display()))?;
    Ok(Status::DONE)
}
