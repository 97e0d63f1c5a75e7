//! Confinement on Linux: Landlock for files and signals, and a seccomp filter for what Landlock does not see.

mod cell;
mod filter;
mod landlock_rules;
mod method;

use std::fs;

use brant_sdk::{Context, Error, Result};
use rustix::thread::{CapabilitySet, CapabilitySets};

pub use self::cell::Cell;
pub use self::method::Method;
use super::Confinement;

pub fn available() -> Result<()> {
    if landlock_rules::version() == 0 {
        return Err(Error::denied(
            "this system cannot confine a process, which takes Linux 5.13 with `landlock` in the boot option `lsm`",
        ));
    }
    filter::architecture().map(drop)
}

pub fn enter(confinement: &Confinement, descriptors: &[u32]) -> Result<()> {
    available()?;
    close_all_but(descriptors).context("cannot close inherited descriptors")?;
    // root keeps only the right to ignore permission bits, which it needs in a workspace that another user owns.
    keep_capabilities(CapabilitySet::DAC_OVERRIDE).context("cannot give up capabilities")?;
    landlock_rules::confine(confinement)?;
    filter::install_for_plugin(confinement.network).context("seccomp")
}

/// Runs the part of the sandbox that `flag` asks for, if it asks for one.
pub fn serve_cell(flag: &str) -> Option<Result<()>> {
    (flag == cell::FLAG).then(cell::serve)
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

fn keep_capabilities_for_tools() -> Result<()> {
    let over_files = CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    let kept = if rustix::process::geteuid().is_root() { over_files } else { CapabilitySet::empty() };
    keep_capabilities(kept).context("cannot give up capabilities")
}
