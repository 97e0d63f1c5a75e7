//! Which session is resumed, and what it keeps from its earlier runs.

use std::path::{Path, PathBuf};

use brant_config::policy::Sandbox as Level;
use brant_config::settings::{Settings, Source};
use brant_context::App;
use brant_sdk::{Error, Result};
use brant_store::session::{FOLDERS, Filter, Kind, Selector, Session};
use serde_json::Value;

use super::{Features, Options};
use crate::Scope;

/// Where a stored session keeps the id of its container.
const CONTAINER: &str = "container";
/// Where a stored session notes the sandbox that it last ran in.
const SANDBOX: &str = "sandbox";
/// How many other sessions are named to someone who has none here.
const MAX_NAMED: u32 = 5;

/// `here` is the folder that the user is in.
pub fn find(app: &App, selector: &Selector, here: &Path) -> Result<Session> {
    let found =
        if *selector == Selector::Newest { newest_in_project(app, here) } else { app.sessions()?.find(selector) };
    found.map_err(|error| crate::goose::suggest_import(app, error))
}

fn newest_in_project(app: &App, here: &Path) -> Result<Session> {
    let store = app.sessions()?;
    let project = app.paths.project(here);
    if let Some(session) =
        store.newest_where(|folder| folder.starts_with(project) && app.paths.project(folder) == project)?
    {
        return Ok(session);
    }
    let others =
        store.headings(&Filter { kinds: vec![Kind::User, Kind::Acp], limit: Some(MAX_NAMED), ..Filter::default() })?;
    if others.is_empty() {
        return Err(Error::not_found("there is no session yet"));
    }
    let rows: String = others.iter().map(|it| format!("\n  {}  {}  {}", it.id, it.working_dir, it.name)).collect();
    Err(Error::not_found(format_args!(
        "there is no session in {}; to go on with another in its own folder, add --session-id. The latest are:{rows}",
        project.display()
    )))
}

/// Adds to `options` what the session was given before: its container, and whatever the `features` have stored.
/// It gives a warning for each part that cannot be had.
pub fn recall(
    app: &std::sync::Arc<App>,
    features: &Features,
    earlier: &Session,
    options: &mut Options,
) -> Result<Vec<String>> {
    if options.container.is_none() {
        let stored = app.sessions()?.state(&earlier.id, CONTAINER)?;
        options.container = stored.as_ref().and_then(Value::as_str).map(String::from);
    }
    (features.recall)(app, earlier, options)
}

/// Stores what [`recall`] and a removal will need.
pub fn remember(scope: &Scope, session: &Session) -> Result<()> {
    if let Some(container) = scope.extensions.container() {
        scope.state.set(CONTAINER, container.into())?;
    }
    if scope.working_dir != session.working_dir {
        let mut folders: Vec<PathBuf> = serde_json::from_value(scope.state.get(FOLDERS)?).unwrap_or_default();
        if !folders.contains(&scope.working_dir) {
            folders.push(scope.working_dir.clone());
            scope.state.set(FOLDERS, serde_json::to_value(folders)?)?;
        }
    }
    Ok(())
}

/// A resumed session keeps its sandbox if that is the stricter, unless a flag or a variable names one for this run.
pub fn keep_sandbox(app: &App, settings: &mut Settings, earlier: &Session) -> Result<()> {
    let for_this_run = matches!(settings.lookup("SANDBOX"), Some((_, Source::Flag | Source::Variable(_))));
    let own = app.sessions()?.state(&earlier.id, SANDBOX)?.and_then(|it| serde_json::from_value::<Level>(it).ok());
    if for_this_run || app.policy.check_unlocked("SANDBOX").is_err() {
        return Ok(());
    }
    match own {
        Some(own) if own > settings.sandbox()? => settings.set_flag("SANDBOX", own.to_string()),
        _ => Ok(()),
    }
}

/// Readies the sandbox of a session that is starting, if it has one.
pub fn open_sandbox(scope: &Scope, is_resumed: bool) -> Result<()> {
    let Some(sandbox) = scope.sandbox() else {
        let had_one = is_resumed && !scope.state.get(SANDBOX)?.is_null();
        return if had_one { scope.state.set(SANDBOX, Level::Off.to_string().into()) } else { Ok(()) };
    };
    if scope.extensions.container().is_some() {
        return Err(Error::invalid("--container cannot be used in a sandbox, from which Docker is out of reach"));
    }
    sandbox.open()?;
    scope.state.set(SANDBOX, sandbox.level.to_string().into())
}
