//! The filter for tools that have no namespaces: what they do without, and what goes to the supervisor.

use std::ffi::{c_long, c_ulong};
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use brant_sdk::{Context, Result};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::sock_filter;

use super::super::landlock_rules;
use super::cases::{Cases, Outcome};
use super::{
    ATTRIBUTE_CHANGES, OLDER_ATTRIBUTE_CHANGES, OPENS, PRIORITIES, SHARED_OBJECTS, changing_requests, denied_to_tools,
    signals_by_descriptor,
};
use crate::confine::Setup;

const CHANGES: &[c_long] = &[
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_unlinkat,
    #[cfg(not(target_arch = "riscv64"))]
    libc::SYS_renameat,
    libc::SYS_renameat2,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_utimensat,
];

#[cfg(target_arch = "x86_64")]
const OLDER_CHANGES: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_rename,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CHANGES: &[c_long] = &[];

/// The calls that ask what may be done with a file, each with the argument that says what.
const QUESTIONS: &[(c_long, u8)] = &[
    (libc::SYS_faccessat, 2),
    (libc::SYS_faccessat2, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, 1),
];

/// Their first argument is a process, or 0 for the caller.
const ON_PROCESS: [c_long; 5] = [
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];
const SIGNALS: [c_long; 5] =
    [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];

pub struct HandedOver {
    pub listener: OwnedFd,
    pub calls_can_be_interrupted: bool,
}

pub fn install(setup: &Setup) -> Result<HandedOver> {
    refuse(setup).context("seccomp")?;
    let program = supervised_calls(setup).and_then(Cases::handing_over).context("seccomp")?;
    let handed_over = match listen(&program, libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {
            listen(&program, 0).map(|listener| HandedOver { listener, calls_can_be_interrupted: true })
        }
        listened => listened.map(|listener| HandedOver { listener, calls_can_be_interrupted: false }),
    };
    handed_over.context("seccomp hands calls to one supervisor only, and there may be another")
}

fn refuse(setup: &Setup) -> Outcome {
    let mut deny = denied_to_tools()?;
    // Its flags lie in memory, which a filter cannot read. Programs fall back on `openat`.
    let mut absent = Cases::of(&[libc::SYS_openat2]);
    for call in SHARED_OBJECTS {
        deny.always(*call);
    }
    changing_requests(&mut deny)?;
    deny.when(libc::SYS_pidfd_open, &[(0, Eq, starter())])?;
    deny.when(libc::SYS_socket, &[(0, Eq, libc::AF_NETLINK), (2, Ne, libc::NETLINK_ROUTE)])?;
    if !setup.network {
        // With this flag, sending connects.
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            deny.when(call, &[(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)])?;
        }
    }
    if !landlock_rules::scopes_signals() {
        signals_by_descriptor(&mut deny)?;
        absent.always(libc::SYS_pidfd_send_signal);
    }
    // The supervisor would not heed a program's own rules, so that must not believe that it has any.
    if setup.confinement.is_none() {
        absent.always(libc::SYS_landlock_create_ruleset);
    }
    // The supervisor must be able to read a caller's memory. No other process can, in any case.
    let mut ignored = Cases::default();
    ignored.when(libc::SYS_prctl, &[(0, Eq, libc::PR_SET_DUMPABLE), (1, Eq, 0)])?;

    deny.fail_with(libc::EPERM)?;
    absent.fail_with(libc::ENOSYS)?;
    ignored.fail_with(0)
}

fn supervised_calls(setup: &Setup) -> Outcome<Cases> {
    let mut calls =
        Cases::of(&[CHANGES, OLDER_CHANGES, ATTRIBUTE_CHANGES, OLDER_ATTRIBUTE_CHANGES, PRIORITIES].concat());
    for (call, flags) in OPENS {
        // A handle can neither read nor write, and the kernel lets no supervisor hand one over.
        calls.when(*call, &[(*flags, MaskedEq(libc::O_PATH as u64), 0)])?;
    }
    for (call, what) in QUESTIONS {
        calls.when(*call, &[(*what, MaskedEq(libc::W_OK as u64), libc::W_OK)])?;
    }
    for call in ON_PROCESS {
        calls.when(call, &[(0, Ne, 0)])?;
    }
    for call in SIGNALS {
        // Landlock would let a tool end the starter, which lies in its scope. `kill` can also name it by a group.
        if landlock_rules::scopes_signals() && call != libc::SYS_kill {
            calls.when(call, &[(0, Eq, starter())])?;
        } else {
            calls.always(call);
        }
    }
    if !setup.network {
        calls.when(libc::SYS_socket, &[(0, Eq, libc::AF_INET)])?;
        calls.when(libc::SYS_socket, &[(0, Eq, libc::AF_INET6)])?;
        calls.always(libc::SYS_listen);
        calls.always(libc::SYS_connect);
    }
    Ok(calls)
}

/// The id of the starter, which is the process that installs the filter.
fn starter() -> i32 {
    std::process::id().cast_signed()
}

#[allow(unsafe_code, reason = "seccompiler cannot ask for a listener")]
fn listen(program: &[sock_filter], flags: c_ulong) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut().cast() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: the instructions are laid out as the kernel's, which only reads them, and gives a new descriptor.
    unsafe {
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) {
            -1 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}
