//! Systems on which we cannot confine.

use std::env::consts::OS;

use brant_sdk::{Error, Result};

use super::Confinement;

pub fn available() -> Result<()> {
    Err(Error::denied(format_args!("a process cannot be confined on {OS}")))
}

pub fn enter(_: &Confinement, _: &[u32]) -> Result<()> {
    available()
}
