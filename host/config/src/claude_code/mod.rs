//! The setup that Claude Code's users bring along. A brand opts in with `reads_claude_code`, and nothing is written there.
//!
//! These files are another program's, so a fault in one is a warning and never stops a session.

mod plugins;
mod rules;
mod servers;
mod survey;

use std::path::{Path, PathBuf};

use brant_base::files;
use brant_sdk::path::RealPath;
use brant_sdk::service::Bundle;
use brant_sdk::{Error, Result};
use serde_json::{Map, Value};

pub use self::rules::TranslatedRule;
pub use self::servers::Servers;
pub use self::survey::unread;
use crate::Config;
use crate::trust::{Project, Trust};

/// Its folder, in a project and in the home folder.
pub const FOLDER: &str = ".claude";
/// A folder's hint files, which count where it has no `AGENTS.md`.
pub const HINTS_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
/// A project's settings in that folder, the weaker first.
pub const SETTINGS_FILES: [&str; 2] = ["settings.json", LOCAL_SETTINGS];
const LOCAL_SETTINGS: &str = "settings.local.json";
pub(crate) const PLUGIN_MANIFEST: &str = ".claude-plugin/plugin.json";
/// Plugins tell the user's folder from a project's by this name of its bundle.
const USERS_BUNDLE: &str = "~/.claude";
const SERVERS_FILE: &str = ".mcp.json";
/// The keys of a settings file that count here, or that have nothing to do.
const KNOWN_KEYS: [&str; 8] = [
    "$schema",
    "hooks",
    "disableAllHooks",
    "permissions",
    "enabledPlugins",
    "disabledMcpjsonServers",
    "enabledMcpjsonServers",
    "enableAllProjectMcpServers",
];

/// What applies in one working folder.
#[derive(Default)]
pub struct Setup {
    /// The user's `.claude` and the project's, with any plugins. One comes again for each further file of hooks.
    pub bundles: Vec<Bundle>,
    pub rules: Vec<TranslatedRule>,
    /// The weakest first.
    pub servers: Vec<Servers>,
    /// The project's files that count in full only once they are trusted.
    pub projects: Vec<Project>,
    /// What the user relies on and does not get, to be said at each start.
    pub warnings: Vec<String>,
    /// What has no meaning here, to be said on request.
    pub skipped: Vec<String>,
}

/// What stronger settings files may overrule.
#[derive(Default)]
struct Switches {
    plugins: Map<String, Value>,
    are_hooks_off: bool,
    disabled_servers: Vec<Value>,
}

impl Setup {
    pub fn find(config: &Config, working_dir: &Path) -> Self {
        let mut setup = Self::default();
        let Some(working_dir) = working_dir.real_path().ok().filter(|_| config.brand.reads_claude_code) else {
            return setup;
        };
        let mut switches = Switches::default();
        let users = config.paths.home.join(FOLDER);
        if users.is_dir() {
            setup.bundles.push(Bundle { name: USERS_BUNDLE.into(), dir: users.clone(), hooks: None });
            let file = users.join("settings.json");
            if let Some((_, settings)) = setup.read(&file) {
                setup.add_bans(&file, &settings, &users);
                setup.add_trusted(USERS_BUNDLE, &file, &settings, &users, &mut switches);
            }
        }
        let folders = project_folders(config, &working_dir);
        for folder in &folders {
            setup.add_project(config, folder, &mut switches);
            setup.add_bans_of_main_checkout(folder, config.paths.project(&working_dir));
        }
        setup.add_plugins(&users, &switches.plugins, &working_dir);
        for folder in &folders {
            setup.add_projects_servers(config, folder, &working_dir, &switches.disabled_servers);
        }
        if switches.are_hooks_off {
            setup.bundles.retain(|bundle| bundle.hooks.is_none());
        }
        setup
    }

    pub fn is_empty(&self) -> bool {
        self.bundles.is_empty() && self.rules.is_empty() && self.projects.is_empty() && self.warnings.is_empty()
    }

