//! A brand and a release, put together.

use std::fs;
use std::path::{Path, PathBuf};

use brant_base::artifact::{self, PublicKey};
use brant_base::files;
use brant_config::brand::Brand;
use brant_loader::manifest::is_name;
use brant_sdk::{Context, Error, Result};

use crate::inventory::{self, Inventory, PluginRow};
use crate::linking::Needs;
use crate::own_files::{files_under, own_files};
use crate::release::{LICENSE, Library, Release};
use crate::tree::{Entry, Tree};
use crate::{HOST_VERSION, bill, command_path, library_extension, package, platform_of};

/// The stock plugins that a host has only if it was compiled with the feature of their name.
const OPTIONAL_PLUGINS: [&str; 3] = ["desktop", "fleet", "web"];

/// Fetches the library that an entry `NAME@VERSION` of a brand's `plugins` stands for, on a platform.
pub type FromIndex<'a> = &'a dyn Fn(&Brand, &str, &str) -> Result<Vec<u8>>;

/// Everything that will be shipped, read and checked.
pub struct Plan {
    pub brand: Brand,
    pub plugins: Vec<Library>,
    /// A warning for each thing that the bill of materials will lack.
    pub gaps_in_bill: Vec<String>,
    /// Without its plugins.
    pub release: Release,
    /// The brand's own files, by their paths in `share/NAME`.
    pub(super) own: Tree,
    update_keys: Vec<PublicKey>,
}

impl Plan {
    pub fn new(dir: &Path, mut release: Release, from_index: FromIndex<'_>) -> Result<Self> {
        let brand = Brand::from_dir(dir)?;
        let plugins = choose_plugins(&brand, &mut release, from_index)?;
        release.plugins.clear();
        let keys = |key: &[&str], paths: &[PathBuf]| {
            let keys: Result<Vec<_>> = paths.iter().map(|path| PublicKey::read(&dir.join(path))).collect();
            keys.map_err(|error| brand.fault(key, error))
        };
        keys(&["policy", "publishers"], brand.policy.publishers.as_deref().unwrap_or_default())?;
        let update_keys = keys(&["update_keys"], &brand.update_keys)?;
        package::check_keys(&brand)?;
        let gaps_in_bill = bill::gather(&brand, &plugins, &mut release)?;
        let plan = Self { own: own_files(&brand)?, brand, plugins, gaps_in_bill, release, update_keys };
        plan.check()?;
        plan.check_ca_file()?;
        Ok(plan)
    }

    /// Without that file no record would be delivered, and in the end all work would stop.
    fn check_ca_file(&self) -> Result<()> {
        let Some(file) = self.brand.policy.audit.as_ref().and_then(|audit| audit.ca_file.as_ref()) else {
            return Ok(());
        };
        let wanted = file.strip_prefix(".").unwrap_or(file);
        if file.has_root() || self.own.files.keys().any(|shipped| Path::new(shipped) == wanted) {
            return Ok(());
        }
        let problem = format_args!("the brand does not ship {}; list it in `files`", file.display());
        Err(self.brand.fault(&["policy", "audit", "ca_file"], problem))
    }

    /// The oldest glibc that the distribution runs on, if it is for Linux.
    pub fn glibc(&self) -> Result<Option<String>> {
        let mut needs = Needs::default();
        needs.add(&self.release.host);
        // Embedded ones are slow to unpack, and were built with the host.
        for library in self.plugins.iter().filter(|library| !library.is_embedded()) {
            needs.add(&library.bytes()?);
        }
        Ok(needs.glibc())
    }

    /// The whole distribution, starting from the files in `tree`. `signer` will sign its archive.
    pub fn assemble(self, mut tree: Tree, signer: Option<PublicKey>) -> Result<Tree> {
        let Self { brand, plugins, release, own, mut update_keys, .. } = self;
        if update_keys.is_empty() {
            update_keys.extend(signer);
        } else if let Some(stranger) = signer.filter(|key| !update_keys.contains(key)) {
            let problem = format!("the signing key {} is not among them; add it, or give another --key", stranger.id());
            return Err(brand.fault(&["update_keys"], problem));
        }
        let shared = |path: &str| format!("share/{}/{path}", brand.name);
        for (path, entry) in own.files {
            tree.insert(shared(&path), entry)?;
        }

        let mut rows = Vec::new();
        for library in &plugins {
            let it = library.manifest.clone();
            let bytes = library.bytes()?;
            let file = shared(&format!("plugins/{}.{}", it.name, library_extension(&release.platform)));
            let sha256 = artifact::hash(&bytes);
            tree.add(&file, bytes)?;
            let notices = bill::standard_texts(&it.license, &release.notices);
            rows.push(PluginRow { name: it.name, version: it.version, license: it.license, file, sha256, notices });
        }
        let mut third_party = release.packages;
        third_party.sort_by(|a, b| a.purl.cmp(&b.purl));
        let notices = third_party.iter().flat_map(|package| &package.notices);
        for path in notices.chain(rows.iter().flat_map(|row| &row.notices)).map(String::as_str).chain([LICENSE]) {
            let text = release.notices.get(path);
            tree.add(
                shared(path),
                text.ok_or_else(|| Error::invalid(format_args!("the release lacks {path}")))?.clone(),
            )?;
        }
        tree.insert(command_path(&brand.name, &release.platform), Entry { bytes: release.host, executable: true })?;

        let mut inventory = Inventory {
            format: inventory::FORMAT,
            name: brand.name,
            version: brand.version,
            platform: release.platform,
            host_version: HOST_VERSION.into(),
            update_keys,
            plugins: rows,
            third_party,
            files: tree.files.iter().map(|(path, entry)| (path.clone(), artifact::hash(&entry.bytes))).collect(),
        };
        let bill = bill::of_distribution(&inventory, &tree)?;
        inventory.files.insert(bill::path(&inventory.name), artifact::hash(bill.as_bytes()));
        tree.add(bill::path(&inventory.name), bill)?;
        tree.add(inventory.path(), inventory.to_json()?)?;
        Ok(tree)
    }
}

