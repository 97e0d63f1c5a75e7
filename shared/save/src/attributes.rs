//! Giving a new file the extended attributes and the access control list of the one that it replaces.

use std::collections::BTreeMap;
use std::fs::File;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
use rustix::io::{Errno, Result};

/// As much as Linux allows for one value, and for all names.
const MAX_BYTES: usize = 64 << 10;
/// macOS notes here which app made a file, and lets nobody else write it.
const PROVENANCE: &[u8] = b"com.apple.provenance";

/// Whether `new` now has just what `old` has.
pub fn copy(old: &File, new: &File) -> bool {
    let copied = || {
        let wanted = read(old)?;
        // These are the kernel's to give, and some vouch for the old content.
        for (name, value) in wanted.iter().filter(|(name, _)| !name.starts_with(b"security.")) {
            fsetxattr(new, name.as_slice(), value, XattrFlags::empty())?;
        }
        #[cfg(target_os = "macos")]
        copy_access_list(old, new)?;
        Result::Ok(read(new)? == wanted)
    };
    copied().unwrap_or(false)
}

/// On Linux, the access control list is among them.
fn read(file: &File) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let names = match whole(|buffer| flistxattr(file, buffer)) {
        Err(Errno::NOTSUP) => Vec::new(),
        names => names?,
    };
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty() && *name != PROVENANCE);
    names.map(|name| Ok((name.into(), whole(|buffer| fgetxattr(file, name, buffer))?))).collect()
}

/// Fails on more than [`MAX_BYTES`].
fn whole(fill: impl Fn(&mut [u8]) -> Result<usize>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; MAX_BYTES];
    let length = fill(&mut bytes)?;
    Ok(bytes[..length].into())
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn copy_access_list(old: &File, new: &File) -> Result<()> {
    use rustix::fs::{CopyfileFlags, copyfile_state_alloc, copyfile_state_free, fcopyfile};

    let state = copyfile_state_alloc()?;
    // SAFETY: the state has just been allocated, and is freed once, after its only use.
    unsafe {
        let copied = fcopyfile(old, new, state, CopyfileFlags::ACL);
        copyfile_state_free(state).and(copied)
    }
}
