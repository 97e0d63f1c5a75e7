//! Opening a file for a caller.

use std::os::fd::OwnedFd;

use rustix::fs::{self, FileType, Mode, OFlags};
use rustix::io::{Errno, Result};

use super::caller::field;
use super::listener::{Answer, Reply};
use super::lookup::{Files, Found, Place, Target};
use super::processes;

/// `null`, `zero`, `full`, `random` and `urandom`. No disk is among them, through which root could read what is hidden.
const HARMLESS_DEVICES: [(u32, u32); 5] = [(1, 3), (1, 5), (1, 7), (1, 8), (1, 9)];
const OWN_TERMINAL: (u32, u32) = (5, 0);
const NEW_TERMINAL: (u32, u32) = (5, 2);
const TERMINALS: u32 = 136;
/// Another may make the file between our look and our making it.
const MAX_TRIES: usize = 8;

/// None if the call opens no file.
pub fn answer(files: &Files<'_>) -> Option<Answer> {
    let args = files.caller.args;
    let (place, flags, mode) = match files.caller.number {
        libc::SYS_openat => (files.place_at(0), args[2], args[3]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => (files.place(0), args[1], args[2]),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_creat => (files.place(0), (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, args[1]),
        _ => return None,
    };
    Some(place.and_then(|place| open(files, &place, OFlags::from_bits_retain(flags as u32), mode)))
}

fn open(files: &Files<'_>, place: &Place, flags: OFlags, mode: u64) -> Answer {
    let must_be_new = flags.contains(OFlags::CREATE | OFlags::EXCL);
    for _ in 0..MAX_TRIES {
        let entry = match files.target(place, !must_be_new && !flags.contains(OFlags::NOFOLLOW))? {
            Target::Present(_) if must_be_new => return Err(Errno::EXIST),
            Target::Present(found) => return open_present(files, found, flags, mode),
            Target::Missing(entry) if flags.contains(OFlags::CREATE) => entry,
            Target::Missing(_) => return Err(Errno::NOENT),
        };
        files.rules.check_write(&entry.path)?;
        match fs::openat(&entry.folder, &entry.name, ours(flags) | OFlags::EXCL, files.caller.masked(mode)?) {
            Err(Errno::EXIST) => {}
            made => return Ok(reply(made?, flags, true)),
        }
    }
    Err(Errno::EXIST)
}

fn open_present(files: &Files<'_>, found: Found, flags: OFlags, mode: u64) -> Answer {
    if flags.contains(OFlags::TMPFILE) {
        files.check_write(&found)?;
        return Ok(reply(fs::openat(&found.handle, ".", ours(flags), files.caller.masked(mode)?)?, flags, false));
    }
    match found.kind() {
        FileType::Symlink => return Err(Errno::LOOP),
        FileType::Directory if flags.contains(OFlags::CREATE) => return Err(Errno::ISDIR),
        FileType::BlockDevice => return Err(Errno::ACCESS),
        FileType::CharacterDevice => return open_device(files, &found, flags),
        _ => {}
    }
    files.check_read(&found)?;
    if flags.intersects(OFlags::ACCMODE | OFlags::TRUNC) {
        files.check_write(&found)?;
    }
    if found.kind() == FileType::Fifo && !flags.contains(OFlags::NONBLOCK) {
        return Ok(Reply::Slow(Box::new(move || reopen(&found.link(), flags))));
    }
    reopen(&found.link(), flags)
}

fn open_device(files: &Files<'_>, found: &Found, flags: OFlags) -> Answer {
    let thread = files.caller.thread;
    match (fs::major(found.stat.st_rdev), fs::minor(found.stat.st_rdev)) {
        device if HARMLESS_DEVICES.contains(&device) => reopen(&found.link(), flags),
        _ if files.rules.is_for_plugin() => Err(Errno::ACCESS),
        NEW_TERMINAL => reopen(&found.link(), flags),
        OWN_TERMINAL => reopen(&format!("/dev/pts/{}", own_terminal(thread)?), flags),
        (TERMINALS, number) if own_terminal(thread) == Ok(number) || drives_terminal(files, number) => {
            reopen(&found.link(), flags)
        }
        _ => Err(Errno::ACCESS),
    }
}

fn own_terminal(thread: u32) -> Result<u32> {
    let device = processes::status(thread).ok_or(Errno::SRCH)?.terminal.into();
    if fs::major(device) == TERMINALS { Ok(fs::minor(device)) } else { Err(Errno::NXIO) }
}

/// Whether the caller or its parent holds the keyboard's end of that terminal, which is then none of the user's.
fn drives_terminal(files: &Files<'_>, number: u32) -> bool {
    let thread = files.caller.thread;
    let parent = processes::status(thread).map(|it| it.parent).filter(|parent| files.processes.is_inside(*parent));
    let folders = [thread].into_iter().chain(parent).flat_map(|id| std::fs::read_dir(format!("/proc/{id}/fdinfo")));
    folders.flatten().flatten().any(|it| field(&it.path().to_string_lossy(), "tty-index:", 10) == Some(number))
}

fn reopen(link: &str, flags: OFlags) -> Answer {
    let file = fs::open(link, ours(flags) - OFlags::CREATE - OFlags::EXCL - OFlags::NOFOLLOW, Mode::empty())?;
    Ok(reply(file, flags, false))
}

fn ours(flags: OFlags) -> OFlags {
    flags | OFlags::CLOEXEC | OFlags::NOCTTY
}

fn reply(file: OwnedFd, flags: OFlags, is_new: bool) -> Reply {
    Reply::File { file, closes_on_exec: flags.contains(OFlags::CLOEXEC), is_new }
}
