//! Names, permissions and links.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

/// Whether a locked file can be removed so that [`is_removed`] tells the next holder.
pub const TELLS_REMOVED: bool = true;

/// The path that git or an archive spells with these bytes.
pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The same name for git to read back, whose separator is a slash on every system.
pub fn argument_of(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).into()
}

/// The reverse of [`path_of`].
pub fn bytes_of(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().into()
}

/// Whether it only passes on what is written to it, as a terminal, a pipe or a setting of the kernel does.
pub fn holds_nothing(path: &Path, meta: &Metadata) -> bool {
    let kind = meta.file_type();
    kind.is_char_device() || kind.is_fifo() || kind.is_socket() || path.starts_with("/proc") || path.starts_with("/sys")
}

/// The permission bits.
pub fn mode(meta: &Metadata) -> u32 {
    meta.mode() & 0o7777
}

pub fn is_executable(meta: &Metadata) -> bool {
    meta.mode() & 0o100 != 0
}

/// Makes a file that everyone may read, or empties the one that is there.
pub fn create_public(path: &Path, is_executable: bool) -> io::Result<File> {
    options_with_mode(if is_executable { 0o755 } else { 0o644 }).write(true).create(true).truncate(true).open(path)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn set_mode_of(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Options that give `mode` to a file that they create.
pub fn options_with_mode(mode: u32) -> OpenOptions {
    let mut options = File::options();
    options.mode(mode);
    options
}

pub fn folder_with_mode(mode: u32) -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(mode);
    builder
}

/// Has `options` refuse a link, and not wait for the other end of a pipe.
pub fn only_plain(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
}

/// Has `options` open a file for adding to its end, and for locking.
pub fn appending(options: &mut OpenOptions) -> &mut OpenOptions {
    options.append(true)
}

/// The second of the last change, and more numbers that move with any change.
pub fn marks(meta: &Metadata) -> [i64; 6] {
    [meta.ctime(), meta.ctime_nsec(), meta.mtime(), meta.mtime_nsec(), meta.ino().cast_signed(), meta.mode().into()]
}

/// Text that changes with every write to a file. Unlike the time of modification, that of change cannot be set.
pub fn fingerprint(meta: &Metadata) -> Option<String> {
    Some(format!("{:x}-{:x}-{:x}-{:x}.{:x}", meta.dev(), meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
}

pub fn is_same(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

pub fn is_removed(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() == 0)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Swaps two names in one step. Not every file system can.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}
