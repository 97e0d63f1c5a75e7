//! A session's turns: prompts, slash commands and steering.

use brant_agent::{Agent, planning};
use brant_base::Cancel;
use brant_base::panics::catch_panic;
use brant_base::sync::lock;
use brant_config::settings::Mode;
use brant_context::Stop;
use brant_sdk::chat::{Message, Part};
use brant_sdk::{Error, ErrorKind, Result};
use brant_slash::{Effect, Place};
use brant_store::attachment::{self, words_or_names};
use brant_store::drafts;
use serde_json::{Value, json};

use crate::audience::ask_about_plan;
use crate::client::notification;
use crate::live::{Live, note_apps};
use crate::request::Request;
use crate::schema::{PromptResponse, StopReason};
use crate::{Server, content, value};

impl Live {
    /// Notification `_agent/unsent`: Goes to the sender of a `typed` prompt. Its `content` was refused, or still waited
    /// when the turn ended, and belongs back in the box.
    fn turn(&self, server: &Server, request: &Request, cancel: &Cancel) -> Result<Value> {
        let message = content::message(request.get("prompt")?)?;
        clear_draft(server, request)?;
        self.audience.stage().begin_turn(request, cancel);
        let outcome = self.with_agent(|agent| {
            agent.with_notes(true, |agent| {
                let outcome = self.work_until_idle(server, agent, message.clone(), place_of(request), cancel);
                *lock(&self.is_ending) = true;
                // They may be wrong by the next turn.
                let mut unsent = self.inbox.take_back()?;
                for message in &unsent {
                    self.scope.warn(format_args!("the turn ended before this was sent: {}", words_or_names(message)));
                }
                if !agent.has_logged_line() {
                    unsent.insert(0, message.clone());
                }
                if !unsent.is_empty() && request.asks("typed") {
                    let params = json!({"sessionId": self.id, "content": content::as_typed(&unsent)});
                    request.client.send(&self.id, notification("_agent/unsent", params));
                }
                // The protocol insists on this answer, whatever the cancelling has caused.
                cancel.check().and(outcome)
            })
        });
        let reason = match outcome {
            Err(error) if error.kind == ErrorKind::Cancelled => StopReason::Cancelled,
            Err(error) => return Err(error),
            Ok(Stop::Done) => StopReason::EndTurn,
            Ok(Stop::OutputLimit) => StopReason::MaxTokens,
            Ok(Stop::Refusal) => StopReason::Refusal,
            Ok(stop) => {
                self.scope.warn(stop);
                StopReason::MaxTurnRequests
            }
        };
        Ok(value(PromptResponse::new(reason)))
    }

    /// Takes no more steering from now on, unless some is waiting.
    fn begin_ending(&self) -> bool {
        let mut is_ending = lock(&self.is_ending);
        *is_ending = self.inbox.is_empty();
        *is_ending
    }

    /// A message may come just as the model has answered.
    fn work_until_idle(
        &self,
        server: &Server,
        agent: &mut Agent,
        message: Message,
        place: Place,
        cancel: &Cancel,
    ) -> Result<Stop> {
        let mut stop = self.work(server, agent, message, place, cancel)?;
        while stop == Stop::Done && !self.begin_ending() {
            stop = self.offering_plan(server, agent, cancel, |agent| agent.proceed(cancel))?;
        }
        Ok(stop)
    }

    fn work(
        &self,
        server: &Server,
        agent: &mut Agent,
        message: Message,
        place: Place,
        cancel: &Cancel,
    ) -> Result<Stop> {
        let mut lent = std::mem::take(&mut *lock(&self.lent));
        let running = self.scope.extensions.running();
        lent.retain(|config| running.iter().all(|extension| extension.config != *config));
        agent.add_unstored_extensions(&lent, cancel);
        note_apps(agent, &self.audience, cancel)?;
        let own = lock(&self.recipe).take();
        if let Some(recipe) = own {
            return Ok(recipe.perform(agent, &self.with_named_files(message, place), cancel)?.stop);
        }
        // Only what the user typed can be a command; an attachment is data.
        let line = if message.parts.len() == 1 { message.text() } else { String::new() };
        // In the app, as in the terminal, a space before a slash makes the line a message.
        let line = if place == Place::App { line.trim_end() } else { line.trim() };
        let earlier = (agent.mode(), agent.session().model.clone());
        let effect = brant_slash::run(agent, line, place, cancel);
        if agent.mode() != earlier.0 {
            self.keep_and_announce_mode();
        }
        if (agent.mode(), agent.session().model.clone()) != earlier {
            self.announce_options(server)?;
        }
        match effect? {
            // The clients get a command's answer from the log.
            Some(Effect::Say(_) | Effect::Table(_)) => Ok(Stop::Done),
            Some(Effect::Send { message, .. }) => self.ask_model(server, agent, message, cancel),
            Some(Effect::Recipe(recipe, task)) => Ok(recipe.perform_as_command(agent, &task, cancel)?.stop),
            Some(Effect::FrontEnd(..)) => Err(Error::invalid("that command is the client's to carry out")),
            None => self.ask_model(server, agent, self.with_named_files(message, place), cancel),
        }
    }

