//! Asking after a folder's entries by name, which is cheaper than listing it.

use std::ffi::CStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, Stat, StatFs};

/// What [`marks`](super::files::marks) gives for a file, and its length.
pub type MarksAndLength = ([i64; 6], u64);

pub struct OpenFolder(OwnedFd);

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Whether its own marks are sure to move when a name in it comes or goes. On FAT, FUSE and shares they may not.
    pub fn marks_follow_names(&self) -> bool {
        rustix::fs::fstatfs(&self.0).is_ok_and(|mount| stamps_folders(&mount))
    }

    pub fn own_marks(&self) -> io::Result<MarksAndLength> {
        Ok(marks(&rustix::fs::fstat(&self.0)?))
    }

    /// Those of the entry itself, if it is a link.
    pub fn marks_of(&self, name: &CStr) -> io::Result<MarksAndLength> {
        Ok(marks(&rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }
}

#[allow(clippy::unnecessary_cast, reason = "the types of the fields differ between systems")]
fn marks(stat: &Stat) -> MarksAndLength {
    let marks = [
        stat.st_ctime as i64,
        stat.st_ctime_nsec as i64,
        stat.st_mtime as i64,
        stat.st_mtime_nsec as i64,
        stat.st_ino as i64,
        stat.st_mode as i64,
    ];
    (marks, stat.st_size as u64)
}

#[cfg(target_os = "linux")]
fn stamps_folders(mount: &StatFs) -> bool {
    /// The numbers of statfs(2).
    const KNOWN: [u32; 7] = [
        0xef53,      // ext2, ext3 and ext4
        0x5846_5342, // XFS
        0x9123_683e, // Btrfs
        0x2fc1_2fc1, // ZFS
        0xf2f5_2010, // F2FS
        0x0102_1994, // tmpfs
        0x794c_7630, // overlayfs
    ];
    KNOWN.contains(&(mount.f_type as u32))
}

#[cfg(target_os = "macos")]
fn stamps_folders(mount: &StatFs) -> bool {
    mount.f_fstypename.map(|letter| letter as u8).starts_with(b"apfs\0")
}
