//! Systems that have no sandbox for tools.

use std::env::consts::OS;
use std::path::Path;

use brant_sdk::{Error, Result};

use super::layers::Layer;

#[derive(Debug)]
pub enum Cell {}

impl Cell {
    pub fn open(_: &Path, _: &[Layer], _: bool) -> Result<Self> {
        Err(Error::denied(format_args!("there is none for {OS}")))
    }

    pub fn update(&self, _: &[Layer]) -> Result<()> {
        match *self {}
    }

    #[cfg(unix)]
    pub(crate) fn start(&self, _: crate::spawn::Plan<'_>) -> std::io::Result<rustix::process::Pid> {
        match *self {}
    }

    pub fn close(&self) {}
}
