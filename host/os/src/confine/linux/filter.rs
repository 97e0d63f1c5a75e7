//! The seccomp filter: sockets, other processes, and the changes to files that Landlock does not govern.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use brant_sdk::{Error, Result};
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule, TargetArch, sock_filter,
};

/// `fchmodat2`. Calls from this number on, x32's among them, look absent, so a new kernel opens no new sandbox_launcher.
const FIRST_UNKNOWN_CALL: u32 = 452;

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
    // io_uring would open sockets unseen by this filter; the rest are needless ways into the kernel.
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
];

/// What namespaces and read-only mounts make harmless for tools, and an isolated plugin must do without.
const DENIED_TO_PLUGINS: &[libc::c_long] = &[
    libc::SYS_setpriority,
    libc::SYS_ioprio_set,
    // What a user's processes share outside the file system.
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
    // Landlock would let these reach any file that the user owns.
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    libc::SYS_inotify_add_watch,
    libc::SYS_fanotify_mark,
];

/// Older spellings of the last group.
#[cfg(target_arch = "x86_64")]
const DENIED_HERE: &[libc::c_long] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const DENIED_HERE: &[libc::c_long] = &[];

/// For each call, the cases in which it is refused; with none, it always is.
#[derive(Default)]
struct Denials(BTreeMap<i64, Vec<SeccompRule>>);

pub fn architecture() -> Result<TargetArch> {
    TargetArch::try_from(ARCH).map_err(|_| Error::denied(format_args!("a process cannot be confined on {ARCH}")))
}

pub fn install(network: bool, signals_are_scoped: bool) -> Result<(), Box<dyn std::error::Error>> {
    let mut deny = Denials::default();
    for call in DENIED.iter().chain(DENIED_TO_PLUGINS).chain(DENIED_HERE) {
        deny.always(*call);
    }
    if network {
        deny.when(libc::SYS_socket, &[(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6)])?
    } else {
        deny.always(libc::SYS_socket)
    }
    deny.datagram_pairs()?;
    deny.when(libc::SYS_socketpair, &[(0, Ne, libc::AF_UNIX)])?;
    deny.when(libc::SYS_prlimit64, &[(0, Ne, 0)])?;
    // With no path it is `futimens`, on a file that is already open.
    let has_path = SeccompCondition::new(1, SeccompCmpArgLen::Qword, Ne, 0)?;
    deny.0.insert(libc::SYS_utimensat as _, vec![SeccompRule::new(vec![has_path])?]);
    if !signals_are_scoped {
        deny.signals_to_others()?;
    }
    deny.apply()
}

/// `unix_is_scoped` says whether Landlock keeps tools from the Unix sockets outside. If not, they can have none.
pub fn install_for_tools(unix_is_scoped: bool) -> Result<(), Box<dyn std::error::Error>> {
    let mut deny = Denials::default();
    for call in DENIED {
        deny.always(*call);
    }
    // These are the families that a network namespace holds.
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].into_iter();
    let others = families.chain(unix_is_scoped.then_some(libc::AF_UNIX)).map(|family| (0, Ne, family));
    deny.when(libc::SYS_socket, &others.collect::<Vec<_>>())?;
    deny.when(libc::SYS_socketpair, &[(0, Ne, libc::AF_UNIX)])?;
    if !unix_is_scoped {
        deny.datagram_pairs()?;
    }
    deny.apply()
}

impl Denials {
    fn apply(self) -> Result<(), Box<dyn std::error::Error>> {
        let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let rules: BpfProgram =
            SeccompFilter::new(self.0, SeccompAction::Allow, refuse, architecture()?)?.try_into()?;
        Ok(seccompiler::apply_filter(&[unknown_calls().as_slice(), &rules].concat())?)
    }

    /// One of a pair of datagram sockets can send to any named socket. For Unix sockets, "raw" means datagram too.
    fn datagram_pairs(&mut self) -> Result<(), seccompiler::BackendError> {
        let kinds = [libc::SOCK_DGRAM, libc::SOCK_RAW];
        for kind in kinds.into_iter() {
            self.when(libc::SYS_socketpair, &[(1, MaskedEq(0xf), kind)])?;
        }
        Ok(())
    }

    fn always(&mut self, call: libc::c_long) {
        self.0.insert(call as _, Vec::new());
    }

    /// Refuses `call` when all of `conditions` hold, each about one of its `int` arguments.
    fn when(
        &mut self,
        call: libc::c_long,
        conditions: &[(u8, SeccompCmpOp, i32)],
    ) -> Result<(), seccompiler::BackendError> {
        let conditions = conditions.iter().cloned().map(|(argument, operator, value)| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value.cast_unsigned().into())
        });
        self.0.entry(call as _).or_default().push(SeccompRule::new(conditions.collect::<Result<_, _>>()?)?);
        Ok(())
    }

    /// Before Linux 6.12 Landlock does not govern signals. A filter cannot know a process's children, so it is stricter.
    fn signals_to_others(&mut self) -> Result<(), seccompiler::BackendError> {
        const F_SETOWN_EX: i32 = 15;
        const FIOSETOWN: i32 = 0x8901;
        const SIOCSPGRP: i32 = 0x8902;
        let own = std::process::id().cast_signed();
        for call in [libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill] {
            self.when(call, &[(0, Ne, own)])?;
        }
        for call in [libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo, libc::SYS_pidfd_send_signal] {
            self.always(call);
        }
        // These name the process that gets a descriptor's SIGIO.
        self.when(libc::SYS_fcntl, &[(1, Eq, libc::F_SETOWN)])?;
        self.when(libc::SYS_fcntl, &[(1, Eq, F_SETOWN_EX)])?;
        self.when(libc::SYS_ioctl, &[(1, Eq, FIOSETOWN)])?;
        self.when(libc::SYS_ioctl, &[(1, Eq, SIOCSPGRP)])
    }
}

/// seccompiler cannot compare a call's number with a bound.
fn unknown_calls() -> [sock_filter; 3] {
    let instruction = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, FIRST_UNKNOWN_CALL, 1),
        instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.cast_unsigned(), 0),
    ]
}
