//! A project's own config and hooks. They can start commands and redirect keys, so each counts only once it is trusted.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use brant_base::{artifact, files};
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};

use crate::Config;

pub(crate) const HOOKS_FILE: &str = "hooks/hooks.json";
/// Limit: files in a project's bundle with hooks. Past it: it cannot be trusted.
const MAX_FILES: usize = 2000;
/// Limit: a project's bundle with hooks, in bytes. Past it: it cannot be trusted.
const MAX_BYTES: u64 = 32 << 20;
/// The ends of the names in `.claude/hooks` that are no scripts of the project's: what hooks write, install or play.
const NO_SCRIPTS: [&str; 5] = ["node_modules", ".venv", ".jsonl", ".mp3", ".wav"];

/// A folder with a config of its own, one of its bundles that has hooks, or one of its files for Claude Code.
#[derive(Clone, Debug)]
pub struct Project {
    pub dir: PathBuf,
    pub file: PathBuf,
    /// The file as it was read: what the user is shown is what they trust, and what is loaded.
    pub text: String,
    pub trust: Trust,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Config,
    Hooks,
    /// Trust covers the folder of its hooks' scripts too.
    ClaudeCode {
        scripts: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    /// It was trusted, and has changed since.
    Changed,
    Untrusted,
}

/// The digest of each trusted folder's config.
type Trusted = BTreeMap<String, String>;

impl Project {
    /// The nearest project at or above `working_dir`. To ask the user, call this before loading the settings.
    pub fn find(config: &Config, working_dir: &Path) -> Result<Option<Self>> {
        Ok(Self::at_and_above(config, working_dir)?.into_iter().next())
    }

    /// The configs from `working_dir` up to the first that the user has trusted. One that they have not must not
    /// switch off that one's limits by lying nearer.
    pub(crate) fn at_and_above(config: &Config, working_dir: &Path) -> Result<Vec<Self>> {
        let Ok(working_dir) = working_dir.real_path() else { return Ok(Vec::new()) };
        let mut projects = Vec::new();
        for dir in working_dir.ancestors() {
            let file = dir.join(config.brand.project_dir_name()).join("config.yaml");
            if !file.is_file() {
                continue;
            }
            let project = Self::read(config, dir, file, Kind::Config)?;
            if project.trust != Trust::Untrusted {
                projects.push(project);
                break;
            }
            if projects.is_empty() {
                projects.push(project);
            }
        }
        Ok(projects)
    }

    /// All that needs the user's trust in `working_dir`: the configs, and each bundle's hooks.
    pub fn all(config: &Config, working_dir: &Path) -> Result<Vec<Self>> {
        let mut projects = Self::at_and_above(config, working_dir)?;
        for dir in working_dir.real_path().map(|dir| project_bundles(config, &dir)).unwrap_or_default() {
            projects.extend(Self::of_bundle(config, &dir)?);
        }
        Ok(projects)
    }

    pub(crate) fn of_bundle(config: &Config, dir: &Path) -> Result<Option<Self>> {
        let file = dir.join(HOOKS_FILE);
        file.is_file().then(|| Self::read(config, dir, file, Kind::Hooks)).transpose()
    }

    pub(crate) fn of_claude_code(
        config: &Config,
        dir: &Path,
        file: &Path,
        text: String,
        scripts: Option<PathBuf>,
    ) -> Result<Self> {
        let kind = Kind::ClaudeCode { scripts };
        let project = Self { dir: dir.into(), file: file.into(), text, trust: Trust::Untrusted, kind };
        let trusted = read_trusted(config)?.remove(&project.key());
        Ok(project.compared_with(trusted))
    }

    /// Whether the file holds a bundle's hooks, and not settings.
    pub fn is_hooks(&self) -> bool {
        self.kind == Kind::Hooks
    }

    pub fn is_claude_codes(&self) -> bool {
        matches!(self.kind, Kind::ClaudeCode { .. })
    }

    fn read(config: &Config, dir: &Path, file: PathBuf, kind: Kind) -> Result<Self> {
        let trusted = read_trusted(config)?.remove(&*dir.to_string_lossy());
        let text = match files::read_text(&file) {
            // Someone else's file, in /tmp say, must not be able to stop a run.
            Err(_) if trusted.is_none() => String::new(),
            read => read?,
        };
        Ok(Self { dir: dir.into(), file, text, trust: Trust::Untrusted, kind }.compared_with(trusted))
    }

