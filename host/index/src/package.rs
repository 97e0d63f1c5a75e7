//! One version as an artifact: an OCI index, with a manifest for each platform. The config of each is the plugin's own
//! manifest, and its layers are the file and its signature.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use brant_base::artifact::{self, Artifact, PublicKey, SigningKey};
use brant_base::files;
use brant_config::plugin_lock::{ANY_PLATFORM, Kind};
use brant_loader::{manifest, needs};
use brant_sdk::{Context, Error, Result};
use semver::Version;

use crate::bundle::{self, Bundle};
use crate::catalogue::{self, Release};
use crate::oci::{self, Descriptor, ImageIndex, ImageManifest};
use crate::repository::{Progress, Repository};
use crate::signed::{self, MAX_SIGNATURE_BYTES};

/// Limit: a plugin's library in an index, in bytes. Past it: refused.
pub const MAX_LIBRARY_BYTES: u64 = 512 << 20;
/// The annotation that has a manifest's platform in our own words.
const PLATFORM: &str = "dev.brant.platform";
const MAX_TAG_LENGTH: usize = 128;

/// A version that is about to be published.
pub struct Package {
    pub name: String,
    pub version: Version,
    pub kind: Kind,
    description: String,
    needs: BTreeSet<String>,
    signer: PublicKey,
    /// By platform.
    builds: BTreeMap<String, Build>,
}

struct Build {
    config: Vec<u8>,
    bytes: Vec<u8>,
    signature: String,
}

/// A version's file for one platform, which is all that the catalogue says it is.
pub enum Download {
    Library(Artifact),
    Bundle(Bundle),
}

impl Package {
    /// Libraries and bundles' folders, gathered by name and version. A library keeps a signature that lies beside it,
    /// and `key` signs the rest.
    pub fn read_all(paths: &[impl AsRef<Path>], key: &SigningKey, known: &[PublicKey]) -> Result<Vec<Self>> {
        let mut packages: Vec<Self> = Vec::new();
        for path in paths.iter().map(AsRef::as_ref) {
            let new = if path.is_dir() { Self::of_bundle(path, key) } else { Self::of_library(path, key, known) }?;
            if catalogue::tag(&new.name, &new.version).len() > MAX_TAG_LENGTH {
                let fault = format_args!("its name and version make a tag of over {MAX_TAG_LENGTH} characters");
                return Err(Error::invalid(fault)).context(path.display());
            }
            match packages.iter_mut().find(|old| old.name == new.name && old.version == new.version) {
                Some(old) => old.add_platform(new).context(path.display())?,
                None => packages.push(new),
            }
        }
        Ok(packages)
    }

    fn of_library(path: &Path, key: &SigningKey, known: &[PublicKey]) -> Result<Self> {
        let file = Artifact::read(path)?;
        let manifest = manifest::read_for_any_system(&file.bytes).context(path.display())?;
        let faults = brant_dist::conformance::faults(&manifest);
        if !faults.is_empty() {
            return Err(Error::invalid(faults.join("; "))).context(path.display());
        }
        let own = key.public()?;
        let signer = files::optional(file.signer(&[std::slice::from_ref(&own), known].concat()))?.ok_or_else(|| {
            let fix = "sign it with `plugin sign`, which puts the key into the signature";
            Error::invalid(format_args!("{}: the key of the signature beside it is not known; {fix}", path.display()))
        })?;
        let signature = match file.signature {
            Some(signature) => signature,
            None => key.sign(&file.bytes, &format!("{} {}", manifest.name, manifest.version))?,
        };
        let platform = brant_dist::platform_of(&file.bytes).unwrap_or_else(brant_dist::platform);
        let build = Build { config: manifest::json(&file.bytes)?.into(), bytes: file.bytes, signature };
        Ok(Self {
            version: Version::parse(&manifest.version).context(path.display())?,
            kind: Kind::Plugin,
            needs: needs::of(&manifest),
            name: manifest.name,
            description: manifest.description,
            signer: signer.unwrap_or(own),
            builds: [(platform, build)].into(),
        })
    }

    fn of_bundle(folder: &Path, key: &SigningKey) -> Result<Self> {
        let bundle = Bundle::read(folder).context(folder.display())?;
        let bytes = bundle.pack().context(folder.display())?;
        let about = &bundle.about;
        let signature = key.sign(&bytes, &format!("{} {}", about.name, about.version))?;
        Ok(Self {
            name: about.name.clone(),
            version: about.version.clone(),
            kind: Kind::Bundle,
            description: about.description.clone(),
            needs: bundle.needs(),
            signer: key.public()?,
            builds: [(ANY_PLATFORM.into(), Build { config: serde_json::to_vec(about)?, bytes, signature })].into(),
        })
    }

    fn add_platform(&mut self, other: Self) -> Result<()> {
        let differs = |what: &str| Error::invalid(format_args!("another file of {other} has {what}"));
        if other.kind != self.kind || other.needs != self.needs {
            return Err(differs("other needs; build all platforms from one manifest"));
        }
        if other.signer != self.signer {
            return Err(differs("another signer; sign all platforms with one key"));
        }
        for (platform, build) in &other.builds {
            if self.builds.get(platform).is_some_and(|old| old.bytes != build.bytes) {
                return Err(differs(&format!("the platform {platform} too; give only one")));
            }
        }
        self.builds.extend(other.builds);
        Ok(())
    }

