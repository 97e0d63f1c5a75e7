//! A stored secret goes to a new address only on the user's word.

use brant_providers::Trial;
use brant_sdk::{Error, Result};

use crate::Server;
use crate::request::Request;

pub fn check_moves_no_secret(server: &Server, request: &Request, trial: &Trial) -> Result<()> {
    let moved = trial.moved_secrets(&server.app)?;
    if moved.is_empty() || request.params["moveSecrets"] == true {
        return Ok(());
    }
    Err(Error::invalid(format_args!(
        "{} would go to another address than it was given for; replace or remove it first",
        moved.join(" and ")
    )))
}
