//! What a client can choose in a session: the mode, the provider, the model, and slash commands.

use std::sync::Arc;

use brant_agent::Scope;
use brant_automation::recipe;
use brant_base::sync::lock;
use brant_config::settings::Mode;
use brant_sdk::{Error, Result};
use serde_json::{Value, json};

use super::Server;
use super::live::Live;
use super::request::Request;
use super::schema::{
    self, AvailableCommand, SessionConfigOption, SessionConfigOptionCategory as Category,
    SessionConfigSelectOption as Choice, SessionUpdate,
};

const MODES: [(Mode, &str, &str); 4] = [
    (Mode::Auto, "Auto", "Runs tools without asking"),
    (Mode::Approve, "Approve", "Asks before each tool call"),
    (Mode::SmartApprove, "Smart approve", "Asks before each call that may change something"),
    (Mode::Chat, "Chat", "Runs no tools"),
];

/// A name, what it does, and what may follow it.
const COMMANDS: [(&str, &str, &str); 6] = [
    ("status", "Show the model, tools and tokens", ""),
    ("compact", "Summarise the conversation, to make room", ""),
    ("clear", "Make the model forget the conversation", ""),
    ("skills", "List the skills, or load some", "names"),
    ("goal", "Set a goal that the model checks before it stops", "the goal, or off"),
    ("grind", "Set a goal that the model keeps working on", "the goal, or off"),
];

fn allowed_modes(scope: &Scope) -> impl Iterator<Item = (Mode, &'static str, &'static str)> {
    let is_allowed = |mode: Mode| mode == scope.mode() || scope.settings.permit("MODE", mode.as_str()).is_ok();
    MODES.into_iter().filter(move |(mode, ..)| is_allowed(*mode))
}

pub fn modes(scope: &Scope) -> schema::SessionModeState {
    let modes = allowed_modes(scope)
        .map(|(mode, name, about)| schema::SessionMode::new(mode.as_str(), name).description(about));
    schema::SessionModeState::new(scope.mode().as_str(), modes.collect())
}

pub fn all(server: &Server, scope: &Scope) -> Result<Vec<SessionConfigOption>> {
    let (app, model) = (&server.app, scope.model()?);
    let modes = allowed_modes(scope).map(|(mode, name, about)| Choice::new(mode.as_str(), name).description(about));
    let providers =
        brant_providers::all(app, &scope.settings).into_iter().map(|it| Choice::new(it.info.id.clone(), it.name()));
    let mut models = lock(&server.models).get(&model.id.provider).cloned().unwrap_or_default();
    models.retain(|name| *name != model.id.model && model.provider.check_policy(app, &scope.settings, name).is_ok());
    let models = [model.id.model.clone()].into_iter().chain(models).map(|name| Choice::new(name.clone(), name));
    let select = |id: &'static str, name: &str, current: &str, choices: Vec<Choice>| {
        SessionConfigOption::select(id, name, current.to_owned(), choices)
    };
    Ok(vec![
        select("mode", "Mode", scope.mode().as_str(), modes.collect()).category(Category::Mode),
        select("provider", "Provider", &model.id.provider, providers.collect()),
        select("model", "Model", &model.id.model, models.collect()).category(Category::Model),
    ])
}

/// Asks the provider for its models, once, and keeps nobody waiting for them.
pub fn list_models(server: &Arc<Server>, live: &Arc<Live>) {
    let Ok(model) = live.scope.model() else { return };
    let (server, live) = (server.clone(), live.clone());
    if lock(&server.models).contains_key(&model.id.provider) {
        return;
    }
    std::thread::spawn(move || {
        let Ok(listed) = model.list(&server.cancel) else { return };
        lock(&server.models).insert(model.id.provider.clone(), listed.into_iter().map(|it| it.name).collect());
        let _ = announce(&server, &live);
    });
}

/// `session/set_mode` and `session/set_config_option`.
pub fn set(server: &Arc<Server>, request: &Request, option: &str, choice: &str) -> Result<Value> {
    let (live, cancel) = (server.sessions.get(request.session_id())?, &server.cancel);
    let earlier_mode = live.scope.mode();
    match option {
        "mode" => {
            live.scope.set_mode(choice.parse()?)?;
            server.kept.note_mode(&live.id, live.scope.mode());
        }
        "provider" => {
            // Not every provider has a default model.
            let model = request.params["_meta"]["agent"]["model"].as_str();
            live.between_turns(|agent| agent.set_model(Some(choice), model, cancel))?;
        }
        "model" => drop(live.between_turns(|agent| agent.set_model(None, Some(choice), cancel))?),
        _ => return Err(Error::invalid(format_args!("there is no option `{option}`; use mode, provider or model"))),
    }
    let mode = live.scope.mode();
    if mode != earlier_mode {
        live.audience.stage().tell(SessionUpdate::CurrentModeUpdate(schema::CurrentModeUpdate::new(mode.as_str())));
    }
    let reply = json!({"configOptions": announce(server, &live)?});
    request.reply(Ok(if request.method == "session/set_mode" { Value::Null } else { reply }));
    list_models(server, &live);
    Ok(Value::Null)
}

fn announce(server: &Server, live: &Live) -> Result<Vec<SessionConfigOption>> {
    let stage = live.audience.stage();
    let options = all(server, &live.scope)?;
    stage.tell(SessionUpdate::ConfigOptionUpdate(schema::ConfigOptionUpdate::new(options.clone())));
    Ok(options)
}

pub fn commands(scope: &Scope) -> SessionUpdate {
    let command = |name: &str, about: &str, hint: &str| {
        let input = schema::AvailableCommandInput::Unstructured(schema::UnstructuredCommandInput::new(hint));
        AvailableCommand::new(name, about).input((!hint.is_empty()).then_some(input))
    };
    let recipes = recipe::shortcuts(&scope.settings).unwrap_or_default().into_iter().map(|it| {
        command(it.command.trim_start_matches('/'), &format!("Run {}", it.recipe_path.display()), "its parameters")
    });
    let all = COMMANDS.into_iter().map(|(name, about, hint)| command(name, about, hint)).chain(recipes);
    SessionUpdate::AvailableCommandsUpdate(schema::AvailableCommandsUpdate::new(all.collect()))
}
