//! Bundles: folders of skills and hooks in `.agents/plugins`, the user's and the project's.

use std::fs;
use std::path::{Path, PathBuf};

use brant_base::{artifact, files};
use brant_sdk::service::Bundle;
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

use crate::App;
use crate::settings::{Project, Settings, Trust};

pub(crate) const HOOKS_FILE: &str = "hooks/hooks.json";
const MANIFESTS: [&str; 4] =
    ["plugin.json", ".plugin/plugin.json", ".goose-plugin/plugin.json", "gemini-extension.json"];
const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 32 << 20;

#[derive(Default)]
pub(crate) struct Bundles {
    pub enabled: Vec<Bundle>,
    /// A line for each of the project's bundles whose hooks are passed over.
    pub warnings: Vec<String>,
    /// Why no session may start, if one of those has changed since it was trusted.
    pub lapse: Option<Error>,
}

impl Bundles {
    pub fn find(app: &App, settings: &Settings, working_dir: &Path) -> Result<Self> {
        let (users, projects) = (folders_in(&app.paths.agents), of_project(app, working_dir));
        let mut found = Self::default();
        if users.is_empty() && projects.is_empty() {
            return Ok(found);
        }
        let mut disabled = Vec::new();
        for folders in [&app.paths.own].into_iter().chain(&app.paths.goose) {
            disabled.extend(files::optional(disabled_in(&folders.config.join("settings.json")))?.unwrap_or_default());
        }
        let configured: Value = settings.get("PLUGINS")?.unwrap_or_default();
        let enabled = |dirs: Vec<PathBuf>, disabled: &[String]| {
            let dirs = dirs.into_iter().filter(|dir| configured[&*dir.to_string_lossy()]["enabled"] != false);
            Vec::from_iter(dirs.map(read).filter(|bundle| !disabled.contains(&bundle.name)))
        };
        found.enabled = enabled(users, &disabled);

        // A project can turn off its own bundles, and none of the user's.
        for name in ["settings.json", "settings.local.json"].into_iter().filter(|_| app.paths.goose.is_some()) {
            disabled.extend(disabled_in(&working_dir.join(".config/goose").join(name)).unwrap_or_default());
        }
        for mut bundle in enabled(projects, &disabled) {
            let project = Project::of_bundle(app, &bundle.dir)?;
            if let Some(project) = &project {
                found.warnings.extend(project.warning(app));
                found.lapse = found.lapse.or(project.check_not_lapsed(app).err());
            }
            bundle.hooks = project.filter(|project| project.trust == Trust::Trusted).map(|project| project.file);
            found.enabled.push(bundle);
        }
        Ok(found)
    }
}

/// The folders of the project's own bundles. The home folder's are the user's.
pub(crate) fn of_project(app: &App, working_dir: &Path) -> Vec<PathBuf> {
    let agents = working_dir.join(".agents");
    let is_users = app.paths.agents.canonicalize().is_ok_and(|users| agents.canonicalize().is_ok_and(|it| it == users));
    if is_users { Vec::new() } else { folders_in(&agents) }
}

fn folders_in(agents: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(agents.join("plugins")).into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut dirs: Vec<_> = shown.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    dirs.sort();
    dirs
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

/// The name and hash of each file that a bundle's hooks could run. Logs and caches, which they write, are left out.
pub(crate) fn inventory(bundle: &Path) -> Result<String> {
    let (mut pending, mut rows, mut seen, mut bytes) = (vec![bundle.to_owned()], Vec::new(), 0, 0);
    while let Some(dir) = pending.pop() {
        for entry in fs::read_dir(&dir).context(dir.display())? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let Ok(metadata) = path.metadata() else { continue };
            if name == ".git" || name == "__pycache__" || (metadata.is_file() && name.ends_with(".log")) {
                continue;
            }
            (seen, bytes) = (seen + 1, bytes + metadata.len());
            if seen > MAX_FILES || bytes > MAX_BYTES {
                let (bundle, megabytes) = (bundle.display(), MAX_BYTES >> 20);
                return Err(Error::invalid(format_args!(
                    "{bundle} holds over {MAX_FILES} files or {megabytes} MB; install it in ~/.agents/plugins instead"
                )));
            }
            if metadata.is_dir() {
                pending.push(path);
            } else if metadata.is_file() {
                rows.push(format!("{path:?} {}\n", artifact::hash(&fs::read(&path).context(path.display())?)));
            }
        }
    }
    rows.sort();
    Ok(rows.concat())
}
