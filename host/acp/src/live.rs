//! A session that is open, and its agent.

use std::sync::{Arc, Mutex};

use brant_agent::{Agent, Inbox, Options, Scope};
use brant_automation::FEATURES;
use brant_automation::recipe::Recipe;
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_context::Event;
use brant_sdk::{Error, ErrorKind, Result};
use brant_slash::Place;
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use crate::audience::Audience;
use crate::request::Request;
use crate::schema::{ConfigOptionUpdate, CurrentModeUpdate, SessionConfigOption, SessionUpdate};
use crate::vocabulary::Vocabulary;
use crate::{Server, kept, options, plugins, value};

pub struct Live {
    pub id: String,
    pub scope: Arc<Scope>,
    pub audience: Arc<Audience>,
    /// None once it is closed. A turn holds the lock throughout.
    agent: Mutex<Option<(Agent, OwnedSemaphorePermit)>>,
    pub inbox: Inbox,
    /// Set from when a turn has looked into the inbox for the last time, until it is off the record.
    pub is_ending: Mutex<bool>,
    /// The recipe whose task the next message is.
    pub recipe: Mutex<Option<Recipe>>,
    /// The servers of a client that came later, which start with the next turn.
    pub lent: Mutex<Vec<ExtensionConfig>>,
    pub vocabulary: Vocabulary,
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
        plugins::refresh(server);
        let audience = Audience::new(server);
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
        stage.begin_after(agent.log().recap());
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
            vocabulary: Default::default(),
        }))
    }

    /// Answers a request for the session with `reply`, after its history if that is wanted, and has the client follow
    /// it.
    ///
    /// Metadata of the reply to `session/new`, `load` and `resume`: `cwd`, `title`, `running`. So a client that takes
    /// the notifications may load a session with any `cwd`. With a recipe, also its `prompt?` and `activities`; the
    /// first message sent is then the recipe's task.
    pub fn welcome(&self, server: &Server, request: &Request, with_history: bool, mut reply: Value) -> Result<()> {
        let modes = options::modes(&self.scope);
        let choices = options::all(server, &self.scope)?;
        let commands = options::commands(brant_slash::list(&self.scope, Place::Elsewhere));
        let mut stage = self.audience.stage();
        if with_history {
            request.client.prepare_for_history(&self.id)?;
            stage.replay(request)?;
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

    pub fn with_agent<T>(&self, work: impl FnOnce(&mut Agent) -> Result<T>) -> Result<T> {
        work(&mut lock(&self.agent).as_mut().ok_or_else(|| Error::not_found("the session has been closed"))?.0)
    }

    pub fn close(&self) {
        self.scope.jobs.cancel_all();
        drop(lock(&self.agent).take());
        let app = &self.scope.app;
        // One in which nothing was said is not kept.
        if app.sessions().and_then(|store| store.get(&self.id)).is_err_and(|error| error.kind == ErrorKind::NotFound) {
            let _ = brant_store::drafts::remove(&app.paths, &self.id);
        }
    }

    /// For a mode that the user has just chosen.
    pub fn keep_and_announce_mode(&self) {
        let mode = CurrentModeUpdate::new(self.scope.mode().as_str());
        self.audience.stage().tell(SessionUpdate::CurrentModeUpdate(mode));
        if let Err(error) = kept::note_mode(&self.scope, &self.id) {
            self.scope.warn(format_args!("the mode may not outlast the session's closing: {error}"));
        }
    }

    pub fn announce_options(&self, server: &Server) -> Result<Vec<SessionConfigOption>> {
        let stage = self.audience.stage();
        let options = options::all(server, &self.scope)?;
        stage.tell(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(options.clone())));
        Ok(options)
    }
}

pub fn note_apps(agent: &mut Agent, audience: &Audience, cancel: &Cancel) -> Result<()> {
    let toolset = agent.tools(cancel)?;
    let apps = toolset.tools.iter().filter_map(|tool| {
        let meta = tool.info.meta.as_ref()?;
        let uri = meta["ui"]["resourceUri"].as_str().or(meta["ui/resourceUri"].as_str())?;
        Some((tool.name.clone(), json!({"extension": tool.extension.config.key(), "uri": uri})))
    });
    audience.stage().apps = apps.collect();
    Ok(())
}
