//! The one way to install: plan, let the user agree to the plan, and store all of it or none. No plugin's code runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use brant_base::artifact::{Artifact, Item, PublicKey, Publisher, Version};
use brant_config::policy::Policy;
use brant_config::secrets::Secrets;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings};
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};
use serde_json::value::to_raw_value;

use crate::change::{Change, is_older, signer_in_words};
use crate::owners::{self, Owners};
use crate::shipped::Shipped;
use crate::site::{IndexOrigin, Installed};
use crate::{Catalogue, Source, grants, manifest, needs};

/// A plugin file whose signature and manifest have been checked.
pub struct Candidate {
    pub artifact: Artifact,
    pub manifest: Manifest,
    pub signer: Option<PublicKey>,
    /// The signer, if the user trusts it.
    pub publisher: Option<Publisher>,
}

/// One plugin to install.
pub struct Request {
    pub candidate: Candidate,
    pub index: Option<IndexOrigin>,
    pub locked: Option<Locked>,
    /// The user's word that this one file may run unconfined.
    pub trust: bool,
    /// The user's word that it gets the data of the plugin that had its name before.
    pub inherit_data: bool,
}

/// What a lock grants. Anything else is refused.
pub struct Locked {
    pub signer: Option<PublicKey>,
    pub needs: BTreeSet<String>,
}

/// Requests that have passed every check but the user's consent.
pub struct Plan {
    pub steps: Vec<Step>,
}

pub struct Step {
    pub request: Request,
    /// The version and source of the plugin whose place it takes.
    pub replaces: Option<(String, Source)>,
    pub changes: Vec<Change>,
    /// The folder of an earlier plugin of this name, which it does not get.
    pub withheld_data: Option<PathBuf>,
    /// Whether it stands in for a shipped plugin, and is signed by that one's maker.
    is_makers: bool,
    data_name: String,
    /// The version of the shipped plugin, if that is newer.
    hides: Option<String>,
    /// The hash and signer of the installed version that the changes were measured against.
    planned_over: Option<(String, Option<PublicKey>)>,
}

impl Request {
    pub fn new(candidate: Candidate) -> Self {
        Self { candidate, index: None, locked: None, trust: false, inherit_data: false }
    }
}

impl Step {
    pub fn manifest(&self) -> &Manifest {
        &self.request.candidate.manifest
    }

    /// Whether it will run in the host's process.
    pub fn is_trusted(&self) -> bool {
        self.request.trust || self.is_makers || self.request.candidate.publisher.is_some()
    }

    /// The extensions of a new plugin that new sessions would lack, and may have.
    pub fn extensions_to_offer(&self, settings: &Settings, policy: &Policy) -> Vec<String> {
        if self.replaces.is_some() || policy.check_unlocked("extensions").is_err() {
            return Vec::new();
        }
        let mut ids = Vec::new();
        for offer in &self.manifest().extensions {
            let is_off = match settings.extensions().iter().find(|config| config.key() == offer.id) {
                Some(config) => config.kind == ExtensionKind::Builtin && !config.enabled,
                None => !offer.default_enabled,
            };
            if is_off && policy.check_extension(&ExtensionConfig::builtin(&offer.id)).is_ok() {
                ids.push(offer.id.clone());
            }
        }
        ids
    }
}

impl Catalogue {
    /// Checks a file. With `key`, that key must have signed it; the key gains no trust by this.
    pub fn examine(&self, artifact: Artifact, key: Option<&PublicKey>) -> Result<Candidate> {
        let known: Vec<_> = key.cloned().into_iter().chain(self.publishers().keys()).collect();
        let signer = artifact.signer(&known)?;
        if let Some(key) = key.filter(|key| signer.as_ref() != Some(key)) {
            let origin = &artifact.origin;
            let id = key.id();
            return Err(Error::denied(format_args!("{origin}: no signature by the key {id} lies beside it")));
        }
        let manifest = manifest::read(&*artifact.bytes).context(&artifact.origin)?;
        let publisher = signer.as_ref().and_then(|key| self.publishers().find(key));
        Ok(Candidate { artifact, manifest, signer, publisher })
    }

    /// Works out what installing would change. It fails if any of the plugins could not be used afterwards.
    pub fn plan(&self, requests: Vec<Request>, secrets: &Secrets) -> Result<Plan> {
        let mut items = self.site.store.items()?;
        owners::name_the_data(&mut items);
        let owners = Owners::read(self.site.owners_file(), &items)?;
        self.check_no_rivals(&Vec::from_iter(requests.iter().map(|request| &request.candidate.manifest)))?;
        let mut steps = Vec::new();
        for request in requests {
            let current = items.get(&request.candidate.manifest.name).and_then(Item::current);
            steps.push(self.step(request, current, &owners, secrets)?);
        }
        Ok(Plan { steps })
    }

