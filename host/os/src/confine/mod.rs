//! Has the kernel hold a process, and all that it starts, to what a [`Confinement`] allows.
//!
//! A process confines itself, so another program is started through our own executable: see [`Confined`].
//! The tools of a session share a [`Sandbox`](crate::sandbox::Sandbox), within which an untrusted plugin is confined further.

mod exec;
pub(crate) mod layers;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "elsewhere.rs")]
mod os;
pub mod own_program;
#[cfg(all(test, target_os = "linux"))]
#[path = "macos/profile.rs"]
mod seatbelt_profile;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use brant_sdk::Result;
use brant_sdk::path::RealPath;
use serde::{Deserialize, Serialize};

pub use self::exec::Confined;
pub use self::exec::{FLAG, run_program};
use self::layers::Layer;
pub use self::os::{Cell, Method, serve_cell};

/// What a process may use besides the system's programs and libraries. It can never signal or inspect a process
/// outside, or reach a Unix socket.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Confinement {
    /// Files, and folders with all beneath them. One that does not exist is left out.
    pub readable: Vec<PathBuf>,
    /// As `readable`, and to change too.
    pub writable: Vec<PathBuf>,
    /// What stays closed though it lies beneath one of those. Nothing can be made or removed directly in the folders
    /// that lead to it.
    pub hidden: Vec<PathBuf>,
    /// Whether it may open TCP and UDP sockets.
    pub network: bool,
    /// Its whole environment.
    pub variables: BTreeMap<String, String>,
}

/// What the programs of one [`Cell`] may use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    pub(crate) layers: Vec<Layer>,
    pub network: bool,
    /// With the network off, the ports of the host's loopback that they reach all the same.
    pub ports: Vec<u16>,
    /// That of the one isolated plugin which it is for, if its [`Method`] must know.
    pub confinement: Option<Confinement>,
    /// What each finds in its environment.
    #[serde(skip)]
    pub variables: BTreeMap<OsString, OsString>,
}

/// What a [`Method`] cannot enforce here, and how to get one that can.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub open: &'static str,
    pub fix: &'static str,
}

impl Confinement {
    /// Confines this process for good, and closes its descriptors but for the standard three and `descriptors`.
    /// Call it before there is a second thread, as the rules bind only this one and those that it starts.
    pub fn enter(&self, descriptors: &[u32]) -> Result<()> {
        os::enter(self, descriptors)
    }

    /// Where `path` leads, if that may be read. For reads that the host makes on a confined process's behalf.
    pub fn readable_target(&self, path: &Path) -> Option<PathBuf> {
        let real = resolve(path);
        let is_beneath = |places: &[PathBuf]| places.iter().any(|place| real.starts_with(place));
        let is_plain = real.components().all(|part| part != Component::ParentDir);
        let is_open = (is_beneath(&self.readable) || is_beneath(&self.writable)) && !is_beneath(&self.hidden);
        (is_plain && is_open).then_some(real)
    }
}

/// Fails, with the reason, on a system that cannot confine.
pub fn available() -> Result<()> {
    os::available()
}

/// `path` with the links resolved in as much of it as exists.
pub fn resolve(path: &Path) -> PathBuf {
    let resolved = |base: &Path| Some(base.real_path().ok()?.join(path.strip_prefix(base).ok()?));
    path.ancestors().find_map(resolved).map_or_else(|| path.into(), |path| path.components().collect())
}
