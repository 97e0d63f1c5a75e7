//! One plugin: known by its manifest, and copied and loaded only when it is first opened.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use brant_sdk::Open;
use brant_sdk::ffi::Table;
use brant_sdk::manifest::Manifest;
use serde::{Deserialize, Serialize};

use super::cache::{self, Cache, Snapshot};
use super::native::{self, Native};
use super::{Instance, Services, manifest};
use crate::{Cancel, Context, Error, Result};

/// A plugin inside the executable, as the build script describes it.
#[derive(Debug)]
pub struct Bundled {
    pub manifest: &'static str,
    pub hash: &'static str,
    pub size: u64,
    pub deflated: &'static [u8],
}

/// Where a plugin came from. Of two with one name, the later source wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Bundled,
    Distribution,
    Installed,
    Path,
}

impl std::fmt::Display for Source {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

pub(super) enum Origin {
    Bundle(&'static Bundled),
    File(PathBuf),
}

pub struct Plugin {
    pub manifest: Manifest,
    /// Whether it runs in this process, and its word is taken.
    pub trusted: bool,
    pub source: Source,
    origin: Origin,
    cache: Arc<Cache>,
    /// Never dropped, as the system's loader knows a library by its path, and that may name a descriptor.
    snapshot: OnceLock<Result<&'static Snapshot>>,
    table: OnceLock<Result<Table>>,
}

impl Plugin {
    pub(super) fn new(manifest: Manifest, source: Source, origin: Origin, cache: &Arc<Cache>) -> Self {
        let (snapshot, table) = Default::default();
        Self { manifest, trusted: true, source, origin, cache: cache.clone(), snapshot, table }
    }

    /// The SHA-256 of the library, in hex. It costs nothing once the plugin has been opened.
    pub fn hash(&self) -> Result<&str> {
        match &self.origin {
            Origin::Bundle(bundled) => Ok(bundled.hash),
            Origin::File(_) => Ok(&self.snapshot()?.hash),
        }
    }

    /// Whether `other` is the same code, in the same place.
    pub fn is_same_build(&self, other: &Self) -> bool {
        self.trusted == other.trusted && self.hash().is_ok_and(|hash| other.hash() == Ok(hash))
    }

    /// The library's file. A bundled one is unpacked for this.
    pub fn path(&self) -> Result<&Path> {
        match &self.origin {
            Origin::Bundle(_) => Ok(&self.snapshot()?.path),
            Origin::File(path) => Ok(path),
        }
    }

    /// Opens one of the plugin's providers, extensions, guards or commands.
    pub fn open(&self, open: &Open, services: Arc<dyn Services>, cancel: &Cancel) -> Result<Instance> {
        let name = &self.manifest.name;
        let snapshot = self.snapshot()?;
        let load = || native::load(&snapshot.path).context(format_args!("the plugin {name}"));
        let table = self.table.get_or_init(load).clone()?;
        Instance::open(name, |callback| Ok(Arc::new(Native::new(table, callback))), open, services, cancel)
    }

    fn snapshot(&self) -> Result<&'static Snapshot> {
        let take = || match &self.origin {
            Origin::Bundle(bundled) => self.unpack(bundled).context(format_args!("the plugin {}", self.manifest.name)),
            Origin::File(path) => self.copy(path).context(path.display()),
        };
        self.snapshot.get_or_init(|| Ok(Box::leak(Box::new(take()?)))).clone()
    }

    fn unpack(&self, bundled: &Bundled) -> Result<Snapshot> {
        if let Some(snapshot) = self.cache.find(bundled.hash, bundled.size) {
            return Ok(snapshot);
        }
        let mut bytes = Vec::with_capacity(bundled.size as usize);
        flate2::bufread::DeflateDecoder::new(bundled.deflated).read_to_end(&mut bytes)?;
        self.cache.add(bundled.hash, &bytes)
    }

    fn copy(&self, path: &Path) -> Result<Snapshot> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if let Some(snapshot) = self.cache.recall(&metadata) {
            return Ok(snapshot);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        if manifest::read(&*bytes)? != self.manifest {
            return Err(Error::invalid("the file has changed since it was listed; use /reload, or start again"));
        }
        let snapshot = self.cache.add(&cache::hash(&bytes), &bytes)?;
        self.cache.remember(&metadata, &snapshot.hash);
        Ok(snapshot)
    }
}
