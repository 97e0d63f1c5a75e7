//! One plugin: known by its manifest, and copied and loaded only when it is first opened.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use brant_base::artifact::{self, Artifact, PublicKey};
use brant_base::http::UrlCheck;
use brant_base::sync::lock;
use brant_base::{Cancel, files};
use brant_os::confine::Confined;
use brant_os::process::Launcher;
use brant_os::sandbox::SandboxLauncher;
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Open, Result, command, extension, provider};

use crate::cache::Snapshot;
use crate::native::{self, Native};
use crate::site::Site;
use crate::{Callback, Endpoint, Instance, Services, Source, crash, grants, manifest};

/// A plugin inside the executable, as the build script describes it.
#[derive(Debug)]
pub struct Bundled {
    pub manifest: &'static str,
    pub hash: &'static str,
    pub size: u64,
    pub packed: &'static [u8],
    /// The executable brings its own decoders, so that a bare one has none.
    pub decoder: fn(&'static [u8]) -> Box<dyn Read>,
}

impl Bundled {
    pub fn unpack(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        (self.decoder)(self.packed).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Whether this executable is a distribution's copy, in which it has been overwritten with zeros.
    pub fn is_blanked(&self) -> bool {
        // The compiler believes that it knows the text.
        std::hint::black_box(self.manifest).starts_with('\0')
    }
}

pub(super) enum Origin {
    Bundle(&'static Bundled),
    /// A file that must still have the hash that it was installed with.
    Installed {
        path: PathBuf,
        hash: String,
    },
    File(PathBuf),
}

pub struct Plugin {
    pub manifest: Manifest,
    /// Whether it runs in this process, and its word is taken. Otherwise it runs isolated.
    pub trusted: bool,
    pub source: Source,
    /// None if it is the plugin's name.
    pub(super) data_name: Option<String>,
    origin: Origin,
    site: Arc<Site>,
    /// Never dropped, as the system's loader knows a library by its path, and that may name a descriptor.
    snapshot: Mutex<Option<&'static Snapshot>>,
    /// The name, in a form that a signal handler can read.
    label: OnceLock<&'static str>,
}

impl Plugin {
    pub(super) fn new(manifest: Manifest, source: Source, origin: Origin, site: &Arc<Site>) -> Self {
        let trusted = source != Source::Installed;
        Self {
            manifest,
            trusted,
            source,
            data_name: None,
            origin,
            site: site.clone(),
            snapshot: Mutex::default(),
            label: OnceLock::new(),
        }
    }

    /// The SHA-256 of the library, in hex. It costs nothing once the plugin has been opened.
    pub fn hash(&self) -> Result<&str> {
        match &self.origin {
            Origin::Bundle(bundled) => Ok(bundled.hash),
            Origin::Installed { hash, .. } => Ok(hash),
            Origin::File(_) => Ok(&self.snapshot()?.hash),
        }
    }

    /// Whether `other` is the same code, in the same place.
    pub fn is_same_build(&self, other: &Self) -> bool {
        self.trusted == other.trusted
            && self.data_name() == other.data_name()
            && self.hash().is_ok_and(|hash| other.hash() == Ok(hash))
    }

    /// The key that signed a file of the distribution or the plugin path, if a known or self-named one did.
    pub fn file_signer(&self) -> Option<PublicKey> {
        let Origin::File(path) = &self.origin else { return None };
        self.site.signer_of(path)
    }

    /// The library's file. A bundled one is unpacked for this.
    pub fn path(&self) -> Result<&Path> {
        match &self.origin {
            Origin::Bundle(_) => Ok(&self.snapshot()?.path),
            Origin::Installed { path, .. } | Origin::File(path) => Ok(path),
        }
    }

    /// Fails if the file is not the one that was installed or signed.
    pub fn verify(&self) -> Result<()> {
        self.snapshot().map(drop)
    }

    /// What its folder and sign-ins go by: its name, and then its [`signer_suffix`](Self::signer_suffix).
    pub fn data_name(&self) -> &str {
        self.data_name.as_deref().unwrap_or(&self.manifest.name)
    }

    /// `@SIGNER` if what is stored under its plain names is another signer's; otherwise empty.
    pub fn signer_suffix(&self) -> &str {
        self.data_name().strip_prefix(&self.manifest.name).unwrap_or_default()
    }

    /// The folder for the plugin's own files.
    pub fn data_dir(&self) -> PathBuf {
        self.site.data_dir(self.data_name())
    }

    /// Whether every tool may use the plugin's data folder. An extension saves files there for other tools to read, but a
    /// provider keeps its tokens there.
    pub fn shares_its_data(&self) -> bool {
        !self.manifest.extensions.is_empty() && self.manifest.providers.is_empty()
    }

    /// Whether it keeps the audit trail, which only a plugin that comes with the program may.
    pub fn keeps_audit(&self) -> bool {
        self.source <= Source::Distribution && self.manifest.guards.iter().any(|offer| offer.keeps_audit)
    }

    /// What binds an instance and the programs that it starts; none if the plugin is trusted.
    pub fn confined(&self, working_dir: &Path) -> Result<Option<Confined>> {
        if self.trusted {
            return Ok(None);
        }
        grants::check_isolable(&self.manifest)?;
        let executable = self.site.executable.clone().ok_or_else(|| {
            Error::denied(format_args!(
                "the plugin {} is not trusted, and this program cannot isolate it",
                self.manifest.name
            ))
        })?;
        let confinement = grants::confinement(&self.manifest, &self.site.paths, self.data_dir(), working_dir);
        Ok(Some(Confined { executable, confinement }))
    }