    fn add_project(&mut self, config: &Config, folder: &Path, switches: &mut Switches) {
        let dir = folder.join(FOLDER);
        if !dir.is_dir() {
            return;
        }
        self.bundles.push(Bundle { name: FOLDER.into(), dir: dir.clone(), hooks: None });
        for file in SETTINGS_FILES.map(|name| dir.join(name)) {
            let Some((text, settings)) = self.read(&file) else { continue };
            self.add_bans(&file, &settings, folder);
            switches.disabled_servers.extend(list(&settings["disabledMcpjsonServers"]).iter().cloned());
            let asks_for_more = has_entries(&settings["hooks"])
                || has_entries(&settings["enabledPlugins"])
                || !list(&settings["permissions"]["allow"]).is_empty()
                || settings["disableAllHooks"].is_boolean();
            let scripts = Some(dir.join("hooks")).filter(|_| has_entries(&settings["hooks"]));
            if asks_for_more && self.is_trusted(config, folder, &file, text, scripts) {
                self.add_trusted(FOLDER, &file, &settings, folder, switches);
            }
        }
    }

    /// Local settings are not committed, so a git worktree lacks those of the checkout that it was made from.
    fn add_bans_of_main_checkout(&mut self, folder: &Path, project: &Path) {
        let (Some(main), Ok(within)) = (main_checkout(project), folder.strip_prefix(project)) else { return };
        let file = main.join(within).join(FOLDER).join(LOCAL_SETTINGS);
        if let Some((_, settings)) = self.read(&file) {
            self.add_bans(&file, &settings, folder);
        }
    }

    fn add_projects_servers(&mut self, config: &Config, folder: &Path, working_dir: &Path, disabled: &[Value]) {
        let file = folder.join(SERVERS_FILE);
        let Some((text, written)) = self.read(&file) else { return };
        let Some(mut entries) = written["mcpServers"].as_object().cloned() else {
            self.warnings.push(format!("{} is ignored: its servers must be under `mcpServers`", file.display()));
            return;
        };
        entries.retain(|name, _| !disabled.iter().any(|it| it == name));
        if !entries.is_empty() && self.is_trusted(config, folder, &file, text, None) {
            let cwd = (folder != working_dir).then_some(folder);
            let origin = servers::Origin { prefix: String::new(), folders: &[("CLAUDE_PROJECT_DIR", folder)], cwd };
            self.add_servers(&file, &entries, &origin);
        }
    }

    /// What can only tighten, and so needs no trust. A rule's `/path` starts at `base`.
    fn add_bans(&mut self, file: &Path, settings: &Value, base: &Path) {
        self.add_rules(file, settings, "deny", base);
        self.add_rules(file, settings, "ask", base);
        self.warn_of_misplaced(file, settings);
        let mut others = Vec::new();
        for key in keys(settings).filter(|key| !KNOWN_KEYS.contains(&key.as_str())) {
            others.push(key.clone());
        }
        for key in keys(&settings["permissions"]).filter(|key| !["allow", "ask", "deny"].contains(&key.as_str())) {
            others.push(format!("permissions.{key}"));
        }
        if !others.is_empty() {
            self.skipped.push(format!("{}: {}", file.display(), others.join(", ")));
        }
    }

    /// Bans and hooks that are written where neither program looks for them.
    fn warn_of_misplaced(&mut self, file: &Path, settings: &Value) {
        let file = file.display();
        for key in ["permissions", "hooks"].into_iter().filter(|key| !list(&settings[key]).is_empty()) {
            if !settings[key].is_object() {
                self.warnings.push(format!("{file}: `{key}` is ignored, as it must be an object in braces"));
            }
        }
        let is_ban = |key: &&String| ["deny", "ask", "permissions"].iter().any(|it| key.eq_ignore_ascii_case(it));
        let at_top = keys(settings).filter(is_ban).filter(|key| *key != "permissions");
        let within = keys(&settings["permissions"]).filter(is_ban).filter(|key| *key != "deny" && *key != "ask");
        for key in at_top.chain(within) {
            self.warnings.push(format!("{file}: `{key}` is ignored; bans go in `deny` or `ask`, under `permissions`"));
        }
    }

