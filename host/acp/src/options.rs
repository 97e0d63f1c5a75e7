//! What a client can choose in a session: the mode, the provider, the model, and slash commands.

use brant_agent::Scope;
use brant_automation::recipe;
use brant_base::sync::lock;
use brant_config::settings::Mode;
use brant_sdk::Result;

use crate::Server;
use crate::schema::{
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
    let app = &server.app;
    let model = scope.model()?;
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
