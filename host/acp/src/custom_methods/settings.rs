//! The mode for new chats, and the rules.

use std::path::PathBuf;

use brant_automation::FEATURES;
use brant_config::settings::{Settings, edit};
use brant_context::App;
use brant_gate::StoredRule;
use brant_sdk::Result;
use brant_sdk::path::RealPath;
use serde_json::{Value, json};

use super::caller::Caller;
use super::{Method, Request, Server, Topic};
use crate::options::MODES;

pub const METHODS: &[Method] = &[
    ("_agent/mode", mode, &[]),
    ("_agent/mode/set", set_mode, &[Topic::Settings]),
    ("_agent/rules", rules, &[]),
    ("_agent/rules/add", add_rule, &[Topic::Rules]),
    ("_agent/rules/remove", remove_rule, &[Topic::Rules]),
];

/// The settings as they are now in the request's `cwd`, or else in the server's.
pub(super) fn in_folder(app: &App, request: &Request) -> Result<Settings> {
    Settings::load(app, folder(request)?)
}

/// Why the user cannot change `key`.
pub(super) fn lock_on(app: &App, key: &str) -> Option<String> {
    app.policy.check_unlocked(key).err().map(|refusal| refusal.message)
}

/// For what only shows things, and must do so also while a policy allows no work.
pub(super) fn take_up_policy(app: &App) {
    let _ = app.refresh_policy();
}

/// A chat's folder may have gone, which must not keep the user from their settings.
fn folder(request: &Request) -> Result<PathBuf> {
    Ok(request.folder("cwd").or_else(|_| std::env::current_dir())?.real_path()?)
}

/// Takes `cwd?`. Gives the `mode` for new sessions, `stored?`, the allowed `modes` (`id`, `name`, `description`),
/// `overriddenBy?`, and policy's `lock?`, `limit?` and `problem?`.
fn mode(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    take_up_policy(app);
    let settings = in_folder(app, request)?;
    let allowed = MODES.into_iter().filter(|(mode, ..)| settings.permit("MODE", mode.as_str()).is_ok());
    let modes = allowed.map(|(mode, name, description)| json!({"id": mode, "name": name, "description": description}));
    let forbidden = MODES.into_iter().find_map(|(mode, ..)| app.policy.check_mode(mode).err());
    Ok(json!({
        "mode": settings.text("MODE"), "stored": settings.own("MODE"), "modes": Value::from_iter(modes),
        "overriddenBy": settings.overrider("MODE").map(|source| source.to_string()),
        "lock": lock_on(app, "mode"), "limit": forbidden.map(|refusal| refusal.message),
        "problem": settings.mode().err().map(|refusal| refusal.message),
    }))
}

/// Takes `mode`, or null to store none. Gives nothing.
fn set_mode(server: &Server, request: &Request) -> Result<Value> {
    server.app.refresh_policy()?;
    match request.get::<Option<String>>("mode")? {
        Some(mode) => edit::set(&server.app, "mode", mode)?,
        None => drop(edit::unset(&server.app, "mode")?),
    }
    Ok(Value::Null)
}

/// Takes `cwd?`. Gives `rules`: `list`, `rule`, `file`, `project?`, `isOwn` (it can be removed). Also the `project` of
/// `cwd`, and the `builtIn` rules.
fn rules(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    take_up_policy(app);
    let folder = folder(request)?;
    let mut listed = brant_gate::listed(app, &folder)?;
    listed.extend(brant_gate::listed_for_other_projects(app, &folder)?);
    let rules = listed.into_iter().map(|it| {
        json!({"list": it.list, "rule": app.secrets.redact(&it.rule), "file": it.file.to_string_lossy(),
            "project": it.project, "isOwn": it.is_own(app)})
    });
    let project = app.paths.project(&folder).to_string_lossy();
    Ok(json!({"rules": Value::from_iter(rules), "project": project, "builtIn": brant_gate::built_in_rules(app)}))
}

/// Takes `list`, `rule`, `project?`. Gives nothing.
fn add_rule(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let project =
        if request.params["project"].is_null() { None } else { Some(request.folder("project")?.real_path()?) };
    let rule = StoredRule::new(app, request.text("list")?, request.text("rule")?, project.as_deref())?;
    let scope = FEATURES.scope(app, in_folder(app, request)?, folder(request)?, Caller::of(server, request))?;
    brant_agent::new_rule::add(&scope, &rule, &server.cancel).map(|()| Value::Null)
}

/// Takes `list`, `rule`, `project?`. Gives `wasThere`.
fn remove_rule(server: &Server, request: &Request) -> Result<Value> {
    let app = &server.app;
    let rule = StoredRule::new(app, request.text("list")?, request.text("rule")?, None)?;
    let rule = match request.get::<Option<String>>("project")? {
        Some(project) => rule.listed_under(app, project),
        None => rule,
    };
    Ok(json!({"wasThere": rule.remove(app)?}))
}
