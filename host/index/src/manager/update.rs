//! Which version each plugin and bundle should go to.

use brant_config::plugin_lock::Kind;
use brant_loader::{Change, Source};
use brant_sdk::{Error, Result};

use super::Manager;
use super::held::Held;
use crate::catalogue::Release;
use crate::index::{Index, SetBy};
use crate::open_index::OpenIndex;
use crate::wanted::Wanted;

pub struct Update<'a> {
    /// The version in use.
    pub version: &'a str,
    /// None for a plugin that comes with the program.
    pub held: Option<&'a Held>,
    pub from: &'a OpenIndex,
    pub release: &'a Release,
    /// Set if the version in use has been withdrawn.
    pub withdrawal: Option<Error>,
}

impl Update<'_> {
    /// What the user would have to agree to, going by the catalogue.
    pub fn changes(&self) -> Vec<Change> {
        self.held.map(|held| held.changes_to(self.release)).unwrap_or_default()
    }
}

/// How a round of updates went.
#[derive(Default)]
pub struct Updates {
    pub count: usize,
    pub warnings: Vec<String>,
    pub failures: Vec<Error>,
}

/// Something that an index may have a newer version of.
struct Subject<'a> {
    name: String,
    version: String,
    kind: Kind,
    held: Option<&'a Held>,
}

impl Manager<'_> {
    /// Gives `handle` the update of `name`, or else each that there is. One failure does not keep the others back.
    pub fn each_update(&self, name: Option<&str>, handle: &mut dyn FnMut(Update<'_>) -> Result<()>) -> Result<Updates> {
        let is_wanted = |other: &str| name.is_none_or(|name| name == other);
        let indexes = self.indexes();
        let all = indexes.all()?;
        let held = self.held()?;
        if let Some(name) = name {
            self.check_updatable(name, &held, &all)?;
        }
        let mut updates = Updates::default();
        let mut updated_builtins = Vec::new();
        for index in &all {
            let mut subjects = self.subjects(index, &all, &held);
            subjects.retain(|subject| is_wanted(&subject.name) && !updated_builtins.contains(&subject.name));
            if subjects.is_empty() {
                continue;
            }
            let from = match indexes.open(index) {
                Ok(from) => from,
                Err(error) => {
                    updates.failures.push(error);
                    continue;
                }
            };
            for subject in subjects {
                let Some(update) = self.update_of(&subject, &from).transpose() else { continue };
                match update.and_then(&mut *handle) {
                    Ok(()) => {
                        updates.count += 1;
                        updated_builtins.extend(subject.held.is_none().then_some(subject.name));
                    }
                    Err(error) => updates.failures.push(error),
                }
            }
        }
        for held in held.iter().filter(|held| is_wanted(&held.name) && held.index.is_some()) {
            if held.index_among(&all).is_none() {
                updates.warnings.push(self.not_added(held));
                if let Err(why) = self.check_held(held) {
                    updates.failures.push(Error::denied(format_args!(
                        "the installed {why}; sync to a newer lock, or run `{} plugin remove {}`",
                        self.command(),
                        held.name
                    )));
                }
            }
        }
        Ok(updates)
    }

    fn check_updatable(&self, name: &str, held: &[Held], indexes: &[Index]) -> Result<()> {
        let fix = format!("`{} plugin install {name}` takes it from one", self.command());
        match held.iter().find(|held| held.name == name) {
            Some(held) if held.index.is_none() => {
                Err(Error::invalid(format_args!("{name} came from {}, not from an index; {fix}", held.origin)))
            }
            Some(held) if held.index_among(indexes).is_none() => Err(Error::not_found(self.not_added(held))),
            Some(_) => Ok(()),
            None if self.plugins.named(name)?.source == Source::Path || !indexes.iter().any(updates_builtins) => {
                Err(Error::invalid(format_args!("{name} did not come from an index; {fix}")))
            }
            None => Ok(()),
        }
    }

    /// None if the version in use can stay, and is the newest.
    fn update_of<'a>(&self, subject: &'a Subject<'a>, from: &'a OpenIndex) -> Result<Option<Update<'a>>> {
        let Subject { name, version, kind, held } = subject;
        let current = match held {
            Some(held) => held.release_in(&from.catalogue),
            None => from.catalogue.release(name, version),
        };
        let withdrawal = current.and_then(|current| current.check_not_withdrawn().err());
        let withdrawal = withdrawal.or_else(|| self.check_held((*held)?).err());
        let policy_refusal = held.and_then(|held| held.check_policy(&self.config.policy).err());
        let must_go = withdrawal.is_some()
            || policy_refusal.is_some()
            || current.is_some_and(|current| self.check_allowed(current).is_err());
        let wanted = Wanted::named(name);
        let newest = from.catalogue.choose(&wanted, &brant_dist::platform(), |it| self.check_allowed(it)).ok();
        if let Some(release) = newest.filter(|it| it.kind == *kind && (must_go || it.compared_to(version).is_gt())) {
            return Ok(Some(Update { version, held: *held, from, release, withdrawal }));
        }
        let command = self.command();
        let fix = if held.is_some() { format!("plugin remove {name}") } else { "update".into() };
        match (withdrawal, policy_refusal) {
            (Some(why), _) => Err(Error::denied(format_args!(
                "the installed {why}, and no other version is on offer; run `{command} {fix}`"
            ))),
            (None, Some(why)) => Err(Error::denied(format_args!("no allowed version of {name} is on offer: {why}"))),
            (None, None) => Ok(None),
        }
    }

    fn subjects<'a>(&self, index: &Index, all: &[Index], held: &'a [Held]) -> Vec<Subject<'a>> {
        let mut subjects = Vec::new();
        for held in held.iter().filter(|held| held.index_among(all).is_some_and(|own| own.name == index.name)) {
            subjects.push(Subject {
                name: held.name.clone(),
                version: held.version.clone(),
                kind: held.kind,
                held: Some(held),
            });
        }
        if updates_builtins(index) && self.indexes().check_allowed(&index.location).is_ok() {
            let plugins = self.plugins.all();
            for plugin in plugins.iter().filter(|it| matches!(it.source, Source::Bundled | Source::Distribution)) {
                let name = plugin.manifest.name.clone();
                if !held.iter().any(|held| held.name == name && held.kind == Kind::Plugin) {
                    let version = plugin.manifest.version.clone();
                    subjects.push(Subject { name, version, kind: Kind::Plugin, held: None });
                }
            }
        }
        subjects
    }

    fn not_added(&self, Held { name, origin, .. }: &Held) -> String {
        let command = self.command();
        format!(
            "{name} is not checked, as its index {origin} has not been added; see `{command} plugin index add --help`"
        )
    }
}

/// An index that the user has added is never asked for a builtin plugin: anyone can publish under that name.
fn updates_builtins(index: &Index) -> bool {
    matches!(index.set_by, SetBy::Brand | SetBy::Policy)
}
