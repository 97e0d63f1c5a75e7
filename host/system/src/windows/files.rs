//! Names, permissions and links. Of a mode only the owner's right to write counts: a new file takes its other rights
//! from its folder, and the user's profile is private.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OPEN_REPARSE_POINT;

pub const TELLS_REMOVED: bool = false;

const OWNER_WRITES: u32 = 0o200;
const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;

pub fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).replace('/', "\\").into()
}

pub fn argument_of(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

pub fn bytes_of(path: &Path) -> Vec<u8> {
    path.to_string_lossy().replace('\\', "/").into()
}

pub fn holds_nothing(_path: &Path, _meta: &Metadata) -> bool {
    false
}

pub fn mode(meta: &Metadata) -> u32 {
    if meta.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn is_executable(_meta: &Metadata) -> bool {
    false
}

pub fn create_public(path: &Path, _is_executable: bool) -> io::Result<File> {
    File::create(path)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(mode & OWNER_WRITES == 0);
    fs::set_permissions(path, permissions)
}

pub fn set_mode_of(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & OWNER_WRITES == 0);
    file.set_permissions(permissions)
}

pub fn options_with_mode(_mode: u32) -> OpenOptions {
    File::options()
}

pub fn folder_with_mode(_mode: u32) -> DirBuilder {
    DirBuilder::new()
}

/// A link is opened itself, and not what it leads to.
pub fn only_plain(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT)
}

/// The right to append alone does not allow a lock.
pub fn appending(options: &mut OpenOptions) -> &mut OpenOptions {
    options.append(true).read(true)
}

pub fn marks(meta: &Metadata) -> [i64; 4] {
    let written = meta.last_write_time().cast_signed();
    let second = written / 10_000_000 - SECONDS_FROM_1601_TO_1970;
    [second, written, meta.creation_time().cast_signed(), meta.file_attributes().into()]
}

/// There is none, as any program can set each of a file's times.
pub fn fingerprint(_meta: &Metadata) -> Option<String> {
    None
}

pub fn is_same(one: &Metadata, other: &Metadata) -> bool {
    one.creation_time() == other.creation_time()
}

pub fn is_removed(_file: &File) -> io::Result<bool> {
    Ok(false)
}

/// It takes Developer Mode, or an administrator.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name("").join(target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

pub fn exchange(_one: &Path, _other: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
