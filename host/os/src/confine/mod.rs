//! Has the kernel hold a process, and all that it starts, to what a [`Confinement`] allows.
//!
//! A process confines itself, so another program is started through our own executable: see [`Confined`].
//! The tools of a session share a [`Sandbox`](crate::sandbox::Sandbox), within which an untrusted plugin is confined further.

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod absent;
mod exec;
pub(crate) mod layers;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
mod os;
pub mod own_program;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod seatbelt;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use brant_sdk::Result;
use serde::{Deserialize, Serialize};

pub use self::exec::Confined;
pub use self::exec::{FLAG, run_program};

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub use absent::Cell;
#[cfg(target_os = "linux")]
pub use os::cell::{self, Cell};
#[cfg(target_os = "macos")]
pub use seatbelt::Cell;

/// What a process may use besides the system's programs and libraries. It can never signal or inspect a process
/// outside, or reach a Unix socket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    let resolved = |base: &Path| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?));
    path.ancestors().find_map(resolved).map_or_else(|| path.into(), |path| path.components().collect())
}
