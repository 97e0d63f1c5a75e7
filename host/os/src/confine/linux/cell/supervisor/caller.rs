//! The thread that waits for an answer: its arguments, its memory and its descriptors.

use std::cell::RefCell;
use std::ffi::c_long;
use std::fs::{self, File};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};

use super::listener::{Call, Listener, errno};

const MAX_PATH_BYTES: usize = 4096;
/// No page is smaller, so a read that ends at a multiple of it touches only one.
const PAGE_BYTES: u64 = 4096;

pub struct Caller<'a> {
    listener: &'a Listener,
    id: u64,
    pub thread: u32,
    pub number: c_long,
    pub args: [u64; 6],
    memory: File,
    pointed_at: RefCell<Vec<Span>>,
}

/// An address in a caller's memory, and the bytes that were there.
type Span = (u64, Vec<u8>);

/// A call, with what its pointers led to. Programs put one path after another in the same buffer.
pub struct SeenCall {
    pub call: Call,
    pointed_at: Vec<Span>,
}

impl<'a> Caller<'a> {
    pub fn new(listener: &'a Listener, id: u64, Call { thread, number, args }: Call) -> Result<Self> {
        let memory = File::open(format!("/proc/{thread}/mem")).map_err(errno)?;
        if !listener.is_waiting(id) {
            return Err(Errno::SRCH);
        }
        Ok(Self { listener, id, thread, number, args, memory, pointed_at: RefCell::default() })
    }

    pub fn into_seen(self) -> SeenCall {
        SeenCall { call: self.call(), pointed_at: self.pointed_at.into_inner() }
    }

    /// Whether this is the `earlier` call again.
    pub fn repeats(&self, earlier: &SeenCall) -> Result<bool> {
        if self.call() != earlier.call {
            return Ok(false);
        }
        for (address, then) in &earlier.pointed_at {
            match self.bytes(*address, then.len()) {
                Ok(now) if now == *then => {}
                Ok(_) | Err(Errno::FAULT) => return Ok(false),
                Err(errno) => return Err(errno),
            }
        }
        Ok(true)
    }

    /// An argument of which the kernel takes the lower half.
    pub fn int(&self, index: usize) -> i32 {
        self.args[index] as i32
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let bytes = self.read(address, length)?;
        self.pointed_at.borrow_mut().push((address, bytes.clone()));
        Ok(bytes)
    }

    /// The string that an argument points at.
    pub fn text(&self, index: usize) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < MAX_PATH_BYTES {
            let address = self.args[index].wrapping_add(text.len() as u64);
            let piece = self.read(address, (PAGE_BYTES - address % PAGE_BYTES) as usize)?;
            if let Some(end) = piece.iter().position(|byte| *byte == 0) {
                text.extend(&piece[..end]);
                self.pointed_at.borrow_mut().push((self.args[index], [text.as_slice(), &[0]].concat()));
                return Ok(text);
            }
            text.extend(piece);
        }
        Err(Errno::NAMETOOLONG)
    }

    pub fn process(&self) -> Result<u32> {
        self.field("status", "Tgid:", 10)
    }

    /// The mode that a file which it makes is to have.
    pub fn masked(&self, mode: u64) -> Result<Mode> {
        Ok(Mode::from_bits_truncate(mode as u32 & 0o7777 & !self.field("status", "Umask:", 8)?))
    }

    /// What a descriptor of its leads to, or with `AT_FDCWD` its folder, as a handle that can neither read nor write.
    pub fn handle(&self, descriptor: i32) -> Result<OwnedFd> {
        let link = if descriptor == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{descriptor}") };
        let opened =
            rustix::fs::open(format!("/proc/{}/{link}", self.thread), OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        opened.map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    pub fn flags_of(&self, descriptor: i32) -> Result<OFlags> {
        self.field(&format!("fdinfo/{descriptor}"), "flags:", 8).map(OFlags::from_bits_retain).or(Err(Errno::BADF))
    }

    /// A copy of a descriptor of its. Docker's defaults refuse this.
    pub fn borrow(&self, descriptor: i32) -> Result<OwnedFd> {
        let process = Pid::from_raw(self.process()?.cast_signed()).ok_or(Errno::SRCH)?;
        let process = rustix::process::pidfd_open(process, PidfdFlags::empty())?;
        rustix::process::pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())
    }

    pub fn replace(&self, descriptor: i32, file: BorrowedFd<'_>, closes_on_exec: bool) -> Result<()> {
        self.listener.replace(self.id, descriptor, file, closes_on_exec)
    }

    /// Whether one of its epolls watches the file with this inode.
    pub fn watches(&self, inode: u64) -> bool {
        let mark = format!(" ino:{inode:x} ");
        let descriptors = brant_base::files::entries(format!("/proc/{}/fdinfo", self.thread).as_ref());
        let mut reports = descriptors.flat_map(|entry| fs::read_to_string(entry.path()));
        reports.any(|report| report.lines().any(|line| line.starts_with("tfd:") && line.contains(&mark)))
    }

    fn call(&self) -> Call {
        Call { thread: self.thread, number: self.number, args: self.args }
    }

    fn read(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = self.memory.read_exact_at(&mut bytes, address);
        // A caller that a signal has taken away may be writing something else there.
        if self.listener.calls_can_be_interrupted && !self.listener.is_waiting(self.id) {
            return Err(Errno::SRCH);
        }
        read.map(|()| bytes).or(Err(Errno::FAULT))
    }

    fn field(&self, file: &str, label: &str, radix: u32) -> Result<u32> {
        field(&format!("/proc/{}/{file}", self.thread), label, radix).ok_or(Errno::SRCH)
    }
}

/// The number on the line of a file in `/proc` that starts with `label`.
pub fn field(file: &str, label: &str, radix: u32) -> Option<u32> {
    let bytes = fs::read(file).ok()?;
    let value = bytes.split(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(label.as_bytes()))?;
    u32::from_str_radix(str::from_utf8(value).ok()?.trim(), radix).ok()
}
