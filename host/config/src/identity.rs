//! Who has signed in with the brand's single sign-on.

use serde::{Deserialize, Serialize};

use crate::paths::Paths;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Identity {
    /// The issuer's lasting id for the user.
    pub subject: String,
    /// An address or a name that people know the user by.
    pub name: String,
    pub groups: Vec<String>,
}

impl Identity {
    /// None while nobody is signed in.
    pub fn read(paths: &Paths) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(paths.own.state.join("identity.json")).ok()?).ok()
    }
}
