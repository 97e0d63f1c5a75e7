//! Systems on which we cannot confine.

use std::env::consts::OS;
use std::path::Path;

use brant_sdk::{Error, Result};

use super::layers::Layer;
use super::{Confinement, Gap, Setup};

pub fn available() -> Result<()> {
    Err(Error::denied(format_args!("a process cannot be confined on {OS}")))
}

pub fn enter(_: &Confinement, _: &[u32]) -> Result<()> {
    available()
}

pub fn serve_cell(_: &str) -> Option<Result<()>> {
    None
}

#[derive(Clone, Copy, Debug)]
pub enum Method {}

impl Method {
    pub const ALL: &[Self] = &[];

    pub fn guards_by_name(self) -> bool {
        match self {}
    }

    pub fn needs_confinement(self) -> bool {
        match self {}
    }

    pub fn describe(self) -> String {
        match self {}
    }

    pub fn gap(self) -> Option<Gap> {
        match self {}
    }
}

#[derive(Debug)]
pub enum Cell {}

impl Cell {
    pub fn open(_: &Path, method: Method, _: Setup) -> Result<Self> {
        match method {}
    }

    pub fn update(&self, _: &[Layer]) -> Result<()> {
        match *self {}
    }

    #[cfg(unix)]
    pub(crate) fn start(&self, _: crate::spawn::Plan<'_>) -> std::io::Result<crate::spawn::Leader> {
        match *self {}
    }

    pub fn close(&self) {}
}
