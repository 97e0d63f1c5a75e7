//! What this process has inherited from its caller.
#![allow(unsafe_code, reason = "signal dispositions")]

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
