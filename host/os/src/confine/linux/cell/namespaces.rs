//! The sandbox in namespaces for mounts, processes, IPC and the network, under Landlock and seccomp.
#![allow(unsafe_code, reason = "namespaces have no safe interface")]

use std::ffi::c_char;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::{fs, io};

use brant_sdk::{Context, Result};
use rustix::process::{DumpableBehavior, Pid};
use rustix::thread::CapabilitySet;

use super::super::{filter, keep_capabilities_for_tools, landlock_rules};
use super::link::{self, hear, say};
use super::{check, fork, keeper, silence, starter, wait};
use crate::confine::Setup;
use crate::confine::layers::Layer;

/// Becomes the starter, with the keeper as its child, and serves until the host leaves.
pub fn run(host: &UnixStream, keepers_host: UnixStream, setup: &Setup) -> Result<()> {
    let entered = enter(host, keepers_host, setup);
    say(host, &entered.as_ref().map(drop))?;
    let (keeper, listeners) = entered?;
    for listener in listeners {
        hear::<()>(host)?;
        link::send_descriptor(host, listener.as_fd())?;
    }
    starter::serve(host)?;
    wait(keeper);
    Ok(())
}

/// Gives the keeper, and a listener on our own loopback for each port of the host's that tools may reach.
fn enter(host: &UnixStream, keepers_host: UnixStream, setup: &Setup) -> Result<(Pid, Vec<TcpListener>)> {
    enter_namespaces(setup.network)?;
    let keeper = fork_keeper(keepers_host, host, &setup.layers)?;
    silence()?;
    let listen = |port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).context(format_args!("port {port}"));
    let listeners = setup.ports.iter().map(listen).collect::<Result<_>>()?;
    // Read-only mounts do not bind sockets, pipes and devices, and a process with capabilities could undo them.
    keep_capabilities_for_tools()?;
    landlock_rules::limit_writes(&setup.layers)?;
    filter::install_for_tools().context("seccomp")?;
    Ok((keeper, listeners))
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
    enter().context("cannot enter namespaces")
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
    let Some(pid) = fork(&[our_host.as_fd()])? else { keeper::run(&its_host, &its, layers) };
    drop(its);
    hear::<Result<()>>(&ours)?.map(|()| pid)
}
