//! Distributions: making one from a brand and a release, publishing it, and installing and updating it.

mod bill;
mod check;
pub mod conformance;
mod installation;
mod inventory;
mod linking;
mod own_files;
mod package;
mod packaged;
mod plan;
mod policy_draft;
mod publish;
mod release;
mod tree;
mod zip;

pub use bill::write_plugin_bill;
pub use installation::{Installation, Offer};
pub use inventory::Inventory;
pub use packaged::{Format, Packaged};
pub use plan::{FromIndex, Plan};
pub use policy_draft::PolicyDraft;
pub use publish::{Channel, Publication, is_archive};
pub use release::{Library, Release};
pub use tree::Tree;

use std::env::consts::{ARCH, OS};

use object::{Architecture, BinaryFormat, Object};

/// The version of the host, whatever a brand calls it.
const HOST_VERSION: &str = env!("CARGO_PKG_VERSION");

/// This program's platform, such as `linux-x86_64`.
pub fn platform() -> String {
    format!("{OS}-{ARCH}")
}

/// The platform that a program or library was built for.
pub fn platform_of(code: &[u8]) -> Option<String> {
    let file = object::File::parse(code).ok()?;
    let system = match file.format() {
        BinaryFormat::MachO => "macos",
        BinaryFormat::Pe => "windows",
        _ => "linux",
    };
    let architecture = match file.architecture() {
        Architecture::X86_64 => "x86_64",
        Architecture::Aarch64 => "aarch64",
        Architecture::Riscv64 => "riscv64",
        _ if matches!(ARCH, "x86_64" | "aarch64") => "unknown",
        // As for a plugin that is loaded, the system's loader is then the judge.
        _ => ARCH,
    };
    Some(format!("{system}-{architecture}"))
}

/// The place of the command within a distribution.
fn command_path(name: &str, platform: &str) -> String {
    format!("bin/{name}{}", if is_windows(platform) { ".exe" } else { "" })
}

fn is_windows(platform: &str) -> bool {
    platform.starts_with("windows")
}

pub fn library_extension(platform: &str) -> &'static str {
    match platform.split('-').next() {
        Some("windows") => "dll",
        Some("macos") => "dylib",
        _ => "so",
    }
}
