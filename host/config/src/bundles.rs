//! Bundles: folders of skills and hooks in `.agents/plugins`, the user's and the project's, the brand's, and Claude
//! Code's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use brant_base::artifact::PublicKey;
use brant_base::files;
use brant_sdk::service::Bundle;
use brant_sdk::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::brand::Brand;
use crate::claude_code::{self, Setup};
use crate::paths::Paths;
use crate::settings::Settings;
use crate::trust::{HOOKS_FILE, Project, Trust, bundles_in, project_bundles};
use crate::{Config, goose};

/// In a bundle that came from an index.
pub const RECEIPT_FILE: &str = ".installed.json";
/// The files that may name a bundle; the first that does counts.
pub const MANIFESTS: [&str; 5] = [
    "plugin.json",
    ".plugin/plugin.json",
    goose::BUNDLE_MANIFEST,
    "gemini-extension.json",
    claude_code::PLUGIN_MANIFEST,
];

#[derive(Default)]
pub struct Bundles {
    pub enabled: Vec<Bundle>,
    /// The folders of those that the user has switched off.
    pub switched_off: Vec<PathBuf>,
    /// A line for each bundle that the policy forbids, and for each of the project's whose hooks are passed over.
    pub warnings: Vec<String>,
    /// Why no session may start, if one of the project's has changed since it was trusted.
    pub lapse: Option<Error>,
}

/// What was installed from an index, and from which.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub version: String,
    /// Of its archive.
    pub hash: String,
    pub signer: PublicKey,
    pub needs: BTreeSet<String>,
    /// The index's name; `origin` is its place.
    pub index: String,
    pub origin: String,
    /// What that index's withdrawals are kept under.
    #[serde(default)]
    pub index_fingerprint: Option<String>,
    /// The hash of each, by its path.
    pub files: BTreeMap<String, String>,
}

impl Receipt {
    pub fn read(bundle: &Path) -> Option<Self> {
        serde_json::from_value(read_json(&bundle.join(RECEIPT_FILE)).ok()?).ok()
    }
}

/// The folders of the user's bundles, switched on or not.
pub fn of_user(paths: &Paths) -> Vec<PathBuf> {
    bundles_in(&paths.agents)
}

/// The folders of those that the brand ships, which count as the user's own.
fn of_brand(brand: &Brand) -> Vec<PathBuf> {
    let (Some(dir), Some(_)) = (&brand.dir, &brand.bundles) else { return Vec::new() };
    let entries = files::entries(&dir.join("bundles"));
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

/// Why a bundle is left out, if it came from an index and the policy forbids it.
pub fn policy_warning(config: &Config, dir: &Path) -> Option<String> {
    if !config.policy.restricts_plugins() {
        return None;
    }
    let Receipt { version, hash, signer, .. } = Receipt::read(dir)?;
    let name = dir.file_name()?.to_string_lossy();
    let refusal = config.policy.check_bundle(&name, &version, &hash, &signer).err()?;
    Some(format!("the bundle {name} is left out: {refusal}"))
}

impl Bundles {
    pub fn find(config: &Config, settings: &Settings, working_dir: &Path) -> Result<Self> {
        let mut found = Self::in_agents_folders(config, settings, working_dir, project_bundles(config, working_dir))?;
        if !settings.claude_code().is_empty() {
            // Read anew, as a file that was trusted when the session started may have changed since.
            found.enabled.extend(Setup::find(config, working_dir).bundles);
        }
        Ok(found)
    }

    /// The user's own alone.
    pub fn without_projects(config: &Config, settings: &Settings, working_dir: &Path) -> Result<Self> {
        Self::in_agents_folders(config, settings, working_dir, Vec::new())
    }

    fn in_agents_folders(
        config: &Config,
        settings: &Settings,
        working_dir: &Path,
        projects: Vec<PathBuf>,
    ) -> Result<Self> {
        let mut users = of_brand(&config.brand);
        users.extend(of_user(&config.paths));
        let mut found = Self::default();
        if users.is_empty() && projects.is_empty() {
            return Ok(found);
        }
        let mut disabled = Vec::new();
        for folders in config.paths.all_folders() {
            disabled.extend(files::optional(disabled_in(&folders.config.join("settings.json")))?.unwrap_or_default());
        }
        let configured: Value = settings.get("PLUGINS")?.unwrap_or_default();
        let enabled = |dirs: Vec<PathBuf>, disabled: &[String]| {
            let dirs = dirs.into_iter().filter(|dir| configured[&*dir.to_string_lossy()]["enabled"] != false);
            Vec::from_iter(dirs.map(read).filter(|bundle| !disabled.contains(&bundle.name)))
        };
        found.switched_off = users.clone();
        for bundle in enabled(users, &disabled) {
            found.switched_off.retain(|dir| *dir != bundle.dir);
            match policy_warning(config, &bundle.dir) {
                Some(warning) => found.warnings.push(warning),
                None => found.enabled.push(bundle),
            }
        }

        // A project can turn off its own bundles, and none of the user's.
        if config.brand.reads_goose {
            for file in goose::project_settings(working_dir) {
                disabled.extend(disabled_in(&file).unwrap_or_default());
            }
        }
        for mut bundle in enabled(projects, &disabled) {
            let project = Project::of_bundle(config, &bundle.dir)?;
            if let Some(project) = &project {
                found.warnings.extend(project.warning(config));
                found.lapse = found.lapse.or(project.check_not_lapsed(config).err());
            }
            bundle.hooks = project.filter(|project| project.trust == Trust::Trusted).map(|project| project.file);
            found.enabled.push(bundle);
        }
        Ok(found)
    }
}

fn read(dir: PathBuf) -> Bundle {
    let named = MANIFESTS.iter().find_map(|file| Some(read_json(&dir.join(file)).ok()?["name"].as_str()?.to_owned()));
    let name = named.unwrap_or_else(|| dir.file_name().unwrap_or_default().to_string_lossy().into());
    // It goes into prompts and messages, on one line.
    let name = name.chars().filter(|c| !c.is_control()).take(64).collect();
    Bundle { name, hooks: Some(dir.join(HOOKS_FILE)).filter(|file| !files::is_absent(file)), dir }
}

fn disabled_in(file: &Path) -> Result<Vec<String>> {
    let names = serde_json::from_value::<Option<_>>(read_json(file)?["disabledPlugins"].clone());
    names.map(Option::unwrap_or_default).context(format_args!("{}: disabledPlugins", file.display()))
}

fn read_json(file: &Path) -> Result<Value> {
    // Opening a pipe would wait for a writer.
    let text = if file.metadata()?.is_file() { files::read_text(file)? } else { String::new() };
    if text.trim().is_empty() { Ok(Value::Null) } else { serde_json::from_str(&text).context(file.display()) }
}
