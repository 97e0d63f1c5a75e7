//! Starting or resuming a session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brant_base::Cancel;
use brant_config::audit;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Mode, Settings, Source};
use brant_context::{App, Frontend};
use brant_providers::{Model, Provider};
use brant_sdk::path::RealPath;
use brant_sdk::{Context as _, ErrorKind, Result};
use brant_store::entry::ModelId;
use brant_store::session::{Lock, Session};

use super::context::Context;
use super::hints::Hints;
use super::jobs::Subagents;
use super::log::Log;
use super::tools::Repetition;
use super::{Agent, Features, Inbox, Options, Start, project_lock, resume};
use crate::scope::ScopeSetup;
use crate::{Scope, goose};

/// Where a stored session keeps the instructions of the task that began it.
pub(super) const INSTRUCTIONS: &str = "instructions";

/// A session that is ours to go on with.
struct Claim {
    session: Session,
    lock: Option<Lock>,
}

impl Claim {
    fn take(app: &App, start: &Start, draft: Session, earlier: Option<Session>) -> Result<Self> {
        if *start == Start::Unstored {
            return Ok(Self { session: draft, lock: None });
        }
        let store = app.sessions()?;
        let Some(earlier) = earlier else {
            let session = store.create(draft)?;
            return Ok(Self { lock: Some(store.lock(&session.id)?), session });
        };
        let id = if matches!(start, Start::Fork(_)) { store.fork(&earlier.id)?.id } else { earlier.id };
        let lock = Some(store.lock(&id)?);
        Ok(Self { session: Session { model: draft.model, ..store.get(&id)? }, lock })
    }
}

impl Agent {
    pub fn start(
        app: &Arc<App>,
        features: &'static Features,
        options: Options,
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
    ) -> Result<Self> {
        Self::start_under(app, features, None, options, frontend, cancel)
    }

    /// The folder in which [`start`](Self::start) would have a session work.
    #[doc(hidden)]
    pub fn folder_for(app: &App, options: &Options) -> Result<PathBuf> {
        working_dir(options, earlier_session(app, options)?.as_ref())
    }

    /// The job runner has checked `options` against `parent`.
    pub(super) fn start_under(
        app: &Arc<App>,
        features: &'static Features,
        parent: Option<&Arc<Scope>>,
        options: Options,
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
    ) -> Result<Self> {
        Starter { app, features, parent, frontend }.start(options, cancel).inspect_err(|error| app.log_failure(error))
    }

    fn open_plugins(mut self, options: &Options, choices: Choices, cancel: &Cancel) -> Result<Self> {
        let Choices { provider, model, mode, usual_extensions } = choices;
        let scope = self.scope.clone();
        let goes_on = matches!(options.start, Start::Resume(_) | Start::Fork(_));
        resume::open_sandbox(&scope, goes_on)?;
        scope.model.set(Some(self.open_own_model(provider, &model.model, cancel)?));
        scope.open_guards_and_middleware(cancel)?;
        if scope.parent.is_some() {
            scope.take_provider_mode()?;
        }
        start_extensions(&scope, usual_extensions, &options.extensions, cancel)?;
        if goes_on {
            // Only now, so that a start that fails leaves the session as it was.
            self.update(|session| {
                session.model = Some(model.clone());
                session.mode = Some(mode.to_string());
            })?;
        }
        scope.extensions.tools_changed();
        self.refresh_prefix(cancel)?;
        self.close_interrupted_calls(cancel)?;
        if scope.parent.is_none() {
            scope.gate.check_bans(&scope.settings, &self.toolset, !options.no_profile)?;
        }
        resume::remember(&scope, &self.session)?;
        Ok(self)
    }
}

/// What a session starts from, besides its options.
struct Starter<'a> {
    app: &'a Arc<App>,
    features: &'static Features,
    /// The session whose job it is.
    parent: Option<&'a Arc<Scope>>,
    frontend: Arc<dyn Frontend>,
}

/// What a starting session has settled on.
struct Choices {
    provider: Provider,
    model: ModelId,
    mode: Mode,
    /// The extensions besides those of the options.
    usual_extensions: Vec<ExtensionConfig>,
}