    /// What runs code or loosens a rule.
    fn add_trusted(&mut self, bundle: &str, file: &Path, settings: &Value, base: &Path, switches: &mut Switches) {
        self.add_rules(file, settings, "allow", base);
        if has_entries(&settings["hooks"]) {
            let dir = file.parent().unwrap_or(base).into();
            self.bundles.push(Bundle { name: bundle.into(), dir, hooks: Some(file.into()) });
        }
        switches.plugins.extend(settings["enabledPlugins"].as_object().cloned().unwrap_or_default());
        switches.are_hooks_off = settings["disableAllHooks"].as_bool().unwrap_or(switches.are_hooks_off);
        switches.disabled_servers.extend(list(&settings["disabledMcpjsonServers"]).iter().cloned());
    }

    fn is_trusted(&mut self, config: &Config, dir: &Path, file: &Path, text: String, scripts: Option<PathBuf>) -> bool {
        let has_scripts = scripts.is_some();
        let project = match Project::of_claude_code(config, dir, file, text, scripts) {
            Ok(project) => project,
            Err(error) => {
                self.warnings.push(error.message);
                return false;
            }
        };
        let trust = project.trust;
        self.projects.push(project);
        let state = match trust {
            Trust::Trusted => return true,
            Trust::Changed if has_scripts => "or a script in .claude/hooks has changed since you trusted it",
            Trust::Changed => "has changed since you trusted it",
            Trust::Untrusted => "is not trusted",
        };
        let effect = if file.ends_with(SERVERS_FILE) { "its servers are not started" } else { "only its bans hold" };
        let command = &config.brand.name;
        self.warnings.push(format!("{} {state}, so {effect}; read it, then run `{command} trust`", file.display()));
        false
    }

    /// A file's text and its JSON object. None if it is absent, empty or, with a warning, faulty.
    fn read(&mut self, file: &Path) -> Option<(String, Value)> {
        read_object(file).unwrap_or_else(|error| {
            self.warnings.push(format!("{error}; nothing in it counts until that is mended"));
            None
        })
    }
}

/// The user's files whose hooks and rules hold in later sessions, with no question of trust.
pub fn trusted_files(config: &Config) -> Vec<PathBuf> {
    let names: &[&str] = if config.brand.reads_claude_code { &["settings.json", "plugins"] } else { &[] };
    names.iter().map(|name| config.paths.home.join(FOLDER).join(name)).collect()
}

fn read_object(file: &Path) -> Result<Option<(String, Value)>> {
    // Opening a pipe would wait for a writer.
    if !file.is_file() {
        return Ok(None);
    }
    let text = files::read_text(file)?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    match serde_json::from_str(&text) {
        Ok(object @ Value::Object(_)) => Ok(Some((text, object))),
        Ok(_) => Err(Error::invalid(format_args!("{}: expected an object in braces", file.display()))),
        Err(error) => {
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let is_comment = line.as_bytes().get(error.column().saturating_sub(1)) == Some(&b'/');
            let hint = if is_comment { " (JSON has no comments)" } else { "" };
            Err(Error::invalid(format_args!("{}:{}: {error}{hint}", file.display(), error.line())))
        }
    }
}

/// None unless `project` is a linked worktree, whose `.git` is a file that names `MAIN/.git/worktrees/NAME`.
fn main_checkout(project: &Path) -> Option<PathBuf> {
    let link = Some(project.join(".git")).filter(|link| link.is_file())?;
    let own = project.join(files::read_text(&link).ok()?.strip_prefix("gitdir:")?.trim());
    own.parent().filter(|folder| folder.ends_with(".git/worktrees"))?.ancestors().nth(2).map(Into::into)
}

/// From the project's top folder down to `working_dir`. The home folder's `.claude` is the user's.
fn project_folders<'a>(config: &Config, working_dir: &'a Path) -> Vec<&'a Path> {
    let root = config.paths.project(working_dir);
    let mut folders: Vec<_> = working_dir.ancestors().take_while(|folder| folder.starts_with(root)).collect();
    let home = config.paths.home.real_path().unwrap_or_default();
    folders.retain(|folder| *folder != home);
    folders.reverse();
    folders
}

fn keys(value: &Value) -> impl Iterator<Item = &String> {
    value.as_object().into_iter().flat_map(Map::keys)
}

fn has_entries(value: &Value) -> bool {
    keys(value).next().is_some()
}

/// A value that stands alone counts as a list of one.
fn list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        alone => std::slice::from_ref(alone),
    }
}
