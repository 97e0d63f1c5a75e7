//! `plugin update`.

use brant_config::plugin_lock::Kind;
use brant_context::App;
use brant_index::{Index, OpenIndex, Release, SetBy, Wanted};
use brant_loader::Source;
use brant_sdk::{Error, Result};

use super::held::Held;
use super::obtain::{self, Pick};
use super::{indexes, withdrawn};
use crate::commands::plugin::done;
use crate::commands::plugin::install::Consent;
use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin or bundle [default: all that came from an index, and the builtin ones]
    name: Option<String>,
    /// Only say what is newer or withdrawn. It fails if an installed version has been withdrawn
    #[arg(long)]
    check: bool,
    /// Run the new version in the host's process, unconfined
    #[arg(long, requires = "name", conflicts_with = "check")]
    trust: bool,
    #[command(flatten)]
    consent: Consent,
}

/// Something that an index may have a newer version of.
struct Subject<'a> {
    name: String,
    version: String,
    kind: Kind,
    /// None for a plugin that comes with the program.
    held: Option<&'a Held>,
}

impl Args {
    /// One plugin's failure does not keep the others back.
    pub fn run(self, app: &App) -> Result<Status> {
        let indexes = indexes(app);
        let all = indexes.all()?;
        let held = Held::all(app)?;
        self.check_name(app, &held, &all)?;
        let mut failures = Vec::new();
        let mut updates = 0;
        let mut updated_builtins = Vec::new();
        for index in &all {
            let mut subjects = subjects(app, index, &all, &held);
            subjects.retain(|subject| self.is_wanted(&subject.name) && !updated_builtins.contains(&subject.name));
            if subjects.is_empty() {
                continue;
            }
            let from = match indexes.open(index) {
                Ok(from) => from,
                Err(error) => {
                    failures.push(error);
                    continue;
                }
            };
            for subject in subjects {
                match self.update(app, &from, &subject) {
                    Ok(true) => {
                        updates += 1;
                        updated_builtins.extend(subject.held.is_none().then_some(subject.name));
                    }
                    Ok(false) => {}
                    Err(error) => failures.push(error),
                }
            }
        }
        for held in held.iter().filter(|held| self.is_wanted(&held.name) && held.index.is_some()) {
            if held.index_among(&all).is_none() {
                out::warning(not_added(app, held));
                if let Err(why) = withdrawn::check_held(app, held) {
                    let command = &app.brand.name;
                    failures.push(Error::denied(format_args!(
                        "the installed {why}; sync to a newer lock, or run `{command} plugin remove {}`",
                        held.name
                    )));
                }
            }
        }
        for failure in &failures {
            out::error(failure);
        }
        match (failures.len(), updates) {
            (0, 0) => done("There is nothing to update."),
            (0, _) => Ok(Status::DONE),
            _ => Ok(Status::FAILED),
        }
    }

    fn is_wanted(&self, name: &str) -> bool {
        self.name.as_ref().is_none_or(|wanted| wanted == name)
    }

    fn check_name(&self, app: &App, held: &[Held], indexes: &[Index]) -> Result<()> {
        let Some(name) = &self.name else { return Ok(()) };
        let command = &app.brand.name;
        let fix = format!("`{command} plugin install {name}` takes it from one");
        match held.iter().find(|held| held.name == *name) {
            Some(held) if held.index.is_none() => {
                Err(Error::invalid(format_args!("{name} came from {}, not from an index; {fix}", held.origin)))
            }
            Some(held) if held.index_among(indexes).is_none() => Err(Error::not_found(not_added(app, held))),
            Some(_) => Ok(()),
            None if app.plugins.named(name)?.source == Source::Path || !indexes.iter().any(updates_builtins) => {
                Err(Error::invalid(format_args!("{name} did not come from an index; {fix}")))
            }
            None => Ok(()),
        }
    }