impl Tree {
    /// Writes a distribution into `out`, in place of an earlier build of it. No other file there is touched.
    pub fn write_out(&self, out: &Path) -> Result<()> {
        let shared = out.join("share").join(Inventory::of(self)?.name);
        let earlier: Vec<_> = files::optional(Inventory::read(&shared))?.iter().flat_map(Inventory::paths).collect();
        let is_taken = |path: &&String| !earlier.contains(path) && !files::is_absent(&out.join(path));
        let plugins = files::entries(&shared.join("plugins")).map(|entry| entry.path());
        // A stray library would be loaded as one of the brand's.
        let mut strays = plugins.filter(|stray| !earlier.iter().any(|path| out.join(path) == *stray));
        if let Some(path) = self.files.keys().find(is_taken).map(|path| out.join(path)).or_else(|| strays.next()) {
            return Err(Error::invalid("no finished build made this file; remove it, or give another --out"))
                .context(path.display());
        }
        for path in earlier.iter().map(|path| out.join(path)) {
            files::optional(fs::remove_file(&path).context(path.display()))?;
        }
        self.write(out, |_| Ok(()))
    }
}

/// Takes the stock plugins that the brand names out of `release`, and reads or fetches the others.
fn choose_plugins(brand: &Brand, release: &mut Release, from_index: FromIndex<'_>) -> Result<Vec<Library>> {
    let names: Vec<_> = release.plugins.iter().map(|library| library.manifest.name.clone()).collect();
    let mut chosen = Vec::new();
    for entry in brand.plugins.as_ref().unwrap_or(&names) {
        let name = entry.to_lowercase();
        let place = brand.file().with_file_name("").join(entry);
        if entry.contains('@') && !entry.contains(['/', '\\']) && files::is_absent(&place) {
            let fetched = from_index(brand, entry, &release.platform).and_then(Library::new).context(entry);
            let mut library = fetched.map_err(|error| brand.fault(&["plugins"], error))?;
            library.own_place = Some(place);
            chosen.push(library);
        } else if !is_name(&name) {
            chosen.extend(own_plugins(&place, &release.platform).map_err(|error| brand.fault(&["plugins"], error))?);
        } else if let Some(at) = release.plugins.iter().position(|library| library.manifest.name == name) {
            chosen.push(release.plugins.remove(at));
        } else if !names.contains(&name) {
            return Err(brand.fault(&["plugins"], not_in_release(entry, &names)));
        }
    }
    chosen.sort_by(|a, b| a.manifest.name.cmp(&b.manifest.name));
    Ok(chosen)
}

fn not_in_release(entry: &str, stock: &[String]) -> String {
    let name = entry.to_lowercase();
    if OPTIONAL_PLUGINS.contains(&name.as_str()) {
        return format!(
            "the release was compiled without `{name}`; give --release one that has it, or build with the program \
             from `cargo install --locked --profile dist --path host --features {name}`"
        );
    }
    let stock = if stock.is_empty() { "none".into() } else { stock.join(", ") };
    format!("the release has no `{entry}` (it has {stock}); write a path of yours as ./{entry}")
}

/// A library, or those in a folder that were built for `platform`.
fn own_plugins(place: &Path, platform: &str) -> Result<Vec<Library>> {
    let mut paths = if place.is_dir() { files_under(place)? } else { vec![place.into()] };
    paths.retain(|path| {
        path.exists() && (path == place || path.extension().is_some_and(|it| it == library_extension(platform)))
    });
    let mut libraries = Vec::new();
    for path in paths {
        let mut library = Library::read(&path)?;
        library.own_place = Some(path);
        if platform_of(&library.bytes()?).is_some_and(|theirs| theirs == platform) {
            libraries.push(library);
        }
    }
    if libraries.is_empty() {
        let shown: PathBuf = place.components().collect();
        let problem = format_args!("no plugin for {platform} is at {}; build one and put it there", shown.display());
        return Err(Error::invalid(problem));
    }
    Ok(libraries)
}
