//! What a user has typed, attached or chosen, and not yet sent. It is kept here, since a page's own storage ends with its port.

use brant_sdk::Result;
use brant_store::drafts::{self, FIELDS};
use serde_json::{Value, json};

use super::{Method, Request, Server, Topic};

pub const METHODS: &[Method] =
    &[("_agent/drafts", list, &[]), ("_agent/drafts/get", get, &[]), ("_agent/drafts/set", set, &[Topic::Drafts])];

/// How the id of a draft starts that has no session yet. Any other is its session's.
const NEW: &str = "new-";
/// How many characters of a draft's text a list has.
const START: usize = 100;

/// Gives the `drafts` whose ids start with `new-`, the latest first: `id`, the `start` of the text, `hasAttachments`,
/// `choices?`.
fn list(server: &Server, _: &Request) -> Result<Value> {
    let paths = &server.app.paths;
    let describe = |id: String| {
        // One that cannot be read is still listed, so that it can be discarded.
        let read = |field| drafts::get(paths, &id, field).unwrap_or_default();
        let start: String = read("text").as_str().unwrap_or_default().trim().chars().take(START).collect();
        let has_attachments = drafts::version(paths, &id, "attachments").is_some();
        json!({"id": id, "start": start, "hasAttachments": has_attachments, "choices": read("choices")})
    };
    Ok(json!({"drafts": Value::from_iter(drafts::ids(paths, NEW).into_iter().map(describe))}))
}

/// Takes `id`, and the `known?` versions by field. Gives each field whose version differs: its `version?` and `value?`.
///
/// The others are left out, as attachments are large.
fn get(server: &Server, request: &Request) -> Result<Value> {
    let paths = &server.app.paths;
    let id = request.text("id")?;
    let mut changed = json!({});
    for field in FIELDS {
        let version = drafts::version(paths, id, field);
        if version.as_deref() != request.params["known"][field].as_str() {
            changed[field] = json!({"version": version, "value": drafts::get(paths, id, field)?});
        }
    }
    Ok(changed)
}

/// Takes an `id`, which is a session's or starts with `new-`, and any of `text`, `attachments` and `choices`: each any
/// JSON without nulls, or null to remove it. Gives the new version of each.
fn set(server: &Server, request: &Request) -> Result<Value> {
    let paths = &server.app.paths;
    let id = request.text("id")?;
    if !id.starts_with(NEW) {
        // What is typed into a chat must not outlast its deletion.
        server.app.sessions()?.get(id)?;
    }
    let mut versions = json!({});
    for field in FIELDS {
        if let Some(value) = request.params.get(field) {
            drafts::set(paths, id, field, value)?;
            versions[field] = drafts::version(paths, id, field).into();
        }
    }
    Ok(versions)
}
