//! What this process has inherited from its caller.
#![allow(unsafe_code, reason = "signal dispositions, and the allocator's settings")]

use std::path::PathBuf;
use std::process::Command;

use rustix::fs::Access;
use rustix::process::{Resource, getrlimit, setrlimit};

/// Undoes what would harm our children. A caller may hand down an ignored SIGCHLD, with which the system throws away
/// their exit statuses.
pub fn prepare_for_children() {
    // SAFETY: this sets the default action, and no handler.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// Many systems start a process with room for 256 or 1,024 descriptors.
pub fn allow_more_files() {
    // macOS refuses more.
    const ENOUGH: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.map(|now| now.max(ENOUGH.min(limit.maximum.unwrap_or(ENOUGH))));
    let _ = setrlimit(Resource::Nofile, limit);
}

/// The file that is run for this path, if there is one.
pub fn executable(file: PathBuf) -> Option<PathBuf> {
    (file.is_file() && rustix::fs::access(&file, Access::EXEC_OK).is_ok()).then_some(file)
}

/// A command for a program that the user has named.
pub fn command(program: &str) -> Command {
    Command::new(program)
}

/// From now on, a large block of memory goes back to the system when it is freed. By itself glibc keeps blocks of up to
/// 32 MB for each of several threads, and a request that grows fits none of those that it has kept.
pub fn release_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const LARGE: libc::c_int = 1 << 20;
        for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, LARGE), (libc::M_TRIM_THRESHOLD, 2 * LARGE)] {
            // SAFETY: it takes the allocator's lock, and sets a number that the allocator itself changes as it runs.
            unsafe { libc::mallopt(setting, bytes) };
        }
    }
}