    /// What an instance may reach through `http`; none if the plugin is trusted. `setting` looks up its settings.
    pub fn address_check(&self, setting: impl Fn(&str) -> Option<String>) -> Option<Box<UrlCheck>> {
        let hosts = (!self.trusted).then(|| grants::Hosts::of(&self.manifest, setting))?;
        Some(Box::new(move |url| hosts.check(url)))
    }

    /// Opens one of the plugin's providers, extensions, guards or commands.
    pub fn open(&self, open: &Open, services: Arc<dyn Services>, cancel: &Cancel) -> Result<Instance> {
        let sandbox = services.sandbox();
        Instance::open(&self.manifest.name, |callback| self.connect(open, sandbox, callback), open, services, cancel)
    }

    fn connect(&self, open: &Open, sandbox: Option<Launcher>, callback: Callback) -> Result<Arc<dyn Endpoint>> {
        let path = &self.snapshot()?.path;
        let plugin = *self.label.get_or_init(|| self.manifest.name.clone().leak());
        let confined = self.confined(&open.working_dir)?;
        if confined.is_some() || sandbox.is_some() {
            #[cfg(unix)]
            if let Some(executable) = self.site.executable.clone() {
                use super::isolated::{Bounds, Isolated};
                let bounds = Bounds { executable, confinement: confined.map(|it| it.confinement), sandbox };
                return Ok(Arc::new(Isolated::new(plugin, path.clone(), bounds, callback)));
            }
            return Err(Error::denied(format_args!("this program cannot confine the plugin {plugin}")));
        }
        let table = crash::blaming(Some(plugin), || native::load(path));
        // A subcommand may end the process as it likes.
        let blame = (open.interface != brant_sdk::command::INTERFACE).then_some(plugin);
        Ok(Arc::new(Native::new(table.context(format_args!("the plugin {plugin}"))?, callback, blame)))
    }

    fn snapshot(&self) -> Result<&'static Snapshot> {
        let mut kept = lock(&self.snapshot);
        // The cache may have been emptied under a process that runs for long.
        if let Some(snapshot) = kept.filter(|snapshot| snapshot.path.exists()) {
            return Ok(snapshot);
        }
        let snapshot = match &self.origin {
            Origin::Bundle(bundled) => self.unpack(bundled).context(format_args!("the plugin {}", self.manifest.name)),
            Origin::Installed { path, hash } => self.copy_installed(path, hash),
            Origin::File(path) => self.copy(path),
        }?;
        Ok(kept.insert(Box::leak(Box::new(snapshot))))
    }

    fn unpack(&self, bundled: &Bundled) -> Result<Snapshot> {
        if let Some(snapshot) = self.site.cache.find(bundled.hash, bundled.size) {
            return Ok(snapshot);
        }
        self.site.cache.add(bundled.hash, &bundled.unpack()?)
    }

    fn copy_installed(&self, path: &Path, hash: &str) -> Result<Snapshot> {
        let name = &self.manifest.name;
        let command = &self.site.command;
        let fix = format!("install it again, or run `{command} plugin rollback {name}`");
        let changed = || Error::denied(format_args!("{}: the file has changed since it was installed", path.display()));
        let snapshot = self.site.cache.copy(path, || {
            let bytes = artifact::read_file(path).context(path.display())?;
            if artifact::hash(&bytes) == hash { Ok(bytes) } else { Err(changed()) }
        });
        let snapshot = snapshot.and_then(|snapshot| if snapshot.hash == hash { Ok(snapshot) } else { Err(changed()) });
        snapshot.map_err(|error| Error::new(error.kind, format_args!("{error}; {fix}")))
    }

    fn copy(&self, path: &Path) -> Result<Snapshot> {
        self.site.cache.copy(path, || {
            let file = Artifact::read(path)?;
            // Its place makes it trusted, so it needs no signature by a known key; but none may be wrong.
            files::optional(file.signer(&self.site.publishers.keys()))?;
            if manifest::read(&*file.bytes).context(path.display())? != self.manifest {
                let changed = Error::invalid("the file has changed since it was listed; use /reload, or start again");
                return Err(changed).context(path.display());
            }
            Ok(file.bytes)
        })
    }
}

impl Plugin {
    /// What starts an instance's programs, given the session's launcher; none if they run outside the sandbox.
    pub fn sandbox_for(&self, session: &SandboxLauncher, interface: &str, id: &str) -> Option<SandboxLauncher> {
        let needs = |service: &str| self.manifest.needs.services.iter().any(|name| name == service);
        let launcher = match interface {
            _ if !self.trusted => session.clone(),
            extension::INTERFACE => session.clone().owned_by(id),
            // A subcommand starts sessions, each with a sandbox of its own.
            command::INTERFACE => return None,
            // A provider that calls its model itself starts programs to fetch tokens, from the very files that are hidden.
            provider::INTERFACE if needs("http") && !needs("gate") => return None,
            // Any other has an agent do the work, which must reach its model.
            provider::INTERFACE => session.clone().with_network(),
            _ => session.clone(),
        };
        let runs_inside = !self.trusted || interface == extension::INTERFACE;
        if runs_inside && !self.shares_its_data() {
            return Some(launcher.with_own_data(&self.data_dir()));
        }
        Some(launcher)
    }
}
