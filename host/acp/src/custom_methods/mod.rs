//! The methods that an app needs and ACP lacks.

mod caller;
mod extensions;
mod machine;
mod providers;
pub mod recipes;
mod schedules;
mod sessions;

use brant_config::settings::Settings;
use brant_sdk::{Error, ErrorKind, Result};
use serde_json::Value;

use crate::Server;
use crate::request::Request;

pub fn answer(server: &Server, request: &Request) -> Result<Value> {
    let method: fn(&Server, &Request) -> Result<Value> = match request.method.as_str() {
        "_agent/info" => machine::info,
        "_agent/folders" => machine::folders,
        "_agent/trust" => machine::untrusted,
        "_agent/trust/grant" => machine::trust,
        "_agent/plugins" => machine::plugins,
        "_agent/providers" => providers::list,
        "_agent/providers/models" => providers::models,
        "_agent/providers/set" => providers::set,
        "_agent/providers/login" => providers::login,
        "_agent/providers/login/cancel" => providers::cancel_login,
        "_agent/providers/logout" => providers::logout,
        "_agent/sessions/search" => sessions::search,
        "_agent/session/rename" => sessions::rename,
        "_agent/session/leave" => sessions::leave,
        "_agent/rewind/turns" => sessions::turns,
        "_agent/rewind/plan" => sessions::plan_rewind,
        "_agent/rewind" => sessions::rewind,
        "_agent/extensions" => extensions::list,
        "_agent/extensions/set" => extensions::set,
        "_agent/resources/read" => extensions::read_resource,
        "_agent/recipes" => recipes::list,
        "_agent/recipes/get" => recipes::get,
        "_agent/schedules" => schedules::list,
        "_agent/schedules/add" => schedules::add,
        "_agent/schedules/change" => schedules::change,
        "_agent/schedules/runs" => schedules::runs,
        other => return Err(Error::new(ErrorKind::Unsupported, format!("there is no method `{other}`"))),
    };
    method(server, request).map(without_nulls)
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
