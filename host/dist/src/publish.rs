//! The folder that goes on a server. Builds for several platforms add to the same one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use brant_base::artifact::{self, SigningKey};
use brant_base::files;
use brant_config::brand::Brand;
use brant_sdk::{Context, Error, Result};
use brant_shell::Dialect;
use semver::Version;

use crate::inventory::Inventory;
use crate::package::{self, About};
use crate::packaged::Format;
use crate::tree::{Entry, Tree};
use crate::{bill, is_windows};

const TAR_SUFFIX: &str = ".tar.gz";
const ZIP_SUFFIX: &str = ".zip";
const CHANNEL_SUFFIX: &str = ".txt";

/// Which versions an update looks at.
#[derive(Clone, Copy)]
pub enum Channel {
    Latest,
    /// Pre-releases, such as 2.1.0-rc.1.
    Canary,
}

impl Channel {
    fn of(version: &Version) -> Self {
        if version.pre.is_empty() { Self::Latest } else { Self::Canary }
    }

    /// The file that holds the channel's newest version number.
    pub(super) fn file(self, name: &str, platform: &str) -> String {
        format!("{}{platform}{CHANNEL_SUFFIX}", self.file_prefix(name))
    }

    fn file_prefix(self, name: &str) -> String {
        match self {
            Self::Latest => format!("{name}-latest-"),
            Self::Canary => format!("{name}-canary-"),
        }
    }

    fn install_script(self, platform: &str) -> &'static str {
        match (self, is_windows(platform)) {
            (Self::Latest, false) => "install.sh",
            (Self::Latest, true) => "install.ps1",
            (Self::Canary, false) => "install-canary.sh",
            (Self::Canary, true) => "install-canary.ps1",
        }
    }

    fn checksum_file(self) -> &'static str {
        match self {
            Self::Latest => "SHA256SUMS",
            Self::Canary => "SHA256SUMS-canary",
        }
    }
}

pub(super) fn archive_name(name: &str, version: &str, platform: &str) -> String {
    format!("{name}-{version}-{platform}{}", if is_windows(platform) { ZIP_SUFFIX } else { TAR_SUFFIX })
}

/// Whether an address or a path is that of one archive, and not of the published folder.
pub fn is_archive(place: &str) -> bool {
    place.ends_with(TAR_SUFFIX) || place.ends_with(ZIP_SUFFIX)
}

/// What a build adds to the folder, made and checked but not yet written.
pub struct Publication {
    dir: PathBuf,
    /// The files that have the version in their names, and so never change.
    versioned: Tree,
    /// The files that point to those.
    pointers: Tree,
    pub archive: PathBuf,
    pub packages: Vec<PathBuf>,
    /// The name of the script that installs this version. None if a later version has it.
    pub install_script: Option<&'static str>,
    pub warnings: Vec<String>,
    /// Says which pointers stay with a later version.
    pub note: Option<String>,
}

impl Publication {
    /// Fails if `dir` already has this version for this platform, with other contents.
    pub fn new(
        distribution: &Tree,
        brand: &Brand,
        key: Option<&SigningKey>,
        formats: &[Format],
        dir: &Path,
    ) -> Result<Self> {
        let inventory = Inventory::of(distribution)?;
        let Inventory { name, version, platform, .. } = &inventory;
        let about = About::new(brand, &inventory)?;
        let archive = archive_name(name, version, platform);
        let mut it = Self {
            dir: dir.into(),
            versioned: Tree::default(),
            pointers: Tree::default(),
            archive: dir.join(&archive),
            packages: Vec::new(),
            install_script: None,
            warnings: Vec::new(),
            note: None,
        };
        let top = format!("{name}-{version}");
        it.versioned
            .add(archive, if is_windows(platform) { distribution.zip(&top)? } else { distribution.pack(&top)? })?;
        it.versioned.add(bill_name(name, version, platform), &*distribution.files[&bill::path(name)].bytes)?;
        for format in BTreeSet::from_iter(formats) {
            for (file, bytes) in package::build(*format, &about, distribution, &mut it.warnings)? {
                it.packages.push(dir.join(&file));
                it.versioned.add(file, bytes)?;
            }
        }
        if let Some(key) = key {
            let title = format!("{name} {version} {platform}");
            it.sign(key, &title, &about)?;
        }
        it.check_unpublished(brand)?;
        it.add_pointers(&about, formats)?;
        Ok(it)
    }

