//! Writing a file so that a failure loses nothing.

#[cfg(unix)]
mod attributes;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use brant_sdk::{Context, Result};
use tempfile::{NamedTempFile, PersistError};

const TIME_FOR_READERS: Duration = Duration::from_secs(2);

/// Held from reading a file to saving it, so that no session in this process saves over another's change.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Replaces a file whole or not at all, and makes its folder if need be.
///
/// A symbolic link stays a link and an existing file keeps its permissions. A new file is its owner's alone.
pub fn write_atomic(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_atomic_with(path, |file| file.write_all(contents.as_ref()))
}

/// The same for contents that `fill` writes.
pub fn write_atomic_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = follow_links(&std::path::absolute(path)?)?;
        let folder = target.parent().unwrap_or(&target);
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        fill(file.as_file_mut())?;
        if let Ok(old) = fs::metadata(&target) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        move_into_place(file, &target)
    };
    write().context(format_args!("cannot write {}", path.display()))
}

/// Renames `draft` to `path`.
pub fn move_into_place(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    let mut draft = Some(draft);
    when_free(|| match draft.take().map(|draft| draft.persist(path)) {
        Some(Err(PersistError { error, file })) => {
            draft = Some(file);
            Err(error)
        }
        _ => Ok(()),
    })
}

/// Windows refuses a rename while a reader or a virus scanner has a file open, so there it is tried for a while.
pub fn when_free(mut rename: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let began = Instant::now();
    loop {
        let Err(error) = rename() else { return Ok(()) };
        let is_busy =
            error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION);
        if !cfg!(windows) || !is_busy || began.elapsed() > TIME_FOR_READERS {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether `name` is that of a file which [`write_atomic`] has yet to move into place.
pub fn is_draft(name: &std::ffi::OsStr) -> bool {
    let random_part = name.to_str().and_then(|name| name.strip_prefix(".tmp"));
    random_part.is_some_and(|part| part.len() == 6 && part.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..40 {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Creates a user's file with its folders, or replaces its content. Unlike [`write_atomic`] it keeps the file's owner,
/// hard links and attributes, and writes in place where a rename would lose them.
pub fn save(path: &Path, content: &[u8]) -> Result<()> {
    let saved = follow_links(path).and_then(|target| match target.symlink_metadata() {
        Ok(metadata) if metadata.is_file() => replace(&target, content),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(_) => create(&target, content),
    });
    saved.context(format_args!("cannot write {}", path.display()))
}

fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let written = File::create_new(path)?.write_all(content);
    written.inspect_err(|_| drop(fs::remove_file(path)))
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    // A rename would succeed on a read-only file, so the right to write it is tested first.
    let mut file = File::options().read(true).write(true).open(path)?;
    if let Some(mut twin) = twin(path, &file) {
        twin.as_file_mut().write_all(content)?;
        twin.as_file().sync_data()?;
        // This fails where the file is a mount point, as is common in containers.
        if twin.persist(path).is_ok() {
            return Ok(());
        }
    }
    overwrite(&mut file, content)
}

/// An empty file that could take the place of `file` unnoticed, if there can be one.
#[cfg(unix)]
fn twin(path: &Path, file: &File) -> Option<NamedTempFile> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let metadata = file.metadata().ok().filter(|metadata| metadata.nlink() == 1)?;
    let twin = NamedTempFile::new_in(path.parent()?).ok()?;
    fchown(twin.as_file(), Some(metadata.uid()), Some(metadata.gid())).ok()?;
    twin.as_file().set_permissions(metadata.permissions()).ok()?;
    attributes::copy(file, twin.as_file()).then_some(twin)
}

/// A new file would lose the old one's access control list and links.
#[cfg(not(unix))]
fn twin(_path: &Path, _file: &File) -> Option<NamedTempFile> {
    None
}

/// Writes in place, and puts the old content back if that fails.
fn overwrite(file: &mut File, content: &[u8]) -> io::Result<()> {
    let length = file.metadata()?.len();
    let mut old = Vec::new();
    Read::by_ref(file).take(content.len() as u64).read_to_end(&mut old)?;
    let write_at = |mut file: &File, at: usize, bytes: &[u8]| {
        file.seek(SeekFrom::Start(at as u64))?;
        file.write_all(bytes)
    };
    // The part that needs new space goes first: a full disk then stops us before anything is overwritten.
    let (overlap, growth) = content.split_at(old.len());
    let written = write_at(file, overlap.len(), growth).and_then(|()| write_at(file, 0, overlap));
    let written = written.and_then(|()| file.sync_data()).and_then(|()| file.set_len(content.len() as u64));
    written.inspect_err(|_| drop(file.set_len(length).and_then(|()| write_at(file, 0, &old))))
}
