//! Every change to a plugin is shown first, and made only if it is still what was shown.
//!
//! No plan is kept between the two requests. The second works it out again, compares the digests, and carries out the
//! very plan that it has compared.

use std::path::PathBuf;

use brant_base::artifact;
use brant_config::plugin_lock::Kind;
use brant_config::settings::{ExtensionConfig, ExtensionKind};
use brant_index::{BundlePlan, Fetched, Manager, Pick, Removed};
use brant_loader::{Request as Install, Sheet};
use brant_sdk::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{fresh_manager, typed_place};
use crate::Server;
use crate::custom_methods::settings;
use crate::request::{Request, read};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
enum Action {
    Install(Wish),
    Rollback { name: String, to: Option<String> },
    Remove { name: String },
    Enable { name: String },
    Disable { name: String },
    Distrust { name: String },
}

/// The arguments of `plugin install`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wish {
    place: String,
    key: Option<String>,
    #[serde(default)]
    trust: bool,
    #[serde(default)]
    inherit_data: bool,
}

struct Plan {
    sheet: Sheet,
    /// The hashes and whole keys of what the sheet describes.
    identity: Value,
    work: Work,
}

enum Work {
    Install(brant_loader::Plan),
    InstallBundle(Box<BundlePlan>),
    RollBack { name: String, hash: Option<String> },
    Remove(String),
    SetEnabled(String, bool),
    Distrust(String),
}

/// Shows what a change would do. Takes an `action`: `install` with `place`, `key?`, `trust?`, `inheritData?`;
/// `rollback` with `name`, `to?`; or `remove`, `enable`, `disable` or `distrust` with `name`. Gives `facts`, `changes`
/// and their `digest`. For a library to install, also `canTrust`, `withholdsData`, and its `extensions` that are off.
pub fn show(server: &Server, request: &Request) -> Result<Value> {
    let plan = Plan::of(server, &fresh_manager(server)?, request)?;
    let (changes, facts): (Vec<_>, Vec<_>) = plan.sheet.0.iter().partition(|(label, _)| *label == Sheet::CHANGED);
    let mut reply = json!({"digest": plan.digest(), "facts": facts,
        "changes": Value::from_iter(changes.iter().map(|(_, change)| change.as_str()))});
    if let Work::Install(install) = &plan.work
        && let [step] = install.steps.as_slice()
    {
        reply["canTrust"] = (step.request.trust || !step.is_trusted()).into();
        reply["withholdsData"] = step.withheld_data.is_some().into();
        reply["extensions"] = step.extensions_to_offer(&settings(server)?, &server.app.policy).into();
    }
    Ok(reply)
}

/// Makes that change. Takes the same, the `digest`, and `turnOn?` for those extensions. Gives `warnings`. It fails if
/// the plan has another digest by now.
pub fn apply(server: &Server, request: &Request) -> Result<Value> {
    let digest = request.text("digest")?;
    let manager = fresh_manager(server)?;
    let plan = Plan::of(server, &manager, request)?;
    if plan.digest() != digest {
        return Err(Error::invalid("this has changed since it was shown, so nothing was done; read it again"));
    }
    let mut warnings = Vec::new();
    match plan.work {
        Work::Install(plan) => warnings = install(server, &plan, request.params["turnOn"] == true)?,
        Work::InstallBundle(plan) => plan.stage(&server.app.paths)?.put_in_place()?,
        Work::RollBack { name, hash } => manager.roll_back(&name, hash.as_deref())?,
        Work::Remove(name) => warnings = remove(server, &manager, &name)?,
        Work::SetEnabled(name, enabled) => manager.plugins.set_enabled(&name, enabled)?,
        Work::Distrust(name) => manager.plugins.publishers().remove(&name)?,
    }
    Ok(json!({"warnings": warnings}))
}

impl Plan {
    fn of(server: &Server, manager: &Manager<'_>, request: &Request) -> Result<Self> {
        match read("the change", &request.params)? {
            Action::Install(wish) => Self::to_install(server, manager, &wish),
            Action::Rollback { name, to } => {
                manager.check_not_a_bundle(&name)?;
                manager.check_rollback(&name, to.as_deref())?;
                let rollback = manager.plugins.describe_rollback(&name, to.as_deref())?;
                let identity = json!(rollback.hash);
                Ok(Self { sheet: rollback.sheet, identity, work: Work::RollBack { name, hash: rollback.hash } })
            }
            Action::Remove { name } if manager.is_bundle(&name)? => {
                let held = manager.held()?;
                let bundle = held.iter().find(|held| held.kind == Kind::Bundle && held.name == name);
                let sheet = bundle.map(|bundle| bundle.bundle_sheet()).unwrap_or_default();
                Ok(Self { sheet, identity: json!(bundle.map(|bundle| &bundle.hash)), work: Work::Remove(name) })
            }
            Action::Remove { name } => Self::for_installed(manager, &name, Work::Remove(name.clone())),
            Action::Enable { name } => Self::for_installed(manager, &name, Work::SetEnabled(name.clone(), true)),
            Action::Disable { name } => Self::for_installed(manager, &name, Work::SetEnabled(name.clone(), false)),
            Action::Distrust { name } => {
                let sheet = manager.plugins.describe_distrust(&name)?;
                Ok(Self { sheet, identity: Value::Null, work: Work::Distrust(name) })
            }
        }
    }

