//! Which paths a session's sandbox opens, protects and hides.

use std::path::{Path, PathBuf};
use std::{env, fs};

use brant_config::paths::PLUGIN_CACHE;
use brant_config::settings::Settings;
use brant_config::{Config, claude_code, credentials};
use brant_sdk::path::expand_home;
use brant_sdk::{Context, Error, Result};

use super::Level;
use super::caches::Caches;
use crate::confine::layers::{self, Access, Layer};
use crate::confine::resolve;

/// What a login or a build runs, for when the home folder or a part of it is writable.
const RUN_AT_HOME: [&str; 17] = [
    ".profile",
    ".bash_profile",
    ".bashrc",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    ".gitconfig",
    ".config/git",
    ".config/fish",
    ".config/autostart",
    ".config/systemd",
    ".local/bin",
    ".cargo/bin",
    ".cargo/env",
    ".cargo/config.toml",
    ".npmrc",
    "Library/LaunchAgents",
];
/// The parts of a config folder that extensions and hooks read.
const SHOWN_IN_CONFIG: [&str; 6] = ["agents", "hooks", "memory", "plugins", "recipes", "skills"];

#[derive(Debug)]
pub struct Places {
    /// The workspace, the listed folders and temp.
    pub writable: Vec<PathBuf>,
    /// Our own folders that extensions keep files in.
    plugin_data: Vec<PathBuf>,
    /// Those of tools.
    pub caches: Caches,
    /// Our own folders that tools read, and that the host may not have made yet.
    made_later: Vec<PathBuf>,
    shown: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Never writable, if they exist.
    pub protected: Vec<PathBuf>,
    /// Folders that are never writable, and cannot be made either.
    pub reserved: Vec<PathBuf>,
    /// The writable folders in which a repository may lie.
    pub projects: Vec<PathBuf>,
    /// The names of the folders in which a project configures agents.
    agent_folders: Vec<String>,
}

/// The places of plugins that the sandbox must protect or open.
pub struct PluginPlaces {
    /// The program in which tools are confined.
    pub executable: Option<PathBuf>,
    pub search_path: Vec<PathBuf>,
    /// The data folders that every tool may use.
    pub shared_data: Vec<PathBuf>,
}

impl Places {
    pub fn find(
        config: &Config,
        settings: &Settings,
        level: Level,
        workspace: &Path,
        plugins: &PluginPlaces,
    ) -> Result<Self> {
        let paths = &config.paths;
        let brand = &config.brand;
        let workspace = resolve(workspace);
        let home = resolve(&paths.home);
        let temp = resolve(&std::path::absolute(env::temp_dir())?);
        let locate = |path: &Path| workspace.join(expand_home(path));
        let mut projects = Vec::new();
        if level == Level::Workspace {
            projects.push(workspace.clone());
            for path in settings.get::<Vec<PathBuf>>("SANDBOX_WRITABLE")?.unwrap_or_default() {
                projects.push(writable_target(&locate(&path), [&workspace, &temp], &home)?);
            }
        }

        let folders: Vec<_> = paths.all_folders().collect();
        let own: Vec<_> = folders.iter().flat_map(|it| [&it.config, &it.data, &it.state]).cloned().collect();
        let mut hidden = credentials::places(&home);
        hidden.extend(own.iter().cloned());
        // These may be links to elsewhere.
        hidden.extend(folders.iter().flat_map(|it| ["config.yaml", "secrets.yaml"].map(|name| it.config.join(name))));
        hidden.extend(settings.gathered("SANDBOX_HIDDEN").iter().map(|path| locate(Path::new(path))));

        let program = plugins.executable.clone().into_iter().chain(brand.dir.clone());
        let mut protected: Vec<_> = RUN_AT_HOME.iter().map(|name| home.join(name)).chain(program.clone()).collect();
        protected.extend(claude_code::trusted_files(config));
        protected.extend(plugins.search_path.iter().cloned());
        protected.extend(config.policy.parts().iter().map(|part| part.file.clone()).filter(|file| file.is_absolute()));
        protected.extend([paths.system.clone(), "/sys".into()]);
        // Temp is writable, but not for the sake of a home or a project that happens to lie in it.
        let is_opened = |path: &PathBuf| projects.iter().any(|project| path.starts_with(project));
        let home_in_temp = Some(home.clone()).filter(|home| *home != temp);
        protected.extend(home_in_temp.into_iter().chain([workspace.clone()]).filter(|path| !is_opened(path)));

        let in_config = folders.iter().flat_map(|it| SHOWN_IN_CONFIG.map(|name| it.config.join(name)));
        let in_own = program.filter(|path| own.iter().any(|folder| path.starts_with(folder)));
        let goose = brand.reads_goose.then(|| brant_config::goose::PROJECT_FOLDER.into());
        let claude = brand.reads_claude_code.then(|| claude_code::FOLDER.into());
        Ok(Self {
            writable: projects.iter().cloned().chain([temp]).collect(),
            plugin_data: plugins.shared_data.clone(),
            caches: Caches::of(paths, &workspace, level, settings.flag("SANDBOX_NETWORK")?),
            made_later: [PLUGIN_CACHE, "tool-output"].map(|name| paths.own.state.join(name)).into(),
            shown: in_config.chain(in_own).chain((level == Level::ReadOnly).then_some(workspace)).collect(),
            reserved: own.into_iter().chain([paths.agents.clone(), home.join(".ssh")]).collect(),
            agent_folders: [brand.project_dir_name(), ".agents".into()]
                .into_iter()
                .chain(goose)
                .chain(claude)
                .collect(),
            hidden,
            protected,
            projects,
        })
    }

