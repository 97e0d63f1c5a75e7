//! Builds the builtin plugins and embeds them, as cargo neither builds nor installs a dependency's `cdylib`.

mod papers;

use std::env;
use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const GROUPS: [&str; 3] = ["providers", "extensions", "guards"];

/// A plugin's crate: the package `brant-<name>`, in a folder called `name`.
struct Crate {
    name: String,
    dir: PathBuf,
}

/// Where the nested cargo builds. It needs a folder of its own, as the outer one holds the lock on ours.
struct Nested {
    dir: PathBuf,
    /// The profile's folder, such as `debug`.
    profile: String,
    /// The outer cargo's `--target`, if it was given one.
    target: Option<String>,
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("the package has no workspace")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let nested = Nested::beside(&out)?;
    println!("cargo::rustc-env=BRANT_PLUGIN_TARGET_DIR={}", nested.dir.display());

    let crates = chosen(root)?;
    if !crates.is_empty() {
        nested.build(root, &crates)?;
    }
    let entries: Vec<_> = crates.iter().map(|plugin| embed(plugin, &nested, &out)).collect::<Result<_>>()?;
    fs::write(out.join("papers.deflate"), papers::pack(root)?)?;
    Ok(fs::write(out.join("bundle.rs"), format!("&[{}]", entries.join(",")))?)
}

/// The crates that `BRANT_BUNDLE` names: `none`, a list with commas, or all of them.
fn chosen(root: &Path) -> Result<Vec<Crate>> {
    println!("cargo::rerun-if-env-changed=BRANT_BUNDLE");
    let wanted = env::var("BRANT_BUNDLE").unwrap_or_default();
    if wanted == "none" || env::var_os("CLIPPY_ARGS").is_some() {
        return Ok(Vec::new());
    }
    for input in ["plugins", "sdk", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    let mut crates = Vec::new();
    for entry in GROUPS.iter().filter_map(|group| fs::read_dir(root.join("plugins").join(group)).ok()).flatten() {
        let entry = entry?;
        if entry.path().join("manifest.json").exists() {
            crates.push(Crate { name: entry.file_name().to_string_lossy().into(), dir: entry.path() });
        }
    }
    crates.sort_by(|a, b| a.name.cmp(&b.name));
    let wanted: Vec<_> = wanted.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    for name in wanted.iter().filter(|name| !crates.iter().any(|plugin| plugin.name == **name)) {
        println!("cargo::warning=BRANT_BUNDLE names `{name}`, but no such folder with a manifest.json is in plugins/");
    }
    crates.retain(|plugin| wanted.is_empty() || wanted.contains(&plugin.name.as_str()));
    Ok(crates)
}

impl Nested {
    /// `out` is `<target dir>[/<triple>]/<profile>/build/...`.
    fn beside(out: &Path) -> Result<Self> {
        let build = out.ancestors().find(|dir| dir.ends_with("build"));
        let profile = build.and_then(Path::parent).ok_or("OUT_DIR is not inside a `build` folder")?;
        let parent = profile.parent().unwrap_or(profile);
        let target = Some(env::var("TARGET")?).filter(|triple| parent.ends_with(triple));
        let profile = profile.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Self { dir: parent.join("plugins"), profile, target })
    }

    fn build(&self, root: &Path, crates: &[Crate]) -> Result<()> {
        let mut cargo = Command::new(env::var("CARGO")?);
        // Dependencies' build scripts would take what cargo tells this one for their own.
        for (name, _) in env::vars_os() {
            let prefixes = ["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
            if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        cargo.current_dir(root).env("CARGO_TARGET_DIR", &self.dir).env("CARGO_BUILD_BUILD_DIR", &self.dir);
        cargo.args(["build", "--profile", if self.profile == "debug" { "dev" } else { &self.profile }]);
        // Unlike the host, plugins do real work, and must catch their panics.
        cargo.args(["--config", r#"profile.release.opt-level="s""#, "--config", r#"profile.dist.panic="unwind""#]);
        cargo.args(self.target.iter().map(|triple| format!("--target={triple}")));
        cargo.args(crates.iter().map(|plugin| format!("--package=brant-{}", plugin.name)));
        match cargo.stdout(io::stderr()).status()?.success() {
            true => Ok(()),
            false => Err("the builtin plugins did not build; BRANT_BUNDLE=none builds the host alone".into()),
        }
    }

    fn library(&self, plugin: &Crate) -> Result<PathBuf> {
        let stem = format!("brant_{}", plugin.name.replace('-', "_"));
        let file = match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
            "windows" => format!("{stem}.dll"),
            "macos" => format!("lib{stem}.dylib"),
            _ => format!("lib{stem}.so"),
        };
        Ok(self.dir.join(self.target.as_deref().unwrap_or_default()).join(&self.profile).join(file))
    }
}

/// Compresses a plugin, and gives the Rust expression that embeds it. The profile has already stripped it.
fn embed(plugin: &Crate, nested: &Nested, out: &Path) -> Result<String> {
    let library = fs::read(nested.library(plugin)?)?;
    let hash: String = Sha256::digest(&library).iter().map(|byte| format!("{byte:02x}")).collect();
    let (packed, packed_hash) =
        (out.join(format!("{}.deflate", plugin.name)), out.join(format!("{}.hash", plugin.name)));
    if fs::read_to_string(&packed_hash).ok().as_ref() != Some(&hash) {
        let level = if env::var("PROFILE")? == "release" { Compression::best() } else { Compression::fast() };
        let mut encoder = DeflateEncoder::new(Vec::new(), level);
        encoder.write_all(&library)?;
        fs::write(&packed, encoder.finish()?)?;
        fs::write(&packed_hash, &hash)?;
    }
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(plugin.dir.join("manifest.json"))?)
        .map_err(|error| format!("{}/manifest.json: {error}", plugin.dir.display()))?;
    let (manifest, size) = (manifest.to_string(), library.len());
    Ok(format!(
        "Bundled {{ manifest: {manifest:?}, hash: {hash:?}, size: {size}, deflated: include_bytes!({packed:?}) }}"
    ))
}
