//! `posix_spawn`. The standard library's `Command` can start a session or pass extra descriptors only by forking,
//! which takes longer the more memory the host holds.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int, c_short};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{io, iter, ptr};

use libc::{posix_spawn_file_actions_t, posix_spawnattr_t};
use rustix::process::Pid;

use super::Plan;

#[cfg(target_vendor = "apple")]
const SET_SESSION: c_short = 0x0400;
#[cfg(not(target_vendor = "apple"))]
const SET_SESSION: c_short = libc::POSIX_SPAWN_SETSID as c_short;

unsafe extern "C" {
    /// In glibc 2.29, musl 1.1.24 and macOS 10.15.
    fn posix_spawn_file_actions_addchdir_np(actions: *mut posix_spawn_file_actions_t, path: *const c_char) -> c_int;
    fn posix_spawn_file_actions_addfchdir_np(actions: *mut posix_spawn_file_actions_t, folder: c_int) -> c_int;
}

/// Starts `plan` as the leader of a new session.
pub fn spawn(plan: Plan<'_>) -> io::Result<Pid> {
    let args = iter::once(plan.program.as_os_str()).chain(plan.args.iter().map(OsStr::new));
    let args = args.map(|arg| c_string(arg.as_bytes())).collect::<io::Result<Vec<_>>>()?;
    let env = plan.env.iter().map(|(name, value)| c_string([name.as_bytes(), b"=", value.as_bytes()].concat()));
    let env = env.collect::<io::Result<Vec<_>>>()?;
    let dir = c_string(plan.dir.as_os_str().as_bytes())?;
    let deleted = if plan.dir.is_dir() { None } else { Some(deleted_folder(&plan.dir)?) };
    let terminal = plan.terminal.map(|device| c_string(device.as_os_str().as_bytes())).transpose()?;
    let inputs = plan.inputs.into_iter().map(|(target, pipe)| (target.cast_signed(), pipe.into()));
    let outputs = plan.outputs.into_iter().map(|(target, pipe)| (target.cast_signed(), pipe.into()));
    let pipes = above_targets(inputs.chain(outputs).collect())?;

    let mut actions = MaybeUninit::uninit();
    let mut attributes = MaybeUninit::uninit();
    let mut pid = 0;
    let actions = actions.as_mut_ptr();
    let attributes = attributes.as_mut_ptr();
    // SAFETY: each object is initialised before use, stays in place, and is destroyed once by its guard. The strings
    // and null-ended lists outlive the call.
    unsafe {
        check(libc::posix_spawn_file_actions_init(actions))?;
        let _actions = Destroy(actions, libc::posix_spawn_file_actions_destroy);
        check(libc::posix_spawnattr_init(attributes))?;
        let _attributes = Destroy(attributes, libc::posix_spawnattr_destroy);
        check(match &deleted {
            Some(folder) => posix_spawn_file_actions_addfchdir_np(actions, folder.as_raw_fd()),
            None => posix_spawn_file_actions_addchdir_np(actions, dir.as_ptr()),
        })?;
        for (pipe, target) in pipes.iter().map(|(target, pipe)| (pipe.as_raw_fd(), *target)) {
            check(libc::posix_spawn_file_actions_adddup2(actions, pipe, target))?;
        }
        for unused in (0..=2).filter(|standard| pipes.iter().all(|(target, _)| target != standard)) {
            check(libc::posix_spawn_file_actions_addopen(actions, unused, c"/dev/null".as_ptr(), libc::O_RDWR, 0))?;
        }
        // The first terminal that the leader of a session opens becomes that session's own.
        if let Some(device) = &terminal {
            check(libc::posix_spawn_file_actions_addopen(actions, 0, device.as_ptr(), libc::O_RDWR, 0))?;
        }
        start_afresh(attributes)?;
        let argv = pointers(&args);
        let envp = pointers(&env);
        check(libc::posix_spawn(&raw mut pid, args[0].as_ptr(), actions, attributes, argv.as_ptr(), envp.as_ptr()))?;
    }
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("the system gave no process id"))
}

/// A folder that is deleted as `missing` is, and as deep. A child starts there as if it had been there at the time:
/// in any folder that exists, its `rm -r *` or its output would land in the wrong place.
fn deleted_folder(missing: &Path) -> io::Result<File> {
    let existing = missing.ancestors().find(|folder| folder.is_dir()).unwrap_or(missing);
    let top = tempfile::tempdir_in(existing).or_else(|_| tempfile::tempdir())?;
    let below: PathBuf = missing.components().skip(existing.components().count() + 1).collect();
    let folder = top.path().join(below);
    fs::create_dir_all(&folder)?;
    let handle = File::open(folder)?;
    top.close()?;
    Ok(handle)
}

/// Asks for a new session, and for none of the signals that we block or ignore to stay so.
///
/// # Safety
/// `attributes` is initialised.
unsafe fn start_afresh(attributes: *mut posix_spawnattr_t) -> io::Result<()> {
    let mut signals = MaybeUninit::uninit();
    let signals = signals.as_mut_ptr();
    // SAFETY: `sigemptyset` initialises the set, and the attributes copy it.
    unsafe {
        libc::sigemptyset(signals);
        check(libc::posix_spawnattr_setsigmask(attributes, signals))?;
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGPIPE, libc::SIGTERM, libc::SIGCHLD] {
            libc::sigaddset(signals, signal);
        }
        check(libc::posix_spawnattr_setsigdefault(attributes, signals))?;
        let flags = (libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF) as c_short | SET_SESSION;
        check(libc::posix_spawnattr_setflags(attributes, flags))
    }
}

/// Renumbers pipes, so that putting one in place cannot overwrite another.
fn above_targets(mut pipes: Vec<(c_int, OwnedFd)>) -> io::Result<Vec<(c_int, OwnedFd)>> {
    let highest = pipes.iter().map(|(target, _)| *target).fold(2, c_int::max);
    for (_, pipe) in pipes.iter_mut().filter(|(_, pipe)| pipe.as_raw_fd() <= highest) {
        *pipe = rustix::io::fcntl_dupfd_cloexec(&*pipe, highest + 1)?;
    }
    Ok(pipes)
}

struct Destroy<T>(*mut T, unsafe extern "C" fn(*mut T) -> c_int);

impl<T> Drop for Destroy<T> {
    fn drop(&mut self) {
        // SAFETY: it is made only from an initialised object and that object's destructor.
        unsafe { (self.1)(self.0) };
    }
}

fn c_string(bytes: impl Into<Vec<u8>>) -> io::Result<CString> {
    CString::new(bytes).map_err(|_| io::Error::other("an argument or variable holds a NUL character"))
}

fn pointers(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

fn check(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