impl Starter<'_> {
    fn start(&self, mut options: Options, cancel: &Cancel) -> Result<Agent> {
        let app = self.app;
        app.warm_up(options.start != Start::Unstored);
        app.refresh_policy()?;
        let earlier = self.find_earlier(&mut options)?;
        let working_dir = working_dir(&options, earlier.as_ref())?;
        let (mut settings, mode) = self.settings(&options, &working_dir, earlier.as_ref())?;
        let choices = self.choose(&options, &mut settings, mode, earlier.as_ref())?;
        let extensions: Vec<_> = choices.usual_extensions.iter().chain(&options.extensions).collect();
        let draft = Session {
            name: options.name.clone().unwrap_or_default(),
            user_set_name: options.name.is_some(),
            kind: options.kind,
            working_dir: working_dir.clone(),
            model: Some(choices.model.clone()),
            mode: Some(choices.mode.to_string()),
            extensions: Some(serde_json::to_value(extensions)?),
            parent: self.parent.and_then(|parent| parent.state.session_id.clone()),
            ..Session::default()
        };
        let claim = Claim::take(app, &options.start, draft, earlier)?;
        let is_created = matches!(options.start, Start::New | Start::Fork(_));
        let id = claim.session.id.clone();

        let assembled = self.assemble(settings, &options, working_dir, claim);
        let started = assembled.and_then(|agent| agent.open_plugins(&options, choices, cancel));
        if started.is_err() && is_created {
            // `--resume` would take it for the session to go on with.
            let _ = app.sessions().and_then(|store| store.remove(&id));
        }
        started
    }

    /// The stored session that is resumed or forked, if any. What it was given before is added to `options`.
    fn find_earlier(&self, options: &mut Options) -> Result<Option<Session>> {
        let Some(earlier) = earlier_session(self.app, options)? else { return Ok(None) };
        let here = working_dir(options, None);
        let its_folder = working_dir(options, Some(&earlier))?;
        for warning in resume::recall(self.app, self.features, &earlier, options)? {
            self.warn(&warning);
        }
        if here.is_ok_and(|here| here != its_folder) {
            self.warn(&format!("session {} goes on in its own folder, {}", earlier.id, its_folder.display()));
        }
        Ok(Some(earlier))
    }

    fn settings(&self, options: &Options, working_dir: &Path, earlier: Option<&Session>) -> Result<(Settings, Mode)> {
        let mut settings = match self.parent {
            Some(parent) => parent.settings.clone(),
            None => Settings::load(self.app, working_dir)?,
        };
        settings.check_trust()?;
        for (key, value) in &options.flags {
            settings.set_flag(key, value.clone())?;
        }
        if let Some(parent) = self.parent {
            return Ok((settings, parent.mode()));
        }
        let mode = mode(&mut settings, earlier)?;
        if let Some(earlier) = earlier {
            resume::keep_sandbox(self.app, &mut settings, earlier)?;
        }
        self.frontend.configure(&settings);
        for problem in settings.warnings().iter().chain(&self.app.plugins.problems()) {
            self.warn(problem);
        }
        if let Some(part) = self.app.policy.audit_demander()
            && settings.text(audit::SETTING).is_some()
        {
            self.warn(&format!("audit_endpoint is ignored: {}", part.refusal("audit", "another collector")));
        }
        if let Some(warning) = project_lock::warning(self.app, working_dir) {
            self.warn(&warning);
        }
        Ok((settings, mode))
    }

    fn choose(
        &self,
        options: &Options,
        settings: &mut Settings,
        mut mode: Mode,
        earlier: Option<&Session>,
    ) -> Result<Choices> {
        let parents_model = self.parent.and_then(|parent| Some(parent.model().ok()?.id.clone()));
        let in_use = earlier.and_then(|session| session.model.as_ref()).or(parents_model.as_ref());
        let (provider, model) =
            brant_providers::choose(self.app, settings, options.provider.as_deref(), options.model.as_deref(), in_use)?;
        if self.parent.is_none()
            && let Some(stricter) = provider.stricter_mode(settings, mode)
        {
            settings.set_flag("MODE", stricter.as_str())?;
            mode = stricter;
        }
        let usual_extensions = usual_extensions(self.app, self.parent, settings, options, &provider, earlier);
        Ok(Choices { model: ModelId { provider: provider.info.id.clone(), model }, provider, mode, usual_extensions })
    }

    fn assemble(&self, settings: Settings, options: &Options, working_dir: PathBuf, claim: Claim) -> Result<Agent> {
        let Claim { session, lock } = claim;
        let subagents = Arc::new(Subagents::new(self.features));
        subagents.offer(options.sources.clone());
        let scope = Scope::new(ScopeSetup {
            app: self.app,
            parent: self.parent,
            settings,
            working_dir,
            session_id: lock.is_some().then(|| session.id.clone()),
            container: options.container.clone(),
            frontend: self.frontend.clone(),
            more_services: subagents.clone().service_groups(),
        })?;
        scope.ledger.count(session.total_usage);
        if scope.working_dir != session.working_dir {
            let old = session.working_dir.display();
            scope.warn(format_args!("the session's folder was {old}; it goes on in {}", scope.working_dir.display()));
        }
        let settings = &scope.settings;
        if self.parent.is_none() {
            scope.checkpoints.turn_on(settings, options.rewind)?;
        }
        let log = Log::open(&scope.state)?;
        let recap = log.recap();
        if let Some((_, turn)) = &recap.last_turn {
            scope.checkpoints.begin_turn(turn);
        }
        scope.seen_files.recall(&recap.seen);
        let instructions = if options.instructions.is_empty() && recap.length > 0 {
            scope.state.get(INSTRUCTIONS)?.as_str().unwrap_or_default().into()
        } else {
            options.instructions.clone()
        };
        Ok(Agent {
            context: Context::read(&log, session.model.clone().unwrap_or_default())?,
            ends_with_turn: options.ends_with_turn,
            system: String::new(),
            toolset: Arc::default(),
            prefix_tokens: 0,
            instructions,
            hints: Hints::load(&scope)?,
            max_turns: settings.get("MAX_TURNS")?.filter(|turns| *turns > 0).unwrap_or(u64::MAX),
            compact_at: settings.get("AUTO_COMPACT_THRESHOLD")?.unwrap_or_default(),
            repetition: Repetition::new(settings.get("MAX_TOOL_REPETITIONS")?),
            fallbacks: super::fallback::configured(settings)?,
            inbox: Inbox::resume(&scope, recap.waiting.clone()),
            request: Default::default(),
            task_rule: None,
            subagents,
            session,
            lock,
            stores_notes_alone: recap.notes > 0,
            log,
            noting: None,
            scope,
        })
    }

    fn warn(&self, warning: &str) {
        self.frontend.event(brant_context::Event::Warning(warning));
    }
}