    /// The library that this machine can load, if there is one.
    pub fn own_library(&self) -> Option<&[u8]> {
        Some(&self.builds.get(&brant_dist::platform())?.bytes)
    }

    pub fn platforms(&self) -> Vec<&str> {
        self.builds.keys().map(String::as_str).collect()
    }

    pub(crate) fn is_published_as(&self, release: &Release) -> bool {
        release.hashes == self.hashes() && release.signer == self.signer
    }

    fn hashes(&self) -> BTreeMap<String, String> {
        self.builds.iter().map(|(platform, build)| (platform.clone(), artifact::hash(&build.bytes))).collect()
    }

    /// Nothing refers to what is written until it is tagged.
    pub(crate) fn write(&self, repository: &Repository) -> Result<Release> {
        let mut manifests = Vec::new();
        for (platform, build) in &self.builds {
            let ending = if self.kind == Kind::Bundle { "tar.gz" } else { brant_dist::library_extension(platform) };
            let title = format!("{}-{platform}.{ending}", self.name);
            let config =
                repository.write(&format!("application/vnd.brant.{}.config.v1+json", self.kind), &build.config)?;
            let file = repository.write(file_type(self.kind), &build.bytes)?.titled(&title);
            let signature = repository.write(oci::SIGNATURE, build.signature.as_bytes())?;
            let layers = vec![file, signature.titled(&format!("{title}.minisig"))];
            let mut manifest = repository.write_json(oci::IMAGE_MANIFEST, &ImageManifest::new(config, layers))?;
            manifest.annotations.insert(PLATFORM.into(), platform.clone());
            manifest.other_fields.extend(oci::platform(platform).map(|platform| ("platform".into(), platform)));
            manifests.push(manifest);
        }
        let Descriptor { digest, size, .. } = repository.write_json(oci::IMAGE_INDEX, &ImageIndex::new(manifests))?;
        Ok(Release {
            name: self.name.clone(),
            version: self.version.clone(),
            kind: self.kind,
            description: self.description.clone(),
            digest,
            size,
            hashes: self.hashes(),
            signer: self.signer.clone(),
            needs: self.needs.clone(),
            withdrawn: None,
        })
    }
}

impl std::fmt::Display for Package {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.name, self.version)
    }
}

fn file_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Plugin => "application/vnd.brant.plugin.library.v1",
        Kind::Bundle => "application/vnd.brant.bundle.v1.tar+gzip",
    }
}

/// Content is fetched by its digest, so a moved tag could not mislead us. It would mislead other tools, and shows that
/// someone has tampered with the index.
pub fn check_tag(repository: &Repository, release: &Release) -> Result<()> {
    let tag = release.tag();
    match repository.resolve(&tag)? {
        Some(target) if target.digest != release.digest => Err(Error::denied(format_args!(
            "the tag {tag} has been moved from {} to {}; tell whoever keeps the index",
            release.digest, target.digest
        ))),
        _ => Ok(()),
    }
}

pub fn download(
    repository: &Repository,
    release: &Release,
    platform: &str,
    progress: Progress<'_>,
) -> Result<Download> {
    let hash = release.hash_for(platform)?;
    let (platform, limit) = match release.kind {
        Kind::Plugin => (platform, MAX_LIBRARY_BYTES),
        Kind::Bundle => (ANY_PLATFORM, bundle::MAX_BYTES),
    };
    check_tag(repository, release)?;
    let index: ImageIndex = repository.read_manifest(&release.root())?;
    let manifest = index.manifests.iter().find(|it| it.annotations.get(PLATFORM).is_some_and(|it| it == platform));
    let manifest =
        manifest.ok_or_else(|| Error::invalid(format_args!("the artifact lacks the platform {platform}")))?;
    let manifest: ImageManifest = repository.read_manifest(manifest)?;
    let file = manifest.layer(file_type(release.kind))?;
    if file.digest.hex() != hash {
        return Err(Error::denied("its file has other bytes than the catalogue lists"));
    }
    let signature = repository.read(manifest.layer(oci::SIGNATURE)?, MAX_SIGNATURE_BYTES)?;
    let bytes = repository.read_with_progress(file, limit, progress)?;
    let artifact = signed::verified("its file".into(), bytes, &signature, &release.signer)?;
    match release.kind {
        Kind::Plugin => {
            let manifest = manifest::read_for_any_system(&artifact.bytes)?;
            let built_for = brant_dist::platform_of(&artifact.bytes).unwrap_or_default();
            if built_for != platform {
                return Err(Error::denied(format_args!(
                    "its file for the platform {platform} is built for {built_for}"
                )));
            }
            check_as_listed(release, &manifest.name, &manifest.version, &needs::of(&manifest))?;
            Ok(Download::Library(artifact))
        }
        Kind::Bundle => {
            let bundle = Bundle::unpack(&artifact.bytes)?;
            check_as_listed(release, &bundle.about.name, &bundle.about.version.to_string(), &bundle.needs())?;
            Ok(Download::Bundle(bundle))
        }
    }
}

fn check_as_listed(release: &Release, name: &str, version: &str, asked: &BTreeSet<String>) -> Result<()> {
    if name != release.name || version != release.version.to_string() {
        return Err(Error::denied(format_args!("its file is {name} {version}")));
    }
    let wider = needs::beyond(asked, &release.needs);
    if !wider.is_empty() {
        let wider = catalogue::one_line(&wider.join(", "));
        return Err(Error::denied(format_args!("it needs more than the catalogue lists: {wider}")));
    }
    Ok(())
}
