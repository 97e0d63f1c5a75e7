//! Confinement on Linux: Landlock for files and signals, and a seccomp filter for what Landlock does not see.

pub mod cell;
mod filter;

use std::fs;
use std::path::{Path, PathBuf};

use brant_sdk::{Context, Error, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::{Confinement, resolve};

/// Before this version, Landlock lets any file be truncated.
const OLDEST: ABI = ABI::V3;
/// The latest version whose rights we have weighed.
const NEWEST: ABI = ABI::V9;

/// What any program needs in order to start.
const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
];

pub fn available() -> Result<()> {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if required.handle_access(AccessFs::from_all(OLDEST)).is_err() {
        return Err(Error::denied("this system cannot confine a process, which takes Linux 6.2 with Landlock on"));
    }
    filter::architecture().map(drop)
}

pub fn enter(confinement: &Confinement, descriptors: &[u32]) -> Result<()> {
    available()?;
    close_all_but(descriptors).context("cannot close inherited descriptors")?;
    // root keeps only the right to ignore permission bits, which it needs in a workspace that another user owns.
    keep_capabilities(CapabilitySet::DAC_OVERRIDE).context("cannot give up capabilities")?;
    restrict(confinement).context("Landlock")?;
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let signals_are_scoped = required.scope(Scope::Signal).is_ok();
    filter::install(confinement.network, signals_are_scoped).context("seccomp")
}

fn restrict(confinement: &Confinement) -> Result<(), landlock::RulesetError> {
    let read = AccessFs::from_read(NEWEST);
    let never = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev | AccessFs::ResolveUnix;
    let write = AccessFs::from_all(NEWEST) & !never;
    let hidden: Vec<_> = confinement.hidden.iter().map(|path| resolve(path)).collect();

    let mut grants = Vec::new();
    let readable = SYSTEM.iter().map(Path::new).chain(confinement.readable.iter().map(PathBuf::as_path));
    for path in readable {
        grant(resolve(path), read, &hidden, &mut grants);
    }
    for path in &confinement.writable {
        grant(resolve(path), write, &hidden, &mut grants);
    }
    grants.push(("/dev/null".into(), write));

    // What the kernel has beyond `OLDEST` is used, and what it lacks is left to the filter.
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?;
    let rules = grants.iter().flat_map(|(path, access)| path_beneath_rules([path], *access));
    ruleset.create()?.add_rules(rules)?.restrict_self().map(drop)
}

/// Landlock can only allow, so a folder with something hidden in it is granted piece by piece.
fn grant(
    path: PathBuf,
    access: BitFlags<AccessFs>,
    hidden: &[PathBuf],
    grants: &mut Vec<(PathBuf, BitFlags<AccessFs>)>,
) {
    if hidden.contains(&path) {
        return;
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
        return grants.push((path, access));
    }
    for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
        // A rule on a link would open what the link points at.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            grant(entry.path(), access, hidden, grants);
        }
    }
    grants.push((path, AccessFs::ReadDir.into()));
}

/// A descriptor that is already open is not subject to the rules.
#[allow(unsafe_code, reason = "the descriptors were inherited, and have no Rust owner")]
fn close_all_but(descriptors: &[u32]) -> std::io::Result<()> {
    let names = fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let open: Vec<u32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2 && !descriptors.contains(descriptor)) {
        // SAFETY: the caller has named every descriptor that it uses. That of the listing is closed already, and
        // with one thread nothing has taken its number.
        unsafe { libc::close(descriptor.cast_signed()) };
    }
    Ok(())
}

/// Gives up all others.
fn keep_capabilities(wanted: CapabilitySet) -> std::io::Result<()> {
    let kept = rustix::thread::capabilities(None)?.permitted & wanted;
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
