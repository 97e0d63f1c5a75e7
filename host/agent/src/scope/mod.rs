//! Putting the parts of one session together. Each part is given what it needs, and none knows the scope.

mod login;
mod outputs;
mod plugins;
mod services;
mod sign_in;
mod trial;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use brant_base::Cancel;
use brant_config::settings::{Mode, Settings};
use brant_context::{App, Event, Frontend, Halt, Ledger, Pool, SessionState, Trail, TrailSetup, UserChannel};
use brant_gate::{Gate, GateSetup, JudgedSession};
use brant_middleware::Chain;
use brant_os::process::Launcher;
use brant_os::sandbox::{Sandbox, SandboxLauncher};
use brant_providers::{CurrentModel, Model, ModelSetup, Provider};
use brant_sdk::Result;
use brant_sdk::chat::Message;
use brant_sdk::manifest::Setting;
use brant_sdk::provider::ChatReply;
use brant_sdk::service::Lookup;
use brant_store::rewind::Checkpoints;
use brant_tools::{Extensions, ToolSetup, Toolset};

use self::outputs::Outputs;
pub(crate) use self::outputs::head_and_tail;
use self::plugins::ScopeOpener;
pub(crate) use self::services::ServiceGroup;
use crate::seen::SeenFiles;

/// The parts of one session. A command that opens a plugin outside any session has one too.
pub struct Scope {
    pub app: Arc<App>,
    pub settings: Settings,
    pub working_dir: PathBuf,
    pub user: Arc<UserChannel>,
    pub state: Arc<SessionState>,
    pub ledger: Arc<Ledger>,
    pub gate: Arc<Gate>,
    pub extensions: Extensions,
    pub middleware: Chain,
    pub jobs: Arc<Pool>,
    pub launcher: Launcher,
    /// The session whose job this is.
    pub parent: Option<Arc<Scope>>,
    pub(crate) model: CurrentModel,
    pub(crate) halt: Arc<Halt>,
    /// One for a session and all of its jobs.
    pub(crate) checkpoints: Arc<Checkpoints>,
    pub(crate) seen_files: SeenFiles,
    pub(crate) outputs: Outputs,
    /// The tools that the model has. Weak, as they must close before the scope does.
    pub(crate) toolset: Mutex<Weak<Toolset>>,
    opener: Arc<ScopeOpener>,
    more_services: Vec<ServiceGroup>,
    /// How often the policy had changed when the session began.
    policy_changes: usize,
}

/// What a scope is made from.
pub(crate) struct ScopeSetup<'a> {
    pub app: &'a Arc<App>,
    pub parent: Option<&'a Arc<Scope>>,
    pub settings: Settings,
    pub working_dir: PathBuf,
    pub session_id: Option<String>,
    pub container: Option<String>,
    pub frontend: Arc<dyn Frontend>,
    pub more_services: Vec<ServiceGroup>,
}

