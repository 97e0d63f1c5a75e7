//! A project's own config and hooks. They can start commands and redirect keys, so each counts only once it is trusted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_sdk::{Context, Error, Result};

use crate::{App, bundles};

/// A folder with a config of its own, or one of its bundles that has hooks.
#[derive(Clone, Debug)]
pub struct Project {
    pub dir: PathBuf,
    pub file: PathBuf,
    /// The file as it was read: what the user is shown is what they trust, and what is loaded.
    pub text: String,
    pub trust: Trust,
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
    pub fn find(app: &App, working_dir: &Path) -> Result<Option<Self>> {
        Ok(Self::at_and_above(app, working_dir)?.into_iter().next())
    }

    /// The configs from `working_dir` up to the first that the user has trusted. One that they have not must not
    /// switch off that one's limits by lying nearer.
    pub(crate) fn at_and_above(app: &App, working_dir: &Path) -> Result<Vec<Self>> {
        let Ok(working_dir) = working_dir.canonicalize() else { return Ok(Vec::new()) };
        let mut projects = Vec::new();
        for dir in working_dir.ancestors() {
            let file = dir.join(app.brand.project_dir_name()).join("config.yaml");
            if !file.is_file() {
                continue;
            }
            let project = Self::read(app, dir, file)?;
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
    pub fn all(app: &App, working_dir: &Path) -> Result<Vec<Self>> {
        let mut projects = Self::at_and_above(app, working_dir)?;
        for dir in working_dir.canonicalize().map(|dir| bundles::of_project(app, &dir)).unwrap_or_default() {
            projects.extend(Self::of_bundle(app, &dir)?);
        }
        Ok(projects)
    }

    pub(crate) fn of_bundle(app: &App, dir: &Path) -> Result<Option<Self>> {
        let file = dir.join(bundles::HOOKS_FILE);
        file.is_file().then(|| Self::read(app, dir, file)).transpose()
    }

    /// Whether the file holds hooks, and not settings.
    pub fn is_hooks(&self) -> bool {
        self.file.ends_with(bundles::HOOKS_FILE)
    }

    fn read(app: &App, dir: &Path, file: PathBuf) -> Result<Self> {
        let trusted = read_trusted(app)?.remove(&*dir.to_string_lossy());
        let text = match files::read_text(&file) {
            // Someone else's file, in /tmp say, must not be able to stop a run.
            Err(_) if trusted.is_none() => String::new(),
            read => read?,
        };
        let project = Self { dir: dir.into(), file, text, trust: Trust::Untrusted };
        Ok(match trusted {
            Some(trusted) if project.digest().is_ok_and(|digest| digest == trusted) => {
                Self { trust: Trust::Trusted, ..project }
            }
            Some(_) => Self { trust: Trust::Changed, ..project },
            None => project,
        })
    }

    fn digest(&self) -> Result<String> {
        let scripts = if self.is_hooks() { bundles::inventory(&self.dir)? } else { String::new() };
        Ok(brant_base::artifact::hash((scripts + &self.text).as_bytes()))
    }

    /// Lets [`text`](Self::text) take effect, until the file changes.
    pub fn grant(&self, app: &App) -> Result<()> {
        files::read_text(&self.file)?;
        self.record(app, Some(self.digest()?))
    }

    pub fn revoke(&self, app: &App) -> Result<()> {
        self.record(app, None)
    }

    /// Why the file is passed over, if it is.
    pub(crate) fn warning(&self, app: &App) -> Option<String> {
        if self.trust != Trust::Untrusted {
            return self.check_not_lapsed(app).err().map(|error| error.message);
        }
        let command = &app.brand.name;
        Some(format!("{} is not trusted, so it is ignored; read it, then run `{command} trust`", self.file.display()))
    }

    /// The user relies on what the file forbade, and neither it nor its new text can be put in force without them.
    pub(crate) fn check_not_lapsed(&self, app: &App) -> Result<()> {
        if self.trust != Trust::Changed {
            return Ok(());
        }
        let file = self.file.display();
        let or_scripts = if self.is_hooks() { " or a file of its bundle" } else { "" };
        let command = &app.brand.name;
        Err(Error::denied(format_args!(
            "{file}{or_scripts} has changed since you trusted it; read it, then run `{command} trust`, or \
             `{command} trust --revoke` to go on without it"
        )))
    }

    fn record(&self, app: &App, digest: Option<String>) -> Result<()> {
        let file = trusted_file(app);
        let _lock = files::lock(&file)?;
        let mut trusted = read_trusted(app)?;
        let dir = self.dir.to_string_lossy().into_owned();
        trusted.remove(&dir);
        trusted.extend(digest.map(|digest| (dir, digest)));
        files::write_atomic(&file, serde_yaml::to_string(&trusted).context(file.display())?)
    }
}

fn trusted_file(app: &App) -> PathBuf {
    app.paths.own.config.join("trusted_projects.yaml")
}

fn read_trusted(app: &App) -> Result<Trusted> {
    Ok(files::optional(files::read_yaml(&trusted_file(app)))?.unwrap_or_default())
}
