//! The process that enters the sandbox once, so that each program inherits it and pays for none of it.
#![allow(unsafe_code, reason = "`clone` has no safe interface")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{io, ptr};

use brant_sdk::Result;

use super::check;
use super::request::{self, Request};

const STACK_BYTES: usize = 64 << 10;

/// Starts programs for the host until that closes the socket.
pub fn serve(host: &UnixStream) -> Result<()> {
    // SAFETY: Rust's runtime ignores this signal, and programs would inherit that. No handler is involved.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let mut stack = vec![0; STACK_BYTES / size_of::<u128>()];
    while let Ok(request) = Request::receive(host) {
        let started = start(request, &mut stack);
        let (pid, errno) = started.unwrap_or_else(|error| (0, error.raw_os_error().unwrap_or(libc::EIO)));
        request::reply(host, pid, errno)?;
    }
    Ok(())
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
