//! What a file system allows.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Whether `path` lies on a file system that other machines may share.
///
/// It asks through the C library, for which a test can stand in.
#[allow(unsafe_code)]
pub fn is_on_network(path: &Path) -> bool {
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

/// Whether a library in this folder can be loaded.
#[cfg(target_os = "linux")]
pub fn allows_programs(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|mount| !mount.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
}

#[cfg(target_os = "macos")]
pub fn allows_programs(folder: &Path) -> bool {
    rustix::fs::statfs(folder).is_ok_and(|mount| mount.f_flags & libc::MNT_NOEXEC as u32 == 0)
}

/// A path from which to load `library` where no folder of ours will do. It is good while the file is open.
#[cfg(target_os = "linux")]
pub fn transient_library(library: &[u8]) -> io::Result<(PathBuf, File)> {
    use std::os::fd::AsRawFd;
    let mut file = File::from(rustix::fs::memfd_create("plugin", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(library)?;
    // Under our process id, so that an isolated plugin's process can open it too.
    Ok((Path::new("/proc").join(std::fs::read_link("/proc/self")?).join(format!("fd/{}", file.as_raw_fd())), file))
}

#[cfg(target_os = "macos")]
pub fn transient_library(library: &[u8]) -> io::Result<(PathBuf, File)> {
    let (mut file, path) = tempfile::Builder::new().suffix(".dylib").tempfile()?.keep()?;
    file.write_all(library)?;
    Ok((path, file))
}
