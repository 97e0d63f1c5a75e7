//! Choosing a provider, giving its keys, and choosing and trying a model.

use std::sync::Arc;

use brant_automation::FEATURES;
use brant_config::settings::Settings;
use brant_context::{App, Event, Frontend};
use brant_providers::{Entries, Provider, Trial};
use brant_sdk::manifest::Setting;
use brant_sdk::{Error, ErrorKind, Result};

use super::menus::{self, Asked, ROWS, label};

/// A manifest lists a provider's keys with the most needed first; later ones are asked for only on request.
const USUAL_KEYS: usize = 2;

pub struct Silent;

impl Frontend for Silent {
    fn event(&self, _event: Event<'_>) {}
}

pub fn choose(app: &Arc<App>) -> Result<()> {
    let settings = super::load(app)?;
    let mut all = brant_providers::all(app, &settings);
    if all.is_empty() {
        return brant_providers::choose(app, &settings, None, None, None).map(drop);
    }
    all.sort_by_key(|provider| Some(&provider.info.id) != settings.provider().as_ref());
    let items = all.iter().map(|it| (it.info.id.clone(), name(it), label(&it.info.description)));
    let menu = cliclack::select("Which provider? Type to search").items(&items.collect::<Vec<_>>());
    let provider = brant_providers::find(app, &settings, &menu.filter_mode().max_rows(ROWS).interact().answer()?)?;
    let entries = ask_keys(app, &settings, &provider.info.keys)?;
    let trial = Trial::new(app, settings, provider, entries)?;
    let moved = trial.moved_secrets(app)?;
    if !moved.is_empty() {
        let question = label(format_args!("Send {} to the new address too?", moved.join(" and ")));
        if !cliclack::confirm(question).interact().answer()? {
            return Err(Error::cancelled());
        }
    }
    finish(app, &trial)
}

pub fn name(provider: &Provider) -> String {
    label(provider.name())
}

/// Has the user choose a model, and only then stores it with what they have entered.
pub fn finish(app: &Arc<App>, trial: &Trial) -> Result<()> {
    let model = choose_model(app, trial)?;
    if let Some(saved) = trial.store(app, Some(&model))? {
        if let Some(notice) = &saved.notice {
            menus::caution(notice)?;
        }
        menus::done(format_args!("Saved in {}", saved.place))?;
    }
    for (key, source) in trial.overridden(app, Some(&model)) {
        menus::caution(format_args!("{} is overridden by {source}", key.to_uppercase()))?;
    }
    menus::done(format_args!("Using {model} from {}", name(&trial.provider)))
}

fn ask_keys(app: &App, settings: &Settings, keys: &[Setting]) -> Result<Entries> {
    let (usual, rare): (Vec<_>, Vec<_>) =
        keys.iter().enumerate().partition(|(at, key)| key.required || *at < USUAL_KEYS);
    let mut entries = Entries::new();
    let mut ask = |(_, key): &(usize, &Setting)| -> Result<()> {
        let about = if key.description.is_empty() { String::new() } else { format!(": {}", key.description) };
        let title = format!("{}{}{about}", key.name, if key.required { "" } else { " (optional)" });
        if key.secret {
            entries.extend(ask_secret(app, key, &title)?.map(|value| (key.name.clone(), Some(value))));
            return Ok(());
        }
        let current = settings.text(&key.name).or_else(|| key.default.clone()).unwrap_or_default();
        entries.insert(key.name.clone(), Some(menus::input(title, &current, key.required)?));
        Ok(())
    };
    for key in &usual {
        ask(key)?;
    }
    if !rare.is_empty() && cliclack::confirm("Go through its other settings?").interact().answer()? {
        for key in &rare {
            ask(key)?;
        }
    }
    Ok(entries)
}

/// None if it stays as it is.
fn ask_secret(app: &App, key: &Setting, title: &str) -> Result<Option<String>> {
    if is_in_environment(&key.name) {
        return menus::done(format_args!("{} is taken from the environment", key.name)).map(|()| None);
    }
    let replace = || cliclack::confirm(label(format_args!("{} is stored. Replace it?", key.name))).interact();
    if app.secrets.get(&key.name)?.is_some() && !replace().answer()? {
        return Ok(None);
    }
    menus::password(title, key.required)
}

pub fn is_in_environment(name: &str) -> bool {
    std::env::var(name).is_ok_and(|value| !value.trim().is_empty())
}

/// A model that has answered, or that the user wants all the same.
fn choose_model(app: &Arc<App>, trial: &Trial) -> Result<String> {
    let Trial { provider, settings, .. } = trial;
    let usual = settings.model(&provider.info.id).unwrap_or_else(|| provider.info.default_model.clone());
    let list = || {
        menus::following("Asking for its models", |frontend, cancel| FEATURES.list_models(app, trial, frontend, cancel))
    };
    let mut listed = list();
    if provider.signs_in() && listed.as_ref().is_err_and(|error| error.kind == ErrorKind::Auth) {
        listed = sign_in(app, settings, provider).and_then(|()| list());
    }
    let mut names: Vec<_> = match listed {
        Ok(models) => models,
        Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
        Err(error) if error.kind == ErrorKind::Unsupported => Vec::new(),
        Err(error) => menus::caution(format_args!("Its models cannot be listed: {error}")).map(|()| Vec::new())?,
    };
    names.sort_by_key(|name| *name != usual);
    loop {
        let model = pick(&names, &usual)?;
        if let Err(refusal) = trial.check_model(app, &model) {
            menus::problem(refusal)?;
            continue;
        }
        let tried =
            menus::following("Trying it", |frontend, cancel| FEATURES.try_model(app, trial, &model, frontend, cancel));
        match tried {
            Ok(report) => return menus::done(report).map(|()| model),
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => menus::problem(error)?,
        }
        let next = cliclack::select("What now?").item(Some(false), "Choose another model", "");
        match next.item(None, "Go back", "").item(Some(true), "Use it anyway", "").interact().answer()? {
            Some(true) => return Ok(model),
            Some(false) => {}
            None => return Err(Error::cancelled()),
        }
    }
}

fn sign_in(app: &Arc<App>, settings: &Settings, provider: &Provider) -> Result<()> {
    menus::following("Signing in", |frontend, cancel| {
        FEATURES.scope(app, settings.clone(), std::env::current_dir()?, frontend)?.login(provider, None, cancel)
    })?;
    menus::done(format_args!("Signed in to {}", name(provider)))
}

fn pick(names: &[String], usual: &str) -> Result<String> {
    let items = names.iter().map(|name| (Some(name.clone()), label(name), ""));
    let items: Vec<_> = items.chain([(None, "Another one".into(), "type its name")]).collect();
    let menu = || cliclack::select("Which model? Type to search").items(&items).filter_mode().max_rows(ROWS).interact();
    let listed = if names.is_empty() { None } else { menu().answer()? };
    listed.map_or_else(|| menus::input("The model's name", usual, true), Ok)
}
