//! The layers as mounts, over a file system that is read-only but for them.
#![allow(unsafe_code, reason = "the calls that mount have no safe interface")]

use std::ffi::{CStr, CString, c_int, c_ulong};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use brant_sdk::path::RealPath;
use brant_sdk::{Context, Result};
use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_RDONLY, MS_NODEV, MS_NOEXEC, MS_NOSUID};
use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags};

use super::check;
use crate::confine::layers::{Access, Layer};

/// No disk is among them, through which root could read what is hidden.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

pub struct View {
    /// The layers that protect or hide something.
    guards: Vec<Layer>,
}

impl View {
    pub fn build(layers: &[Layer]) -> Result<Self> {
        let root = Path::new("/");
        mount(c"none", root, libc::MS_REC | libc::MS_PRIVATE, c"").context("cannot mount")?;
        // What is to be opened up is copied before anything covers it.
        let source = |Layer { path, access }: &Layer| {
            let attributes = if *access == Access::Shown { MOUNT_ATTR_RDONLY } else { 0 };
            access.is_grant().then(|| copy(&path.real_path()?, attributes)).transpose().context(path.display())
        };
        let sources = layers.iter().map(source).collect::<Result<Vec<_>>>()?;
        if !layers.iter().any(|layer| layer.path == root && layer.access == Access::Write) {
            set(libc::AT_FDCWD, c"/", libc::AT_RECURSIVE, MOUNT_ATTR_RDONLY).context("cannot make / read-only")?;
        }
        devices().context("cannot mount /dev")?;
        let flags = libc::MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
        mount(c"proc", "/proc".as_ref(), flags, c"").context("cannot mount /proc")?;

        let mut unsealed = vec![Path::new("/dev")];
        for (layer @ Layer { path, access }, source) in layers.iter().zip(sources).filter(|(it, _)| it.path != root) {
            let holds_more = || layers.iter().any(|it| it.path != *path && it.path.starts_with(path));
            let laid = match source {
                Some(source) => place(&source, path),
                None if *access == Access::Hidden && holds_more() => {
                    unsealed.push(path);
                    empty_folder(path, c"mode=111")
                }
                None => cover(layer),
            };
            laid.context(format_args!("cannot mount {}", path.display()))?;
        }
        for path in unsealed {
            seal(path).context(path.display())?;
        }
        Ok(Self { guards: layers.iter().filter(|layer| !layer.access.is_grant()).cloned().collect() })
    }

    /// Nothing is uncovered but a placeholder that has been put to use.
    pub fn update(&mut self, layers: &[Layer]) -> Result<()> {
        for filled in self.guards.extract_if(.., |it| it.access == Access::Vacant && !layers.contains(it)) {
            let path = c_path(&filled.path)?;
            // SAFETY: the string outlives the call. It fails only if the mount went with its folder.
            unsafe { libc::umount2(path.as_ptr(), libc::MNT_DETACH | libc::UMOUNT_NOFOLLOW) };
        }
        let wanted: Vec<_> = layers.iter().filter(|layer| !layer.access.is_grant()).cloned().collect();
        for layer in wanted.iter().filter(|layer| !self.guards.contains(layer) || is_bare(&layer.path)) {
            cover_if_present(layer)?;
        }
        self.guards = wanted;
        Ok(())
    }

    /// Covers again what has lost its mount.
    pub fn mend(&self) -> Result<()> {
        self.guards.iter().filter(|guard| is_bare(&guard.path)).try_for_each(cover_if_present)
    }
}

fn devices() -> io::Result<()> {
    let present = DEVICES.iter().map(Path::new).filter(|path| path.exists());
    let nodes = present.map(|path| Ok((copy(path, MOUNT_ATTR_RDONLY)?, path))).collect::<io::Result<Vec<_>>>()?;
    empty_folder("/dev".as_ref(), c"mode=755")?;
    for (node, path) in &nodes {
        place(node, path)?;
    }
    for (link, target) in &DEVICE_LINKS {
        std::os::unix::fs::symlink(target, link)?;
    }
    fs::create_dir("/dev/pts")?;
    fs::create_dir("/dev/shm")?;
    mount(c"devpts", "/dev/pts".as_ref(), MS_NOSUID | MS_NOEXEC, c"newinstance,ptmxmode=666")?;
    empty_folder("/dev/shm".as_ref(), c"mode=1777")
}

