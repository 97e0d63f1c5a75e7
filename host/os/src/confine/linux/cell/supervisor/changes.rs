//! Making, moving and removing names, and changing what is known of a file, for a caller.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{self, AtFlags, CWD, FileType, Gid, Mode, OFlags, RenameFlags, Timespec, Timestamps, Uid, XattrFlags};
use rustix::io::{Errno, Result};

use super::listener::{Answer, Reply};
use super::lookup::{Entry, Files, Found, Place};

const MAX_ATTRIBUTE_BYTES: u64 = 64 << 10;

/// None if the call changes no file.
pub fn answer(files: &Files<'_>) -> Option<Answer> {
    match change(files) {
        Ok(reply) => reply.map(Ok),
        Err(errno) => Some(Err(errno)),
    }
}

fn change(files: &Files<'_>) -> Result<Option<Reply>> {
    let caller = files.caller;
    let args = caller.args;
    let named = |follows| files.find(&files.place(0)?, follows);
    let held = || files.held(caller.int(0));
    match caller.number {
        libc::SYS_mkdirat => make_folder(files, &files.place_at(0)?, args[2]),
        libc::SYS_mknodat => make_node(files, &files.place_at(0)?, args[2]),
        libc::SYS_symlinkat => make_link(files, &caller.text(0)?, &files.place_at(1)?),
        libc::SYS_linkat => add_name(files, &files.place_at(0)?, &files.place_at(2)?, caller.int(4)),
        libc::SYS_unlinkat => remove(files, &files.place_at(0)?, caller.int(2)),
        libc::SYS_renameat2 => rename(files, &files.place_at(0)?, &files.place_at(2)?, caller.int(4)),
        #[cfg(not(target_arch = "riscv64"))]
        libc::SYS_renameat => rename(files, &files.place_at(0)?, &files.place_at(2)?, 0),
        libc::SYS_truncate => truncate(files, &named(true)?, args[1]),
        libc::SYS_fchmod => set_mode(files, &held()?, args[1]),
        libc::SYS_fchmodat => set_mode(files, &files.find(&files.place_at(0)?, true)?, args[2]),
        libc::SYS_fchown => set_owner(files, &held()?, 1),
        libc::SYS_fchownat => set_owner(files, &files.find_with(&files.place_at(0)?, caller.int(4))?, 2),
        libc::SYS_utimensat if args[1] == 0 => set_times(files, &held()?, args[2], 1),
        libc::SYS_utimensat => set_times(files, &files.find_with(&files.place_at(0)?, caller.int(3))?, args[2], 1),
        libc::SYS_setxattr => set_attribute(files, &named(true)?),
        libc::SYS_lsetxattr => set_attribute(files, &named(false)?),
        libc::SYS_fsetxattr => set_attribute(files, &held()?),
        libc::SYS_removexattr => remove_attribute(files, &named(true)?),
        libc::SYS_lremovexattr => remove_attribute(files, &named(false)?),
        libc::SYS_fremovexattr => remove_attribute(files, &held()?),
        libc::SYS_faccessat => return ask_writable(files, &files.place_at(0)?, 0),
        libc::SYS_faccessat2 => return ask_writable(files, &files.place_at(0)?, caller.int(3)),
        _ => return change_by_older_call(files),
    }?;
    Ok(Some(Reply::Done))
}

#[cfg(target_arch = "x86_64")]
fn change_by_older_call(files: &Files<'_>) -> Result<Option<Reply>> {
    const MICROSECOND: i64 = 1000;
    let args = files.caller.args;
    let named = |follows| files.find(&files.place(0)?, follows);
    match files.caller.number {
        libc::SYS_mkdir => make_folder(files, &files.place(0)?, args[1]),
        libc::SYS_mknod => make_node(files, &files.place(0)?, args[1]),
        libc::SYS_symlink => make_link(files, &files.caller.text(0)?, &files.place(1)?),
        libc::SYS_link => add_name(files, &files.place(0)?, &files.place(1)?, 0),
        libc::SYS_unlink => remove(files, &files.place(0)?, 0),
        libc::SYS_rmdir => remove(files, &files.place(0)?, libc::AT_REMOVEDIR),
        libc::SYS_rename => rename(files, &files.place(0)?, &files.place(1)?, 0),
        libc::SYS_chmod => set_mode(files, &named(true)?, args[1]),
        libc::SYS_chown => set_owner(files, &named(true)?, 1),
        libc::SYS_lchown => set_owner(files, &named(false)?, 1),
        libc::SYS_utimes => set_times(files, &named(true)?, args[1], MICROSECOND),
        libc::SYS_futimesat if args[1] == 0 => {
            set_times(files, &files.held(files.caller.int(0))?, args[2], MICROSECOND)
        }
        libc::SYS_futimesat => set_times(files, &files.find(&files.place_at(0)?, true)?, args[2], MICROSECOND),
        libc::SYS_utime => set_times(files, &named(true)?, args[1], 0),
        libc::SYS_access => return ask_writable(files, &files.place(0)?, 0),
        _ => return Ok(None),
    }?;
    Ok(Some(Reply::Done))
}

#[cfg(not(target_arch = "x86_64"))]
fn change_by_older_call(_: &Files<'_>) -> Result<Option<Reply>> {
    Ok(None)
}

/// `mkdir -p` goes on from a folder that exists, so that error comes before ours.
fn free_entry(files: &Files<'_>, place: &Place) -> Result<Entry> {
    let entry = files.entry(place)?;
    if fs::statat(&entry.folder, &entry.name, AtFlags::SYMLINK_NOFOLLOW).is_ok() {
        return Err(Errno::EXIST);
    }
    files.rules.check_write(&entry.path)?;
    Ok(entry)
}

