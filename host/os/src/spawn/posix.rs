//! `posix_spawn`. The standard library's `Command` can start a session or pass extra descriptors only by forking,
//! which takes longer the more memory the host holds.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_short};
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter};
use std::iter;
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use libc::{posix_spawn_file_actions_t, posix_spawnattr_t};
use rustix::process::Pid;

use super::Plan;

/// `POSIX_SPAWN_SETSID`, and `POSIX_SPAWN_CLOEXEC_DEFAULT`: there a pipe cannot be made close-on-exec in one step, so
/// children that start side by side would inherit each other's.
#[cfg(target_vendor = "apple")]
const APART: c_short = 0x0400 | 0x4000;
#[cfg(not(target_vendor = "apple"))]
const APART: c_short = libc::POSIX_SPAWN_SETSID as c_short;

const RESET_SIGNALS: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGPIPE, libc::SIGTERM, libc::SIGCHLD];

/// The functions by which `posix_spawn` sets the child's folder. They came with glibc 2.29, musl 1.1.24 and macOS 10.15,
/// and linking to them would keep us from starting on anything older.
struct ChangeFolder {
    by_path: unsafe extern "C" fn(*mut posix_spawn_file_actions_t, *const c_char) -> c_int,
    by_descriptor: unsafe extern "C" fn(*mut posix_spawn_file_actions_t, c_int) -> c_int,
}

static CHANGE_FOLDER: LazyLock<Option<ChangeFolder>> = LazyLock::new(|| {
    // SAFETY: the fields have the types that the manual gives these functions.
    unsafe {
        Some(ChangeFolder {
            by_path: find(c"posix_spawn_file_actions_addchdir_np")?,
            by_descriptor: find(c"posix_spawn_file_actions_addfchdir_np")?,
        })
    }
});

/// Starts `plan` as the leader of a new session.
pub fn spawn(plan: Plan<'_>) -> io::Result<Pid> {
    let Some(change_folder) = &*CHANGE_FOLDER else { return fork(plan) };
    let args = iter::once(plan.program.as_os_str()).chain(plan.args.iter().map(OsStr::new));
    let args = args.map(|arg| c_string(arg.as_bytes())).collect::<io::Result<Vec<_>>>()?;
    let env = plan.env.iter().map(|(name, value)| c_string([name.as_bytes(), b"=", value.as_bytes()].concat()));
    let env = env.collect::<io::Result<Vec<_>>>()?;
    let dir = c_string(plan.dir.as_os_str().as_bytes())?;
    let deleted = if plan.dir.is_dir() { None } else { Some(deleted_folder(&plan.dir)?) };
    let terminal = plan.terminal.map(|device| c_string(device.as_os_str().as_bytes())).transpose()?;
    let pipes = above_targets(plan.inputs, plan.outputs)?;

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
            Some(folder) => (change_folder.by_descriptor)(actions, folder.as_raw_fd()),
            None => (change_folder.by_path)(actions, dir.as_ptr()),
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

/// The same by forking, where `posix_spawn` cannot set the folder.
fn fork(plan: Plan<'_>) -> io::Result<Pid> {
    let folder = if plan.dir.is_dir() { File::open(&plan.dir)? } else { deleted_folder(&plan.dir)? };
    let terminal = plan.terminal.map(|device| c_string(device.as_os_str().as_bytes())).transpose()?;
    let pipes = above_targets(plan.inputs, plan.outputs)?;
    // Keeps the numbers that the pipes will take, lest `Command` report failures through one of them.
    let take = |(target, pipe): &(c_int, OwnedFd)| rustix::io::fcntl_dupfd_cloexec(pipe, *target);
    let _taken = pipes.iter().map(take).collect::<Result<Vec<_>, _>>()?;
    let mut command = Command::new(&plan.program);
    command
        .args(plan.args)
        .env_clear()
        .envs(&plan.env)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let prepare = move || {
        rustix::process::setsid()?;
        rustix::process::fchdir(&folder)?;
        // SAFETY: these change only the child's own descriptors and signals.
        unsafe {
            for (target, pipe) in &pipes {
                succeeded(libc::dup2(pipe.as_raw_fd(), *target))?;
            }
            if let Some(device) = &terminal {
                succeeded(libc::dup2(succeeded(libc::open(device.as_ptr(), libc::O_RDWR | libc::O_CLOEXEC))?, 0))?;
            }
            for signal in RESET_SIGNALS {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls, which are safe between fork and exec.
    Ok(Pid::from_child(&unsafe { command.pre_exec(prepare) }.spawn()?))
}

/// A function of the C library, if this version has it.
///
/// # Safety
/// `Function` is its type.
unsafe fn find<Function>(name: &CStr) -> Option<Function> {
    // SAFETY: the name ends in NUL, and the caller vouches for the type.
    unsafe { NonNull::new(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())).map(|it| mem::transmute_copy(&it)) }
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
        for signal in RESET_SIGNALS {
            libc::sigaddset(signals, signal);
        }
        check(libc::posix_spawnattr_setsigdefault(attributes, signals))?;
        let flags = (libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF) as c_short | APART;
        check(libc::posix_spawnattr_setflags(attributes, flags))
    }
}

/// Renumbers pipes, so that putting one in place cannot overwrite another.
fn above_targets(inputs: Vec<(u32, PipeReader)>, outputs: Vec<(u32, PipeWriter)>) -> io::Result<Vec<(c_int, OwnedFd)>> {
    let inputs = inputs.into_iter().map(|(target, pipe)| (target.cast_signed(), pipe.into()));
    let outputs = outputs.into_iter().map(|(target, pipe)| (target.cast_signed(), pipe.into()));
    let mut pipes: Vec<(c_int, OwnedFd)> = inputs.chain(outputs).collect();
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

fn succeeded(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