    pub fn write(&self) -> Result<()> {
        fs::create_dir_all(&self.dir).context(format_args!("cannot write {}", self.dir.display()))?;
        let new = self.versioned.files.iter().filter(|(name, _)| files::is_absent(&self.dir.join(name)));
        for (name, entry) in new.chain(&self.pointers.files) {
            // A file that was cut short would count as published.
            let draft = self.dir.join(format!(".{name}.{}.part", std::process::id()));
            let path = self.dir.join(name);
            let written = brant_system::files::create_public(&draft, entry.executable)
                .and_then(|mut file| file.write_all(&entry.bytes));
            if let Err(error) = written.and_then(|()| fs::rename(&draft, &path)) {
                let _ = fs::remove_file(&draft);
                return Err(error).context(format_args!("cannot write {}", path.display()));
            }
        }
        Ok(())
    }

    fn sign(&mut self, key: &SigningKey, title: &str, about: &About) -> Result<()> {
        let mut signatures = Vec::new();
        for (file, bytes) in self.versioned.contents() {
            // Every platform's build writes this one, and must write the same.
            let title = if file == package::npm::main_file_name(about) { file } else { title };
            signatures.push((format!("{file}.minisig"), key.sign(bytes, title)?));
        }
        signatures.into_iter().try_for_each(|(file, signature)| self.versioned.add(file, signature))
    }

