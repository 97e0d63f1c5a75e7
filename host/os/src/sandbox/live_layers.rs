//! Keeps the layers true to the disk, on which the user goes on working while a session runs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use brant_sdk::Result;

use super::places::Places;
use crate::confine::layers::{self, Access, Layer};
use brant_base::placeholder::{self, Placeholder};

/// Limit: the depth at which the sandbox protects a submodule's git folder, in folders. Past it: not looked for.
const MAX_DEPTH: usize = 16;

#[derive(Debug)]
pub struct LiveLayers {
    pub places: Places,
    pub layers: Vec<Layer>,
    grants: Option<Vec<Layer>>,
    /// Whether the sandbox can guard what does not exist.
    by_name: bool,
    /// The paths that the layers depend on, as they then were. Empty until there are layers.
    watched: BTreeMap<PathBuf, Stamp>,
    placeholders: Vec<Placeholder>,
    /// Files that must not appear, and that no placeholder can stand for.
    forbidden: Vec<PathBuf>,
}

/// What tells one file from another in its place: its kind, its birth and, but for a folder in use, its last change.
type Stamp = Option<(fs::FileType, Option<SystemTime>, Option<SystemTime>)>;

/// What must not change.
#[derive(Default)]
struct Guards {
    protected: Vec<PathBuf>,
    reserved: Vec<PathBuf>,
    forbidden: Vec<PathBuf>,
}

impl LiveLayers {
    pub fn new(places: Places) -> Self {
        let layers = Default::default();
        let grants = Default::default();
        let watched = Default::default();
        let placeholders = Default::default();
        let forbidden = Default::default();
        Self { places, layers, grants, by_name: false, watched, placeholders, forbidden }
    }

    /// Lays the layers anew if what they depend on has changed, and says whether it had.
    pub fn refresh(&mut self) -> Result<bool> {
        if !self.watched.is_empty() && self.watched.iter().all(|(path, then)| stamp(path) == *then) {
            return Ok(false);
        }
        self.sweep();
        let grants = match &self.grants {
            Some(grants) => grants.clone(),
            None => self.grants.insert(self.places.grants()?).clone(),
        };
        let Guards { protected, reserved, forbidden } = self.guards();
        let layer = |access| move |path: &PathBuf| Layer { path: path.clone(), access };
        let mut guards: Vec<_> = self.places.hidden.iter().map(layer(Access::Hidden)).collect();
        guards.extend(protected.iter().map(layer(Access::Read)));

        if self.by_name {
            guards.extend(forbidden.iter().map(layer(Access::Read)));
            self.placeholders.clear();
        } else {
            // Those that are still wanted are held twice for a moment, and so stay.
            self.placeholders = hold_placeholders(&reserved, &layers::stack(&grants, &guards, false))?;
        }
        guards.extend(self.placeholders.iter().map(|it| &it.path).map(layer(Access::Vacant)));
        guards.extend(reserved.iter().map(layer(Access::Read)));

        self.watched = guards.iter().map(|guard| (guard.path.clone(), stamp(&guard.path))).collect();
        self.layers = layers::stack(&grants, &guards, self.by_name);
        self.forbidden = forbidden;
        self.forbidden.retain(|path| layers::access(&self.layers, path) == Access::Write);
        Ok(true)
    }

    /// Call it before any program runs.
    pub fn guard_by_name(&mut self, by_name: bool) {
        if self.by_name != by_name {
            self.by_name = by_name;
            self.forget();
        }
    }

    /// Has the next [`refresh`](Self::refresh) lay them anew in any case.
    pub fn forget(&mut self) {
        self.watched.clear();
    }

    /// Removes the forbidden files that have appeared, and gives their paths.
    pub fn sweep(&self) -> Vec<PathBuf> {
        self.forbidden.iter().filter(|path| fs::remove_file(path).is_ok()).cloned().collect()
    }

    /// Call it once nothing runs in the sandbox.
    pub fn release(&mut self) {
        self.sweep();
        self.forbidden.clear();
        self.placeholders.clear();
    }

