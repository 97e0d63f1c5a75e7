//! Changing a session's mode, provider or model, and telling its clients.

use std::sync::Arc;

use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use brant_slash::Place;
use serde_json::{Value, json};

use crate::live::Live;
use crate::request::Request;
use crate::{Server, options};

/// Asks the provider for its models, once, and keeps nobody waiting for them.
pub fn list_models(server: &Arc<Server>, live: &Arc<Live>) {
    let Ok(model) = live.scope.model() else { return };
    let server = server.clone();
    let live = live.clone();
    if lock(&server.models).contains_key(&model.id.provider) {
        return;
    }
    std::thread::spawn(move || {
        let Ok(listed) = model.list(&server.cancel) else { return };
        lock(&server.models).insert(model.id.provider.clone(), listed.into_iter().map(|it| it.name).collect());
        let _ = live.announce_options(&server);
    });
}

/// `session/set_mode` and `session/set_config_option`.
///
/// Metadata of `session/set_config_option`: With `provider`, its `model?`. While a turn runs, only the mode can change.
pub fn set(server: &Arc<Server>, request: &Request, option: &str, choice: &str) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let cancel = &server.cancel;
    let earlier_mode = live.scope.mode();
    match option {
        "mode" => live.scope.set_mode(choice.parse()?)?,
        "provider" => {
            // Not every provider has a default model.
            let model = request.params["_meta"]["agent"]["model"].as_str();
            live.between_turns(|agent| agent.set_model(Some(choice), model, cancel))?;
        }
        "model" => drop(live.between_turns(|agent| agent.set_model(None, Some(choice), cancel))?),
        _ => return Err(Error::invalid(format_args!("there is no option `{option}`; use mode, provider or model"))),
    }
    if option == "mode" || live.scope.mode() != earlier_mode {
        live.keep_and_announce_mode();
    }
    let reply = json!({"configOptions": live.announce_options(server)?});
    request.reply(Ok(if request.method == "session/set_mode" { Value::Null } else { reply }));
    list_models(server, &live);
    Ok(Value::Null)
}

/// Tells the clients of the extensions' prompts, and keeps nobody waiting for them.
pub fn list_prompts(server: &Server, live: &Arc<Live>) {
    let cancel = server.cancel.clone();
    let live = live.clone();
    std::thread::spawn(move || {
        let all = brant_slash::list_with_prompts(&live.scope, Place::Elsewhere, &cancel);
        if all.len() > brant_slash::list(&live.scope, Place::Elsewhere).len() {
            live.audience.stage().tell(options::commands(all));
        }
    });
}
