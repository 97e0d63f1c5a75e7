//! The last step in starting a program, outside any sandbox.

#[cfg(unix)]
mod leader;
#[cfg(unix)]
mod posix;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{PipeReader, PipeWriter};
use std::path::PathBuf;

#[cfg(unix)]
pub use self::{leader::Leader, posix::spawn};

/// A program to start, with nothing left to look up.
pub struct Plan<'a> {
    pub program: PathBuf,
    pub args: &'a [String],
    pub env: BTreeMap<OsString, OsString>,
    pub dir: PathBuf,
    /// The child's ends of its pipes, by descriptor.
    pub inputs: Vec<(u32, PipeReader)>,
    pub outputs: Vec<(u32, PipeWriter)>,
    /// The device of its terminal, if its standard descriptors are one.
    #[cfg_attr(windows, allow(dead_code, reason = "Windows gives a child none"))]
    pub terminal: Option<PathBuf>,
    pub detached: bool,
}