fn earlier_session(app: &App, options: &Options) -> Result<Option<Session>> {
    let (Start::Resume(selector) | Start::Fork(selector)) = &options.start else { return Ok(None) };
    resume::find(app, selector, working_dir(options, None).as_deref().unwrap_or(".".as_ref())).map(Some)
}

/// A resumed session works where it did, unless that folder is gone.
fn working_dir(options: &Options, earlier: Option<&Session>) -> Result<PathBuf> {
    let earlier = earlier.map(|session| &session.working_dir).filter(|folder| folder.is_dir());
    let folder = earlier.or(options.working_dir.as_ref()).map_or_else(|| ".".into(), PathBuf::clone);
    let folder = folder.real_path().context(format_args!("cannot work in {}", folder.display()))?;
    if folder.to_str().is_none() {
        let problem = "its name is not UTF-8, so no model could be told it; rename it";
        return Err(brant_sdk::Error::invalid(format_args!("cannot work in {}: {problem}", folder.display())));
    }
    Ok(folder)
}

/// A resumed session keeps its mode if that is the stricter, unless a flag or a variable names one for this run.
fn mode(settings: &mut Settings, earlier: Option<&Session>) -> Result<Mode> {
    let for_this_run = matches!(settings.lookup("MODE"), Some((_, Source::Flag | Source::Variable(_))));
    let own = if for_this_run { None } else { earlier.and_then(|session| session.mode.as_ref()?.parse::<Mode>().ok()) };
    if let Some(own) = own
        && own.is_stricter_than(settings.mode()?)
    {
        // A policy may have ruled that mode out since; then the configured one stands.
        let _ = settings.set_flag("MODE", own.as_str());
    }
    settings.mode()
}