    /// Stores each plugin beside its other versions, and puts them all into use with one write.
    pub fn install(&self, plan: &Plan) -> Result<()> {
        self.change_store(|items| {
            let mut written = Vec::new();
            for step in &plan.steps {
                let stored = self.store_step(step, items, &mut written);
                stored.inspect_err(|_| self.site.store.discard(&written))?;
            }
            Ok(())
        })
    }

    /// Adds the paths of new files to `written`.
    fn store_step(
        &self,
        step: &Step,
        items: &mut BTreeMap<String, Item<Installed>>,
        written: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let Candidate { artifact, manifest, signer, .. } = &step.request.candidate;
        let name = &manifest.name;
        let item = items.entry(name.clone()).or_default();
        if item.current().map(identity) != step.planned_over {
            return Err(Error::other(format_args!("another process has changed {name} meanwhile; try again")));
        }
        let json: serde_json::Value = serde_json::from_slice(manifest::json(&artifact.bytes)?)?;
        let details = Installed {
            trusted: step.request.trust || step.is_makers,
            manifest: to_raw_value(&json)?,
            index: step.request.index.clone(),
            data_name: Some(step.data_name.clone()),
            hides: step.hides.clone(),
        };
        let version = Version::new(artifact, &manifest.version, signer.clone(), details);
        if !item.versions.iter().any(|kept| kept.hash == version.hash) {
            written.push(self.site.store.path(name, &version));
        }
        self.site.store.write(name, &version, artifact)?;
        for kept in item.versions.iter_mut().filter(|kept| kept.signer == *signer) {
            kept.details.data_name = Some(step.data_name.clone());
        }
        item.push(version);
        Ok(())
    }

    fn step(
        &self,
        request: Request,
        current: Option<&Version<Installed>>,
        owners: &Owners,
        secrets: &Secrets,
    ) -> Result<Step> {
        let Candidate { manifest, signer, .. } = &request.candidate;
        let name = &manifest.name;
        let hash = brant_base::artifact::hash(&request.candidate.artifact.bytes);
        self.site.admit(manifest, Source::Installed, Some(&hash), || signer.clone())?;
        check_locked(&request)?;

        let shipped = self.shipped(name);
        let is_makers = shipped.as_ref().zip(signer.as_ref()).is_some_and(|(it, key)| it.is_made_by(key, &self.site));
        let hides = shipped.as_ref().filter(|it| it.is_newer_than(&manifest.version)).map(|it| it.version.clone());
        let mut changes = match (current, &shipped) {
            (Some(current), _) => changes_to_installed(manifest, signer.as_ref(), current, hides.as_ref()),
            (None, Some(shipped)) => self.changes_to_shipped(manifest, shipped, is_makers),
            (None, None) if owners.of(name).next().is_some_and(|last| last.signer != *signer) => {
                Vec::from_iter(secrets_asked_for(manifest))
            }
            (None, None) => Vec::new(),
        };
        let replaces = match current {
            Some(current) => Some((current.version.clone(), Source::Installed)),
            None => shipped.as_ref().map(|shipped| (shipped.version.clone(), shipped.source)),
        };

        let own = owners.of(name).find(|owner| owner.signer == *signer).map(|owner| owner.data_name.clone());
        let former = match owners.of(name).find(|owner| owner.signer != *signer) {
            Some(owner) if current.is_some() || shipped.is_none() => owner.data_name.clone(),
            _ => name.clone(),
        };
        let is_plain_name_used = || shipped.is_some() || self.is_name_used(&request.candidate, owners, secrets);
        let data_name = match own {
            _ if request.inherit_data => former.clone(),
            Some(own) => own,
            None if is_makers || !is_plain_name_used() => name.clone(),
            None => owners::separate_data_name(name, signer.as_ref()),
        };
        if data_name == *name && !request.inherit_data {
            changes.extend(taken_extensions(&request.candidate, owners));
        }
        let is_newcomer = current.is_none_or(|current| current.signer != *signer);
        let withheld_data = (is_newcomer && data_name != former).then(|| self.site.data_dir(&former));

        let planned_over = current.map(identity);
        let step = Step { request, replaces, changes, withheld_data, is_makers, data_name, hides, planned_over };
        if !step.is_trusted() {
            grants::check_isolable(step.manifest()).map_err(|error| {
                Error::denied(format_args!("{error}; if you trust it with your whole account, add --trust"))
            })?;
        }
        Ok(step)
    }

    pub(super) fn changes_to_shipped(&self, new: &Manifest, shipped: &Shipped, is_makers: bool) -> Vec<Change> {
        let is_older = shipped.is_newer_than(&new.version);
        if !is_makers {
            let takeover = Change::Takeover { shipped_version: shipped.version.clone(), is_older };
            return [takeover].into_iter().chain(secrets_asked_for(new)).collect();
        }
        let granted = self.named(&new.name).map(|old| needs::of(&old.manifest)).unwrap_or_default();
        let mut changes = Vec::from_iter(wider_needs(new, &granted));
        if is_older {
            changes.push(downgrade(&shipped.version, new, true));
        }
        changes
    }