    fn ask_model(&self, server: &Server, agent: &mut Agent, message: Message, cancel: &Cancel) -> Result<Stop> {
        self.offering_plan(server, agent, cancel, |agent| agent.prompt(message, cancel))
    }

    /// A plan that `work` ends with, and that the user accepts, is carried out in the same turn, as a follow-up.
    fn offering_plan(
        &self,
        server: &Server,
        agent: &mut Agent,
        cancel: &Cancel,
        work: impl FnOnce(&mut Agent) -> Result<Stop>,
    ) -> Result<Stop> {
        // The model is asked for a plan only at the start of a turn.
        let asks_for_plan = agent.mode() == Mode::Plan;
        let stop = work(agent)?;
        if asks_for_plan
            && stop == Stop::Done
            && agent.mode() == Mode::Plan
            && let Some(mode) = ask_about_plan(&self.audience, &self.scope.settings, cancel)?
        {
            agent.set_mode(mode)?;
            self.keep_and_announce_mode();
            self.announce_options(server)?;
            self.inbox.follow_up(Message::user(planning::ACCEPTED))?;
        }
        Ok(stop)
    }

    /// With the files that its text names, if a user has typed that.
    fn with_named_files(&self, mut message: Message, place: Place) -> Message {
        let Some(Part::Text(first)) = message.parts.first().filter(|_| place == Place::App) else { return message };
        // What an attached text names is no word of the user's.
        if attachment::read(&first.text).is_some() {
            return message;
        }
        let typed = brant_slash::with_attachments(&self.scope, first.text.trim(), &first.text);
        message.parts.splice(..1, typed.parts);
        message
    }
}

/// The client may be gone before it hears that its message was taken, and would then offer to send it again.
fn clear_draft(server: &Server, request: &Request) -> Result<()> {
    let Some(id) = request.params["_meta"]["agent"]["draft"].as_str() else { return Ok(()) };
    drafts::FIELDS.iter().try_for_each(|field| drafts::set(&server.app.paths, id, field, &Value::Null))
}

fn place_of(request: &Request) -> Place {
    if request.asks("typed") { Place::App } else { Place::Elsewhere }
}

/// Hands a running turn a message, which goes with its next request. Takes `sessionId` and `prompt`, as
/// `session/prompt` does. Gives nothing, once the message is stored. Every client gets it as `user_message_chunk` when
/// it is sent to the model, and the open `session/prompt` ends only after the answer to it. If the turn is cancelled or
/// fails first, the message is withdrawn, and a notice quotes it. With no turn under way the method fails, or for a
/// `typed` message gives `isTooLate`: use `session/prompt`.
///
/// Metadata of `_agent/session/steer`: `followUp: true` has the message wait for the model's answer. `typed` and
/// `draft` are as for a prompt.
pub fn steer(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let message = live.with_named_files(content::message(request.get("prompt")?)?, place_of(request));
    let is_ending = lock(&live.is_ending);
    if *is_ending || !server.is_running(&live.id) {
        if request.asks("typed") {
            return Ok(json!({"isTooLate": true}));
        }
        return Err(Error::invalid("no turn is under way; send this with session/prompt"));
    }
    if request.asks("followUp") {
        live.inbox.follow_up(message)?;
    } else {
        live.inbox.steer(message)?;
    }
    clear_draft(server, request)?;
    live.audience.stage().announce_waiting();
    Ok(Value::Null)
}

/// `session/prompt`, whose turn the server has put on record already.
///
/// Metadata of `session/prompt`: `typed: true` if the user has typed the text, so that `@` attaches files, and `/mode`,
/// `/extension` and their like work. A `tag`, which `_agent/turn` repeats. The id of a `draft` to clear once the
/// message is taken.
pub fn prompt(server: &Server, request: &Request) -> Result<Value> {
    let id = request.session_id();
    let live = server.sessions.get(id);
    let cancel = lock(&server.turns).get(id).cloned().unwrap_or_default();
    let outcome = live
        .clone()
        .and_then(|live| catch_panic(|| live.turn(server, request, &cancel)))
        .map_err(|error| server.told(error));
    let is_ending = live.as_ref().ok().map(|live| lock(&live.is_ending));
    // Under one lock, so that the next turn cannot begin between the two.
    let stage = live.as_ref().ok().map(|live| live.audience.stage());
    lock(&server.turns).remove(id);
    if let Some(mut stage) = stage {
        stage.end_turn(&outcome);
    }
    if let Some(mut is_ending) = is_ending {
        *is_ending = false;
    }
    outcome
}
