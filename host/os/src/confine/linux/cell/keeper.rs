//! The first process of the sandbox. Nothing inside can signal or inspect it, and all inside end with it.

use std::fs::File;
use std::io;
use std::os::unix::net::UnixStream;

use brant_sdk::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

use super::link::{hear, say};
use super::mounts::View;
use crate::confine::layers::Layer;

/// The kernel drops a mount a moment before the file that replaces its own can be seen.
const SECOND_LOOK: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };

/// Makes the mounts, tells the starter how that went, and keeps them until the host leaves or one cannot be kept.
pub fn run(host: &UnixStream, starter: &UnixStream, layers: &[Layer]) -> ! {
    #[allow(unsafe_code, reason = "signals have no safe interface")]
    // SAFETY: no handler is involved. Orphans become our children, and with this the kernel reaps them.
    let _ = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    let view = View::build(layers);
    let told = say(starter, &view.as_ref().map(drop));
    std::process::exit(told.and(view).and_then(|view| keep(host, view)).map_or(1, |()| 0))
}

/// Replacing a file from outside, as `git config` does, takes away the mount that lay on it.
fn keep(host: &UnixStream, mut view: View) -> Result<()> {
    let mounts = File::open("/proc/self/mountinfo")?;
    let mut timeout = None;
    loop {
        let mut events = [PollFd::new(host, PollFlags::IN), PollFd::new(&mounts, PollFlags::PRI)];
        retry_on_intr(|| poll(&mut events, timeout)).map_err(io::Error::from)?;
        let [asked, changed] = events.map(|event| !event.revents().is_empty());
        if asked {
            let Ok(layers) = hear::<Vec<Layer>>(host) else { return Ok(()) };
            say(host, &view.update(&layers))?;
        }
        view.mend()?;
        timeout = changed.then_some(&SECOND_LOOK);
    }
}
