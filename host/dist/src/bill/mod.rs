//! Bills of materials in CycloneDX's JSON: a distribution's, and those that come with a brand's own plugins.

mod of_crate;
mod read;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_base::{artifact, files};
use brant_config::brand::Brand;
use brant_sdk::{Context, Result};

pub use self::of_crate::write_plugin_bill;
use self::read::{Part, PluginBill};
pub(super) use self::write::of_distribution;
use crate::inventory::Package;
use crate::release::{Library, Release, STANDARD_TEXTS};

pub(super) const SUFFIX: &str = ".cdx.json";

/// The place of the bill within a distribution.
pub(super) fn path(name: &str) -> String {
    format!("share/{name}/{name}{SUFFIX}")
}

/// Where the bill of a plugin's library lies.
fn beside(library: &Path) -> PathBuf {
    let mut path = library.as_os_str().to_owned();
    path.push(SUFFIX);
    path.into()
}

/// Leaves `release` with the packages of the host and of `plugins` alone, each with a licence text if one can be had.
/// Gives a warning for each gap.
pub(super) fn gather(brand: &Brand, plugins: &[Library], release: &mut Release) -> Result<Vec<String>> {
    // A brand's own plugin may have the name of a stock one.
    let is_stock = |user: &String| plugins.iter().any(|it| it.manifest.name == *user && it.own_place.is_none());
    release.packages.retain_mut(|package| {
        package.used_by.retain(|user| user == "host" || is_stock(user));
        package.used_directly_by.retain(|user| package.used_by.contains(user));
        !package.used_by.is_empty()
    });

    let mut problems = Vec::new();
    for library in plugins {
        let Some(place) = &library.own_place else { continue };
        let name = &library.manifest.name;
        let file: PathBuf = beside(place).components().collect();
        let read = files::optional(artifact::read_file(&file).context(file.display()))?;
        let Some(json) = read else {
            problems.push(format!(
                "the bill of materials will lack what `{name}` is built from; put its CycloneDX bill at {}, \
                 which `brand bill` writes for a plugin in Rust",
                file.display()
            ));
            continue;
        };
        let bill =
            PluginBill::parse(&json).context(file.display()).map_err(|error| brand.fault(&["plugins"], error))?;
        let hash = artifact::hash(&library.bytes()?);
        if bill.library_hash.is_some_and(|theirs| theirs != hash) {
            problems.push(format!("{} is for another build of `{name}`; write it again", file.display()));
        }
        for part in bill.parts {
            add(part, name, release);
        }
    }

    let mut textless = Vec::new();
    for package in release.packages.iter_mut().filter(|package| package.notices.is_empty()) {
        package.notices = standard_texts(&package.license, &release.notices);
        // The generic kind is that of an author's own crates.
        if package.notices.is_empty() && !package.purl.starts_with("pkg:generic/") {
            textless.push(package.name.as_str());
        }
    }
    if !textless.is_empty() && brand.notices.is_none() {
        let names = textless.join(", ");
        problems
            .push(format!("no licence text is known for {names}; put the texts in a folder, and name it as `notices`"));
    }
    Ok(problems.into_iter().map(|problem| brand.fault(&["plugins"], problem).message).collect())
}

/// Adds a package of the plugin `user`. One that the host or another plugin has too is listed once.
fn add(part: Part, user: &str, release: &mut Release) {
    let Part { mut package, texts, is_direct } = part;
    if let Some(at) = release.packages.iter().position(|known| known.purl == package.purl) {
        let mut known = release.packages.remove(at);
        known.depends_on.append(&mut package.depends_on);
        package = known;
    }
    if package.notices.is_empty() {
        package.notices = texts.into_iter().map(|text| keep_text(text, &package, &mut release.notices)).collect();
    }
    package.used_by.insert(user.into());
    if is_direct {
        package.used_directly_by.insert(user.into());
    }
    release.packages.push(package);
}

/// Gives the path of `text`, which packages with the same text share.
fn keep_text(text: String, package: &Package, notices: &mut BTreeMap<String, Vec<u8>>) -> String {
    if let Some((path, _)) = notices.iter().find(|(_, known)| *known == text.as_bytes()) {
        return path.clone();
    }
    let name: String = package.name.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let path = format!("licenses/{name}-{}", &artifact::hash(text.as_bytes())[..12]);
    notices.insert(path.clone(), text.into());
    path
}

/// The paths of the standard texts of the licences that an SPDX expression names.
pub(super) fn standard_texts(expression: &str, notices: &BTreeMap<String, Vec<u8>>) -> Vec<String> {
    let paths = expression.split([' ', '(', ')', '/']).map(|id| format!("{STANDARD_TEXTS}{id}"));
    paths.filter(|path| notices.contains_key(path)).collect()
}
