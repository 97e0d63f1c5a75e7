//! The thread that waits for an answer: its arguments, its memory and its descriptors.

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
}

impl<'a> Caller<'a> {
    pub fn new(listener: &'a Listener, id: u64, Call { thread, number, args }: Call) -> Result<Self> {
        let memory = File::open(format!("/proc/{thread}/mem")).map_err(errno)?;
        if !listener.is_waiting(id) {
            return Err(Errno::SRCH);
        }
        Ok(Self { listener, id, thread, number, args, memory })
    }

    /// An argument of which the kernel takes the lower half.
    pub fn int(&self, index: usize) -> i32 {
        self.args[index] as i32
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.memory.read_exact_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        Ok(bytes)
    }

    /// The string that an argument points at.
    pub fn text(&self, index: usize) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < MAX_PATH_BYTES {
            let address = self.args[index].wrapping_add(text.len() as u64);
            let piece = self.bytes(address, (PAGE_BYTES - address % PAGE_BYTES) as usize)?;
            if let Some(end) = piece.iter().position(|byte| *byte == 0) {
                text.extend(&piece[..end]);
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
