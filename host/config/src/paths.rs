//! Where the product keeps its files, and where goose keeps its own.

use std::path::{Path, PathBuf};

use brant_base::placeholder::is_placeholder;
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Result};
use etcetera::BaseStrategy;

use crate::brand::Brand;
use crate::goose;

/// In the state folder: the bundled plugins, unpacked.
pub const PLUGIN_CACHE: &str = "plugin-cache";
/// In the data folder: a folder for each plugin's own files.
pub const PLUGIN_DATA: &str = "plugin-data";
const SYSTEM_FOLDER: &str = if cfg!(windows) { r"C:\ProgramData" } else { "/etc" };

/// One product's three folders. They may not exist yet.
#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub data: PathBuf,
    pub state: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Paths {
    pub home: PathBuf,
    pub own: Folders,
    /// goose's, to read and never to write; none unless the brand opts in.
    pub goose: Option<Folders>,
    /// `~/.agents`, which agents share.
    pub agents: PathBuf,
    /// The administrator's folder, such as `/etc/brant`. No variable moves it, since it holds the policy.
    pub system: PathBuf,
}

impl Paths {
    pub fn find(brand: &Brand) -> Result<Self> {
        // On Windows too: its own place for settings is one folder for all three, which roams between machines.
        let base = etcetera::base_strategy::Xdg::new().context("cannot find the home folder; set HOME")?;
        let root = |variable: &str| std::env::var_os(variable).and_then(|root| std::path::absolute(root).ok());
        let folders = |root: Option<PathBuf>, name: &str| match root {
            Some(root) => Folders { config: root.join("config"), data: root.join("data"), state: root.join("state") },
            None => Folders {
                config: within(base.config_dir(), name),
                data: within(base.data_dir(), name),
                state: within(base.state_dir().unwrap_or_else(|| base.data_dir()), name),
            },
        };
        let own_root = root(&brand.variable("PATH_ROOT"));
        let goose_root = root(goose::PATH_ROOT_VARIABLE).or_else(goose::root_on_windows);
        Ok(Self {
            home: base.home_dir().into(),
            agents: own_root.as_deref().unwrap_or(base.home_dir()).join(".agents"),
            system: Path::new(SYSTEM_FOLDER).join(&brand.name),
            own: folders(own_root, &brand.name),
            goose: brand.reads_goose.then(|| folders(goose_root, goose::NAME)),
        })
    }

    /// The folders that are read, the strongest first: our own, then goose's.
    pub fn all_folders(&self) -> impl DoubleEndedIterator<Item = &Folders> {
        [&self.own].into_iter().chain(&self.goose)
    }

    /// Where goose keeps its database of sessions.
    pub fn goose_sessions(&self) -> Option<PathBuf> {
        Some(goose::sessions_database(&self.goose.as_ref()?.data))
    }

    /// Where the user's bundle of this name is installed.
    pub fn bundle(&self, name: &str) -> PathBuf {
        self.agents.join("plugins").join(name)
    }

    /// The user's settings.
    pub fn config_file(&self) -> PathBuf {
        self.own.config.join("config.yaml")
    }
}

/// With the system's own separator throughout.
fn within(folder: PathBuf, name: &str) -> PathBuf {
    folder.join(name).components().collect()
}

/// The top folder of the git repository that holds `folder`.
pub fn repository_root(folder: &Path) -> Option<&Path> {
    // An empty `.git` is a sandbox's placeholder.
    let is_root = |folder: &&Path| {
        let git = folder.join(".git");
        git.exists() && !is_placeholder(&git)
    };
    folder.ancestors().find(is_root)
}

impl Paths {
    /// The project that a session in `folder` works on: its repository, or else the folder. A repository that holds
    /// the whole home, as one for dotfiles does, is no project.
    pub fn project<'a>(&self, folder: &'a Path) -> &'a Path {
        repository_root(folder).filter(|root| !self.is_or_holds_home(root)).unwrap_or(folder)
    }

    /// `folder` has its links resolved.
    pub fn is_or_holds_home(&self, folder: &Path) -> bool {
        self.home.starts_with(folder) || self.home.real_path().is_ok_and(|home| home.starts_with(folder))
    }
}