    /// The layers that open something up. A layer needs a folder to lie on, so this makes those that are missing.
    pub fn grants(&self) -> Result<Vec<Layer>> {
        for folder in self.writable.iter().filter(|path| !path.exists()) {
            fs::create_dir_all(folder).context(format_args!("cannot make {}", folder.display()))?;
        }
        // A home may be read-only.
        let caches = self.caches.writable();
        for folder in self.plugin_data.iter().chain(&self.made_later).chain(&caches) {
            let _ = fs::create_dir_all(folder);
        }
        let shown = self.shown.iter().chain(&self.made_later).filter_map(|path| layers::entry(path));
        let own = self.plugin_data.iter().map(|path| resolve(path)).chain(caches);
        let writable = self.writable.iter().cloned().chain(own);
        let layer = |access| move |path| Layer { path, access };
        let mut grants: Vec<_> = shown.map(layer(Access::Shown)).chain(writable.map(layer(Access::Write))).collect();
        grants.retain(|grant| grant.path.exists());
        grants.sort_by(|a, b| a.path.cmp(&b.path));
        grants.dedup_by(|a, b| a.path == b.path);
        Ok(grants)
    }

    pub fn hides(&self, path: &Path) -> bool {
        let real = layers::follow(path);
        let is_named = |place: &Path| place.file_name().is_none_or(|name| real.iter().any(|part| part == name));
        let depth = |places: &mut dyn Iterator<Item = &PathBuf>| {
            // Most are missing, which is quicker to learn than where they would be. A missing one keeps its name.
            let places = places.filter(|place| is_named(place) || place.exists());
            let over = places.map(|place| resolve(place)).filter(|place| real.starts_with(place));
            over.map(|place| place.as_os_str().len()).max()
        };
        let hidden = depth(&mut self.hidden.iter());
        hidden.is_some() && hidden >= depth(&mut self.writable.iter().chain(&self.shown).chain(&self.caches.writable()))
    }

    /// The folders of a project that run code later.
    pub fn agent_folders(&self, project: &Path) -> Vec<PathBuf> {
        self.agent_folders.iter().map(|name| project.join(name)).collect()
    }
}

/// Where a listed folder is. A link that an earlier session could have made must not lead it elsewhere.
fn writable_target(asked: &Path, pliable: [&PathBuf; 2], home: &Path) -> Result<PathBuf> {
    let real = layers::follow(asked);
    let links: Vec<_> = asked.ancestors().filter(|path| path.is_symlink()).filter_map(layers::entry).collect();
    let leaves = |folder: &&PathBuf| {
        !home.starts_with(folder) && !real.starts_with(folder) && links.iter().any(|link| link.starts_with(folder))
    };
    if let Some(folder) = pliable.into_iter().find(leaves) {
        let asked = asked.display();
        let folder = folder.display();
        let real = real.display();
        return Err(Error::invalid(format_args!(
            "SANDBOX_WRITABLE: {asked} leads out of {folder} by a link; if you mean {real}, list that"
        )));
    }
    Ok(real)
}
