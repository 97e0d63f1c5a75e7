//! Names, permissions and links, as each system has them.

pub use self::system::*;

#[cfg(unix)]
mod system {
    use std::ffi::OsStr;
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
    use std::path::{Path, PathBuf};

    pub fn path(bytes: &[u8]) -> PathBuf {
        OsStr::from_bytes(bytes).into()
    }

    pub fn bytes(path: &Path) -> Vec<u8> {
        path.as_os_str().as_bytes().into()
    }

    /// Whether it only passes on what is written to it, as a terminal, a pipe or a setting of the kernel does.
    pub fn holds_nothing(path: &Path, meta: &Metadata) -> bool {
        let kind = meta.file_type();
        kind.is_char_device()
            || kind.is_fifo()
            || kind.is_socket()
            || path.starts_with("/proc")
            || path.starts_with("/sys")
    }

    pub fn mode(meta: &Metadata) -> u32 {
        meta.mode() & 0o7777
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(mode))
    }

    /// The second of the last change, and more numbers that move with any change.
    pub fn marks(meta: &Metadata) -> [i64; 6] {
        [meta.ctime(), meta.ctime_nsec(), meta.mtime(), meta.mtime_nsec(), meta.ino().cast_signed(), meta.mode().into()]
    }

    /// Opens what was a plain file a moment ago. If it has become a link or a pipe, it is not followed or waited for.
    pub fn open(path: &Path) -> io::Result<File> {
        File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
    }

    pub fn link(target: &Path, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }
}

#[cfg(windows)]
mod system {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::os::windows::fs::MetadataExt;
    use std::path::{Path, PathBuf};

    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;

    pub fn path(bytes: &[u8]) -> PathBuf {
        String::from_utf8_lossy(bytes).replace('/', "\\").into()
    }

    pub fn bytes(path: &Path) -> Vec<u8> {
        path.to_string_lossy().replace('\\', "/").into()
    }

    pub fn holds_nothing(_path: &Path, _meta: &Metadata) -> bool {
        false
    }

    pub fn mode(meta: &Metadata) -> u32 {
        if meta.permissions().readonly() { 0o444 } else { 0o644 }
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        let mut permissions = fs::metadata(path)?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        fs::set_permissions(path, permissions)
    }

    pub fn marks(meta: &Metadata) -> [i64; 4] {
        let written = meta.last_write_time().cast_signed();
        let second = written / 10_000_000 - SECONDS_FROM_1601_TO_1970;
        [second, written, meta.creation_time().cast_signed(), meta.file_attributes().into()]
    }

    pub fn open(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn link(target: &Path, path: &Path) -> io::Result<()> {
        std::os::windows::fs::symlink_file(target, path)
    }
}
