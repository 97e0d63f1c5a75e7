//! Withdrawals that this machine knows of already. Nothing here touches the network.

use brant_sdk::Result;

use super::Manager;
use super::held::Held;
use crate::catalogue::Release;
use crate::withdrawals::Withdrawals;

impl Manager<'_> {
    /// A line for each installed version that has been withdrawn.
    pub(super) fn withdrawal_warnings(&self) -> Vec<String> {
        let command = self.command();
        let mut lines = Vec::new();
        for held in self.held().unwrap_or_default() {
            if let Err(why) = self.check_held(&held) {
                lines.push(format!("the installed {why}; run `{command} plugin update`"));
            }
        }
        lines
    }

    pub(super) fn check_held(&self, held: &Held) -> Result<()> {
        self.check_file(&held.name, &held.hash, held.index_fingerprint.as_deref())
    }

    /// Fails if an added index has withdrawn the same file. Its own index's withdrawals are marked in the release.
    pub fn check_not_withdrawn(&self, release: &Release) -> Result<()> {
        let Ok(hash) = release.hash_for(&brant_dist::platform()) else { return Ok(()) };
        self.check_file(&release.name, hash, None)
    }

    /// Fails if a rollback would go to a withdrawn version.
    pub fn check_rollback(&self, name: &str, to: Option<&str>) -> Result<()> {
        let Some(item) = self.plugins.versions(name)? else { return Ok(()) };
        let position = self.plugins.rollback_target(name, &item, to).ok().flatten();
        let Some(target) = position.and_then(|position| item.versions.get(position)) else { return Ok(()) };
        let fingerprint = target.details.index.as_ref().and_then(|index| index.fingerprint.as_deref());
        self.check_file(name, &target.hash, fingerprint)
    }

    /// Asks the index that the file came from, and those that are added. One that only a stranger's lock has named has
    /// no say over the plugins of others.
    fn check_file(&self, name: &str, hash: &str, own_fingerprint: Option<&str>) -> Result<()> {
        let indexes = self.indexes();
        let mut fingerprints = Vec::from_iter(own_fingerprint.map(String::from));
        fingerprints.extend(indexes.all().unwrap_or_default().iter().filter_map(|index| indexes.fingerprint(index)));
        for fingerprint in fingerprints {
            Withdrawals::new(&self.config.paths.own.state, &fingerprint).check(name, hash)?;
        }
        Ok(())
    }
}
