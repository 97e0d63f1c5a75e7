//! What a distribution is made from: a host, its stock plugins, and the licences of their parts.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use brant_base::artifact::{self, Artifact};
use brant_base::files;
use brant_loader::{Bundled, Catalogue, manifest};
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};

use crate::inventory::{Inventory, Package};
use crate::tree::Tree;
use crate::{HOST_VERSION, command_path, platform};

/// The product's own licence, beside the inventory.
pub(super) const LICENSE: &str = "LICENSE";
/// How the paths of licences' standard texts start. Each ends in its SPDX id.
pub(super) const STANDARD_TEXTS: &str = "licenses/standard/";

pub struct Release {
    pub platform: String,
    /// With no plugin's code inside.
    pub(super) host: Vec<u8>,
    pub plugins: Vec<Library>,
    pub(super) packages: Vec<Package>,
    /// Licence texts, by their paths from the inventory.
    pub(super) notices: BTreeMap<String, Vec<u8>>,
}

pub struct Library {
    pub manifest: Manifest,
    /// What the brand calls it, as a path, unless it is a stock one.
    pub(super) own_place: Option<PathBuf>,
    code: Code,
}

enum Code {
    Embedded(&'static Bundled),
    Read(Vec<u8>),
}

impl Library {
    /// A library for any platform. If a signature lies beside it, it must not be wrong.
    pub(super) fn read(path: &Path) -> Result<Self> {
        let file = Artifact::read(path)?;
        files::optional(file.signer(&[]))?;
        Self::new(file.bytes).context(path.display())
    }

    pub(super) fn new(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self { manifest: manifest::read_for_any_system(&bytes)?, own_place: None, code: Code::Read(bytes) })
    }

    pub(super) fn is_embedded(&self) -> bool {
        matches!(self.code, Code::Embedded(_))
    }

    pub(super) fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        match &self.code {
            Code::Embedded(bundled) => bundled.unpack().map(Cow::Owned),
            Code::Read(bytes) => Ok(bytes.into()),
        }
    }
}

impl Release {
    /// This program, with the plugins that it came with. What the user has installed has no part in it.
    /// `papers` holds what its build found out about licences: `packages.json`, and the texts.
    pub fn running(catalogue: &Catalogue, papers: &BTreeMap<String, String>) -> Result<Self> {
        let program = std::env::current_exe().context("cannot find this program")?;
        let mut host = artifact::read_file(&program).context(program.display())?;
        blank(&mut host, catalogue.embedded).context(program.display())?;

        let mut plugins = Vec::new();
        for bundled in catalogue.bundle {
            plugins.push(Library {
                manifest: manifest::parse(bundled.manifest.as_bytes())?,
                own_place: None,
                code: Code::Embedded(bundled),
            });
        }
        for path in catalogue.distribution_files()? {
            plugins.push(Library::read(&path)?);
        }
        let packages = serde_json::from_str(papers.get("packages.json").map_or("", String::as_str))?;
        let notices = papers.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes())).collect();
        Ok(Self { platform: platform(), host, plugins, packages, notices })
    }

    /// A release's folder or archive, for any platform. None of it is run, and its host is left as it is.
    pub fn open(path: &Path, papers: &BTreeMap<String, String>) -> Result<Self> {
        let tree = if path.is_dir() {
            Inventory::find(path).and_then(|inventory| inventory.load(path))
        } else {
            let archive = Artifact::read(path)?;
            files::optional(archive.signer(&[]))?;
            Tree::unpack(&archive.bytes)
        };
        let mut release = tree.and_then(Self::of).context(path.display())?;
        // It has only those that its own parts need.
        let standard = papers.iter().filter(|(path, _)| path.starts_with(STANDARD_TEXTS));
        release.notices.extend(standard.map(|(path, text)| (path.clone(), text.clone().into_bytes())));
        Ok(release)
    }

    fn of(mut tree: Tree) -> Result<Self> {
        let Inventory { name, platform, host_version, plugins, mut third_party, .. } = Inventory::of(&tree)?;
        for package in third_party.iter_mut().filter(|package| package.purl.is_empty()) {
            package.purl = brant_crates::package_url("generic", &package.name, &package.version);
        }
        // This program checks the brand, and writes the manual and the completions.
        if host_version != HOST_VERSION {
            return Err(Error::invalid(format_args!(
                "its host is version {host_version} and this one is {HOST_VERSION}; build with a program of its version"
            )));
        }
        let host = tree.take(&command_path(&name, &platform))?;
        let library = |file: &str| Library::new(tree.take(file)?).context(file);
        let plugins = plugins.iter().map(|row| row.file.as_str()).map(library).collect::<Result<_>>()?;
        let shared = format!("share/{name}/");
        let notices =
            tree.files.into_iter().filter_map(|(path, it)| Some((path.strip_prefix(&shared)?.into(), it.bytes)));
        Ok(Self { platform, host, plugins, packages: third_party, notices: notices.collect() })
    }
}

/// Overwrites the embedded plugins with zeros. A distribution never looks at them.
fn blank(host: &mut Vec<u8>, bundle: &[Bundled]) -> Result<()> {
    let present: Vec<_> = bundle.iter().filter(|bundled| !bundled.is_blanked()).collect();
    for part in present.iter().flat_map(|bundled| [bundled.packed, bundled.manifest.as_bytes()]) {
        // A search prepares itself in time that grows with the needle.
        let mut places = memchr::memmem::find_iter(host, &part[..part.len().min(256)]);
        let start = places.find(|&start| host[start..].starts_with(part));
        let start = start.ok_or_else(|| Error::other("the file has changed since it was started; try again"))?;
        host[start..start + part.len()].fill(0);
    }
    if cfg!(target_os = "macos") && !present.is_empty() {
        *host = signed_ad_hoc(host)?;
    }
    Ok(())
}

/// macOS kills a program whose code signature does not match, and its linker gives every program one.
fn signed_ad_hoc(program: &[u8]) -> Result<Vec<u8>> {
    let dir = tempfile::tempdir()?;
    let path = dir.path().join("host");
    fs::write(&path, program)?;
    let output = Command::new("codesign").args(["--force", "--sign", "-"]).arg(&path).output().context("codesign")?;
    if output.status.success() {
        Ok(fs::read(path)?)
    } else {
        Err(Error::other(format_args!("codesign failed: {}", String::from_utf8_lossy(&output.stderr).trim())))
    }
}
