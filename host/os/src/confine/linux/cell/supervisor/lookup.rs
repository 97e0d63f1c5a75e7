//! Finding what a caller's path leads to. What is judged is always the open handle, by the path that the kernel gives it.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{self, CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::processes::Processes;
use super::rules::Rules;

const MAX_LINKS: usize = 40;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);
/// What the kernel adds to the path of a file that has lost its name.
const DELETED: &[u8] = b" (deleted)";

/// The file system as one caller may use it.
pub struct Files<'a> {
    pub caller: &'a Caller<'a>,
    pub rules: &'a Rules,
    pub processes: &'a Processes,
}

/// A path and the caller's descriptor from which it starts.
pub struct Place {
    pub from: i32,
    pub path: Vec<u8>,
}

pub struct Found {
    pub handle: OwnedFd,
    pub path: PathBuf,
    pub stat: Stat,
    /// Whether it was reached as one of the caller's own descriptors.
    is_held: bool,
}

/// A name in a folder, which may be free.
pub struct Entry {
    pub folder: OwnedFd,
    pub name: OsString,
    pub path: PathBuf,
}

pub enum Target {
    Present(Found),
    Missing(Entry),
}

impl Files<'_> {
    /// The path in an argument, which starts at the caller's folder.
    pub fn place(&self, path: usize) -> Result<Place> {
        Ok(Place { from: libc::AT_FDCWD, path: self.rules.redirect(self.caller.text(path)?) })
    }

    /// A descriptor in an argument, and the path in the next.
    pub fn place_at(&self, from: usize) -> Result<Place> {
        Ok(Place { from: self.caller.int(from), ..self.place(from + 1)? })
    }

    pub fn held(&self, descriptor: i32) -> Result<Found> {
        Found::new(self.caller.handle(descriptor)?, true)
    }

    pub fn find(&self, place: &Place, follows: bool) -> Result<Found> {
        match self.target(place, follows)? {
            Target::Present(found) => Ok(found),
            Target::Missing(_) => Err(Errno::NOENT),
        }
    }

    /// As [`find`](Self::find), with the `AT_` flags of a call.
    pub fn find_with(&self, place: &Place, flags: i32) -> Result<Found> {
        if place.path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
            return self.held(place.from);
        }
        self.find(place, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
    }

    /// The last part of a path, which is not followed, in the folder that the rest leads to.
    pub fn entry(&self, Place { from, path }: &Place) -> Result<Entry> {
        let Some(last) = path.iter().rposition(|byte| *byte != b'/') else {
            return Err(if path.is_empty() { Errno::NOENT } else { Errno::EXIST });
        };
        let start = path[..last].iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
        let folder = self.find(&Place { from: *from, path: [&path[..start], b"."].concat() }, true)?;
        let real = folder.path.join(OsStr::from_bytes(&path[start..=last]));
        Ok(Entry { folder: folder.handle, name: OsStr::from_bytes(&path[start..]).into(), path: real })
    }

    pub fn target(&self, Place { from, path }: &Place, follows: bool) -> Result<Target> {
        if path.is_empty() {
            return Err(Errno::NOENT);
        }
        let start = if path.starts_with(b"/") { root()? } else { self.caller.handle(*from)? };
        let flags = if follows { HANDLE } else { HANDLE | OFlags::NOFOLLOW };
        // The kernel would take `/proc/self` for ours, so it gets only the paths without a link.
        match fs::openat2(&start, path.as_slice(), flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Ok(handle) => Found::new(handle, false).map(Target::Present),
            Err(Errno::LOOP | Errno::NOENT | Errno::NOSYS | Errno::PERM) => self.walk(start, path, follows),
            Err(errno) => Err(errno),
        }
    }

    fn walk(&self, mut here: OwnedFd, path: &[u8], follows: bool) -> Result<Target> {
        let mut ahead = Vec::new();
        push_parts(&mut ahead, path);
        let mut links = 0;
        let mut is_held = false;
        while let Some(name) = ahead.pop() {
            is_held = false;
            let next = match fs::openat(&here, &name, HANDLE | OFlags::NOFOLLOW, Mode::empty()) {
                Err(Errno::NOENT) if ahead.is_empty() => {
                    return Ok(Target::Missing(Entry { path: path_of(&here)?.join(&name), folder: here, name }));
                }
                next => next?,
            };
            if kind(&fs::fstat(&next)?) != FileType::Symlink || (ahead.is_empty() && !follows) {
                here = next;
                continue;
            }
            links += 1;
            if links > MAX_LINKS {
                return Err(Errno::LOOP);
            }
            let folder = path_of(&here)?;
            self.rules.check_follow(&folder.join(&name))?;
            if let Some(owner) = process_of(&folder) {
                // These links lead to open files, whatever their text says.
                self.check_process(owner)?;
                is_held = owner == self.caller.process()?;
                here = fs::openat(&here, &name, HANDLE, Mode::empty())?;
                continue;
            }
            let text = match name.as_bytes() {
                b"self" if folder == Path::new("/proc") => self.caller.process()?.to_string().into_bytes(),
                b"thread-self" if folder == Path::new("/proc") => {
                    format!("{}/task/{}", self.caller.process()?, self.caller.thread).into_bytes()
                }
                _ => fs::readlinkat(&next, "", Vec::new())?.into_bytes(),
            };
            if text.starts_with(b"/") {
                here = root()?;
            }
            push_parts(&mut ahead, &text);
        }
        Found::new(here, is_held).map(Target::Present)
    }

    pub fn check_read(&self, found: &Found) -> Result<()> {
        if found.is_nameless() {
            return if found.is_held { Ok(()) } else { Err(Errno::ACCESS) };
        }
        if let Some(owner) = process_of(&found.path) {
            // We may read the memory of all inside, which they may not.
            return if found.path.ends_with("mem") { Err(Errno::ACCESS) } else { self.check_process(owner) };
        }
        if !found.path.starts_with("/proc") && found.is_in_proc()? {
            return Err(Errno::ACCESS);
        }
        found.names().try_for_each(|path| self.rules.check_read(path, found.kind() == FileType::Directory))
    }

    pub fn check_write(&self, found: &Found) -> Result<()> {
        if found.is_nameless() {
            return self.check_read(found);
        }
        if found.is_in_proc()? {
            return Err(Errno::ROFS);
        }
        found.names().try_for_each(|path| self.rules.check_write(path))
    }

    /// The processes outside seem not to exist, and to a plugin all others do.
    fn check_process(&self, id: u32) -> Result<()> {
        let is_visible =
            if self.rules.is_for_plugin() { id == self.caller.process()? } else { self.processes.is_inside(id) };
        if is_visible { Ok(()) } else { Err(Errno::NOENT) }
    }
}

