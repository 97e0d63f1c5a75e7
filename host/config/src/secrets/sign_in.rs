//! What providers keep of a sign-in. It lies among the other secrets, under names that only its owner is given.

use brant_sdk::Result;

use super::Secrets;
use super::keyring::Failure;

pub(super) const PREFIX: &str = "sign-in/";

/// One provider of one plugin.
#[derive(Clone, Debug)]
pub struct Owner {
    /// The name that the plugin's data goes by, which tells signers apart.
    pub plugin: String,
    pub provider: String,
}

impl Owner {
    /// The name in the store of its credential `name`.
    pub fn secret_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix())
    }

    fn prefix(&self) -> String {
        // A provider file may call itself anything.
        let provider = self.provider.replace('%', "%25").replace('/', "%2f");
        format!("{PREFIX}{}/{provider}/", self.plugin)
    }
}

impl Secrets {
    /// One of `owner`'s credentials, which is masked from now on. No variable stands in for it.
    pub fn credential(&self, owner: &Owner, name: &str) -> Result<Option<String>> {
        self.find(&owner.secret_name(name), self.own_places()?)
    }

    /// The names in the store of all of `owner`'s credentials.
    pub fn credentials_of(&self, owner: &Owner) -> Result<Vec<String>> {
        self.names_from(&owner.prefix())
    }

    /// The same for every provider that a plugin has served.
    pub fn credentials_of_plugin(&self, plugin: &str) -> Result<Vec<String>> {
        self.names_from(&format!("{PREFIX}{plugin}/"))
    }

    fn names_from(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for place in self.own_places()? {
            let values = self.read(&place).or_else(Failure::unless_absent)?;
            names.extend(values.into_keys().filter(|name| name.starts_with(prefix)));
        }
        Ok(names)
    }
}
