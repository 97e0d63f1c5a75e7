//! Installed versions side by side in `PREFIX/lib/NAME`, with one link that says which is in use.
//!
//! A version is written, tried and indexed before the link is switched, and the switch is one rename.
//! Whenever a change stops, the link therefore leads to a whole version.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use brant_base::artifact::{self, Artifact, Item, PublicKey, Version, VersionStore};
use brant_base::http::Http;
use brant_base::{Cancel, files};
use brant_config::brand;
use brant_sdk::{Context, Error, Result};

use crate::inventory::Inventory;
use crate::publish::{Channel, archive_name};
use crate::tree::Tree;
use crate::{command_path, platform};

const VERSIONS: &str = "versions";
const CURRENT: &str = "current";

/// A version that could be installed.
pub struct Offer {
    pub inventory: Inventory,
    tree: Tree,
    origin: String,
    signer: Option<PublicKey>,
}

impl Offer {
    /// The newest version on a channel at `source`, an address or a folder. It is a hint: only an archive is signed.
    pub fn newest(source: &str, ours: &Inventory, channel: Channel, http: &Http, cancel: &Cancel) -> Result<String> {
        let file = Artifact::fetch(&join(source, &channel.file(&ours.name, &ours.platform)), http, cancel)?;
        let version = semver::Version::parse(brant_sdk::text::decode(&file.bytes).trim());
        Ok(version
            .map_err(|_| Error::invalid("not a version number; check the address"))
            .context(file.origin)?
            .to_string())
    }

    /// Where a version's archive lies at `source`.
    pub fn place(source: &str, ours: &Inventory, version: &str) -> String {
        join(source, &archive_name(&ours.name, version, &ours.platform))
    }

    /// Fetches an archive, and opens it only if one of `keys` has signed it.
    pub fn fetch(place: &str, keys: &[PublicKey], http: &Http, cancel: &Cancel) -> Result<Self> {
        let archive = Artifact::fetch(place, http, cancel)?;
        let signer = files::optional(archive.signer(keys))?.flatten().filter(|key| keys.contains(key));
        if signer.is_none() {
            let ids: Vec<_> = keys.iter().map(PublicKey::id).collect();
            let problem = format_args!("no signature by the key {} lies beside it", ids.join(" or "));
            return Err(Error::denied(problem)).context(archive.origin);
        }
        Tree::unpack(&archive.bytes).and_then(|tree| Self::new(tree, &archive.origin, signer)).context(&archive.origin)
    }

    /// The unpacked distribution whose `share/NAME` is `dir`.
    pub fn unpacked(dir: &Path) -> Result<Self> {
        let root = dir.ancestors().nth(2).unwrap_or(dir);
        let origin = root.display().to_string();
        Self::new(Inventory::read(dir)?.load(root)?, &origin, None).context(&origin)
    }

    /// The text of its `brand.yaml`.
    pub fn brand_text(&self) -> String {
        let entry = self.tree.files.get(&format!("share/{}/{}", self.inventory.name, brand::FILE_NAME));
        entry.map(|entry| brant_sdk::text::decode(&entry.bytes).into()).unwrap_or_default()
    }

    fn new(tree: Tree, origin: &str, signer: Option<PublicKey>) -> Result<Self> {
        let inventory = Inventory::of(&tree)?;
        inventory.verify(&tree)?;
        Ok(Self { inventory, tree, origin: origin.into(), signer })
    }
}

impl Inventory {
    /// How `version` stands to this one.
    pub fn compare(&self, version: &str) -> Result<std::cmp::Ordering> {
        let parse = |text: &str| semver::Version::parse(text).context(format_args!("the version {text:?}"));
        Ok(parse(version)?.cmp_precedence(&parse(&self.version)?))
    }
}

pub struct Installation {
    /// `PREFIX/lib/NAME`
    root: PathBuf,
    store: VersionStore<()>,
}

impl Installation {
    /// Installs `offer` under `prefix`, and gives the command that it puts in `PREFIX/bin`.
    pub fn install(prefix: &Path, offer: &Offer) -> Result<PathBuf> {
        let Inventory { name, platform, .. } = &offer.inventory;
        let prefix = std::path::absolute(prefix).context(prefix.display())?;
        let installation = Self::at(prefix.join("lib").join(name));
        installation.add(offer)?;
        let bin = prefix.join("bin");
        let link = || {
            fs::create_dir_all(&bin)?;
            brant_system::links::link_command(
                &bin.join(name),
                &installation.root.join(CURRENT),
                &command_path(name, platform),
            )
        };
        link().context(format_args!("cannot put {name} in {}", bin.display()))
    }

    /// The installation that the distribution whose `share/NAME` is `dir` belongs to.
    pub fn around(dir: &Path) -> Option<Self> {
        let versions = dir.ancestors().nth(3).filter(|folder| folder.ends_with(VERSIONS))?;
        Some(Self::at(versions.parent()?.into())).filter(|it| it.linked().is_some())
    }

