//! A session that is open: its agent, and its turns.

use std::sync::{Arc, Mutex};

use brant_agent::{Agent, Inbox, Options, Scope, planning};
use brant_automation::FEATURES;
use brant_automation::recipe::Recipe;
use brant_base::Cancel;
use brant_base::panics::catch_panic;
use brant_base::sync::lock;
use brant_config::settings::{ExtensionConfig, Mode};
use brant_context::{Event, Stop};
use brant_sdk::chat::Message;
use brant_sdk::{Error, ErrorKind, Result};
use brant_slash::{Effect, Place};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use crate::audience::{Audience, ask_about_plan};
use crate::request::Request;
use crate::schema::{
    ConfigOptionUpdate, CurrentModeUpdate, PromptResponse, SessionConfigOption, SessionUpdate, StopReason,
};
use crate::{Server, content, custom_methods, options, value};

pub struct Live {
    pub id: String,
    pub scope: Arc<Scope>,
    pub audience: Arc<Audience>,
    /// None once it is closed. A turn holds the lock throughout.
    agent: Mutex<Option<(Agent, OwnedSemaphorePermit)>>,
    inbox: Inbox,
    /// Set from when a turn has looked into the inbox for the last time, until it is off the record.
    is_ending: Mutex<bool>,
    /// The recipe whose task the next message is.
    recipe: Mutex<Option<Recipe>>,
    /// The servers of a client that came later, which start with the next turn.
    pub lent: Mutex<Vec<ExtensionConfig>>,
}

pub fn busy() -> Error {
    Error::denied("the session is in the midst of a turn; wait for its end, or stop it")
}

impl Live {
    /// `lent` are the client's own servers.
    pub fn open(
        server: &Server,
        mut options: Options,
        lent: &[ExtensionConfig],
        recipe: Option<Recipe>,
    ) -> Result<Arc<Self>> {
        let seat = server.sessions.seat()?;
        custom_methods::plugins::refresh(server);
        let audience = Audience::new(&server.app, server.console.clone());
        options.rewind = true;
        options.extensions.clone_from(&server.extensions);
        if let Some(recipe) = &recipe {
            recipe.configure(&server.app, &mut options);
        }
        let mut agent = Agent::start(&server.app, &FEATURES, options, audience.clone(), &server.cancel)?;
        agent.add_unstored_extensions(lent, &server.cancel);
        let id = agent.session().id.clone();
        let scope = agent.scope().clone();
        let mut stage = audience.stage();
        stage.session_id = id.clone();
        stage.title = agent.session().name.clone();
        stage.last_entry = agent.history().last().map(|entry| entry.id.clone());
        drop(stage);
        scope.emit(Event::Meter(&agent.meter_so_far()?));
        note_apps(&mut agent, &audience, &server.cancel)?;
        let inbox = agent.inbox();
        let agent = Mutex::new(Some((agent, seat)));
        let recipe = Mutex::new(recipe);
        Ok(Arc::new(Self {
            id,
            scope,
            audience,
            agent,
            inbox,
            is_ending: Mutex::default(),
            recipe,
            lent: Mutex::default(),
        }))
    }

    /// Answers a request for the session with `reply`, after its history if that is wanted, and has the client follow it.
    pub fn welcome(&self, server: &Server, request: &Request, with_history: bool, mut reply: Value) -> Result<()> {
        let modes = options::modes(&self.scope);
        let choices = options::all(server, &self.scope)?;
        let commands = options::commands(brant_slash::list(&self.scope, Place::Elsewhere));
        let idle = self.agent.try_lock().ok();
        let mut stage = self.audience.stage();
        if with_history {
            request.client.prepare_for_history(&self.id)?;
        }
        match idle.as_ref().and_then(|idle| idle.as_ref()) {
            _ if !with_history => {}
            Some((agent, _)) => stage.replay(request, agent.history()),
            None => stage.replay(request, &server.app.sessions()?.entries(&self.id)?),
        }
        reply["modes"] = value(modes);
        reply["configOptions"] = value(choices);
        let ours = &mut reply["_meta"]["agent"];
        ours["cwd"] = value(&self.scope.working_dir);
        ours["title"] = stage.title.as_str().into();
        ours["running"] = stage.is_running().into();
        request.reply(Ok(reply));
        stage.add(&request.client);
        stage.tell(commands);
        Ok(())
    }

    pub fn has_jobs(&self) -> bool {
        self.scope.jobs.background().iter().any(|job| !job.has_ended())
    }

    /// Does `work` between turns.
    pub fn between_turns<T>(&self, work: impl FnOnce(&mut Agent) -> Result<T>) -> Result<T> {
        if self.audience.stage().is_running() { Err(busy()) } else { self.with_agent(work) }
    }

    fn with_agent<T>(&self, work: impl FnOnce(&mut Agent) -> Result<T>) -> Result<T> {
        work(&mut lock(&self.agent).as_mut().ok_or_else(|| Error::not_found("the session has been closed"))?.0)
    }

    pub fn close(&self) {
        self.scope.jobs.cancel_all();
        let _closed = lock(&self.agent).take();
    }

