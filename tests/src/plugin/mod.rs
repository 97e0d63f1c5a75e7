//! Finding, managing, trusting, swapping and isolating plugins.

#[cfg(target_os = "linux")]
mod consent;
#[cfg(target_os = "linux")]
mod isolation;
mod loading;
mod managing;
mod owners;
mod signing;
mod swapping;
mod unruly;
mod versions;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::plugins::Unruly;
use crate::support::{Home, Model, Run, model, plugin_command};

fn version(number: &str) -> PathBuf {
    Unruly::named("unruly").with("version", number).build()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// A model that calls these tools of the extension `unruly`, one after the other.
fn calling(calls: &[(&str, Value)]) -> Model {
    let calls = calls.iter().map(|(tool, arguments)| model::call(&format!("unruly__{tool}"), arguments.clone()));
    Model::script(calls.chain([model::text("done")]))
}

impl Home {
    fn plugin(&self, args: &[&str]) -> Run {
        self.brant(&plugin_command(args))
    }

    #[track_caller]
    pub(crate) fn install(&self, file: &Path, flags: &[&str]) {
        self.plugin(&[&["install", text(file)], flags].concat()).ok();
    }

    /// A copy of a plugin in the working folder.
    fn copy(&self, file: &Path, name: &str) -> PathBuf {
        self.write(&format!("work/{name}"), std::fs::read(file).unwrap())
    }

    /// A copy of a plugin, signed with `SIGNER.key`, which is made on first use.
    fn signed(&self, file: &Path, signer: &str) -> PathBuf {
        let key = format!("{signer}.key");
        if !self.path("work").join(&key).exists() {
            self.plugin(&["keygen", &key]).ok();
        }
        let variant = file.parent().and_then(Path::file_name).unwrap().display();
        let copy = self.copy(file, &format!("{signer}-{variant}.so"));
        self.plugin(&["sign", text(&copy), "--key", &key]).ok();
        copy
    }

    /// The id of `SIGNER.pub`, which ends its first line.
    fn key_id(&self, signer: &str) -> String {
        self.read(&format!("work/{signer}.pub")).lines().next().unwrap().rsplit(' ').next().unwrap().into()
    }

    /// A plugin's row in `plugin list`; null if it has none.
    #[track_caller]
    fn listed(&self, name: &str) -> Value {
        let rows = self.plugin(&["list", "--format", "json"]).ok().json();
        rows.as_array().unwrap().iter().find(|row| row["name"] == name).cloned().unwrap_or_default()
    }

    /// The version, source and trust of a plugin.
    #[track_caller]
    fn standing(&self, name: &str) -> Value {
        let row = self.listed(name);
        json!([row["version"], row["source"], row["trusted"]])
    }

    /// A run whose provider is `unruly`, which answers with its version.
    fn ask_unruly(&self, model: &str) -> Run {
        let args = ["run", "--quiet", "-t", "go", "--provider", "unruly", "--model", model];
        self.brant(&args).env("BRANT_RETRY_DELAY_MS", "1")
    }

    fn run_tools(&self, model: &Model) -> Run {
        self.run(model, &["--with-builtin", "unruly"])
    }

    /// What the model is told of each call.
    #[track_caller]
    pub(crate) fn results(&self, calls: &[(&str, Value)]) -> Vec<String> {
        let model = calling(calls);
        self.run_tools(&model).ok();
        model.last().tool_results()
    }
}