    fn check_unpublished(&self, brand: &Brand) -> Result<()> {
        let mut changed = Vec::new();
        for (name, bytes) in self.versioned.contents() {
            if self.read_published(name)?.is_some_and(|published| published != bytes) {
                changed.push(name);
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        let problem = format_args!(
            "{} is already published in {} with other contents, so nothing was written. Raise the version; \
             or add --no-publish to only try this build; or, if nobody has that version yet, delete {}",
            brand.version,
            self.dir.display(),
            changed.join(" ")
        );
        Err(brand.fault(&["version"], problem))
    }

    /// Only those of this version's channel, and none that would go back from a later version.
    fn add_pointers(&mut self, about: &About, formats: &[Format]) -> Result<()> {
        let Brand { name, version, .. } = about.brand;
        let channel = Channel::of(&about.version);
        let later = self.later_versions(about, channel)?;
        let own_file = channel.file(name, about.platform);
        if !later.contains_key(&own_file) {
            self.pointers.add(own_file, format!("{version}\n"))?;
        }
        let Some(newest) = later.values().max() else { return self.add_shared_pointers(about, channel, formats) };
        let files = Vec::from_iter(later.keys().map(String::as_str)).join(" ");
        self.note = Some(format!(
            "{newest} is published already, so {}, {}, any formula and {files} stay as they are. \
             Users get {version} with `update --to {version}`; to make it the newest, delete {files} and build again",
            channel.install_script(about.platform),
            channel.checksum_file(),
        ));
        Ok(())
    }

    /// The channel's files that name a later version than this one, each with that version.
    fn later_versions(&self, about: &About, channel: Channel) -> Result<BTreeMap<String, Version>> {
        let name = &about.brand.name;
        let mut later = BTreeMap::new();
        for platform in self.platforms_between(&channel.file_prefix(name), CHANNEL_SUFFIX) {
            let file = channel.file(name, &platform);
            let bytes = self.read_published(&file)?.unwrap_or_default();
            if let Ok(version) = Version::parse(String::from_utf8_lossy(&bytes).trim())
                && version.cmp_precedence(&about.version).is_gt()
            {
                later.insert(file, version);
            }
        }
        Ok(later)
    }

    /// Those that serve every platform.
    fn add_shared_pointers(&mut self, about: &About, channel: Channel, formats: &[Format]) -> Result<()> {
        let Brand { name, version, .. } = about.brand;
        let mut archives = Vec::new();
        let mut hashes = BTreeMap::new();
        for platform in self.platforms(about) {
            let file = archive_name(name, version, &platform);
            let others = package::file_names(about, &platform).into_iter().chain([bill_name(name, version, &platform)]);
            for file in others.chain([file.clone()]) {
                hashes.extend(self.hash(&file)?.map(|hash| (file, hash)));
            }
            archives.extend(hashes.get(&file).cloned().map(|sha256| package::brew::Archive { platform, file, sha256 }));
        }
        let script_name = channel.install_script(about.platform);
        let served = archives.iter().filter(|archive| channel.install_script(&archive.platform) == script_name);
        let script = install_script(about, &checksums(served.map(|it| (&it.file, &it.sha256))))?;
        self.pointers.insert(script_name.into(), Entry { bytes: script.into(), executable: true })?;
        self.pointers.add(channel.checksum_file(), checksums(hashes.iter()))?;
        self.install_script = Some(script_name);
        if formats.contains(&Format::Brew) && package::exists_for(Format::Brew, about.platform) {
            let (file, formula) = package::brew::formula(about, &archives)?;
            self.packages.push(self.dir.join(&file));
            self.pointers.add(file, formula)?;
        }
        Ok(())
    }

    /// This one, and those that the folder has this version's archive for.
    fn platforms(&self, about: &About) -> BTreeSet<String> {
        let prefix = format!("{}-{}-", about.brand.name, about.brand.version);
        let published = [TAR_SUFFIX, ZIP_SUFFIX].into_iter().flat_map(|suffix| self.platforms_between(&prefix, suffix));
        published.chain([about.platform.into()]).collect()
    }

    /// Each platform for which the folder has a file with this start and end.
    fn platforms_between(&self, prefix: &str, suffix: &str) -> Vec<String> {
        let platform = |file: String| Some(file.strip_prefix(prefix)?.strip_suffix(suffix)?.to_owned());
        let entries = files::entries(&self.dir);
        let found = entries.filter_map(|entry| platform(entry.file_name().into_string().ok()?));
        // With more parts, it is a pre-release's file.
        found.filter(|platform| platform.split('-').count() == 2).collect()
    }

    /// Of a file that is in the folder, or soon will be.
    fn hash(&self, name: &str) -> Result<Option<String>> {
        match self.versioned.files.get(name) {
            Some(entry) => Ok(Some(artifact::hash(&entry.bytes))),
            None => Ok(self.read_published(name)?.map(|bytes| artifact::hash(&bytes))),
        }
    }

    fn read_published(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.dir.join(name);
        files::optional(artifact::read_file(&path).context(path.display()))
    }
}

fn bill_name(name: &str, version: &str, platform: &str) -> String {
    format!("{name}-{version}-{platform}{}", bill::SUFFIX)
}

/// As `sha256sum` prints them.
fn checksums<'a>(hashes: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    hashes.map(|(file, hash)| format!("{hash}  {file}\n")).collect()
}

fn install_script(about: &About, checksums: &str) -> Result<String> {
    let Brand { name, version, update_url, .. } = about.brand;
    let address = update_url.as_deref().unwrap_or_default();
    let for_windows = is_windows(about.platform);
    let mut script = if for_windows { include_str!("install.ps1") } else { include_str!("install.sh") }.to_owned();
    for (key, value) in
        [("name", &**name), ("version", version), ("checksums", checksums.trim_end()), ("from", address.trim_end())]
    {
        let quoted = if for_windows {
            Dialect::PowerShell.quote(value)
        } else {
            shlex::try_quote(value).map_err(Error::invalid)?.into()
        };
        script = script.replacen(&format!("'@{key}@'"), &quoted, 1);
    }
    Ok(script)
}
