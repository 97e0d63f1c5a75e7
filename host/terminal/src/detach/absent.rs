//! In place of detachable conversations, where there are no pseudo-terminals to hold.

use std::sync::Arc;

use brant_context::App;
use brant_sdk::{Error, Result};

use crate::{Status, Terminal};

pub const FLAG: &str = "--held";

fn absent<T>() -> Result<T> {
    Err(Error::invalid("on this system a conversation cannot be detached"))
}

pub fn start(_: &App) -> Result<Status> {
    absent()
}

pub fn attach(_: &App, _: Option<&str>) -> Result<Status> {
    absent()
}

pub fn list(_: &App) -> Result<()> {
    absent()
}

pub fn hold() -> Result<()> {
    absent()
}

pub fn is_held() -> bool {
    false
}

pub fn finish(_: Status) {}

impl Terminal {
    pub(crate) fn accept_clients(self: &Arc<Self>, _: &App) -> Result<()> {
        Ok(())
    }

    pub(crate) fn detach(&self) -> Result<()> {
        absent()
    }
}
