//! The seccomp filter: sockets, other processes, and the changes to files that Landlock does not govern.

mod cases;
pub mod supervised;

use std::env::consts::ARCH;

use brant_sdk::{Error, Result};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::TargetArch;

use self::cases::{Cases, Outcome};
use super::landlock_rules;

/// Refused to tools and isolated plugins alike.
const DENIED: &[libc::c_long] = &[
    // Other processes.
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    // A keyring may hold secrets.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Ways to a file or a mount that Landlock does not see.
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    // With Landlock's first version, tools in namespaces have no Landlock to refuse these.
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_move_mount,
    libc::SYS_pivot_root,
    // io_uring would open sockets unseen by this filter; the rest are needless ways into the kernel.
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
];

/// What a user's processes share outside the file system, unless a namespace parts them.
const SHARED_OBJECTS: &[libc::c_long] = &[
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];

/// They can slow any of the user's processes, unless a namespace parts them.
const PRIORITIES: &[libc::c_long] = &[libc::SYS_setpriority, libc::SYS_ioprio_set];

/// Landlock would let these change any file that the user owns.
const ATTRIBUTE_CHANGES: &[libc::c_long] = &[
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

/// Older spellings of the last group.
#[cfg(target_arch = "x86_64")]
const OLDER_ATTRIBUTE_CHANGES: &[libc::c_long] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_ATTRIBUTE_CHANGES: &[libc::c_long] = &[];

/// Landlock would let these watch any file.
const WATCHES: &[libc::c_long] = &[libc::SYS_inotify_add_watch, libc::SYS_fanotify_mark];

/// The calls that open a file, each with the argument that has its flags.
#[cfg(target_arch = "x86_64")]
const OPENS: &[(libc::c_long, u8)] = &[(libc::SYS_openat, 2), (libc::SYS_open, 1)];
#[cfg(not(target_arch = "x86_64"))]
const OPENS: &[(libc::c_long, u8)] = &[(libc::SYS_openat, 2)];

/// What changes a file through a descriptor that was opened only to read: its flags, its version, its verity and its
/// encryption. The last types into a terminal.
const CHANGING_REQUESTS: [i32; 6] =
    [0x4008_6602, 0x401c_5820, 0x4008_7602, 0x4080_6685, 0x800c_6613_u32 as i32, 0x5412];

pub fn architecture() -> Result<TargetArch> {
    TargetArch::try_from(ARCH).map_err(|_| Error::denied(format_args!("a process cannot be confined on {ARCH}")))
}

pub fn install_for_plugin(network: bool) -> Outcome {
    let mut deny =
        Cases::of(&[DENIED, SHARED_OBJECTS, PRIORITIES, ATTRIBUTE_CHANGES, OLDER_ATTRIBUTE_CHANGES, WATCHES].concat());
    if network {
        deny.when(libc::SYS_socket, &[(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6)])?
    } else {
        deny.always(libc::SYS_socket)
    }
    datagram_pairs(&mut deny)?;
    changing_requests(&mut deny)?;
    deny.when(libc::SYS_socketpair, &[(0, Ne, libc::AF_UNIX)])?;
    deny.when(libc::SYS_prlimit64, &[(0, Ne, 0)])?;
    // With no path it is `futimens`, on a file that is already open.
    deny.when_given(libc::SYS_utimensat, 1)?;
    if !landlock_rules::scopes_signals() {
        signals_to_others(&mut deny)?;
    }
    for (call, flags) in OPENS {
        // This mode asks neither to read nor to write, so Landlock lets it open any file.
        deny.when(*call, &[(*flags, MaskedEq(libc::O_ACCMODE as u64), libc::O_ACCMODE)])?;
    }
    // Before Linux 6.2, Landlock would let a process empty a file that it may only read.
    if !landlock_rules::governs_truncation() {
        deny.always(libc::SYS_truncate);
        for (call, flags) in OPENS {
            deny.when(*call, &[(*flags, MaskedEq((libc::O_ACCMODE | libc::O_TRUNC) as u64), libc::O_TRUNC)])?;
        }
    }
    // Its flags lie in memory, which a filter cannot read.
    Cases::of(&[libc::SYS_openat2]).fail_with(libc::ENOSYS)?;
    deny.fail_with(libc::EPERM)
}

pub fn install_for_tools() -> Outcome {
    denied_to_tools()?.fail_with(libc::EPERM)
}

fn denied_to_tools() -> Outcome<Cases> {
    let mut deny = Cases::of(DENIED);
    // If Landlock cannot keep tools from the Unix sockets outside, they can have none.
    let has_unix = landlock_rules::scopes_unix_sockets();
    // These are the families that a network namespace holds.
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].into_iter();
    let others = families.chain(has_unix.then_some(libc::AF_UNIX)).map(|family| (0, Ne, family));
    deny.when(libc::SYS_socket, &others.collect::<Vec<_>>())?;
    deny.when(libc::SYS_socketpair, &[(0, Ne, libc::AF_UNIX)])?;
    if !has_unix {
        datagram_pairs(&mut deny)?;
    }
    Ok(deny)
}

/// One of a pair of datagram sockets can send to any named socket. For Unix sockets, "raw" means datagram too.
fn datagram_pairs(deny: &mut Cases) -> Outcome {
    for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
        deny.when(libc::SYS_socketpair, &[(1, MaskedEq(0xf), kind)])?;
    }
    Ok(())
}

fn changing_requests(deny: &mut Cases) -> Outcome {
    CHANGING_REQUESTS.into_iter().try_for_each(|request| deny.when(libc::SYS_ioctl, &[(1, Eq, request)]))
}

/// Before Linux 6.12 Landlock does not govern signals. A filter cannot know a process's children, so it is stricter.
fn signals_to_others(deny: &mut Cases) -> Outcome {
    let own = std::process::id().cast_signed();
    for call in [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill] {
        deny.when(call, &[(0, Ne, own)])?;
    }
    for call in [libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo, libc::SYS_pidfd_send_signal] {
        deny.always(call);
    }
    signals_by_descriptor(deny)
}

/// These name the process that gets a descriptor's SIGIO.
fn signals_by_descriptor(deny: &mut Cases) -> Outcome {
    const F_SETOWN_EX: i32 = 15;
    const FIOSETOWN: i32 = 0x8901;
    const SIOCSPGRP: i32 = 0x8902;
    deny.when(libc::SYS_fcntl, &[(1, Eq, libc::F_SETOWN)])?;
    deny.when(libc::SYS_fcntl, &[(1, Eq, F_SETOWN_EX)])?;
    deny.when(libc::SYS_ioctl, &[(1, Eq, FIOSETOWN)])?;
    deny.when(libc::SYS_ioctl, &[(1, Eq, SIOCSPGRP)])
}