fn make_folder(files: &Files<'_>, place: &Place, mode: u64) -> Result<()> {
    let entry = free_entry(files, place)?;
    fs::mkdirat(&entry.folder, &entry.name, files.caller.masked(mode)?)
}

fn make_node(files: &Files<'_>, place: &Place, mode: u64) -> Result<()> {
    let kind = match mode as u32 & libc::S_IFMT {
        0 | libc::S_IFREG => FileType::RegularFile,
        libc::S_IFIFO => FileType::Fifo,
        _ => return Err(Errno::PERM),
    };
    let entry = free_entry(files, place)?;
    fs::mknodat(&entry.folder, &entry.name, kind, files.caller.masked(mode)?, 0)
}

fn make_link(files: &Files<'_>, text: &[u8], place: &Place) -> Result<()> {
    let entry = free_entry(files, place)?;
    files.rules.check_name(&entry.path)?;
    fs::symlinkat(OsStr::from_bytes(text), &entry.folder, &entry.name)
}

fn add_name(files: &Files<'_>, old: &Place, new: &Place, flags: i32) -> Result<()> {
    let no_follow = if flags & libc::AT_SYMLINK_FOLLOW == 0 { libc::AT_SYMLINK_NOFOLLOW } else { 0 };
    let found = files.find_with(old, flags | no_follow)?;
    let entry = free_entry(files, new)?;
    // The new name would be writable. With this error, programs make a copy.
    files.check_write(&found).or(Err(Errno::XDEV))?;
    files.rules.check_name(&entry.path)?;
    fs::linkat(CWD, found.link(), &entry.folder, &entry.name, AtFlags::SYMLINK_FOLLOW)
}

fn remove(files: &Files<'_>, place: &Place, flags: i32) -> Result<()> {
    let entry = files.entry(place)?;
    files.rules.check_name(&entry.path)?;
    fs::unlinkat(&entry.folder, &entry.name, AtFlags::from_bits_retain(flags.cast_unsigned()))
}

fn rename(files: &Files<'_>, old: &Place, new: &Place, flags: i32) -> Result<()> {
    let flags = RenameFlags::from_bits_retain(flags.cast_unsigned());
    if flags.contains(RenameFlags::WHITEOUT) {
        return Err(Errno::PERM);
    }
    let old = files.entry(old)?;
    files.rules.check_name(&old.path)?;
    // `mv` tries this first, and on hearing that the name is taken, moves its file into that folder.
    let new = if flags.contains(RenameFlags::NOREPLACE) { free_entry(files, new)? } else { files.entry(new)? };
    files.rules.check_name(&new.path)?;
    fs::renameat_with(&old.folder, &old.name, &new.folder, &new.name, flags)
}

fn truncate(files: &Files<'_>, found: &Found, length: u64) -> Result<()> {
    files.check_write(found)?;
    match found.kind() {
        FileType::RegularFile => fs::ftruncate(fs::open(found.link(), OFlags::WRONLY, Mode::empty())?, length),
        FileType::Directory => Err(Errno::ISDIR),
        _ => Err(Errno::INVAL),
    }
}

fn set_mode(files: &Files<'_>, found: &Found, mode: u64) -> Result<()> {
    files.check_write(found)?;
    fs::chmod(found.link(), Mode::from_bits_truncate(mode as u32 & 0o7777))
}

/// The user is in the argument `first`, and the group in the next.
fn set_owner(files: &Files<'_>, found: &Found, first: usize) -> Result<()> {
    files.check_write(found)?;
    let id = |index| Some(files.caller.int(index)).filter(|id| *id != -1).map(i32::cast_unsigned);
    fs::chownat(&found.handle, "", id(first).map(Uid::from_raw), id(first + 1).map(Gid::from_raw), AtFlags::EMPTY_PATH)
}

/// Each of the two times is in seconds and a fraction of `unit` nanoseconds. With a unit of 0 it has no fraction.
fn set_times(files: &Files<'_>, found: &Found, address: u64, unit: i64) -> Result<()> {
    files.check_write(found)?;
    let mut times = [Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW }; 2];
    if address != 0 {
        let words_each = if unit == 0 { 1 } else { 2 };
        let bytes = files.caller.bytes(address, times.len() * words_each * size_of::<i64>())?;
        for (time, words) in times.iter_mut().zip(bytes.as_chunks().0.chunks(words_each)) {
            let fraction = words.get(1).map_or(0, |word| i64::from_ne_bytes(*word));
            *time = Timespec { tv_sec: i64::from_ne_bytes(words[0]), tv_nsec: fraction.saturating_mul(unit) };
        }
    }
    let [last_access, last_modification] = times;
    fs::utimensat(CWD, found.link(), &Timestamps { last_access, last_modification }, AtFlags::empty())
}

fn set_attribute(files: &Files<'_>, found: &Found) -> Result<()> {
    files.check_write(found)?;
    let caller = files.caller;
    if caller.args[3] > MAX_ATTRIBUTE_BYTES {
        return Err(Errno::TOOBIG);
    }
    let value = caller.bytes(caller.args[2], caller.args[3] as usize)?;
    fs::setxattr(found.link(), caller.text(1)?, &value, XattrFlags::from_bits_retain(caller.int(4).cast_unsigned()))
}

fn remove_attribute(files: &Files<'_>, found: &Found) -> Result<()> {
    files.check_write(found)?;
    fs::removexattr(found.link(), files.caller.text(1)?)
}

/// Programs ask before they choose where to keep their files.
fn ask_writable(files: &Files<'_>, place: &Place, flags: i32) -> Result<Option<Reply>> {
    let found = files.find_with(place, flags)?;
    if found.kind() != FileType::CharacterDevice {
        files.check_write(&found)?;
    }
    Ok(Some(Reply::Proceed))
}