    fn at(root: PathBuf) -> Self {
        Self { store: VersionStore::new(root.clone(), ""), root }
    }

    pub fn prefix(&self) -> &Path {
        self.root.ancestors().nth(2).unwrap_or(&self.root)
    }

    /// The program of the version in use.
    pub fn program(&self, name: &str) -> PathBuf {
        self.linked().unwrap_or_else(|| self.root.join(CURRENT)).join(command_path(name, &platform()))
    }

    /// Stores `offer` beside the other versions, and makes it the one in use.
    pub fn add(&self, offer: &Offer) -> Result<()> {
        let Offer { inventory, origin, signer, .. } = offer;
        // The inventory holds the hash of every file.
        let hash = artifact::hash(&serde_json::to_vec(inventory)?);
        let version = Version {
            version: inventory.version.clone(),
            hash,
            origin: origin.clone(),
            signer: signer.clone(),
            details: (),
        };
        let folder = self.store.path(VERSIONS, &version);
        let push = |item: &mut Item<()>| {
            if self.linked().as_ref() != Some(&folder) {
                self.store(offer, &folder)?;
            }
            item.push(version);
            Ok(())
        };
        self.switch(push).map(drop)
    }

    /// Goes back to the version that was in use before this one, and gives its number. `check` gets that number, and
    /// the folder that it is in.
    pub fn roll_back(&self, check: impl FnOnce(&str, &Path) -> Result<()>) -> Result<String> {
        self.switch(|item| {
            item.current = item.current.and_then(|current| current.checked_sub(1));
            let earlier =
                item.current().ok_or_else(|| Error::not_found("there is no earlier version to go back to"))?;
            check(&earlier.version, &self.store.path(VERSIONS, earlier))
        })
    }

    /// Lets `choose` set the current version, points the link at it, and gives its number.
    fn switch(&self, choose: impl FnOnce(&mut Item<()>) -> Result<()>) -> Result<String> {
        self.check_writable()?;
        let link = self.root.join(CURRENT);
        let _lock = files::lock(&link)?;
        let mut folder = Default::default();
        let mut number = Default::default();
        self.store.change(VERSIONS, |item| {
            // The link knows better than the index, which is ahead of it if a change stopped between the two.
            let linked = self.linked();
            item.current = item.versions.iter().position(|it| Some(self.store.path(VERSIONS, it)) == linked);
            choose(item)?;
            let chosen = item.current().ok_or_else(|| Error::other("no version was chosen"))?;
            folder = self.store.path(VERSIONS, chosen);
            number = chosen.version.clone();
            fs::metadata(&folder).map(drop).context(folder.display())
        })?;
        let target = folder.strip_prefix(&self.root).unwrap_or(&folder);
        files::when_free(|| brant_system::links::point(&link, target)).context(link.display())?;
        Ok(number)
    }

    fn check_writable(&self) -> Result<()> {
        let probe = fs::create_dir_all(&self.root).and_then(|()| tempfile::tempfile_in(&self.root));
        if probe.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            return Err(Error::denied(format_args!(
                "you may not change {}; run this as its owner, with sudo if that is root, \
                 or get a copy of your own with `{} update --install ~/.local`",
                self.root.display(),
                self.root.file_name().unwrap_or_default().display()
            )));
        }
        Ok(())
    }

    fn linked(&self) -> Option<PathBuf> {
        brant_system::links::target(&self.root.join(CURRENT)).ok().map(|target| self.root.join(target))
    }

    /// Writes a version aside, sees that it starts, and only then gives it its name.
    fn store(&self, offer: &Offer, folder: &Path) -> Result<()> {
        let remove = |dir: &Path| files::optional(fs::remove_dir_all(dir).context(dir.display()));
        let draft = self.root.join("incoming");
        remove(&draft)?;
        let written = offer.tree.write(&draft, File::sync_all).and_then(|()| check_starts(&draft, &offer.inventory));
        if written.is_err() {
            let _ = remove(&draft);
            return written;
        }
        remove(folder)?;
        fs::create_dir_all(self.root.join(VERSIONS)).context(folder.display())?;
        files::when_free(|| fs::rename(&draft, folder)).context(folder.display())
    }
}

fn check_starts(root: &Path, inventory: &Inventory) -> Result<()> {
    let program = root.join(command_path(&inventory.name, &inventory.platform));
    let problem = match Command::new(program).arg("--version").stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("{} ({})", String::from_utf8_lossy(&output.stderr).trim(), output.status),
        Err(error) => error.to_string(),
    };
    Err(Error::other(format_args!(
        "version {} does not start here, so nothing was changed: {problem}",
        inventory.version
    )))
}

fn join(source: &str, file: &str) -> String {
    format!("{}/{file}", source.trim_end_matches('/'))
}