impl Scope {
    pub(crate) fn new(setup: ScopeSetup<'_>) -> Result<Arc<Self>> {
        let ScopeSetup { app, parent, settings, working_dir, session_id, container, frontend, more_services } = setup;
        app.start_log(&settings)?;
        let launcher = launcher(app, parent, &settings, &working_dir, session_id.as_deref())?;
        let checkpoints = match parent {
            Some(parent) => parent.checkpoints.clone(),
            None => Arc::new(Checkpoints::new(&app.paths, &settings, &working_dir, session_id.is_some())?),
        };
        let trail = Trail::new(TrailSetup {
            app,
            settings: &settings,
            frontend: &frontend,
            parent: parent.map(|parent| &parent.user.trail),
            session_id: session_id.clone().unwrap_or_else(|| format!("unstored-{:016x}", fastrand::u64(..))),
            working_dir: working_dir.clone(),
        });
        let user = Arc::new(UserChannel::new(app, frontend, trail));
        let state = Arc::new(SessionState::new(app, session_id));
        let halt = Arc::new(Halt::default());
        let ledger = Ledger::new(parent.map(|parent| parent.ledger.clone()), settings.get("MAX_COST")?, &state, &user);
        let jobs = Pool::new(settings.get("MAX_BACKGROUND_TASKS")?.unwrap_or(1), user.question_lock.clone());
        let outputs = Outputs::new(settings.get("MAX_TOOL_RESPONSE_SIZE")?.unwrap_or(usize::MAX));
        let gate_setup = GateSetup {
            app,
            settings: &settings,
            working_dir: &working_dir,
            is_sandboxed: launcher.sandbox_launcher().is_some(),
            checkpoints: &checkpoints,
            user: &user,
            halt: &halt,
            state: &state,
        };
        let gate = Arc::new(Gate::new(&gate_setup, parent.map(|parent| parent.gate.clone()))?);

        Ok(Arc::new_cyclic(|scope: &Weak<Self>| {
            let opener = Arc::new(ScopeOpener(scope.clone()));
            user.trail.attach(opener.clone());
            let source_of_bans = gate.clone();
            let extensions = Extensions::new(ToolSetup {
                app: app.clone(),
                settings: settings.clone(),
                working_dir: working_dir.clone(),
                user: user.clone(),
                opener: opener.clone(),
                launcher: parent.map_or(&launcher, |parent| &parent.root().launcher).clone(),
                container,
                bans: Arc::new(move || source_of_bans.bans()),
                changed: Arc::default(),
            });
            Self {
                app: app.clone(),
                settings,
                working_dir,
                middleware: Chain::new(app, &user, opener.clone()),
                seen_files: SeenFiles::new(app, &user, &checkpoints),
                user,
                state,
                ledger: Arc::new(ledger),
                gate,
                extensions,
                jobs: Arc::new(jobs),
                launcher,
                parent: parent.cloned(),
                model: CurrentModel::default(),
                halt,
                checkpoints,
                outputs,
                toolset: Mutex::default(),
                opener,
                more_services,
                policy_changes: parent.map_or_else(|| app.policy.changes(), |parent| parent.policy_changes),
            }
        }))
    }

    /// This scope, then its parent, and so on up.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    /// The session that the user started.
    fn root(&self) -> &Self {
        self.lineage().last().unwrap_or(self)
    }

    /// What the session's tools run in, if anything.
    pub fn sandbox(&self) -> Option<&Arc<Sandbox>> {
        self.launcher.sandbox_launcher().map(|launcher| &launcher.sandbox)
    }

    pub fn emit(&self, event: Event<'_>) {
        self.user.emit(event);
    }

    pub fn warn(&self, message: impl Display) {
        self.user.warn(message);
    }

    /// A setting as a plugin gets it; none unless its `keys` have that setting.
    fn declared_setting(&self, keys: &[Setting], name: &str) -> Option<Lookup> {
        // Settings come from the environment too, so calling a provider's key a setting must not reveal it.
        let key = keys.iter().find(|key| key.name == name && !key.secret && !self.launcher.hides(name))?;
        Some(Lookup { value: self.settings.text(name).or_else(|| key.default.clone()) })
    }

    /// The mode in which calls are judged.
    pub fn mode(&self) -> Mode {
        self.gate.mode()
    }

    /// Changes the mode, also in the midst of a turn.
    pub fn set_mode(&self, mode: Mode) -> Result<()> {
        // Whatever would refuse this mode as a setting refuses it here.
        self.settings.clone().set_flag("MODE", mode.as_str())?;
        self.gate.set_mode(mode);
        if let Some((store, id)) = self.state.stored()? {
            store.update(id, |session| session.mode = Some(mode.to_string()))?;
        }
        Ok(())
    }

    /// Takes the mode that the provider in use asks for, if that is the stricter, and gives it. It is not stored.
    pub(crate) fn take_provider_mode(&self) -> Result<Option<Mode>> {
        let stricter = self.model()?.provider.stricter_mode(&self.settings, self.mode());
        if let Some(mode) = stricter {
            self.gate.tighten_mode(mode);
        }
        Ok(stricter)
    }

    pub fn model(&self) -> Result<Arc<Model>> {
        self.model.get()
    }

