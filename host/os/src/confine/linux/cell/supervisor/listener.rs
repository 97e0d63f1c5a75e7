//! The descriptor on which seccomp hands over calls, and takes their answers.
#![allow(unsafe_code, reason = "its requests have no safe interface")]

use std::ffi::c_long;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result};

/// Has the kernel run us on the caller's core, which makes a call several times faster. It came with Linux 6.6.
const SYNC_WAKE_UP: u64 = 1;

pub struct Listener {
    descriptor: OwnedFd,
    /// Before Linux 5.19, a signal can take a caller away while we act for it.
    pub calls_can_be_interrupted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Call {
    pub thread: u32,
    pub number: c_long,
    pub args: [u64; 6],
}

pub type Answer = Result<Reply>;

pub enum Reply {
    Done,
    /// The kernel makes the call. Only for one that is harmless whatever its pointers and descriptors lead to by then.
    Proceed,
    File {
        file: OwnedFd,
        closes_on_exec: bool,
        is_new: bool,
    },
    /// The rest may wait for another process, and so takes a thread of its own.
    Slow(Box<dyn FnOnce() -> Answer + Send>),
}

impl Listener {
    pub fn new(descriptor: OwnedFd, calls_can_be_interrupted: bool) -> Self {
        // SAFETY: this request takes a number, and no pointer.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self { descriptor, calls_can_be_interrupted }
    }

    /// The next call and its id. None once no process is left to make one.
    pub fn receive(&self) -> Option<(u64, Call)> {
        loop {
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut it = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            match self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut it) {
                Ok(_) => return Some((it.id, Call { thread: it.pid, number: it.data.nr.into(), args: it.data.args })),
                Err(Errno::INTR | Errno::NOENT) if !self.is_deserted() => {}
                Err(_) => return None,
            }
        }
    }

    /// Whether the call still waits, so that its thread's id has not gone to another.
    pub fn is_waiting(&self, mut id: u64) -> bool {
        self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id).is_ok()
    }

    /// Says whether the caller was still there.
    pub fn send(&self, id: u64, answer: &Answer) -> bool {
        match answer {
            Ok(Reply::Done) => self.respond(id, Ok(0), 0),
            Ok(Reply::Proceed) => self.respond(id, Ok(0), libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Reply::File { file, closes_on_exec, .. }) => {
                let add = |flags| self.add(id, file.as_fd(), *closes_on_exec, flags, 0);
                match add(libc::SECCOMP_ADDFD_FLAG_SEND as u32) {
                    Ok(_) => true,
                    // Linux 5.13 takes two steps.
                    Err(Errno::INVAL) => self.respond(id, add(0), 0),
                    failed => self.respond(id, failed, 0),
                }
            }
            Ok(Reply::Slow(_)) => self.respond(id, Err(Errno::AGAIN), 0),
            Err(errno) => self.respond(id, Err(*errno), 0),
        }
    }

    /// Answers with `file`, and closes it first. While we hold a program open for writing, nobody can run it.
    pub fn hand_over(&self, id: u64, file: OwnedFd, closes_on_exec: bool) {
        let number = self.add(id, file.as_fd(), closes_on_exec, 0, 0);
        drop(file);
        self.respond(id, number, 0);
    }

    /// Puts `file` in the place of the caller's descriptor `number`.
    pub fn replace(&self, id: u64, number: i32, file: BorrowedFd<'_>, closes_on_exec: bool) -> Result<()> {
        self.add(id, file, closes_on_exec, libc::SECCOMP_ADDFD_FLAG_SETFD as u32, number).map(drop)
    }

    fn add(&self, id: u64, file: BorrowedFd<'_>, closes_on_exec: bool, flags: u32, number: i32) -> Result<i32> {
        let mut added = libc::seccomp_notif_addfd {
            id,
            flags,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: number.cast_unsigned(),
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut added)
    }

    fn respond(&self, id: u64, result: Result<i32>, flags: u32) -> bool {
        let error = result.err().map_or(0, |errno| -errno.raw_os_error());
        let mut response = libc::seccomp_notif_resp { id, val: result.unwrap_or(0).into(), error, flags };
        self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response).is_ok()
    }

    fn is_deserted(&self) -> bool {
        let mut events = [PollFd::new(&self.descriptor, PollFlags::IN)];
        poll(&mut events, Some(&Timespec::default())).is_ok() && events[0].revents().contains(PollFlags::HUP)
    }

    fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i32> {
        // SAFETY: each caller in this file passes the structure that its request is defined with.
        match unsafe { libc::ioctl(self.descriptor.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
            -1 => Err(errno(std::io::Error::last_os_error())),
            result => Ok(result),
        }
    }
}

pub fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
