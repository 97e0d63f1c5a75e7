//! Another agent as the model, over version 1 of the Agent Client Protocol. The agents are rows in `manifest.json`.

mod connection;
mod history;
mod permission;
mod program;
mod session;
#[cfg(test)]
mod tests;
mod turn;

use std::sync::{Mutex, MutexGuard, PoisonError};

use brant_sdk::provider::{ChatReply, ChatRequest, DescribeModel, ModelInfo, Stream};
use brant_sdk::wire::Method;
use brant_sdk::{Call, Error, Host, Open, Provider, Result};

use history::fingerprint;
use program::Program;
use session::Session;
use turn::Turn;

brant_sdk::export!(include_str!("../manifest.json"), provider: Acp);

struct Acp {
    program: Program,
    main: Mutex<Main>,
}

/// The user's conversation. It is not locked during a turn, as a guard may ask the model something meanwhile.
#[derive(Default)]
struct Main {
    /// None before the first turn, and during each.
    idle: Option<Session>,
    system: Option<u64>,
    /// Whether a request has shown, by its tools or its history, that `system` is not that of a side request.
    is_certain: bool,
    /// The history of a turn that broke off after the agent had used a tool.
    broken_off: Option<u64>,
}

impl Main {
    /// Requests carry no mark of being on the side. Those that are have no tools, and a system prompt of their own.
    fn claims(&mut self, request: &ChatRequest) -> bool {
        let (system, has_history) = (fingerprint(&request.system), request.messages.len() > 1);
        let is_foreign = request.tools.is_empty() && self.system.is_some_and(|own| own != system);
        if is_foreign && (self.is_certain || !has_history) {
            return false;
        }
        self.system = Some(system);
        self.is_certain |= has_history || !request.tools.is_empty();
        true
    }
}

impl Acp {
    fn main(&self) -> MutexGuard<'_, Main> {
        self.main.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start(&self, call: &Call, model: &str) -> Result<Session> {
        let mut session = Session::start(call, &self.program)?;
        session.choose_mode(call)?;
        session.choose_model(call, model)?;
        Ok(session)
    }
}

impl Provider for Acp {
    fn open(_: &Host, open: Open) -> Result<Self> {
        Ok(Self { program: Program::of(open)?, main: Mutex::default() })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let mut turn = Turn::new(call, stream, &self.program.dir);
        if !self.main().claims(&request) {
            return self.start(call, &request.model)?.prompt(call, &request, &mut turn.without_tools());
        }
        // The host sends a request again when its silence timer has cut it off.
        let history = fingerprint(&request.messages);
        if self.main().broken_off.take() == Some(history) {
            return Err(Error::other(
                "the turn broke off after the agent had used tools, so it is not sent again; \
                 check what it did, then say how to go on",
            ));
        }
        let idle = self.main().idle.take();
        let mut session = match idle.filter(|session| session.can_serve(&request)) {
            Some(session) => session,
            None => self.start(call, &request.model)?,
        };
        let reply = session.prompt(call, &request, &mut turn);
        let mut main = self.main();
        main.broken_off = (reply.is_err() && turn.has_used_tools()).then_some(history);
        main.idle = Some(session);
        reply
    }

    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        let known = self.main().idle.as_ref().map(Session::models);
        known.map_or_else(|| Ok(Session::start(call, &self.program)?.models()), Ok)
    }

    /// The list tells nothing of a model but its name, which is not worth starting an agent for.
    fn model(&self, _: &Call, _: &str) -> Result<ModelInfo> {
        Err(Error::unsupported(DescribeModel::NAME))
    }
}