    /// Whether something that is not the candidate's may be stored under its name, or approved under its tools' names.
    fn is_name_used(&self, Candidate { manifest, signer, .. }: &Candidate, owners: &Owners, secrets: &Secrets) -> bool {
        let name = &manifest.name;
        owners.of(name).next().is_some()
            || manifest.extensions.iter().any(|offer| owners.is_anothers_extension(&offer.id, signer.as_ref()))
            || std::fs::read_dir(self.site.data_dir(name)).is_ok_and(|mut entries| entries.next().is_some())
            || !secrets.credentials_of_plugin(name).is_ok_and(|stored| stored.is_empty())
    }

    /// Fails if one of `new` claims what another offers, or what a plugin offers that stays in use.
    pub(super) fn check_no_rivals(&self, new: &[&Manifest]) -> Result<()> {
        let in_use = self.all();
        let mut others: Vec<_> = in_use.iter().map(|plugin| &plugin.manifest).collect();
        others.retain(|old| !new.iter().any(|new| new.name == old.name));
        for new in new {
            for other in &others {
                if other.name == new.name {
                    return Err(Error::invalid(format_args!("the plugin {} is given twice; give it once", new.name)));
                }
                if let Some(offer) = new.offers().find(|offer| other.offers().any(|it| it == *offer)) {
                    return Err(Error::invalid(manifest::rivalry(&new.name, &other.name, offer)));
                }
            }
            others.push(new);
        }
        Ok(())
    }
}

fn identity(version: &Version<Installed>) -> (String, Option<PublicKey>) {
    (version.hash.clone(), version.signer.clone())
}

fn check_locked(request: &Request) -> Result<()> {
    let Some(locked) = &request.locked else { return Ok(()) };
    let Candidate { manifest, signer, .. } = &request.candidate;
    let refusal = |cause: String| {
        let Manifest { name, version, .. } = manifest;
        Error::denied(format_args!("{name} {version} {cause}; if that is right, install it by itself and lock again"))
    };
    if *signer != locked.signer {
        let (found, wanted) = (signer_in_words(signer.as_ref()), signer_in_words(locked.signer.as_ref()));
        return Err(refusal(format!("has another signer than the lock's: {found}, and not {wanted}")));
    }
    let ungranted = needs::beyond(&needs::of(manifest), &locked.needs);
    if !ungranted.is_empty() {
        return Err(refusal(format!("needs more than the lock grants: {}", ungranted.join(", "))));
    }
    Ok(())
}

/// `hides` is the version of a shipped plugin that is newer than the candidate.
pub(super) fn changes_to_installed(
    new: &Manifest,
    signer: Option<&PublicKey>,
    current: &Version<Installed>,
    hides: Option<&String>,
) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut granted = BTreeSet::new();
    if current.signer.as_ref() != signer {
        changes.push(Change::Signer { old: current.signer.clone(), new: signer.cloned() });
    } else if let Ok(old) = current.details.manifest() {
        // What one signer was granted, another is not.
        granted = needs::of(&old);
    }
    changes.extend(wider_needs(new, &granted));
    if is_older(&new.version, &current.version) {
        changes.push(downgrade(&current.version, new, false));
    }
    if let Some(shipped) = hides.filter(|_| hides != current.details.hides.as_ref()) {
        changes.push(downgrade(shipped, new, true));
    }
    changes
}

fn wider_needs(new: &Manifest, granted: &BTreeSet<String>) -> Option<Change> {
    let wider = needs::beyond(&needs::of(new), granted);
    (!wider.is_empty()).then_some(Change::Needs(wider))
}

/// The user may have stored these for the plugin that had the name before, so another signer gets them only by name.
fn secrets_asked_for(new: &Manifest) -> Option<Change> {
    let secrets: Vec<_> = needs::of(new).into_iter().filter(|need| needs::is_secret(need)).collect();
    (!secrets.is_empty()).then_some(Change::AnothersGrants(secrets))
}

/// A plugin that keeps its plain name would get the approvals of an extension whose id a new version takes up.
fn taken_extensions(Candidate { manifest, signer, .. }: &Candidate, owners: &Owners) -> Option<Change> {
    let taken = manifest.extensions.iter().filter(|offer| owners.is_anothers_extension(&offer.id, signer.as_ref()));
    let needs: Vec<_> =
        taken.map(|offer| format!("the approvals of another signer's extension {}", offer.id)).collect();
    (!needs.is_empty()).then_some(Change::AnothersGrants(needs))
}

fn downgrade(from: &str, new: &Manifest, from_shipped: bool) -> Change {
    Change::Downgrade { from: from.into(), to: new.version.clone(), from_shipped }
}