    /// Says whether there was another version to go to.
    fn update(&self, app: &App, from: &OpenIndex, subject: &Subject<'_>) -> Result<bool> {
        let current = match subject.held {
            Some(held) => held.release_in(&from.catalogue),
            None => from.catalogue.release(&subject.name, &subject.version),
        };
        let withdrawal = current.and_then(|current| current.check_not_withdrawn().err());
        let withdrawal = withdrawal.or_else(|| withdrawn::check_held(app, subject.held?).err());
        let policy_refusal = subject.held.and_then(|held| held.check_policy(app).err());
        let must_go = withdrawal.is_some()
            || policy_refusal.is_some()
            || current.is_some_and(|current| obtain::check_allowed(app, current).is_err());
        let wanted = Wanted::named(&subject.name);
        let newest = from.catalogue.choose(&wanted, &brant_dist::platform(), |it| obtain::check_allowed(app, it)).ok();
        let next = newest.filter(|it| it.kind == subject.kind && (must_go || it.compared_to(&subject.version).is_gt()));
        let command = &app.brand.name;
        let name = &subject.name;
        let Some(release) = next else {
            let fix = if subject.held.is_some() { format!("plugin remove {name}") } else { "update".into() };
            return match (withdrawal, policy_refusal) {
                (Some(why), _) => Err(Error::denied(format_args!(
                    "the installed {why}, and no other version is on offer; run `{command} {fix}`"
                ))),
                (None, Some(why)) => {
                    Err(Error::denied(format_args!("no allowed version of {name} is on offer: {why}")))
                }
                (None, None) => Ok(false),
            };
        };
        if self.check {
            announce(subject, release, &from.index)?;
            return match withdrawal {
                Some(why) => {
                    Err(Error::denied(format_args!("the installed {why}; run `{command} plugin update {name}`")))
                }
                None => Ok(true),
            };
        }
        if let Some(why) = withdrawal {
            out::warning(format_args!("the installed {why}"));
        }
        let pick = Pick { from, release, is_locked: false, trust: self.trust, inherit_data: false };
        obtain::install(app, &[pick], &self.consent)?;
        if subject.held.is_some_and(|held| held.trusted) && app.plugins.named(name).is_ok_and(|now| !now.trusted) {
            out::warning(format_args!(
                "{name} now runs isolated; `{command} plugin install {name} --trust` trusts it again"
            ));
        }
        Ok(true)
    }
}

/// An index that the user has added is never asked for a builtin plugin: anyone can publish under that name.
fn updates_builtins(index: &Index) -> bool {
    matches!(index.set_by, SetBy::Brand | SetBy::Policy)
}

fn subjects<'a>(app: &App, index: &Index, all: &[Index], held: &'a [Held]) -> Vec<Subject<'a>> {
    let mut subjects = Vec::new();
    for held in held.iter().filter(|held| held.index_among(all).is_some_and(|own| own.name == index.name)) {
        subjects.push(Subject {
            name: held.name.clone(),
            version: held.version.clone(),
            kind: held.kind,
            held: Some(held),
        });
    }
    if updates_builtins(index) && indexes(app).check_allowed(&index.location).is_ok() {
        for plugin in app.plugins.all().iter().filter(|it| matches!(it.source, Source::Bundled | Source::Distribution))
        {
            let name = plugin.manifest.name.clone();
            if !held.iter().any(|held| held.name == name && held.kind == Kind::Plugin) {
                subjects.push(Subject {
                    name,
                    version: plugin.manifest.version.clone(),
                    kind: Kind::Plugin,
                    held: None,
                });
            }
        }
    }
    subjects
}

fn announce(subject: &Subject<'_>, release: &Release, index: &Index) -> Result<()> {
    let mut line = format!("{} {} -> {} ({})", subject.name, subject.version, release.version, index.name);
    for change in subject.held.map(|held| held.changes_to(release)).unwrap_or_default() {
        line += &format!("; {change}");
    }
    out::line(out::inert(&line.replace('\n', " ")))
}

fn not_added(app: &App, Held { name, origin, .. }: &Held) -> String {
    format!(
        "{name} is not checked, as its index {origin} has not been added; see `{} plugin index add --help`",
        app.brand.name
    )
}