impl Found {
    fn new(handle: OwnedFd, is_held: bool) -> Result<Self> {
        Ok(Self { path: path_of(&handle)?, stat: fs::fstat(&handle)?, handle, is_held })
    }

    pub fn kind(&self) -> FileType {
        kind(&self.stat)
    }

    /// A path of ours that leads to this very file, whatever has become of its name.
    pub fn link(&self) -> String {
        link_to(&self.handle)
    }

    /// A pipe, a socket or a file in memory.
    fn is_nameless(&self) -> bool {
        let is_in_memory = self.stat.st_nlink == 0 && self.path.as_os_str().as_bytes().starts_with(b"/memfd:");
        !self.path.has_root() || is_in_memory
    }

    /// Also where it is mounted a second time, as containers do. Its files have no blocks, which spares most the question.
    fn is_in_proc(&self) -> Result<bool> {
        Ok(self.stat.st_blocks == 0 && fs::fstatfs(&self.handle)?.f_type == fs::PROC_SUPER_MAGIC)
    }

    /// Its path, and what that was if the file has just been replaced. A name may really end so, and both must pass.
    fn names(&self) -> impl Iterator<Item = &Path> {
        let before = self.path.as_os_str().as_bytes().strip_suffix(DELETED);
        [self.path.as_path()].into_iter().chain(before.map(|path| Path::new(OsStr::from_bytes(path))))
    }
}

fn root() -> Result<OwnedFd> {
    fs::open("/", HANDLE, Mode::empty())
}

fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

fn link_to(handle: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd())
}

fn path_of(handle: &OwnedFd) -> Result<PathBuf> {
    Ok(OsString::from_vec(fs::readlinkat(CWD, link_to(handle), Vec::new())?.into_bytes()).into())
}

/// The process in whose folder of `/proc` a path lies.
fn process_of(path: &Path) -> Option<u32> {
    let name = path.strip_prefix("/proc").ok()?.iter().next()?.as_bytes();
    str::from_utf8(name.strip_suffix(DELETED).unwrap_or(name)).ok()?.parse().ok()
}

/// The first part comes last. A slash at the end asks for a folder, as a further `.` does.
fn push_parts(ahead: &mut Vec<OsString>, path: &[u8]) {
    if path.ends_with(b"/") {
        ahead.push(".".into());
    }
    let parts = path.rsplit(|byte| *byte == b'/').filter(|part| !part.is_empty());
    ahead.extend(parts.map(|part| OsStr::from_bytes(part).into()));
}
