//! The methods that an app needs and ACP lacks.
//!
//! The manual's reference is made from the first paragraph of each module's comment, and of each handler's.

mod attachments;
mod caller;
mod drafts;
mod extensions;
mod machine;
mod plugins;
mod providers;
pub mod recipes;
mod rewind;
mod schedules;
pub mod sessions;
mod settings;
mod typing;

use brant_config::settings::Settings;
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use crate::Server;
use crate::changes::Topic;
use crate::request::Request;

/// Its name, what answers it, and what it may change, of which every client is then told.
type Method = (&'static str, fn(&Server, &Request) -> Result<Value>, &'static [Topic]);

const TABLES: &[&[Method]] = &[
    attachments::METHODS,
    drafts::METHODS,
    extensions::METHODS,
    machine::METHODS,
    plugins::METHODS,
    providers::METHODS,
    recipes::METHODS,
    rewind::METHODS,
    schedules::METHODS,
    sessions::METHODS,
    settings::METHODS,
    typing::METHODS,
];

pub fn answer(server: &Server, request: &Request) -> Result<Value> {
    let Some((_, method, topics)) = TABLES.iter().copied().flatten().find(|(name, ..)| *name == request.method) else {
        return Err(Error::new(ErrorKind::Unsupported, format!("there is no method `{}`", request.method)));
    };
    let outcome = method(server, request).map(without_nulls);
    // What is switched for one session alone is no setting.
    let concerns_all = |topic: &&Topic| **topic != Topic::Settings || request.session_id().is_empty();
    // One that has failed may have done a part of its work.
    for topic in topics.iter().filter(concerns_all) {
        server.changes.announce(*topic);
    }
    outcome
}

/// The settings as they are now, outside any session.
fn settings(server: &Server) -> Result<Settings> {
    Settings::load(&server.app, ".")
}

/// What is absent is left out, as ACP's own messages do.
fn without_nulls(mut value: Value) -> Value {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => {
                for item in items.iter_mut() {
                    prune(item);
                }
            }
            Value::Object(fields) => fields.retain(|_, value| {
                prune(value);
                !value.is_null()
            }),
            _ => {}
        }
    }
    prune(&mut value);
    value
}
