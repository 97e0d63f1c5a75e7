//! A project's own config. It can start commands and redirect keys, so it counts only once the user trusts it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::{App, Context, Result, files};

/// A folder with a config of its own.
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
        let Ok(working_dir) = working_dir.canonicalize() else { return Ok(None) };
        let config = |dir: &Path| dir.join(app.brand.project_dir_name()).join("config.yaml");
        let Some(dir) = working_dir.ancestors().find(|dir| config(dir).is_file()) else { return Ok(None) };
        let file = config(dir);
        let trusted = read_trusted(app)?.remove(&*dir.to_string_lossy());
        let text = match files::read_text(&file) {
            // Someone else's file, in /tmp say, must not be able to stop a run.
            Err(_) if trusted.is_none() => String::new(),
            read => read?,
        };
        let trust = match trusted {
            Some(trusted) if trusted == digest(&text) => Trust::Trusted,
            Some(_) => Trust::Changed,
            None => Trust::Untrusted,
        };
        Ok(Some(Self { dir: dir.into(), file, text, trust }))
    }

    /// Lets [`text`](Self::text) take effect, until the file changes.
    pub fn grant(&self, app: &App) -> Result<()> {
        files::read_text(&self.file)?;
        self.record(app, Some(digest(&self.text)))
    }

    pub fn revoke(&self, app: &App) -> Result<()> {
        self.record(app, None)
    }

    /// Why the file is passed over, if it is.
    pub(super) fn warning(&self, app: &App) -> Option<String> {
        let why = match self.trust {
            Trust::Trusted => return None,
            Trust::Changed => "has changed since you trusted it",
            Trust::Untrusted => "is not trusted",
        };
        Some(format!("{} {why}, so it is ignored; read it, then run `{} trust`", self.file.display(), app.brand.name))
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

fn digest(text: &str) -> String {
    crate::artifact::hash(text.as_bytes())
}
