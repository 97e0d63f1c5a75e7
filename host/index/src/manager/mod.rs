//! Managing a machine's plugins and bundles: all of it but showing and asking, which are a front end's.

mod held;
mod obtain;
mod search;
mod update;
mod withdrawn;

use std::path::{Path, PathBuf};

use brant_base::artifact::PublicKey;
use brant_base::http::Http;
use brant_config::Config;
use brant_config::bundles::{self, Receipt};
use brant_config::secrets::Secrets;
use brant_loader::Catalogue;
use brant_loader::manifest::is_name;
use brant_sdk::{Error, Result};

pub use self::held::Held;
pub use self::obtain::{BundlePlan, Fetched, Pick};
pub use self::search::{Hit, Trouble};
pub use self::update::{Update, Updates};
use crate::bundle;
use crate::indexes::Indexes;
use crate::location::Location;
use crate::open_index::OpenIndex;
use crate::withdrawals::Withdrawals;

pub struct Manager<'a> {
    pub config: &'a Config,
    pub plugins: &'a Catalogue,
    pub secrets: &'a Secrets,
    pub http: &'a Http,
}

pub enum Removed {
    /// With a warning, if its sign-ins could not be removed.
    Plugin(Option<String>),
    Bundle,
}

impl<'a> Manager<'a> {
    pub fn indexes(&self) -> Indexes<'a> {
        Indexes::new(self.config, self.http)
    }

    /// The files, and the folders of files, in which every change to the plugins, bundles and indexes shows.
    pub fn places(&self) -> Vec<PathBuf> {
        let paths = &self.config.paths;
        let mut places = self.plugins.sources();
        places.extend([self.indexes().users_file(), Withdrawals::folder(&paths.own.state), paths.bundle("")]);
        places
    }

    /// `key` is a `.pub` file, or the second line of one.
    pub fn add_index(&self, name: &str, place: &str, key: &str) -> Result<OpenIndex> {
        let key = PublicKey::parse(key).or_else(|_| PublicKey::read(Path::new(key)))?;
        self.indexes().add(name, Location::parse(place, Path::new(""))?, key)
    }

    /// A line for each installed version that has been withdrawn, and for each bundle that the policy forbids.
    pub fn warnings(&self) -> Vec<String> {
        let mut lines = self.withdrawal_warnings();
        let folders = bundles::of_user(&self.config.paths);
        lines.extend(folders.iter().filter_map(|dir| bundles::policy_warning(self.config, dir)));
        lines
    }

    /// As the catalogue's, but never to a version that has been withdrawn.
    pub fn roll_back(&self, name: &str, to: Option<&str>) -> Result<()> {
        self.check_rollback(name, to)?;
        self.plugins.roll_back(name, to)
    }

    /// Whether a bundle is installed under this name, and no plugin is.
    pub fn is_bundle(&self, name: &str) -> Result<bool> {
        let has_receipt = is_name(name) && Receipt::read(&self.config.paths.bundle(name)).is_some();
        Ok(has_receipt && self.plugins.versions(name)?.is_none())
    }

    /// Fails, with what can be done instead, if only an installed bundle has this name.
    pub fn check_not_a_bundle(&self, name: &str) -> Result<()> {
        if !self.is_bundle(name)? || self.plugins.named(name).is_ok() {
            return Ok(());
        }
        let command = self.command();
        Err(Error::invalid(format_args!(
            "{name} is a bundle, and this command is for libraries. Its files are in {}; \
             `{command} plugin install {name}@VERSION` goes to another version, `{command} plugin remove {name}` deletes it, \
             and its name under `disabledPlugins` in {} switches it off",
            self.config.paths.bundle(name).display(),
            self.config.paths.own.config.join("settings.json").display()
        )))
    }

    /// Removes the installed plugin of this name with its sign-ins, or else the bundle.
    pub fn remove(&self, name: &str) -> Result<Removed> {
        if self.is_bundle(name)? {
            bundle::remove(&self.config.paths, name)?;
            return Ok(Removed::Bundle);
        }
        let Some(data_name) = self.plugins.remove(name)? else { return Ok(Removed::Plugin(None)) };
        let command = self.command();
        let warning = |error| format!("its sign-ins, if any, remain: {error}. `{command} secret list` shows them");
        Ok(Removed::Plugin(self.remove_credentials(&data_name).err().map(warning)))
    }

    fn remove_credentials(&self, data_name: &str) -> Result<()> {
        for name in self.secrets.credentials_of_plugin(data_name)? {
            self.secrets.remove(&name)?;
        }
        Ok(())
    }

    /// The product's command, for messages that name a fix.
    fn command(&self) -> &str {
        &self.config.brand.name
    }
}