    fn turn(&self, server: &Server, request: &Request, cancel: &Cancel) -> Result<Value> {
        let message = content::message(request.get("prompt")?)?;
        self.audience.stage().begin_turn(&request.client, cancel);
        let outcome = self.with_agent(|agent| {
            let mut stop = self.work(server, agent, message, cancel)?;
            while stop == Stop::Done && !self.begin_ending() {
                stop = agent.proceed(cancel)?;
            }
            Ok(stop)
        });
        *lock(&self.is_ending) = true;
        // A client cannot take a message back, and it may be wrong by the next turn.
        for unsent in self.inbox.take_back()? {
            self.scope.warn(format_args!("the turn ended before this was sent: {}", unsent.text()));
        }
        let reason = match outcome {
            // The protocol insists on this answer, whatever the cancelling has caused.
            _ if cancel.is_cancelled() => StopReason::Cancelled,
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

    fn say(&self, text: &str) {
        self.audience.stage().say(&if text.contains('\n') { format!("```\n{text}\n```") } else { text.into() });
    }

    fn work(&self, server: &Server, agent: &mut Agent, message: Message, cancel: &Cancel) -> Result<Stop> {
        let mut lent = std::mem::take(&mut *lock(&self.lent));
        let running = self.scope.extensions.running();
        lent.retain(|config| running.iter().all(|extension| extension.config != *config));
        agent.add_unstored_extensions(&lent, cancel);
        note_apps(agent, &self.audience, cancel)?;
        let own = lock(&self.recipe).take();
        if let Some(recipe) = own {
            return Ok(recipe.perform(agent, &message, cancel)?.stop);
        }
        // Only what the user typed can be a command; an attachment is data.
        let line = if message.parts.len() == 1 { message.text() } else { String::new() };
        match brant_slash::run(agent, line.trim(), Place::Elsewhere, cancel)? {
            Some(Effect::Say(text)) => self.say(&text),
            Some(Effect::Table(rows)) => self.say(&Effect::lines(&rows)),
            Some(Effect::Send { notice, message }) => {
                if !notice.is_empty() {
                    self.say(&notice);
                }
                return self.ask_model(server, agent, message, cancel);
            }
            Some(Effect::Recipe(recipe, task)) => return Ok(recipe.perform_as_command(agent, &task, cancel)?.stop),
            Some(Effect::Terminal(..)) | None => return self.ask_model(server, agent, message, cancel),
        }
        Ok(Stop::Done)
    }

    /// A plan that the user accepts is carried out in the same turn, as a follow-up.
    fn ask_model(&self, server: &Server, agent: &mut Agent, message: Message, cancel: &Cancel) -> Result<Stop> {
        // The model is asked for a plan only at the start of a turn.
        let asks_for_plan = agent.mode() == Mode::Plan;
        let stop = agent.prompt(message, cancel)?;
        if asks_for_plan
            && stop == Stop::Done
            && agent.mode() == Mode::Plan
            && let Some(mode) = ask_about_plan(&self.audience, &self.scope.settings, cancel)?
        {
            agent.set_mode(mode)?;
            server.kept.note_mode(&self.id, mode);
            self.announce_mode();
            self.announce_options(server)?;
            self.inbox.follow_up(Message::user(planning::ACCEPTED))?;
        }
        Ok(stop)
    }

    pub fn announce_mode(&self) {
        let mode = CurrentModeUpdate::new(self.scope.mode().as_str());
        self.audience.stage().tell(SessionUpdate::CurrentModeUpdate(mode));
    }

    pub fn announce_options(&self, server: &Server) -> Result<Vec<SessionConfigOption>> {
        let stage = self.audience.stage();
        let options = options::all(server, &self.scope)?;
        stage.tell(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(options.clone())));
        Ok(options)
    }
}

/// `_agent/session/steer`, which answers as soon as the message is stored.
pub fn steer(server: &Server, request: &Request) -> Result<Value> {
    let live = server.sessions.get(request.session_id())?;
    let message = content::message(request.get("prompt")?)?;
    let is_ending = lock(&live.is_ending);
    if *is_ending || !server.is_running(&live.id) {
        return Err(Error::invalid("no turn is under way; send this with session/prompt"));
    }
    if request.params["_meta"]["agent"]["followUp"] == true {
        live.inbox.follow_up(message)?;
    } else {
        live.inbox.steer(message)?;
    }
    Ok(Value::Null)
}

/// `session/prompt`, whose turn the server has put on record already.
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

fn note_apps(agent: &mut Agent, audience: &Audience, cancel: &Cancel) -> Result<()> {
    let toolset = agent.tools(cancel)?;
    let apps = toolset.tools.iter().filter_map(|tool| {
        let meta = tool.info.meta.as_ref()?;
        let uri = meta["ui"]["resourceUri"].as_str().or(meta["ui/resourceUri"].as_str())?;
        Some((tool.name.clone(), json!({"extension": tool.extension.config.key(), "uri": uri})))
    });
    audience.stage().apps = apps.collect();
    Ok(())
}