    fn compared_with(self, trusted: Option<String>) -> Self {
        match trusted {
            Some(trusted) if self.digest().is_ok_and(|digest| digest == trusted) => {
                Self { trust: Trust::Trusted, ..self }
            }
            Some(_) => Self { trust: Trust::Changed, ..self },
            None => self,
        }
    }

    /// What its trust is recorded under. One folder may have several of Claude Code's files.
    fn key(&self) -> String {
        let path = if self.is_claude_codes() { &self.file } else { &self.dir };
        path.to_string_lossy().into_owned()
    }

    fn digest(&self) -> Result<String> {
        let scripts = match &self.kind {
            Kind::Hooks => inventory(&self.dir, &[])?,
            Kind::ClaudeCode { scripts: Some(dir) } if dir.is_dir() => inventory(dir, &NO_SCRIPTS)?,
            _ => String::new(),
        };
        Ok(artifact::hash((scripts + &self.text).as_bytes()))
    }

    /// Lets [`text`](Self::text) take effect, until the file changes.
    pub fn grant(&self, config: &Config) -> Result<()> {
        files::read_text(&self.file)?;
        self.record(config, Some(self.digest()?))
    }

    pub fn revoke(&self, config: &Config) -> Result<()> {
        self.record(config, None)
    }

    /// Why the file is passed over, if it is.
    pub(crate) fn warning(&self, config: &Config) -> Option<String> {
        if self.trust != Trust::Untrusted {
            return self.check_not_lapsed(config).err().map(|error| error.message);
        }
        let command = &config.brand.name;
        Some(format!("{} is not trusted, so it is ignored; read it, then run `{command} trust`", self.file.display()))
    }

    /// The user relies on what the file forbade, and neither it nor its new text can be put in force without them.
    pub(crate) fn check_not_lapsed(&self, config: &Config) -> Result<()> {
        if self.trust != Trust::Changed {
            return Ok(());
        }
        let file = self.file.display();
        let or_scripts = if self.is_hooks() { " or a file of its bundle" } else { "" };
        let command = &config.brand.name;
        Err(Error::denied(format_args!(
            "{file}{or_scripts} has changed since you trusted it; read it, then run `{command} trust`, or \
             `{command} trust --revoke` to go on without it"
        )))
    }

    fn record(&self, config: &Config, digest: Option<String>) -> Result<()> {
        let file = trusted_file(config);
        let _lock = files::lock(&file)?;
        let mut trusted = read_trusted(config)?;
        trusted.remove(&self.key());
        trusted.extend(digest.map(|digest| (self.key(), digest)));
        files::write_atomic(&file, serde_yaml::to_string(&trusted).context(file.display())?)
    }
}

fn trusted_file(config: &Config) -> PathBuf {
    config.paths.own.config.join("trusted_projects.yaml")
}

fn read_trusted(config: &Config) -> Result<Trusted> {
    Ok(files::optional(files::read_yaml(&trusted_file(config)))?.unwrap_or_default())
}

/// The folders of the project's own bundles. The home folder's are the user's.
pub(crate) fn project_bundles(config: &Config, working_dir: &Path) -> Vec<PathBuf> {
    let agents = working_dir.join(".agents");
    let is_users = config.paths.agents.real_path().is_ok_and(|users| agents.real_path().is_ok_and(|it| it == users));
    if is_users { Vec::new() } else { bundles_in(&agents) }
}

pub(crate) fn bundles_in(agents: &Path) -> Vec<PathBuf> {
    let entries = files::entries(&agents.join("plugins"));
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut dirs: Vec<_> = shown.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    dirs.sort();
    dirs
}

/// The name and hash of each file that a bundle's hooks could run. Logs and caches, which they write, are left out.
fn inventory(bundle: &Path, also_left_out: &[&str]) -> Result<String> {
    let mut pending = vec![bundle.to_owned()];
    let mut rows = Vec::new();
    let mut seen = 0;
    let mut bytes = 0;
    while let Some(dir) = pending.pop() {
        for entry in fs::read_dir(&dir).context(dir.display())? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let Ok(metadata) = path.metadata() else { continue };
            if name == ".git" || name == "__pycache__" || (metadata.is_file() && name.ends_with(".log")) {
                continue;
            }
            if also_left_out.iter().any(|end| name.ends_with(end)) {
                continue;
            }
            seen += 1;
            bytes += metadata.len();
            if seen > MAX_FILES || bytes > MAX_BYTES {
                let bundle = bundle.display();
                let megabytes = MAX_BYTES >> 20;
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
