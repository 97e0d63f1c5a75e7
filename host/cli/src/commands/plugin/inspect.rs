//! `plugin inspect`.

use std::path::{Path, PathBuf};

use brant_base::Cancel;
use brant_base::artifact::{self, PublicKey};
use brant_context::App;
use brant_loader::{Sheet, Source, manifest};
use brant_sdk::Result;
use brant_sdk::manifest::Manifest;
use serde::Serialize;

use super::manager::manager;
use super::{Format, sheet};
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// A plugin in use, or a library that is not installed
    #[arg(value_name = "NAME|FILE|URL")]
    plugin: String,
    /// Insist that the file is signed by this public key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// How to print it
    #[arg(short, long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    manifest: Manifest,
    path: String,
    hash: String,
    /// None for a file that is not in use.
    source: Option<Source>,
    trusted: bool,
    signer: Option<PublicKey>,
    /// The installed versions, the one used longest ago first.
    kept: Vec<Kept>,
}

#[derive(Serialize)]
struct Kept {
    version: String,
    hash: String,
    origin: String,
    current: bool,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let is_name = manifest::is_name(&self.plugin) && !Path::new(&self.plugin).is_file();
        let report = if is_name {
            manager(app).check_not_a_bundle(&self.plugin)?;
            Report::of_plugin(app, &self.plugin, self.key.as_deref())?
        } else {
            Report::of_file(app, &self.plugin, self.key.as_deref())?
        };
        match self.format {
            Format::Json => out::line(serde_json::to_string_pretty(&report)?)?,
            Format::Text => out::line(sheet::text(&report.sheet(app)))?,
        }
        Ok(Status::DONE)
    }
}

impl Report {
    fn of_file(app: &App, place: &str, key: Option<&Path>) -> Result<Self> {
        let it = manager(app).examine(place, key, &Cancel::new())?;
        let hash = artifact::hash(&it.artifact.bytes);
        let trusted = it.publisher.is_some();
        let manifest = it.manifest;
        let path = it.artifact.origin;
        let signer = it.signer;
        Ok(Self { manifest, path, hash, source: None, trusted, signer, kept: Vec::new() })
    }

    fn of_plugin(app: &App, name: &str, key: Option<&Path>) -> Result<Self> {
        let plugin = app.plugins.named(name)?;
        plugin.verify()?;
        let path = plugin.path()?.to_string_lossy().into_owned();
        let item = app.plugins.versions(name)?;
        let signer = match item.as_ref().and_then(|item| item.current()) {
            Some(current) if plugin.source == Source::Installed && key.is_none() => current.signer.clone(),
            _ => manager(app).examine(&path, key, &Cancel::new())?.signer,
        };
        let kept = item.iter().flat_map(|item| {
            item.versions.iter().enumerate().map(|(index, it)| Kept {
                version: it.version.clone(),
                hash: it.hash.clone(),
                origin: it.origin.clone(),
                current: item.current == Some(index),
            })
        });
        let manifest = plugin.manifest.clone();
        let hash = plugin.hash()?.into();
        Ok(Self {
            manifest,
            path,
            hash,
            source: Some(plugin.source),
            trusted: plugin.trusted,
            signer,
            kept: kept.collect(),
        })
    }

    fn sheet(&self, app: &App) -> Sheet {
        let mut sheet = Sheet::default();
        sheet.add_identity(&self.manifest);
        if let Some(source) = &self.source {
            sheet.add("Source", source);
        }
        sheet.add("File", &self.path);
        sheet.add("SHA-256", &self.hash);
        sheet.add_signer(self.signer.as_ref(), app.plugins.publishers());
        sheet.add_needs(&self.manifest, self.trusted);
        for Kept { version, hash, origin, current } in self.kept.iter().rev() {
            sheet.add(if *current { "Current" } else { "Kept" }, format_args!("{version} {hash:.12} from {origin}"));
        }
        sheet
    }
}