fn cover_if_present(layer: &Layer) -> Result<()> {
    match cover(layer) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        covered => covered.context(format_args!("cannot mount {}", layer.path.display())),
    }
}

fn cover(Layer { path, access }: &Layer) -> io::Result<()> {
    match access {
        Access::Hidden if path.is_dir() => empty_folder(path, c"mode=0").and_then(|()| seal(path)),
        // A device that may not be opened, as an empty file would pass for the real one with root.
        Access::Hidden => attach(&copy("/dev/null".as_ref(), MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV)?, path),
        Access::Vacant => {
            empty_folder(path, c"mode=755")?;
            // Or else `git clean` and `git stash -u` would try to remove the folder, and fail.
            fs::write(path.join(".gitignore"), "*\n")?;
            seal(path)
        }
        Access::Pinned => attach(&copy(path, 0)?, path),
        _ => attach(&copy(path, MOUNT_ATTR_RDONLY)?, path),
    }
}

/// Whether there is something at `path`, with no mount on it.
fn is_bare(path: &Path) -> bool {
    let found = rustix::fs::statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
    found.is_ok_and(|it| !it.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// Attaches `tree`, after making the spot if that lies in one of our empty folders.
fn place(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    if !path.exists() {
        let is_folder = File::from(tree.try_clone()?).metadata()?.is_dir();
        fs::create_dir_all(if is_folder { path } else { path.parent().unwrap_or(path) })?;
        (!is_folder).then(|| File::create_new(path)).transpose()?;
    }
    attach(tree, path)
}

fn empty_folder(path: &Path, options: &CStr) -> io::Result<()> {
    mount(c"tmpfs", path, MS_NOSUID | MS_NODEV, options)
}

/// Makes one mount read-only, and not those beneath it.
fn seal(path: &Path) -> io::Result<()> {
    set(libc::AT_FDCWD, &c_path(path)?, 0, MOUNT_ATTR_RDONLY)
}

fn mount(kind: &CStr, path: &Path, flags: c_ulong, options: &CStr) -> io::Result<()> {
    let path = c_path(path)?;
    // SAFETY: the strings outlive the call.
    check(unsafe { libc::mount(kind.as_ptr(), path.as_ptr(), kind.as_ptr(), flags, options.as_ptr().cast()) }).map(drop)
}

/// A loose copy of what is at `path`, mounts and all. That of a link is the link.
fn copy(path: &Path, attributes: u64) -> io::Result<OwnedFd> {
    let path = c_path(path)?;
    let flags = libc::OPEN_TREE_CLONE as c_int | libc::O_CLOEXEC | libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW;
    // SAFETY: the string outlives the call, which gives a descriptor that nothing else owns.
    let tree = unsafe {
        OwnedFd::from_raw_fd(check(libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags))? as c_int)
    };
    set(tree.as_raw_fd(), c"", libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, attributes)?;
    Ok(tree)
}

fn set(at: c_int, path: &CStr, flags: c_int, attributes: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&change);
    // SAFETY: the string and the structure, whose size this is, outlive the call.
    check(unsafe { libc::syscall(libc::SYS_mount_setattr, at, path.as_ptr(), flags, &raw const change, size) })
        .map(drop)
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    let tree = tree.as_raw_fd();
    let path = c_path(path)?;
    let flags = libc::MOVE_MOUNT_F_EMPTY_PATH;
    // SAFETY: the strings outlive the call.
    let moved =
        unsafe { libc::syscall(libc::SYS_move_mount, tree, c"".as_ptr(), libc::AT_FDCWD, path.as_ptr(), flags) };
    check(moved).map(drop)
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
