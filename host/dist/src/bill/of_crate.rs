//! The bill of a plugin in Rust, from what cargo knows of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use brant_base::artifact;
use brant_crates::{Crate, Workspace};
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};

use super::write::Bill;
use crate::inventory::Package;
use crate::platform_of;

/// Writes the bill of the crate in `dir` beside `library`, which was built from it. Gives the file.
pub fn write_plugin_bill(dir: &Path, library: &Path) -> Result<PathBuf> {
    let code = artifact::read_file(library).context(library.display())?;
    let platform = platform_of(&code).ok_or_else(|| Error::invalid("not a shared library; give the built plugin"));
    let platform = platform.context(library.display())?;
    let not_a_crate = || Error::invalid("no crate is here; give the folder with the plugin's own Cargo.toml");
    let manifest = dir.join("Cargo.toml").real_path().map_err(|_| not_a_crate()).context(dir.display())?;
    let workspace = Workspace::read(dir, &triple(&platform)).context(dir.display())?;
    let is_it = |id: &&String| {
        workspace.crates[*id].folder.join("Cargo.toml").real_path().is_ok_and(|theirs| theirs == manifest)
    };
    let id = workspace.members.iter().find(is_it).ok_or_else(not_a_crate).context(dir.display())?;

    let texts = |it: &Crate| it.licence_texts().map(Vec::from_iter).context(it.folder.display());
    let root = &workspace.crates[id];
    let plugin = Package { hashes: [("SHA-256".into(), artifact::hash(&code))].into(), ..package(&workspace, root) };
    let mut bill = Bill::new("library", &plugin, &texts(root)?);
    // Cargo's ids hold this machine's paths, and so would their order.
    let linked: BTreeMap<_, _> = workspace.linked(id).into_iter().map(|it| (it.package_url(), it)).collect();
    for it in linked.into_values() {
        bill.add("library", &package(&workspace, it), &texts(it)?);
    }
    let file = super::beside(library);
    fs::write(&file, bill.finish()?).context(format_args!("cannot write {}", file.display()))?;
    Ok(file)
}

fn package(workspace: &Workspace, it: &Crate) -> Package {
    Package {
        name: it.name.clone(),
        version: it.version.clone(),
        license: it.license.clone(),
        authors: it.authors.clone(),
        purl: it.package_url(),
        hashes: it.sha256.iter().map(|hash| ("SHA-256".into(), hash.clone())).collect(),
        depends_on: workspace.dependencies(it).map(Crate::package_url).collect(),
        ..Package::default()
    }
}

/// Rust's name for a platform.
fn triple(platform: &str) -> String {
    match platform.split_once('-').unwrap_or_default() {
        ("macos", architecture) => format!("{architecture}-apple-darwin"),
        ("windows", architecture) => format!("{architecture}-pc-windows-msvc"),
        (_, "riscv64") => "riscv64gc-unknown-linux-gnu".into(),
        (_, architecture) => format!("{architecture}-unknown-linux-gnu"),
    }
}
