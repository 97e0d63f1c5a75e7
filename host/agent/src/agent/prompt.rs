//! The system prompt, which stays the same from request to request, and the context that changes each turn.

use std::path::PathBuf;

use brant_base::panics::contain_template;
use brant_base::{Cancel, files};
use brant_config::settings::Mode;
use brant_sdk::chat::Message;
use brant_sdk::path::expand_home;
use brant_sdk::{Context, Result};
use brant_store::entry::Entry;
use brant_tools::Toolset;
use jiff::tz::TimeZone;

use super::context::model_only;
use crate::scope::head_and_tail;
use crate::{Scope, goose};

/// Limit: a note that one source adds to a turn, in bytes. Past it: the middle is dropped.
const MAX_NOTE: usize = 64 << 10;
const PLAN_NOTE: &str = "This turn is in plan mode: you can read, and change nothing. Find out what the job needs, then \
    end with a short plan for the user to accept: the steps, the files that each touches, and how to check the result.";

/// The brand's prompt or the user's replacement, the extensions' instructions, then `extra`.
pub fn system(scope: &Scope, toolset: &Toolset, extra: &[&str]) -> Result<String> {
    let brand = &scope.app.brand;
    let paths = &scope.app.paths;
    let folders = paths.all_folders();
    let replacement = path_setting(scope, "SYSTEM_PROMPT_FILE_PATH")?;
    let replacement =
        replacement.or_else(|| folders.map(|it| it.config.join("prompts/system.md")).find(|it| it.is_file()));
    let (name, template) = match replacement {
        Some(path) => (path.display().to_string(), files::read_text(&path)?),
        None => ("the system prompt".into(), brand.prompt.clone()),
    };
    let values = minijinja::context! {
        name => brand.name.as_str(),
        display_name => brand.display_name.as_str(),
        extensions => minijinja::Value::from(minijinja::value::Serde(&toolset.instructions)),
    };
    let environment = minijinja::Environment::new();
    let template = contain_template(|| environment.template_from_str(&template)).context(&name)?.context(&name)?;
    let mut text = contain_template(|| template.render(values)).context(&name)?.context(&name)?.trim_end().to_owned();
    text += &match scope.extensions.container() {
        Some(_) => "\n\nYour tools run in a container, in its working folder.".into(),
        None => format!("\n\nWorking folder: {}\nSystem: {}", scope.working_dir.display(), std::env::consts::OS),
    };
    if let Some(sandbox) = scope.sandbox() {
        text += &format!("\n{}", sandbox.describe());
    }
    // A template that lists the extensions itself has said it all.
    if !template.undeclared_variables(false).contains("extensions") {
        for extension in toolset.instructions.iter().filter(|extension| !extension.instructions.is_empty()) {
            text += &format!("\n\n# {}\n{}", extension.name, extension.instructions);
        }
    }
    Ok(extra
        .iter()
        .map(|more| more.trim())
        .filter(|more| !more.is_empty())
        .fold(text, |text, more| text + "\n\n" + more))
}

/// The time, the user's standing note, the extensions' notes and `more`.
pub fn turn_context(scope: &Scope, more: Vec<String>, cancel: &Cancel) -> Result<Entry> {
    let mut notes = vec![
        jiff::Timestamp::now().to_zoned_datetime(local_zone()).strftime("Time: %a %Y-%m-%d %H:%M %:z").to_string(),
    ];
    notes.extend((scope.mode() == Mode::Plan).then(|| PLAN_NOTE.into()));
    notes.extend(scope.settings.text(goose::NOTE_TEXT));
    if let Some(path) = path_setting(scope, goose::NOTE_FILE)? {
        notes.extend(files::read_text(&path).map_err(|error| scope.warn(error)).ok());
    }
    for extension in scope.extensions.running() {
        let note = extension.backend.context(cancel);
        cancel.check()?;
        notes.extend(note.map_err(|error| scope.warn(format_args!("{}: {error}", extension.config.key()))).ok());
    }
    notes.extend(more);
    let notes: Vec<_> =
        notes.iter().map(|note| head_and_tail(note.trim(), MAX_NOTE, "")).filter(|it| !it.is_empty()).collect();
    let text = format!("<turn-context>\n{}\n</turn-context>", scope.app.secrets.redact(&notes.join("\n")));
    let mut entry = model_only(Message::user(text));
    entry.meta.turn_context = true;
    Ok(entry)
}

fn path_setting(scope: &Scope, key: &str) -> Result<Option<PathBuf>> {
    Ok(scope.settings.get::<PathBuf>(key)?.as_deref().map(expand_home))
}

/// `TimeZone::system` lists the whole zone database to learn the zone's name, which would slow every start.
fn local_zone() -> TimeZone {
    let rules = if std::env::var_os("TZ").is_none() { std::fs::read("/etc/localtime").ok() } else { None };
    rules.and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
}
