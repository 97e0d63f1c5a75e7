//! Builds the builtin plugins and embeds them, as cargo neither builds nor installs a dependency's `cdylib`.

mod embed;
mod licences;
mod link;
mod papers;

use std::env;
use std::error::Error;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const GROUPS: [&str; 4] = ["plugins/providers", "plugins/extensions", "plugins/guards", "plugins/middleware"];

/// A workspace apart. Each of its plugins is bundled only with the feature of its name.
const COMMANDS: &str = "plugins/commands";

/// A plugin's crate: the package `brant-<name>`, in a folder called `name`.
struct Crate {
    name: String,
    dir: PathBuf,
}

/// Where the nested cargo builds. It needs a folder of its own, as the outer one holds the lock on ours.
struct Nested {
    dir: PathBuf,
    /// The profile's folder, such as `debug`.
    profile: &'static str,
    /// The outer cargo's `--target`, if it was given one.
    target: Option<String>,
    link_arguments: Vec<String>,
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().ok_or("the package has no workspace")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut nested = Nested::beside(&out)?;
    println!("cargo::rustc-env=BRANT_PLUGIN_TARGET_DIR={}", nested.dir.display());

    nested.link_arguments = link::shrink(root, &nested.dir)?;

    let crates = chosen(root)?;
    let commands = commands(root);
    nested.build(root, &crates)?;
    if is_bundling() {
        nested.build(&root.join(COMMANDS), &commands)?;
    }
    let bundled_commands = if is_bundling() { commands.as_slice() } else { &[] };
    let mut entries = Vec::new();
    let mut libraries = Vec::new();
    for plugin in crates.iter().chain(bundled_commands) {
        entries.push(embed::embed(plugin, &nested.library(plugin)?, &out, &mut libraries)?);
    }
    fs::write(out.join("libraries.packed"), libraries)?;
    let workspaces = [Some(root.to_owned()), (!commands.is_empty()).then(|| root.join(COMMANDS))];
    fs::write(out.join("papers.deflate"), papers::pack(root, workspaces.into_iter().flatten())?)?;
    Ok(fs::write(out.join("bundle.rs"), format!("&[{}]", entries.join(",")))?)
}

fn is_bundling() -> bool {
    env::var("BRANT_BUNDLE").as_deref() != Ok("none") && env::var_os("CLIPPY_ARGS").is_none()
}

/// The command plugins whose features are on.
fn commands(root: &Path) -> Vec<Crate> {
    let is_on = |name: &&str| env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some();
    let names = ["desktop", "fleet", "web"].into_iter().filter(is_on);
    let crates: Vec<_> = names.map(|name| Crate { name: name.into(), dir: root.join(COMMANDS).join(name) }).collect();
    if !crates.is_empty() {
        println!("cargo::rerun-if-changed={}", root.join(COMMANDS).display());
    }
    crates
}

/// The crates that `BRANT_BUNDLE` names: `none`, a list with commas, or all of them.
fn chosen(root: &Path) -> Result<Vec<Crate>> {
    println!("cargo::rerun-if-env-changed=BRANT_BUNDLE");
    let wanted = env::var("BRANT_BUNDLE").unwrap_or_default();
    if !is_bundling() {
        return Ok(Vec::new());
    }
    for input in GROUPS.into_iter().chain(["shared", "sdk", "Cargo.toml", "Cargo.lock"]) {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    let mut crates = Vec::new();
    for entry in GROUPS.iter().filter_map(|group| fs::read_dir(root.join(group)).ok()).flatten() {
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
        let profile = if env::var("PROFILE")? == "debug" { "debug" } else { "release" };
        Ok(Self { dir: parent.join("plugins"), profile, target, link_arguments: Vec::new() })
    }

    fn build(&self, workspace: &Path, crates: &[Crate]) -> Result<()> {
        if crates.is_empty() {
            return Ok(());
        }
        let mut cargo = Command::new(env::var("CARGO")?);
        // Dependencies' build scripts would take what cargo tells this one for their own.
        for (name, _) in env::vars_os() {
            let prefixes = ["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
            if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        cargo.current_dir(workspace).env("CARGO_TARGET_DIR", &self.dir).env("CARGO_BUILD_BUILD_DIR", &self.dir);
        cargo.args(["build", "--profile", if self.profile == "debug" { "dev" } else { self.profile }]);
        // Unlike the host, plugins do real work.
        cargo.args(["--config", r#"profile.release.opt-level="s""#]);
        if !self.link_arguments.is_empty() {
            let flags = Vec::from_iter(self.link_arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
            cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        }
        cargo.args(self.target.iter().map(|triple| format!("--target={triple}")));
        cargo.args(crates.iter().map(|plugin| format!("--package=brant-{}", plugin.name)));
        if cargo.stdout(io::stderr()).status()?.success() {
            Ok(())
        } else {
            Err("the builtin plugins did not build; BRANT_BUNDLE=none builds the host alone".into())
        }
    }

    fn library(&self, plugin: &Crate) -> Result<PathBuf> {
        let stem = format!("brant_{}", plugin.name.replace('-', "_"));
        let file = match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
            "windows" => format!("{stem}.dll"),
            "macos" => format!("lib{stem}.dylib"),
            _ => format!("lib{stem}.so"),
        };
        Ok(self.dir.join(self.target.as_deref().unwrap_or_default()).join(self.profile).join(file))
    }
}
