//! Part of the build script: lists what others wrote of the host and of the stock plugins, with its licence texts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brant_crates::{Workspace, package_url};
use serde_json::{Value, json};

use crate::Result;

/// The licences whose standard texts stand in for a package that comes with none.
const STANDARD_LICENCES: [&str; 16] = [
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "MPL-2.0",
    "NCSA",
    "OpenSSL",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
];

#[derive(Default)]
struct Package {
    name: String,
    version: String,
    license: String,
    authors: String,
    hashes: BTreeMap<&'static str, String>,
    /// By their files' names.
    texts: BTreeMap<String, String>,
    used_by: BTreeSet<String>,
    used_directly_by: BTreeSet<String>,
    depends_on: BTreeSet<String>,
}

/// By package URL.
type Packages = BTreeMap<String, Package>;

/// `packages.json` and the texts, by their paths. It covers every plugin, bundled or not, since a release puts them
/// beside a bare host.
pub fn papers(root: &Path, workspaces: impl Iterator<Item = PathBuf>) -> Result<BTreeMap<String, String>> {
    let mut packages = Packages::new();
    for workspace in workspaces {
        add_crates(&Workspace::read(&workspace, &env::var("TARGET")?)?, &mut packages)?;
    }
    add_standard_library(&mut packages)?;
    add_data(root, &mut packages)?;
    add_app(&root.join("plugins/commands/web/package-lock.json"), &mut packages)?;

    let mut paths_by_text = HashMap::new();
    for id in STANDARD_LICENCES {
        let licence = spdx::license_id(id).ok_or("no such SPDX licence")?;
        paths_by_text.insert(licence.text().to_owned(), format!("licenses/standard/{id}"));
    }
    let mut rows = Vec::new();
    for (purl, it) in packages {
        let mut notices = BTreeSet::new();
        for (file, text) in it.texts {
            let path = format!("licenses/{}-{}-{file}", it.name, it.version);
            notices.insert(paths_by_text.entry(text).or_insert(path).clone());
        }
        rows.push(json!({
            "name": it.name, "version": it.version, "license": it.license, "authors": it.authors, "purl": purl,
            "hashes": it.hashes, "used_by": it.used_by, "used_directly_by": it.used_directly_by,
            "depends_on": it.depends_on, "notices": notices,
        }));
    }
    let mut papers: BTreeMap<_, _> = paths_by_text.into_iter().map(|(text, path)| (path, text)).collect();
    papers.insert("packages.json".into(), serde_json::to_string(&rows)?);
    Ok(papers)
}

fn add_crates(workspace: &Workspace, packages: &mut Packages) -> Result<()> {
    for id in &workspace.members {
        let member = &workspace.crates[id];
        let is_plugin = member.folder.ancestors().nth(2).is_some_and(|it| it.ends_with("plugins"));
        if !is_plugin && !member.folder.ends_with("host") {
            continue;
        }
        let user = member.folder.file_name().unwrap_or_default().to_string_lossy();
        let (ours, theirs): (Vec<_>, Vec<_>) = workspace.linked(id).into_iter().partition(|it| it.is_local);
        let direct = ours.into_iter().chain([member]).flat_map(|it| workspace.dependencies(it));
        let direct: BTreeSet<_> = direct.map(|it| it.package_url()).collect();
        for it in theirs {
            let package = packages.entry(it.package_url()).or_default();
            if package.name.is_empty() {
                *package = Package {
                    authors: it.authors.clone(),
                    hashes: it.sha256.iter().map(|hash| ("SHA-256", hash.clone())).collect(),
                    texts: it.licence_texts()?,
                    ..Package::new(&it.name, &it.version, &it.license)
                };
            }
            package.depends_on.extend(workspace.dependencies(it).map(|it| it.package_url()));
            package.used_by.insert(user.to_string());
            if direct.contains(&it.package_url()) {
                package.used_directly_by.insert(user.to_string());
            }
        }
    }
    Ok(())
}

/// Cargo does not list it, though it is in every binary.
fn add_standard_library(packages: &mut Packages) -> Result<()> {
    let output = String::from_utf8(Command::new(env::var("RUSTC")?).arg("--version").output()?.stdout)?;
    let version = output.split(' ').nth(1).ok_or("rustc does not name its version")?;
    let mut package = Package::new("rust-std", version, "MIT OR Apache-2.0");
    package.authors = "The Rust Project Developers".into();
    package.used_by = packages.values().flat_map(|it| it.used_by.clone()).collect();
    package.used_directly_by = package.used_by.clone();
    packages.insert(package_url("generic", "rust-std", version), package);
    Ok(())
}

/// Data that is no crate, but is compiled in all the same.
fn add_data(root: &Path, packages: &mut Packages) -> Result<()> {
    // The first line names its source's version.
    let facts = fs::read_to_string(root.join("host/providers/data/models.tsv"))?;
    let facts_version = facts.split([' ', ',']).nth(4).ok_or("models.tsv does not name its source")?;
    for (kind, name, version, license, user, folder) in [
        ("generic", "litellm-catalogue", facts_version, "MIT", "host", "host/providers/data"),
        ("npm", "world-atlas", "", "ISC", "autovisualiser", "plugins/extensions/autovisualiser/data"),
    ] {
        let mut package = Package::new(name, version, license);
        let text = fs::read_to_string(root.join(folder).join("LICENSE"))?;
        package.texts.insert("LICENSE".into(), text.replace("\r\n", "\n"));
        package.used_by.insert(user.into());
        package.used_directly_by.insert(user.into());
        packages.insert(package_url(kind, name, version), package);
    }
    Ok(())
}

/// The scripts in the `web` plugin. They may not be downloaded yet; the plugin itself holds their own notices.
fn add_app(lock_file: &Path, packages: &mut Packages) -> Result<()> {
    println!("cargo::rerun-if-changed={}", lock_file.display());
    let lock: Value = serde_json::from_slice(&fs::read(lock_file)?)?;
    let entries = lock["packages"].as_object().ok_or("package-lock.json lists no packages")?;
    let text = |entry: &Value, key: &str| entry[key].as_str().unwrap_or_default().to_owned();
    // npm looks in the package's own `node_modules` first.
    let dependencies = |place: &str| -> BTreeSet<String> {
        let names = entries[place]["dependencies"].as_object().into_iter().flat_map(|it| it.keys());
        let find = |name: &String| {
            let nested = entries.get(&format!("{place}/node_modules/{name}"));
            let entry = nested.or_else(|| entries.get(&format!("node_modules/{name}")))?;
            Some(package_url("npm", name, &text(entry, "version")))
        };
        names.filter_map(find).collect()
    };
    let direct = dependencies("");
    for (place, entry) in entries.iter().filter(|(_, entry)| entry["dev"] != true && entry["optional"] != true) {
        let Some((_, name)) = place.rsplit_once("node_modules/") else { continue };
        let mut package = Package::new(name, &text(entry, "version"), &text(entry, "license"));
        let purl = package_url("npm", name, &package.version);
        if let Some(hash) = text(entry, "integrity").strip_prefix("sha512-") {
            package.hashes.insert("SHA-512", hex::encode(STANDARD.decode(hash)?));
        }
        package.depends_on = dependencies(place);
        package.used_by.insert("web".into());
        if direct.contains(&purl) {
            package.used_directly_by.insert("web".into());
        }
        packages.insert(purl, package);
    }
    Ok(())
}

impl Package {
    fn new(name: &str, version: &str, license: &str) -> Self {
        Self { name: name.into(), version: version.into(), license: license.into(), ..Self::default() }
    }
}