    fn to_install(server: &Server, manager: &Manager<'_>, wish: &Wish) -> Result<Self> {
        let Wish { trust, inherit_data, .. } = *wish;
        let place = typed_place(&wish.place);
        let key = wish.key.as_deref().map(typed_place).filter(|key| !key.is_empty()).map(PathBuf::from);
        let fetched = match manager.find(&place, key.as_deref())? {
            Some((from, release)) => {
                let pick = Pick { from: &from, release: &release, is_locked: false, trust, inherit_data };
                manager.fetch(&pick, &|_, _| {})?
            }
            None => {
                let request = manager.fetch_file(&place, key.as_deref(), &server.cancel)?;
                Fetched::Library(Box::new(Install { trust, inherit_data, ..request }))
            }
        };
        match fetched {
            Fetched::Library(request) => {
                let candidate = &request.candidate;
                let identity =
                    json!([artifact::hash(&candidate.artifact.bytes), candidate.signer, trust, inherit_data]);
                let plan = manager.plugins.plan(vec![*request], manager.secrets)?;
                let sheet = Sheet(plan.steps.iter().flat_map(|step| manager.plugins.describe_step(step).0).collect());
                Ok(Self { sheet, identity, work: Work::Install(plan) })
            }
            Fetched::Bundle(plan) => {
                let identity = json!([plan.receipt.hash, plan.receipt.signer]);
                Ok(Self { sheet: plan.sheet.clone(), identity, work: Work::InstallBundle(plan) })
            }
        }
    }

    /// For work on the installed plugin as it is.
    fn for_installed(manager: &Manager<'_>, name: &str, work: Work) -> Result<Self> {
        manager.check_not_a_bundle(name)?;
        let plugins = manager.plugins;
        let item = plugins.installed_item(name)?;
        let version = item.current().or(item.versions.last());
        let mut sheet = version.map(|version| plugins.describe_version(version)).transpose()?.unwrap_or_default();
        if let Some(shipped) = plugins.shipped_plugin(name) {
            let verb = if matches!(work, Work::SetEnabled(_, true)) { "goes out of use" } else { "serves instead" };
            let version = &shipped.manifest.version;
            sheet.add(Sheet::CHANGED, format_args!("the {name} {version} that comes with the program {verb}"));
        }
        Ok(Self { sheet, identity: json!(version.map(|version| (&version.hash, &version.signer))), work })
    }

    fn digest(&self) -> String {
        let action = match self.work {
            Work::Install(_) | Work::InstallBundle(_) => "install",
            Work::RollBack { .. } => "rollback",
            Work::Remove(_) => "remove",
            Work::SetEnabled(_, true) => "enable",
            Work::SetEnabled(_, false) => "disable",
            Work::Distrust(_) => "distrust",
        };
        artifact::hash(json!([action, self.sheet.0, self.identity]).to_string().as_bytes())
    }
}

/// Gives the warnings.
fn install(server: &Server, plan: &brant_loader::Plan, turn_on: bool) -> Result<Vec<String>> {
    let app = &server.app;
    let trusted_before: Vec<_> =
        app.plugins.installed()?.into_iter().filter(|it| it.trusted).map(|it| it.name).collect();
    app.plugins.install(plan)?;
    let mut warnings = Vec::new();
    for step in &plan.steps {
        let name = &step.manifest().name;
        if trusted_before.contains(name) && !step.is_trusted() {
            warnings.push(format!("{name} now runs isolated; install it again to trust it"));
        }
        if app.plugins.disabled().iter().any(|plugin| plugin.manifest.name == *name) {
            warnings.push(format!("{name} is still disabled"));
        }
        let offered = || settings(server).map(|settings| step.extensions_to_offer(&settings, &app.policy));
        if turn_on && let Err(error) = offered().and_then(|ids| switch(server, &ids, true)) {
            warnings.push(format!("its tools could not be turned on: {error}"));
        }
    }
    Ok(warnings)
}

/// Gives the warnings. Its extensions are turned off, or every new chat would complain that they are missing.
fn remove(server: &Server, manager: &Manager<'_>, name: &str) -> Result<Vec<String>> {
    let installed = manager.plugins.installed()?.into_iter().find(|plugin| plugin.name == name);
    let Removed::Plugin(warning) = manager.remove(name)? else { return Ok(Vec::new()) };
    let mut warnings = Vec::from_iter(warning);
    let offers = installed.map(|plugin| plugin.manifest.extensions).unwrap_or_default();
    let settings = settings(server)?;
    let on = settings.extensions().iter().filter(|config| config.enabled && config.kind == ExtensionKind::Builtin);
    let is_gone =
        |key: &String| offers.iter().any(|offer| offer.id == *key) && manager.plugins.extension(key).is_none();
    let gone = Vec::from_iter(on.map(ExtensionConfig::key).filter(is_gone));
    if let Err(error) = switch(server, &gone, false) {
        warnings.push(format!("its tools could not be turned off: {error}"));
    }
    Ok(warnings)
}

fn switch(server: &Server, ids: &[String], enabled: bool) -> Result<()> {
    let settings = settings(server)?;
    ids.iter().try_for_each(|id| brant_tools::set_default(&server.app, &settings, id, enabled))
}
