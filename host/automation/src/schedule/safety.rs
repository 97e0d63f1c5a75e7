//! The settings that bound a job. The daemon has another environment than the shell in which a schedule was added, so
//! the schedule keeps them, and a run gets the stricter of those and the present ones.

use std::path::PathBuf;

use brant_config::policy::Sandbox;
use brant_config::settings::{Mode, Settings};
use brant_context::App;
use brant_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// This is a stored format. The default bounds nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Safety {
    pub mode: Mode,
    pub sandbox: Sandbox,
    pub sandbox_network: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sandbox_hosts: Vec<String>,
    pub sandbox_writable: Vec<String>,
    pub sandbox_hidden: Vec<String>,
    pub max_cost: Option<f64>,
    /// The policy that the `POLICY_FILE` variable added.
    pub policy_file: Option<PathBuf>,
}

impl Safety {
    pub fn of(app: &App, settings: &Settings) -> Result<Self> {
        Ok(Self {
            mode: settings.mode()?,
            sandbox: settings.sandbox()?,
            sandbox_network: settings.flag("SANDBOX_NETWORK")?,
            sandbox_hosts: settings.get("SANDBOX_HOSTS")?.unwrap_or_default(),
            sandbox_writable: settings.get("SANDBOX_WRITABLE")?.unwrap_or_default(),
            sandbox_hidden: settings.gathered("SANDBOX_HIDDEN"),
            max_cost: settings.get("MAX_COST")?,
            policy_file: std::env::var_os(app.brand.variable("POLICY_FILE"))
                .and_then(|it| std::path::absolute(it).ok()),
        })
    }

    /// The flags that make `settings` at least as strict as this.
    pub(super) fn flags(&self, app: &App, settings: &Settings) -> Result<Vec<(String, Value)>> {
        if let Some(file) = &self.policy_file
            && app.policy.parts().iter().all(|part| part.file != *file)
        {
            let variable = app.brand.variable("POLICY_FILE");
            return Err(Error::denied(format_args!(
                "it was added under the policy {}, which is not in force here; name that in {variable}",
                file.display()
            )));
        }
        let present = Self::of(app, settings)?;
        let mut flags = Vec::new();
        let mut set = |key: &str, value: Value| flags.push((key.to_owned(), value));
        if self.mode.is_stricter_than(present.mode) {
            set("MODE", json!(self.mode));
        }
        if self.max_cost.is_some_and(|kept| present.max_cost.is_none_or(|present| kept < present)) {
            set("MAX_COST", json!(self.max_cost));
        }
        if self.sandbox > present.sandbox {
            set("SANDBOX", json!(self.sandbox));
        }
        if self.sandbox == Sandbox::Off {
            return Ok(flags);
        }
        // Where there is no sandbox at present, its openings say nothing.
        let is_confined = present.sandbox != Sandbox::Off;
        let network = self.sandbox_network && (present.sandbox_network || !is_confined);
        if network != present.sandbox_network {
            set("SANDBOX_NETWORK", json!(network));
        }
        let mut hosts =
            if self.sandbox_network && is_confined { &present.sandbox_hosts } else { &self.sandbox_hosts }.clone();
        hosts.retain(|host| present.sandbox_hosts.contains(host) || present.sandbox_network || !is_confined);
        if !network && hosts != present.sandbox_hosts {
            set("SANDBOX_HOSTS", json!(hosts));
        }
        let mut writable = self.sandbox_writable.clone();
        writable.retain(|folder| present.sandbox_writable.contains(folder) || !is_confined);
        if writable != present.sandbox_writable {
            set("SANDBOX_WRITABLE", json!(writable));
        }
        if self.sandbox_hidden.iter().any(|path| !present.sandbox_hidden.contains(path)) {
            set("SANDBOX_HIDDEN", json!([&self.sandbox_hidden[..], &present.sandbox_hidden].concat()));
        }
        Ok(flags)
    }
}
