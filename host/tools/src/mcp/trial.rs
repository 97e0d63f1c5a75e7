//! Starting a server only to see that it works, and to have the user sign in to it.

use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_sdk::{Error, Result};

use super::peer::Purpose;
use super::server::Server;
use crate::ToolSetup;

/// Enough for a package to be fetched before its first start. The user's sign-in has a limit of its own.
const START_TIME: Duration = Duration::from_secs(120);
const CLOSING_TIME: Duration = Duration::from_secs(9);

/// The names of its tools.
pub fn run(setup: &ToolSetup, config: &ExtensionConfig, cancel: &Cancel) -> Result<Vec<String>> {
    let server = Server::open(setup, config, Purpose::Trial)?;
    let outcome = tools_of(&server, cancel);
    server.close(CLOSING_TIME);
    outcome
}

fn tools_of(server: &Server, cancel: &Cancel) -> Result<Vec<String>> {
    while !server.wait_for_start(START_TIME, cancel)? {
        if !server.is_signing_in() {
            return Err(Error::other(format_args!("it has not started after {} s", START_TIME.as_secs())));
        }
    }
    server.started.borrow().clone().transpose()?;
    Ok(lock(&server.tools).infos.iter().map(|tool| tool.name.clone()).collect())
}
