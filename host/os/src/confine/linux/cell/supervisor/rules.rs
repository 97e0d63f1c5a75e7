//! What may be done with a path that has no links in it.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::io::{Errno, Result};

use super::super::super::landlock_rules::SYSTEM;
use crate::confine::layers::{self, Access, Layer};
use crate::confine::{Confinement, Setup, resolve};

pub const SHARED_MEMORY: &str = "/dev/shm";
const MESSAGE_QUEUES: &str = "/dev/mqueue";

pub struct Rules {
    layers: HashMap<PathBuf, Access>,
    /// The layers that protect or hide, by their folded paths. A folder that a container shares with macOS or Windows
    /// takes `.GIT` for `.git`.
    guards: HashMap<PathBuf, Access>,
    shared_memory: Option<PathBuf>,
    /// That of an isolated plugin. Its own Landlock rules do not bind what we do for it.
    confinement: Option<Confinement>,
}

impl Rules {
    pub fn new(setup: &Setup, shared_memory: Option<&Path>) -> Self {
        let confinement = setup.confinement.clone().map(|mut it| {
            it.readable.extend(SYSTEM.map(PathBuf::from));
            for path in it.readable.iter_mut().chain(&mut it.writable).chain(&mut it.hidden) {
                *path = resolve(path);
            }
            it
        });
        let shared_memory = shared_memory.map(PathBuf::from);
        let mut rules = Self { layers: HashMap::new(), guards: HashMap::new(), shared_memory, confinement };
        rules.lay(&setup.layers);
        rules
    }

    pub fn lay(&mut self, layers: &[Layer]) {
        let shared = [SHARED_MEMORY, MESSAGE_QUEUES].map(PathBuf::from).into_iter();
        let closed = shared.filter(|path| layers::access(layers, path) != Access::Write);
        self.layers = closed.map(|path| (path, Access::Hidden)).collect();
        self.layers.extend(self.shared_memory.clone().map(|folder| (folder, Access::Write)));
        self.layers.extend(layers.iter().map(|layer| (layer.path.clone(), layer.access)));
        let guards = layers.iter().filter(|layer| !layer.access.is_grant());
        self.guards = guards.map(|layer| (fold(&layer.path), layer.access)).collect();
    }

    pub fn is_for_plugin(&self) -> bool {
        self.confinement.is_some()
    }

    /// `path` as a tool gave it, or what stands for it if it lies in `/dev/shm`.
    pub fn redirect(&self, path: Vec<u8>) -> Vec<u8> {
        let Some(own) = &self.shared_memory else { return path };
        let asked = Path::new(std::ffi::OsStr::from_bytes(&path));
        if !asked.starts_with(SHARED_MEMORY) || self.access(asked) != Access::Hidden {
            return path;
        }
        let rest = path.strip_prefix(SHARED_MEMORY.as_bytes()).map(|rest| [own.as_os_str().as_bytes(), rest].concat());
        rest.unwrap_or(path)
    }

    pub fn check_read(&self, path: &Path, is_folder: bool) -> Result<()> {
        let is_granted = self.confinement.as_ref().is_none_or(|it| {
            let is_open = is_beneath(path, &it.readable) || is_beneath(path, &it.writable);
            // A plugin lists the folders on the way to what is hidden as it confines itself.
            is_open && (!is_beneath(path, &it.hidden) || is_granted_within(path, it) || is_folder)
        });
        if is_granted && self.access(path) != Access::Hidden { Ok(()) } else { Err(Errno::ACCESS) }
    }

    /// A key in a hidden folder is often a link, to a file that is not hidden by its own name.
    pub fn check_follow(&self, link: &Path) -> Result<()> {
        if self.access(link) == Access::Hidden { Err(Errno::ACCESS) } else { Ok(()) }
    }

    /// For changing a file, or making one.
    pub fn check_write(&self, path: &Path) -> Result<()> {
        if let Some(it) = &self.confinement
            && (!is_beneath(path, &it.writable) || (is_beneath(path, &it.hidden) && !is_granted_within(path, it)))
        {
            return Err(Errno::ACCESS);
        }
        match self.access(path) {
            Access::Write => Ok(()),
            Access::Hidden => Err(Errno::ACCESS),
            _ => Err(Errno::ROFS),
        }
    }

    /// For removing a name, or having it lead to something that exists, which would bring along what lies beneath.
    pub fn check_name(&self, path: &Path) -> Result<()> {
        self.check_write(path)?;
        let leads_to_hidden =
            self.confinement.as_ref().is_some_and(|it| it.hidden.iter().any(|hidden| hidden.starts_with(path)));
        if leads_to_hidden || self.layers.contains_key(path) || self.guards.contains_key(&fold(path)) {
            return Err(Errno::BUSY);
        }
        Ok(())
    }

    fn access(&self, path: &Path) -> Access {
        let folded = fold(path);
        let layer =
            |(exact, folded): (&Path, &Path)| self.layers.get(exact).or_else(|| self.guards.get(folded)).copied();
        let mut over = path.ancestors().zip(folded.ancestors()).filter_map(layer);
        over.find(|access| *access != Access::Pinned).unwrap_or(Access::Read)
    }
}

fn is_beneath(path: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

/// Whether a grant that itself lies in a hidden folder covers `path`, as that of a plugin's own data does.
fn is_granted_within(path: &Path, confinement: &Confinement) -> bool {
    let depth = |places: &mut dyn Iterator<Item = &PathBuf>| {
        places.filter(|place| path.starts_with(place)).map(|place| place.as_os_str().len()).max()
    };
    depth(&mut confinement.readable.iter().chain(&confinement.writable)) > depth(&mut confinement.hidden.iter())
}

/// By way of upper case, since `ſ` is an `s` to a file system that ignores case.
fn fold(path: &Path) -> PathBuf {
    path.to_string_lossy().to_uppercase().to_lowercase().into()
}
