//! Whether a file lies on a file system that other machines may share.
#![allow(unsafe_code)]

use std::path::Path;

#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn holds(path: &Path) -> bool {
    let Ok(path) = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()) else { return false };
    let mut about = std::mem::MaybeUninit::uninit();
    // SAFETY: the path ends in NUL, and `statfs` has filled `about` if it returns 0.
    let about = unsafe { (libc::statfs(path.as_ptr(), about.as_mut_ptr()) == 0).then(|| about.assume_init()) };
    about.is_some_and(|about| is_shared(&about))
}

#[cfg(target_os = "linux")]
fn is_shared(about: &libc::statfs) -> bool {
    /// The numbers of statfs(2).
    const SHARED: [u32; 12] = [
        0x6969,      // NFS
        0x517b,      // SMB
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB2
        0x5346_414f, // AFS
        0x6b41_4653, // kAFS
        0x00c3_6400, // Ceph
        0x0102_1997, // 9P
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x0116_1970, // GFS2
        0x6573_5546, // FUSE, as sshfs and GlusterFS are
    ];
    SHARED.contains(&(about.f_type as u32))
}

#[cfg(target_os = "macos")]
fn is_shared(about: &libc::statfs) -> bool {
    about.f_flags & libc::MNT_LOCAL as u32 == 0
}

/// On Windows, a share has a path that starts with a server's name.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn holds(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.to_string_lossy().starts_with(r"\\?\UNC\"))
}
