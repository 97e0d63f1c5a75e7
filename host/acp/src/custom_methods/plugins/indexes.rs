//! The indexes, and what they have.

use brant_config::plugin_lock::Kind;
use brant_index::{Hit, SetBy, Trouble};
use brant_sdk::Result;
use serde_json::{Value, json};

use super::{fresh_manager, typed_place};
use crate::Server;
use crate::request::Request;

/// Limit: plugins that a client's search finds. Past it: the rest are only counted.
/// Whoever gets more can add a word.
const MAX_HITS: usize = 200;

/// Gives `indexes`: `name`, `location`, `key`, `setBy`, `removable`, `problem?`.
pub fn list(server: &Server, _: &Request) -> Result<Value> {
    let indexes = fresh_manager(server)?.indexes();
    let rows = indexes.all()?.into_iter().map(|index| {
        json!({"name": index.name, "location": index.location.to_string(), "key": index.key.id(),
            "setBy": index.set_by, "removable": index.set_by == SetBy::User,
            "problem": indexes.check_allowed(&index.location).err().map(|error| error.message)})
    });
    Ok(json!({"indexes": Value::from_iter(rows)}))
}

/// Adds an index. Takes `name`, `location`, `key`. Gives nothing.
pub fn add(server: &Server, request: &Request) -> Result<Value> {
    let place = typed_place(request.text("location")?);
    let key = typed_place(request.text("key")?);
    fresh_manager(server)?.add_index(request.text("name")?.trim(), &place, &key)?;
    Ok(Value::Null)
}

/// Removes an index. Takes `name`. Gives nothing.
pub fn remove(server: &Server, request: &Request) -> Result<Value> {
    fresh_manager(server)?.indexes().remove(request.text("name")?)?;
    Ok(Value::Null)
}

/// Takes `words`, `refresh?`. Gives the first 200 `hits`: `name`, `version`, `description`, `index`, `place`, `bundle`,
/// `runsHere`, `installed?`. Also their `total`, and `problems`.
pub fn search(server: &Server, request: &Request) -> Result<Value> {
    let manager = fresh_manager(server)?;
    let mut problems = Vec::new();
    let mut hits = Vec::new();
    if !manager.indexes().all()?.is_empty() {
        hits = manager.search(request.text("words")?, request.params["refresh"] == true, &mut |trouble| {
            problems.push(match trouble {
                Trouble::Stale(warning) => warning,
                Trouble::Failed(error) => error.message,
            });
        })?;
    }
    let held = manager.held()?;
    let row = |hit: &Hit| {
        let it = &hit.listing;
        let installed = held.iter().find(|held| held.name == it.name && held.kind == it.kind);
        json!({"name": it.name, "version": it.version, "description": it.description, "index": hit.index,
            "place": format!("{}:{}", hit.index, it.name), "bundle": it.kind == Kind::Bundle,
            "runsHere": it.runs_here(), "installed": installed.map(|held| &held.version)})
    };
    Ok(
        json!({"hits": Value::from_iter(hits.iter().take(MAX_HITS).map(row)), "total": hits.len(), "problems": problems}),
    )
}

/// Gives `updates`: `name`, `from`, `to`, `place`, `changes`, `withdrawal?`. Also `problems`.
pub fn updates(server: &Server, _: &Request) -> Result<Value> {
    let mut rows = Vec::new();
    let outcome = fresh_manager(server)?.each_update(None, &mut |update| {
        let name = &update.release.name;
        let to = update.release.version.to_string();
        rows.push(json!({"name": name, "from": update.version, "to": to,
            "place": format!("{}:{name}@{to}", update.from.index.name),
            "changes": Value::from_iter(update.changes().iter().map(ToString::to_string)),
            "withdrawal": update.withdrawal.map(|why| why.message)}));
        Ok(())
    })?;
    let failures = outcome.failures.into_iter().map(|failure| failure.message);
    Ok(json!({"updates": rows, "problems": Value::from_iter(outcome.warnings.into_iter().chain(failures))}))
}