    /// Opens a model on this session's budget. It does not become the one in use.
    pub fn open_model(&self, provider: Provider, name: &str, cancel: &Cancel) -> Result<Model> {
        let setup = ModelSetup {
            app: &self.app,
            settings: &self.settings,
            user: &self.user,
            ledger: &self.ledger,
            state: &self.state,
            opener: &*self.opener,
        };
        Model::open(&setup, provider, name, cancel)
    }

    /// Puts a question to a model, apart from the conversation. Middleware sees it, as it sees every request.
    pub fn ask(&self, model: &Model, system: &str, messages: &[Message], cancel: &Cancel) -> Result<ChatReply> {
        self.ask_for(None, model, system, messages, cancel)
    }

    /// The same for the middleware `asker`, which does not get its own question.
    fn ask_for(
        &self,
        asker: Option<&str>,
        model: &Model,
        system: &str,
        messages: &[Message],
        cancel: &Cancel,
    ) -> Result<ChatReply> {
        // Outside a session, as for a plugin's subcommand, nothing has opened it yet.
        if !self.middleware.is_set() {
            self.open_middleware(&self.bundles()?, cancel)?;
        }
        let secrets = &self.app.secrets;
        let masked = messages.iter().map(|message| secrets.redact_message(message.clone())).collect();
        let mut reply = ChatReply::default();
        let ask = |system: &str, messages: &[Message]| {
            reply = model.ask(system, messages, cancel)?;
            Ok(std::mem::take(&mut reply.parts))
        };
        let parts = self.middleware.aside(asker, &secrets.redact(system), masked, ask, cancel)?;
        Ok(ChatReply { parts, ..reply })
    }

    /// Closes every instance while the services that their last words may need still answer.
    pub fn close(&self) {
        for job in self.jobs.close() {
            self.warn(format_args!("the session has ended, so its background task `{}` was stopped", job.name));
        }
        self.extensions.clear();
        if self.parent.is_none() {
            self.gate.close_guards();
        }
        self.middleware.close();
        self.model.set(None);
        self.outputs.close();
        if self.parent.is_none() {
            if let Some(sandbox) = self.sandbox() {
                sandbox.close();
            }
            self.user.trail.close();
        }
    }
}

impl JudgedSession for Scope {
    fn check_changed_policy(&self) -> Result<()> {
        if self.parent.is_none() {
            self.user.show_policy_notices();
        }
        let policy = &self.app.policy;
        if policy.changes() == self.policy_changes {
            return Ok(());
        }
        policy.check_mode(self.gate.chosen_mode())?;
        policy.check_sandbox(self.sandbox().map(|sandbox| sandbox.level).unwrap_or_default())?;
        self.sandbox().map_or(Ok(()), |sandbox| sandbox.check_policy())?;
        if let Ok(model) = self.model() {
            model.provider.check_policy(&self.app, &self.settings, &model.id.model)?;
        }
        for extension in self.extensions.running() {
            policy.check_extension(&extension.config)?;
        }
        policy.check_start_alike(self.policy_changes)
    }

    fn ask_model(&self, system: &str, messages: &[Message], cancel: &Cancel) -> Result<ChatReply> {
        self.ask(&*self.model()?, system, messages, cancel)
    }
}

/// What starts a session's programs: without any provider's key, and in the sandbox if there is one.
fn launcher(
    app: &App,
    parent: Option<&Arc<Scope>>,
    settings: &Settings,
    working_dir: &std::path::Path,
    session_id: Option<&str>,
) -> Result<Launcher> {
    let search_paths = settings.get("SEARCH_PATHS")?.unwrap_or_default();
    let hidden = brant_providers::secret_names(app);
    // The keys of providers that are not in use turn up too, in a shell's start-up file for one.
    for name in &hidden {
        app.secrets.mask_variable(name);
    }
    app.secrets.learn_from_folder(working_dir);
    let sandbox = match parent {
        Some(parent) => parent.sandbox().cloned(),
        None => Sandbox::load(app, settings, working_dir, || app.plugins.places())?,
    };
    let launcher = Launcher::new(working_dir, session_id.unwrap_or_default(), hidden, search_paths);
    Ok(launcher.sandboxed(sandbox.map(SandboxLauncher::new)))
}
