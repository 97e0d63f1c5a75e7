//! Packages for npm, with no install script.
//!
//! A platform's package is whole, so it installs from its file. The main one holds only a launcher, and has each
//! platform's as an optional dependency, of which npm takes the one that fits. Those are versions of the same name,
//! such as `1.0.0-linux-x64`: a name for each could be registered by a stranger, for a platform that is not built.

use brant_sdk::Result;
use serde_json::{Map, Value, json};

use super::about::About;
use super::dependencies::Dependencies;
use super::files::{Files, Node};
use crate::command_path;
use crate::packaged::{Format, Packaged};
use crate::tree::Tree;

const LAUNCHER: &str = include_str!("npm_launcher.js");

/// Each platform, with Node's names for its system and its processor.
const PLATFORMS: [(&str, &str, &str); 7] = [
    ("linux-x86_64", "linux", "x64"),
    ("linux-aarch64", "linux", "arm64"),
    ("linux-riscv64", "linux", "riscv64"),
    ("macos-x86_64", "darwin", "x64"),
    ("macos-aarch64", "darwin", "arm64"),
    ("windows-x86_64", "win32", "x64"),
    ("windows-aarch64", "win32", "arm64"),
];

pub fn architecture(platform: &str) -> Option<(&'static str, &'static str)> {
    PLATFORMS.iter().find(|(ours, ..)| *ours == platform).map(|(_, os, cpu)| (*os, *cpu))
}

pub fn file_name(about: &About, platform: &str) -> Option<String> {
    let (os, cpu) = architecture(platform)?;
    Some(format!("{}-{}-{os}-{cpu}.tgz", about.brand.name, about.version))
}

pub fn main_file_name(about: &About) -> String {
    format!("{}-{}.tgz", about.brand.name, about.version)
}

/// The package of the distribution's own platform.
pub fn build(about: &About, distribution: &Tree) -> Result<Vec<u8>> {
    let name = &about.brand.name;
    let (os, cpu) = architecture(about.platform).unwrap_or_default();
    let mut manifest = manifest(about, &format!("{}-{os}-{cpu}", version(about)));
    manifest["bin"] = json!({name: command_path(name, about.platform)});
    manifest["man"] = distribution.files.keys().filter(|path| path.starts_with("share/man/")).cloned().collect();
    manifest["os"] = json!([os]);
    manifest["cpu"] = json!([cpu]);
    if Dependencies::of(about, distribution).required.glibc().is_some() {
        manifest["libc"] = json!(["glibc"]);
    }
    // `latest` is for the main package.
    manifest["publishConfig"] = json!({"tag": format!("{os}-{cpu}")});
    // Yarn would otherwise keep it zipped.
    manifest["preferUnplugged"] = json!(true);

    let packaged = Packaged { format: Format::Npm, package: about.npm_name.clone() };
    pack(Files::of(distribution, "package", &packaged, |_| true)?, &manifest)
}

/// It lists every platform, built or not, so that each platform's build gives the same bytes.
pub fn build_main(about: &About) -> Result<Vec<u8>> {
    let About { brand, npm_name, .. } = about;
    let version = version(about);
    let mut platforms = Map::new();
    for (_, os, cpu) in PLATFORMS {
        platforms.insert(format!("{npm_name}-{os}-{cpu}"), format!("npm:{npm_name}@{version}-{os}-{cpu}").into());
    }
    let mut manifest = manifest(about, &version);
    manifest["bin"] = json!({&brand.name: "launcher.js"});
    manifest["optionalDependencies"] = platforms.into();
    if !about.version.pre.is_empty() {
        manifest["publishConfig"] = json!({"tag": "canary"});
    }
    let mut files = Files::default();
    files.0.insert("package/launcher.js".into(), Node::File { bytes: LAUNCHER.as_bytes().into(), executable: true });
    pack(files, &manifest)
}

/// npm drops what follows a `+`.
fn version(about: &About) -> String {
    semver::Version { build: semver::BuildMetadata::EMPTY, ..about.version.clone() }.to_string()
}

fn manifest(about: &About, version: &str) -> Value {
    let mut manifest = json!({
        "name": about.npm_name, "version": version, "description": about.summary,
        "license": about.license, "author": about.maintainer,
    });
    if let Some(homepage) = &about.homepage {
        manifest["homepage"] = json!(homepage);
    }
    manifest
}

fn pack(mut files: Files, manifest: &Value) -> Result<Vec<u8>> {
    files.add("package/package.json", serde_json::to_string_pretty(manifest)? + "\n");
    Ok(files.tar_gz()?)
}