    fn guards(&self) -> Guards {
        let Places { protected, reserved, projects, .. } = &self.places;
        let mut guards = Guards { protected: protected.clone(), reserved: reserved.clone(), ..Guards::default() };
        for (index, project) in projects.iter().enumerate() {
            let mut folders = self.places.agent_folders(project);
            let git = project.join(".git");
            if is_git_folder(&git) {
                guards.add_repository(&git)
            } else {
                folders.push(git)
            }
            if is_git_folder(project) {
                guards.add_repository(project);
            }
            // A listed folder is more often a cache than a project, so only the workspace gets placeholders.
            if index == 0 { &mut guards.reserved } else { &mut guards.protected }.extend(folders);
        }
        guards
    }
}

impl Guards {
    fn add_repository(&mut self, git: &Path) {
        self.add_git(git);
        self.add_submodules(&git.join("modules"), 0);
        // Each linked worktree has its own.
        for linked in brant_base::files::entries(&git.join("worktrees")) {
            self.add_submodules(&linked.path().join("modules"), 0);
        }
    }

    fn add_git(&mut self, folder: &Path) {
        self.protected.extend(["config", "config.worktree"].map(|name| folder.join(name)));
        self.reserved.push(folder.join("hooks"));
        // It names the folder that git takes its config and hooks from, and git makes one only for a linked worktree.
        self.forbidden.push(layers::follow(folder).join("commondir"));
        let linked = brant_base::files::entries(&folder.join("worktrees")).map(|entry| entry.path());
        self.protected.extend(linked.flat_map(|it| ["commondir", "config.worktree"].map(|name| it.join(name))));
    }

    /// Looks in git folders too, since a tool can make any folder on the way to a submodule's look like one.
    fn add_submodules(&mut self, folder: &Path, depth: usize) {
        if has_git_config(folder) {
            self.add_git(folder);
        }
        // With the dot, it takes the right to enter the folder as well as that to list it.
        match fs::read_dir(folder.join(".")) {
            Ok(entries) if depth < MAX_DEPTH => {
                for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
                    self.add_submodules(&folder.join(entry.file_name()), depth + 1);
                }
            }
            // A tool may have closed it, to open it again once we have looked.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => self.protected.push(folder.into()),
            _ => {}
        }
    }
}

/// One for each of the `reserved` folders that a tool could make, or for the first folder on the way that is missing.
fn hold_placeholders(reserved: &[PathBuf], layers: &[Layer]) -> Result<Vec<Placeholder>> {
    let is_open = |path: &&Path| path.parent().is_some_and(|it| layers::access(layers, it) == Access::Write);
    let mut placeholders = Vec::new();
    for folder in reserved.iter().map(|folder| layers::follow(folder)) {
        let vacancy = folder.ancestors().take_while(|path| !path.exists() || placeholder::is_placeholder(path)).last();
        placeholders.extend(vacancy.filter(is_open).map(Placeholder::hold).transpose()?.flatten());
    }
    Ok(placeholders)
}

/// By the one file in it that tools cannot remove.
fn is_git_folder(path: &Path) -> bool {
    path.join("config").is_file() && (path.ends_with(".git") || path.join("objects").is_dir())
}

/// Not by its `objects`, which a tool could move aside. The files of a branch named `config` start with a
/// hash, or are an empty reflog.
fn has_git_config(folder: &Path) -> bool {
    let config = folder.join("config");
    if !config.is_file() {
        return false;
    }
    let mut first = [0];
    let read = File::open(config).and_then(|mut file| file.read(&mut first));
    let is_empty_reflog = matches!(read, Ok(0)) && folder.ancestors().any(|above| above.ends_with("logs/refs"));
    !is_empty_reflog && !first[0].is_ascii_alphanumeric()
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.symlink_metadata().ok()?;
    let changed = if !metadata.is_dir() || placeholder::is_marked(&metadata) { metadata.modified().ok() } else { None };
    Some((metadata.file_type(), metadata.created().ok(), changed))
}
