//! The first run: offer what is already on this machine.

use std::net::IpAddr;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use brant_automation::FEATURES;
use brant_base::{Cancel, files};
use brant_config::settings::Settings;
use brant_context::App;
use brant_providers::{Entries, Provider, Trial};
use brant_sdk::{ErrorKind, Result};

use super::menus::{self, Asked, ROWS, label};
use super::provider;
use crate::terminal;

/// A server on this machine answers at once, or is not there.
const PROBE_TIME: Duration = Duration::from_secs(3);

enum Offer {
    /// Settings that were found in goose's folder.
    Inherited,
    Provider(Box<Provider>),
    Other,
}

/// Sets a provider up, if there is none and someone to ask. False if they gave up.
pub fn first_run(app: &Arc<App>) -> Result<bool> {
    let settings = super::load(app)?;
    let inherited = crate::goose::inherited_model(app, &settings);
    let is_set_up = settings.provider().is_some() && inherited.is_none();
    if is_set_up || !terminal::can_ask() || brant_providers::all(app, &settings).is_empty() {
        return Ok(true);
    }
    menus::begin(app, &settings, "needs a model to work with")?;
    match offer(app, inherited) {
        Ok(()) => {
            cliclack::outro(format!("`{} configure` changes this later\n", app.brand.name)).answer().map(|()| true)
        }
        Err(error) if error.kind == ErrorKind::Cancelled => {
            cliclack::outro_cancel("Not set up").answer().map(|()| false)
        }
        Err(error) => Err(error),
    }
}

fn offer(app: &Arc<App>, inherited: Option<String>) -> Result<()> {
    let settings = super::load(app)?;
    let mut offers: Vec<_> = inherited.into_iter().map(|it| (Offer::Inherited, "goose's setup".into(), it)).collect();
    let found = menus::waiting("Looking around", |cancel| Ok(look_around(app, &settings, cancel)))?;
    offers.extend(found.into_iter().map(|(it, hint)| (Offer::Provider(it.clone().into()), provider::name(&it), hint)));
    if offers.is_empty() {
        return provider::choose(app);
    }
    offers.push((Offer::Other, "Something else".into(), String::new()));
    let row = |name: &str, hint: &str| label(if hint.is_empty() { name.into() } else { format!("{name}: {hint}") });
    let items: Vec<_> = offers.iter().enumerate().map(|(at, (_, name, hint))| (at, row(name, hint), "")).collect();
    let chosen = cliclack::select("Use what is already here?").items(&items).max_rows(ROWS).interact().answer()?;
    match &offers[chosen].0 {
        // Nothing is copied, so that later changes to goose's files still count.
        Offer::Inherited => {
            files::write_atomic(&app.paths.config_file(), "# What is set here overrides goose's config.\n")
        }
        Offer::Provider(it) => provider::finish(app, &Trial::new(app, settings, (**it).clone(), Entries::new())?),
        Offer::Other => provider::choose(app),
    }
}

/// The providers that look ready for use, each with the reason.
fn look_around(app: &Arc<App>, settings: &Settings, cancel: &Cancel) -> Vec<(Provider, String)> {
    let all = brant_providers::all(app, settings);
    let servers: Vec<_> = std::thread::scope(|threads| {
        let probing = cancel.child();
        let (sender, receiver) = mpsc::channel::<()>();
        let start = |provider| {
            let address = local_address(settings, provider)?;
            let probing = probing.clone();
            let sender = sender.clone();
            Some(threads.spawn(move || {
                let _running = sender;
                let silent = Arc::new(provider::Silent);
                let models =
                    FEATURES.with_model(app, settings, (provider, ""), silent, &probing, |model| model.list(&probing));
                models.is_ok_and(|models| !models.is_empty()).then(|| format!("a server at {address}"))
            }))
        };
        let probes: Vec<_> = all.iter().map(start).collect();
        drop(sender);
        // This returns early once every probe has dropped its sender.
        let _ = receiver.recv_timeout(PROBE_TIME);
        probing.cancel();
        probes.into_iter().map(|probe| probe?.join().ok()?).collect()
    });
    let key = |provider: &Provider| {
        let key = provider.info.keys.iter().find(|key| key.secret && provider::is_in_environment(&key.name))?;
        Some(format!("{} is set", key.name))
    };
    let reason =
        |(provider, server): (Provider, Option<String>)| server.or_else(|| key(&provider)).map(|it| (provider, it));
    let keyless: Vec<_> = all.iter().filter(|provider| needs_nothing(settings, provider)).cloned().collect();
    let keyless = keyless.into_iter().map(|provider| (provider.clone(), provider.info.first_run));
    all.into_iter().zip(servers).filter_map(reason).chain(keyless).collect()
}

/// Whether its manifest offers it for a first run. Offline, one of its settings must say where to download from.
fn needs_nothing(settings: &Settings, provider: &Provider) -> bool {
    let has_source = || provider.info.keys.iter().any(|key| settings.text(&key.name).is_some());
    !provider.info.first_run.is_empty() && (settings.flag("OFFLINE") == Ok(false) || has_source())
}

/// The address on this machine that one of the provider's settings holds. Offline, defaults do not count.
fn local_address(settings: &Settings, provider: &Provider) -> Option<String> {
    let offline = settings.flag("OFFLINE").unwrap_or(true);
    let keys = provider.info.keys.iter().filter(|key| !key.secret && provider.info.first_run.is_empty());
    let given = keys.clone().filter_map(|key| settings.text(&key.name));
    // A default is not where the provider would go if another of its settings says otherwise.
    let untouched = given.clone().next().is_none() && !offline;
    let defaults = keys.filter_map(|key| if untouched { key.default.clone() } else { None });
    given.chain(defaults).find(|address| is_loopback(address))
}

fn is_loopback(address: &str) -> bool {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let host = rest.strip_prefix('[').map_or_else(|| rest.split(['/', ':']).next(), |rest| rest.split(']').next());
    host.is_some_and(|host| {
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
