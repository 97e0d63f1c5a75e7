//! `plugin record`: keeps a provider's exchanges with its real server, for `plugin check --replay`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brant_agent::Scope;
use brant_automation::FEATURES;
use brant_base::{Cancel, files};
use brant_config::settings::Settings;
use brant_context::{App, Frontend};
use brant_dist::conformance::{Recorder, Recording};
use brant_providers::Provider;
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

use crate::terminal::{self, Terminal};
use crate::{Status, out, signals};

#[derive(clap::Args)]
pub struct Args {
    /// The provider's id
    provider: String,
    /// The recording to write; it must not exist yet
    file: PathBuf,
    /// The model, if not the provider's usual one
    #[arg(long)]
    model: Option<String>,
    /// A prompt to record after the usual ones
    #[arg(short, long, value_name = "TEXT")]
    text: Vec<String>,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let working_dir = std::env::current_dir().context("the current folder")?;
        let settings = Settings::load(app, &working_dir)?;
        let (provider, model) =
            brant_providers::choose(app, &settings, Some(&self.provider), self.model.as_deref(), None)?;
        if provider.has_own_tools() {
            return Err(Error::invalid(format_args!("`{}` is an agent, whose work cannot be recorded", self.provider)));
        }
        // Before any request is paid for.
        let mut draft = self.draft()?;

        let terminal = Arc::new(Terminal::new(app, terminal::Options::default()));
        terminal.configure(&settings);
        let scope = FEATURES.scope(app, settings, working_dir, terminal.clone())?;
        let (text, signal) = signals::interruptible(|cancel| self.record(&scope, &provider, &model, &terminal, cancel));
        scope.close();
        if let Some(signal) = signal {
            return Ok(signal.status());
        }
        let text = text.map_err(|error| Error::new(error.kind, scope.user.mask(&error.message)));
        draft.write_all(text.context("nothing was recorded")?.as_bytes()).context(self.file.display())?;
        draft.persist_noclobber(&self.file).context(self.file.display())?;
        out::note(format_args!(
            "Wrote {0}. Its secrets are masked; read it before you share it.\nPlay it with `{1} plugin check LIBRARY --replay {0}`.",
            self.file.display(),
            app.brand.name
        ));
        Ok(Status::DONE)
    }

    /// A file beside the recording, which takes its name once it is whole.
    fn draft(&self) -> Result<tempfile::NamedTempFile> {
        if !files::is_absent(&self.file) {
            let file = self.file.display();
            return Err(Error::invalid(format_args!("{file} already exists; remove it, or choose another name")));
        }
        let folder = self.file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder)).context(folder.display())
    }

    fn record(
        &self,
        scope: &Arc<Scope>,
        provider: &Provider,
        model: &str,
        terminal: &Terminal,
        cancel: &Cancel,
    ) -> Result<String> {
        // This applies the policy, and gives the options that a session would send.
        let options = scope.open_model(provider.clone(), model, cancel)?.options;
        let recording = Recording {
            plugin: provider.plugin.manifest.name.clone(),
            provider: provider.info.id.clone(),
            config: if provider.definition.is_some() { provider.info.config.clone() } else { Value::Null },
            calls: Vec::new(),
        };
        let recorder = Recorder {
            recording,
            model,
            options,
            secrets: &scope.app.secrets,
            open: &|wrap| scope.open_wrapped(provider, wrap, cancel),
            on_call: &|name, outcome| {
                terminal.settle();
                out::note(format_args!("  {name}: {}", out::inert(outcome)));
            },
            cancel,
        };
        recorder.run(&self.text)
    }
}
