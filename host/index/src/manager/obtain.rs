//! From a name, a file or an address to something that the user can agree to. Nothing is installed here.

use std::collections::BTreeMap;
use std::path::Path;

use brant_base::Cancel;
use brant_base::artifact::{Artifact, PublicKey};
use brant_config::bundles::Receipt;
use brant_config::paths::Paths;
use brant_config::plugin_lock::Kind;
use brant_loader::{Candidate, Change, IndexOrigin, Locked, Request, Sheet};
use brant_sdk::{Error, Result};

use super::Manager;
use super::held::check_policy;
use crate::bundle::{Bundle, Staged};
use crate::catalogue::Release;
use crate::open_index::OpenIndex;
use crate::package::Download;
use crate::repository::Progress;
use crate::wanted::Wanted;

/// A release to install.
pub struct Pick<'a> {
    pub from: &'a OpenIndex,
    pub release: &'a Release,
    /// Whether a lock has granted its needs and chosen its version.
    pub is_locked: bool,
    pub trust: bool,
    pub inherit_data: bool,
}

pub enum Fetched {
    Library(Box<Request>),
    Bundle(Box<BundlePlan>),
}

/// A bundle that has passed every check but the user's consent.
pub struct BundlePlan {
    pub sheet: Sheet,
    pub changes: Vec<Change>,
    pub receipt: Receipt,
    bundle: Bundle,
}

impl BundlePlan {
    /// Writes it where no session looks yet.
    pub fn stage(self, paths: &Paths) -> Result<Staged> {
        self.bundle.stage(paths, self.receipt)
    }
}

impl Manager<'_> {
    /// The release that `place` names in an index; none if it is a file or an address. With `key`, the file of a public
    /// key, that key must have signed it.
    pub fn find(&self, place: &str, key: Option<&Path>) -> Result<Option<(OpenIndex, Release)>> {
        let Some(wanted) = Wanted::parse(place) else { return Ok(None) };
        let indexes = self.indexes();
        if Path::new(place).is_file() {
            if indexes.all()?.is_empty() {
                return Ok(None);
            }
            return Err(Error::invalid(format_args!(
                "`{place}` is also a file here; write ./{place}, or INDEX:{}",
                wanted.name
            )));
        }
        let candidates = match &wanted.index {
            Some(name) => vec![indexes.named(name)?],
            None => indexes.usable()?,
        };
        let from = indexes.open_the_one_with(&wanted, &candidates)?;
        let release = from.catalogue.choose(&wanted, &brant_dist::platform(), |it| self.check_allowed(it))?.clone();
        if let Some(key) = key.map(PublicKey::read).transpose()?
            && key != release.signer
        {
            let found = release.signer.id();
            let wanted = key.id();
            return Err(Error::denied(format_args!("{release} has another signer: the key {found}, and not {wanted}")));
        }
        Ok(Some((from, release)))
    }

    /// Fetches a plugin from a file or an address, and checks its signature and manifest.
    pub fn examine(&self, place: &str, key: Option<&Path>, cancel: &Cancel) -> Result<Candidate> {
        let key = key.map(PublicKey::read).transpose()?;
        self.plugins.examine(Artifact::fetch(place, self.http, cancel)?, key.as_ref())
    }

    /// The same, for one that is to be installed.
    pub fn fetch_file(&self, place: &str, key: Option<&Path>, cancel: &Cancel) -> Result<Request> {
        if is_repository(place) {
            return Err(Error::invalid(format_args!(
                "this is a git repository, not a library. If it holds skills or hooks, `git clone` it into {}",
                self.config.paths.agents.join("plugins").display()
            )));
        }
        let candidate = self.examine(place, key, cancel)?;
        if candidate.artifact.in_the_clear && key.is_none() && candidate.publisher.is_none() {
            return Err(Error::denied("anyone on the way can change a download over http; use https, or add --key"));
        }
        Ok(Request::new(candidate))
    }

    /// Fails if a release is known to be withdrawn, or the policy rules it out as far as the catalogue shows.
    pub fn check_allowed(&self, release: &Release) -> Result<()> {
        self.check_not_withdrawn(release)?;
        let version = release.version.to_string();
        let hash = release.hash_for(&brant_dist::platform())?;
        check_policy(&self.config.policy, release.kind, &release.name, &version, hash, Some(&release.signer))
    }

    /// Downloads a release that [`check_allowed`](Self::check_allowed) has passed.
    pub fn fetch(&self, pick: &Pick<'_>, progress: Progress<'_>) -> Result<Fetched> {
        Ok(match pick.from.download(pick.release, &brant_dist::platform(), progress)? {
            Download::Library(artifact) => Fetched::Library(Box::new(self.request(pick, artifact)?)),
            Download::Bundle(bundle) => Fetched::Bundle(Box::new(self.plan_bundle(pick, bundle)?)),
        })
    }

    fn request(&self, pick: &Pick<'_>, artifact: Artifact) -> Result<Request> {
        let Release { signer, needs, .. } = pick.release;
        Ok(Request {
            index: Some(IndexOrigin {
                name: pick.from.index.name.clone(),
                digest: pick.release.digest(),
                fingerprint: Some(pick.from.fingerprint()),
            }),
            locked: pick.is_locked.then(|| Locked { signer: Some(signer.clone()), needs: needs.clone() }),
            trust: pick.trust,
            inherit_data: pick.inherit_data,
            ..Request::new(self.plugins.examine(artifact, Some(signer))?)
        })
    }

    fn plan_bundle(&self, pick: &Pick<'_>, bundle: Bundle) -> Result<BundlePlan> {
        let release = pick.release;
        let old = self.held()?.into_iter().find(|held| held.kind == Kind::Bundle && held.name == release.name);
        let changes = old.as_ref().map(|old| old.changes_to(release)).unwrap_or_default();
        let mut sheet = Sheet::default();
        sheet.add("Bundle", release);
        sheet.add("About", &release.description);
        sheet.add("Replaces", old.map(|old| old.version).unwrap_or_default());
        sheet.add_bundle(&release.signer, &bundle.needs());
        sheet.add_changes(&changes);
        let receipt = Receipt {
            version: release.version.to_string(),
            hash: release.hash_for(&brant_dist::platform())?.into(),
            signer: release.signer.clone(),
            needs: release.needs.clone(),
            index: pick.from.index.name.clone(),
            origin: pick.from.index.location.to_string(),
            index_fingerprint: Some(pick.from.fingerprint()),
            files: BTreeMap::new(),
        };
        Ok(BundlePlan { sheet, changes, receipt, bundle })
    }
}

/// What goose's `plugin install` takes.
fn is_repository(place: &str) -> bool {
    let place = place.trim_end_matches('/');
    let on_github = place.strip_prefix("https://github.com/").is_some_and(|path| path.split('/').count() == 2);
    on_github || place.ends_with(".git") || place.starts_with("git@")
}
