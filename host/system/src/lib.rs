//! What this process asks of its system, with the same functions on each. The `os` crate does that for other programs.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::{crash, files, folder, links, mounts, process, signals, stdin, stdout, tty};
#[cfg(windows)]
pub use self::windows::{crash, files, folder, links, mounts, process, signals, stdin, stdout, tty};
