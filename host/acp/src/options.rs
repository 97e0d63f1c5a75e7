//! What a client can choose in a session: the mode, the provider, the model, and slash commands.

use brant_agent::Scope;
use brant_base::sync::lock;
use brant_config::settings::Mode;
use brant_sdk::Result;
use brant_slash::Listed;

use crate::Server;
use crate::schema::{
    self, AvailableCommand, SessionConfigOption, SessionConfigOptionCategory as Category,
    SessionConfigSelectOption as Choice, SessionUpdate,
};

pub const MODES: [(Mode, &str, &str); 6] = [
    (Mode::Auto, "Auto", "Runs tools without asking"),
    (Mode::Approve, "Approve", "Asks before each tool call"),
    (Mode::SmartApprove, "Smart approve", "Asks before each call that may change something"),
    (Mode::AcceptEdits, "Accept edits", "Reads, and edits the project, without asking"),
    (Mode::Plan, "Plan", "Only reads, and ends with a plan"),
    (Mode::Chat, "Chat", "Runs no tools"),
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

pub fn commands(listed: Vec<Listed>) -> SessionUpdate {
    let mut all = Vec::new();
    for Listed { names, usage, about } in listed {
        let input = (!usage.is_empty())
            .then(|| schema::AvailableCommandInput::Unstructured(schema::UnstructuredCommandInput::new(usage)));
        all.push(AvailableCommand::new(names[0].trim_start_matches('/'), about).input(input));
    }
    SessionUpdate::AvailableCommandsUpdate(schema::AvailableCommandsUpdate::new(all))
}