/// The extensions of the resumed session or the parent, or else the configured ones, less those that the options give anew.
fn usual_extensions(
    app: &App,
    parent: Option<&Arc<Scope>>,
    settings: &Settings,
    options: &Options,
    provider: &Provider,
    earlier: Option<&Session>,
) -> Vec<ExtensionConfig> {
    let stored = earlier.and_then(|session| session.extensions.as_ref()?.as_array());
    let suits_provider = |config: &ExtensionConfig| {
        provider.info.default_extensions.as_ref().is_none_or(|few| few.contains(&config.key()))
            || settings.extensions().iter().any(|own| own.key() == config.key())
    };
    let mut usual = match (stored, parent) {
        _ if options.no_profile => Vec::new(),
        (Some(stored), _) => stored.iter().filter_map(|config| serde_json::from_value(config.clone()).ok()).collect(),
        (None, Some(parent)) => parent.extensions.running().iter().map(|it| it.config.clone()).collect(),
        (None, None) => {
            brant_tools::configured(app, settings.extensions()).into_iter().filter(suits_provider).collect()
        }
    };
    usual.retain(|config| options.extensions.iter().all(|given| given.key() != config.key()));
    usual
}

/// One of the usual extensions that fails is a warning; one that was asked for by name is an error,
/// as is a builtin that the container cannot run.
fn start_extensions(
    scope: &Arc<Scope>,
    usual: Vec<ExtensionConfig>,
    required: &[ExtensionConfig],
    cancel: &Cancel,
) -> Result<()> {
    for config in &usual {
        scope.extensions.choose(config);
    }
    for config in required {
        scope.extensions.note_asked_for(config);
    }
    let is_builtin =
        |key: &str| usual.iter().any(|config| config.key() == key && config.kind == ExtensionKind::Builtin);
    let mut absent = Vec::new();
    for (key, error) in scope.extensions.start(&[&usual, required].concat(), cancel) {
        cancel.check()?;
        if error.kind == ErrorKind::Unsupported && goose::DEFAULT_EXTENSIONS.contains(&key.as_str()) {
            continue;
        } else if error.kind == ErrorKind::Unsupported && goose::OPTIONAL_EXTENSIONS.contains(&key.as_str()) {
            absent.push(key);
        } else if required.iter().any(|config| config.key() == key) {
            return Err(error).context(format_args!("extension `{key}`"));
        } else if error.kind == ErrorKind::Unsupported {
            absent.push(key);
        } else if let Some(container) = scope.extensions.container()
            && is_builtin(&key)
        {
            let name = &scope.app.brand.name;
            return Err(error)
                .context(format_args!("extension `{key}` needs `{name}` in the running container {container}"));
        } else {
            scope.warn(format_args!("extension `{key}`: {error}"));
        }
    }
    if !absent.is_empty() {
        scope.warn(format_args!("going on without extensions that are not installed: {}", absent.join(", ")));
    }
    Ok(())
}

impl Features {
    /// Does `work` with a model outside any session, and with no retries, as someone is waiting.
    pub fn with_model<T>(
        &'static self,
        app: &Arc<App>,
        settings: &Settings,
        (provider, model): (&Provider, &str),
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
        work: impl FnOnce(&Model) -> Result<T>,
    ) -> Result<T> {
        let scope = self.scope_without_retries(app, settings, frontend)?;
        work(&scope.open_model(provider.clone(), model, cancel)?)
    }

    pub(super) fn scope_without_retries(
        &'static self,
        app: &Arc<App>,
        settings: &Settings,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Scope>> {
        let mut settings = settings.clone();
        // Policy may have locked it.
        let _ = settings.set_flag("MAX_RETRIES", 0);
        self.scope(app, settings, std::env::current_dir()?, frontend)
    }

    /// A scope for opening plugins outside any session.
    pub fn scope(
        &'static self,
        app: &Arc<App>,
        settings: Settings,
        working_dir: PathBuf,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Arc<Scope>> {
        let more_services = Arc::new(Subagents::new(self)).service_groups();
        Scope::new(ScopeSetup {
            app,
            parent: None,
            settings,
            working_dir,
            session_id: None,
            container: None,
            frontend,
            more_services,
        })
    }
}
