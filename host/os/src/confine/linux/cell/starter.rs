//! The process that enters the sandbox once, so that each program inherits it and pays for none of it.
#![allow(unsafe_code, reason = "namespaces, `fork` and `clone` have no safe interface")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{io, ptr};

use brant_sdk::{Context, Result};
use landlock::{Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
use rustix::process::{DumpableBehavior, Pid};
use rustix::thread::CapabilitySet;

use super::super::{NEWEST, close_all_but, filter, keep_capabilities};
use super::request::{self, Request};
use super::{check, hear, keeper, say, wait};
use crate::confine::layers::{Access, Layer};

const STACK_BYTES: usize = 64 << 10;

/// Serves the host, whose sockets to the starter and the keeper are standard input and output, until it closes them.
pub fn serve() -> Result<()> {
    close_all_but(&[])?;
    let host = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let keepers_host = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    silence()?;

    let (layers, network): (Vec<Layer>, bool) = hear(&host)?;
    let keeper = enter_namespaces(network).and_then(|()| fork_keeper(keepers_host, &host, &layers));
    let entered = keeper.clone().and_then(|_| Ok(silence()?)).and_then(|()| restrict(&layers));
    say(&host, &entered)?;
    entered?;
    // SAFETY: Rust's runtime ignores this signal, and programs would inherit that. No handler is involved.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let mut stack = vec![0; STACK_BYTES / size_of::<u128>()];
    while let Ok(request) = Request::receive(&host) {
        let started = start(request, &mut stack);
        let (pid, errno) = started.unwrap_or_else(|error| (0, error.raw_os_error().unwrap_or(libc::EIO)));
        request::reply(&host, pid, errno)?;
    }
    keeper.map(wait)
}

/// A program inherits the standard descriptors that it is given no pipe for, so in the end they are the sandbox's own.
fn silence() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}

fn enter_namespaces(network: bool) -> Result<()> {
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    // In a namespace of users, root would lose its hold on the files of all others, the workspace's owner among them.
    let capabilities = rustix::thread::capabilities(None).map_err(io::Error::from)?;
    let of_users = !capabilities.effective.contains(CapabilitySet::SYS_ADMIN);
    let mut flags = libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
    flags |= if of_users { libc::CLONE_NEWUSER } else { 0 } | if network { 0 } else { libc::CLONE_NEWNET };
    let enter = || {
        // SAFETY: this process has one thread, and keeps its descriptors.
        check(unsafe { libc::unshare(flags) })?;
        if of_users {
            fs::write("/proc/self/setgroups", "deny")?;
            fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
            fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        }
        if !network {
            raise_loopback()?;
        }
        io::Result::Ok(rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
    };
    enter().context("it takes user namespaces, which a sysctl, AppArmor or a container may have turned off")
}

/// A loopback of the sandbox's own, on which a project's tests can talk to the servers that they start.
fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(rustix::net::AddressFamily::INET, rustix::net::SocketType::DGRAM, None)?;
    // SAFETY: all zeros are a valid `ifreq`, and the call reads only that.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as c_char, b'o' as c_char]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)).map(drop)
    }
}

/// Returns once the keeper has made the mounts.
fn fork_keeper(its_host: UnixStream, our_host: &UnixStream, layers: &[Layer]) -> Result<Pid> {
    let (ours, its) = UnixStream::pair()?;
    // SAFETY: this process has one thread, so its copy can go on as any program does.
    let Some(pid) = Pid::from_raw(check(unsafe { libc::fork() })?) else {
        // SAFETY: the copy never returns to the owner of this descriptor, which would close it again.
        unsafe { libc::close(our_host.as_raw_fd()) };
        keeper::run(&its_host, &its, layers);
    };
    drop(its);
    hear::<Result<()>>(&ours)?.map(|()| pid)
}

/// Read-only mounts do not bind sockets, pipes and devices, and a process with capabilities could undo them.
fn restrict(layers: &[Layer]) -> Result<()> {
    let over_files = CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    let kept = if rustix::process::geteuid().is_root() { over_files } else { CapabilitySet::empty() };
    keep_capabilities(kept).context("cannot give up capabilities")?;

    let handled = AccessFs::from_write(NEWEST);
    // Without `ResolveUnix`, only the sockets that were made inside can be reached.
    let granted = handled & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix);
    let writable = layers.iter().filter(|layer| layer.access == Access::Write).map(|layer| layer.path.as_path());
    let rules = landlock::path_beneath_rules(writable.chain(["/dev".as_ref()]), granted);
    let ruleset = Ruleset::default().handle_access(handled).and_then(|it| it.scope(Scope::from_all(NEWEST)));
    ruleset.and_then(|it| it.create()?.add_rules(rules)?.restrict_self()).context("Landlock")?;

    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    filter::install_for_tools(required.handle_access(AccessFs::ResolveUnix).is_ok()).context("seccomp")
}

/// All that the new process needs. It shares our memory until it runs the program, so it must not allocate.
struct Launch<'a> {
    descriptors: &'a [(c_int, OwnedFd)],
    dir: &'a CStr,
    args: &'a [*const c_char],
    variables: &'a [*const c_char],
    errno: c_int,
}

/// As `posix_spawn` would, but the process becomes our parent's child. Gives its id, and its errno if it failed.
fn start(request: Request, stack: &mut [u128]) -> io::Result<(i32, i32)> {
    let (dir, args, variables) = request.strings();
    let pointers = |list: Vec<&CStr>| list.iter().map(|it| it.as_ptr()).chain([ptr::null()]).collect::<Vec<_>>();
    // Renumbered, so that putting one in place cannot overwrite another.
    let above = request.descriptors.iter().map(|(number, _)| *number).fold(2, c_int::max) + 1;
    let renumber = |(number, it): &(c_int, OwnedFd)| Ok((*number, rustix::io::fcntl_dupfd_cloexec(it, above)?));
    let descriptors = &request.descriptors.iter().map(renumber).collect::<io::Result<Vec<_>>>()?;
    let mut launch = Launch { descriptors, dir, args: &pointers(args), variables: &pointers(variables), errno: 0 };
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_PARENT | libc::SIGCHLD;
    // SAFETY: we sleep until the new process has run its program or exited, so it alone uses `launch` and the stack,
    // which is aligned and grows down from its end.
    let pid =
        unsafe { libc::clone(become_program, stack.as_mut_ptr_range().end.cast(), flags, (&raw mut launch).cast()) };
    Ok((check(pid)?, launch.errno))
}

extern "C" fn become_program(launch: *mut c_void) -> c_int {
    // SAFETY: `start` passes a `Launch` whose strings and null-ended lists outlive this, and these are plain system calls.
    unsafe {
        let launch = &mut *launch.cast::<Launch<'_>>();
        if libc::setsid() != -1
            && launch.descriptors.iter().all(|(number, it)| libc::dup2(it.as_raw_fd(), *number) != -1)
            && libc::chdir(launch.dir.as_ptr()) != -1
        {
            // If its input is a terminal, that becomes the session's own. On anything else this fails.
            libc::ioctl(0, libc::TIOCSCTTY, 0);
            libc::execve(launch.args[0], launch.args.as_ptr(), launch.variables.as_ptr());
        }
        launch.errno = *libc::__errno_location();
        libc::_exit(127)
    }
}
