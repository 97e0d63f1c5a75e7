//! Starting or resuming a session.

use std::path::PathBuf;
use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Mode, Settings, Source};
use brant_sdk::chat::{Message, Part, Role};
use brant_sdk::{Context as _, ErrorKind, Result};
use brant_store::entry::{Entry, Meta, ModelId};
use brant_store::session::{Kind, Lock, Selector, Session};
use serde_json::Value;

use super::context::Context;
use super::hints::Hints;
use super::output::Outputs;
use super::tools::Repetition;
use super::{Agent, resume};
use crate::providers::{self, Model, Provider};
use crate::scope::Scope;
use crate::{App, Frontend, extensions};

/// Extensions that goose turns on by itself, so that their absence is no news. The loop does the work of `tom`.
const GOOSE_DEFAULTS: [&str; 2] = ["tom", "scheduler"];
/// Its others that may well be absent, and without which a task can still be done.
const GOOSE_OPTIONS: [&str; 3] = ["summarize", "orchestrator", "code_execution"];

/// Where a stored session keeps the instructions of the recipe that began it.
pub(super) const INSTRUCTIONS: &str = "instructions";

/// How a session differs from what the settings say. Build it with `..Default::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub start: Start,
    /// Where a new session works; by default, the process's folder.
    pub working_dir: Option<PathBuf>,
    /// A name for a new session.
    pub name: Option<String>,
    #[doc(hidden)]
    pub kind: Kind,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Settings above all others, such as `MODE` or `MAX_TURNS`.
    pub flags: Vec<(String, Value)>,
    /// More for the system prompt.
    pub instructions: String,
    /// Extensions besides the usual ones. The session does not start without them.
    pub extensions: Vec<ExtensionConfig>,
    /// Also record what commands change without naming it, unless the `REWIND` setting says otherwise.
    pub rewind: bool,
    /// The session is closed once the model has answered, so nothing may still be under way then.
    pub ends_with_turn: bool,
    /// Leave out the usual extensions.
    pub no_profile: bool,
    /// A running Docker container, in which builtin extensions and stdio MCP servers run.
    pub container: Option<String>,
    /// Tasks that the model can delegate by name, if it has the `summon` extension.
    #[doc(hidden)]
    pub sources: Vec<Arc<dyn crate::jobs::Source>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Start {
    #[default]
    New,
    /// A new session, of which nothing is stored.
    Unstored,
    Resume(Selector),
    /// A copy of a stored session.
    Fork(Selector),
}

/// A session that is ours to go on with, and its log.
struct Claim {
    session: Session,
    lock: Option<Lock>,
    entries: Vec<Entry>,
}

impl Claim {
    fn take(app: &App, start: &Start, draft: Session, earlier: Option<Session>) -> Result<Self> {
        if *start == Start::Unstored {
            return Ok(Self { session: draft, lock: None, entries: Vec::new() });
        }
        let store = app.sessions()?;
        let Some(earlier) = earlier else {
            let session = store.create(draft)?;
            return Ok(Self { lock: Some(store.lock(&session.id)?), session, entries: Vec::new() });
        };
        let id = if matches!(start, Start::Fork(_)) { store.fork(&earlier.id)?.id } else { earlier.id };
        let lock = Some(store.lock(&id)?);
        Ok(Self { session: Session { model: draft.model, ..store.get(&id)? }, lock, entries: store.entries(&id)? })
    }
}

impl Agent {
    pub fn start(app: &Arc<App>, options: Options, frontend: Arc<dyn Frontend>, cancel: &Cancel) -> Result<Self> {
        Self::start_under(app, None, options, frontend, cancel)
    }

    /// The options of a parent's job come from [`crate::jobs`], which has checked them.
    pub(crate) fn start_under(
        app: &Arc<App>,
        parent: Option<&Arc<Scope>>,
        mut options: Options,
        frontend: Arc<dyn Frontend>,
        cancel: &Cancel,
    ) -> Result<Self> {
        app.warm_up(options.start != Start::Unstored);
        app.refresh_policy()?;
        let here = working_dir(&options, None);
        let earlier = match &options.start {
            Start::Resume(selector) | Start::Fork(selector) => {
                Some(resume::find(app, selector, here.as_deref().unwrap_or(".".as_ref()))?)
            }
            Start::New | Start::Unstored => None,
        };
        let working_dir = working_dir(&options, earlier.as_ref())?;
        if let Some(earlier) = &earlier {
            let mut warnings = resume::recall(app, earlier, &mut options)?;
            if here.is_ok_and(|here| here != working_dir) {
                warnings.push(format!("session {} goes on in its own folder, {}", earlier.id, working_dir.display()));
            }
            warnings.iter().for_each(|warning| frontend.event(crate::Event::Warning(warning)));
        }
        let mut settings = parent.map_or_else(|| Settings::load(app, &working_dir), |it| Ok(it.settings.clone()))?;
        settings.check_trust()?;
        options.flags.iter().try_for_each(|(key, value)| settings.set_flag(key, value.clone()))?;
        let mut mode = parent.map_or_else(|| mode(&mut settings, earlier.as_ref()), |parent| Ok(parent.mode()))?;
        earlier.iter().try_for_each(|earlier| resume::keep_sandbox(app, &mut settings, earlier))?;
        frontend.configure(&settings);
        let problems = settings.warnings().iter().cloned().chain(app.plugins.problems());
        problems.filter(|_| parent.is_none()).for_each(|problem| frontend.event(crate::Event::Warning(&problem)));

        let (provider, model) = (options.provider.as_deref(), options.model.as_deref());
        let parents_model = parent.and_then(|parent| Some(parent.model().ok()?.id.clone()));
        let earlier_model = earlier.as_ref().and_then(|session| session.model.as_ref()).or(parents_model.as_ref());
        let (provider, model) = providers::choose(app, &settings, provider, model, earlier_model)?;
        if let Some(stricter) = provider.stricter_mode(&settings, mode).filter(|_| parent.is_none()) {
            settings.set_flag("MODE", stricter.as_str())?;
            mode = stricter;
        }
        let usual = usual_extensions(app, parent, &settings, &options, &provider, earlier.as_ref());
        let chosen: Vec<_> = usual.iter().chain(&options.extensions).collect();
        let draft = Session {
            name: options.name.clone().unwrap_or_default(),
            user_set_name: options.name.is_some(),
            kind: options.kind,
            working_dir: working_dir.clone(),
            model: Some(ModelId { provider: provider.info.id.clone(), model: model.clone() }),
            mode: Some(mode.to_string()),
            extensions: Some(serde_json::to_value(chosen)?),
            parent: parent.and_then(|parent| parent.session_id.clone()),
            ..Session::default()
        };
        let (used_model, used_mode) = (draft.model.clone(), draft.mode.clone());
        let claim = Claim::take(app, &options.start, draft, earlier)?;
        let created =
            (claim.lock.is_some() && !matches!(options.start, Start::Resume(_))).then(|| claim.session.id.clone());

        let assembled = Self::assemble(app, parent, settings, &options, working_dir, claim, frontend);
        let started = assembled.and_then(|mut agent| {
            let scope = agent.scope.clone();
            resume::open_sandbox(&scope, matches!(options.start, Start::Resume(_) | Start::Fork(_)))?;
            scope.set_model(Model::open(&scope, provider, &model, cancel)?);
            if parent.is_none() {
                scope.gate.open_guards(&scope, cancel)?;
            } else {
                scope.heed_provider_mode()?;
            }
            start_extensions(&scope, usual, &options.extensions, cancel)?;
            if matches!(options.start, Start::Resume(_) | Start::Fork(_)) {
                // Only now, so that a start that fails leaves the session as it was.
                agent.update(|session| (session.model, session.mode) = (used_model.clone(), used_mode.clone()))?;
            }
            agent.close_interrupted_calls()?;
            scope.extensions.tools_changed();
            agent.refresh_prefix(cancel)?;
            if parent.is_none() {
                scope.gate.check_bans(&scope, &agent.toolset, !options.no_profile)?;
            }
            resume::remember(&scope, &agent.session)?;
            Ok(agent)
        });
        if let (Err(_), Some(id)) = (&started, created) {
            // `--resume` would take it for the session to go on with.
            let _ = app.sessions().and_then(|store| store.remove(&id));
        }
        started
    }

    fn assemble(
        app: &Arc<App>,
        parent: Option<&Arc<Scope>>,
        settings: Settings,
        options: &Options,
        working_dir: PathBuf,
        Claim { session, lock, entries }: Claim,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Self> {
        let id = lock.is_some().then(|| session.id.clone());
        let scope = Scope::under(app, parent, settings, working_dir, id, frontend)?;
        scope.count(session.total_usage);
        scope.offer(options.sources.clone());
        if let Some(id) = &options.container {
            scope.extensions.run_in(id);
        }
        if scope.working_dir != session.working_dir {
            let (old, new) = (session.working_dir.display(), scope.working_dir.display());
            scope.warn(format_args!("the session's folder was {old}; it goes on in {new}"));
        }
        let settings = &scope.settings;
        if parent.is_none() {
            scope.checkpoints.turn_on(settings, options.rewind)?;
        }
        if let Some(turn) = entries.iter().rfind(|entry| entry.starts_turn()) {
            scope.checkpoints.begin_turn(&turn.id);
        }
        entries.iter().for_each(|entry| scope.seen_files.recall(&entry.meta.seen));
        let instructions = match options.instructions.is_empty() && !entries.is_empty() {
            true => scope.state(INSTRUCTIONS)?.as_str().unwrap_or_default().into(),
            false => options.instructions.clone(),
        };
        Ok(Self {
            context: Context::of(&entries, session.model.clone().unwrap_or_default()),
            ends_with_turn: options.ends_with_turn,
            system: String::new(),
            toolset: Arc::default(),
            prefix_tokens: 0,
            instructions,
            hints: Hints::load(&scope)?,
            max_turns: settings.get("MAX_TURNS")?.filter(|turns| *turns > 0).unwrap_or(u64::MAX),
            compact_at: settings.get("AUTO_COMPACT_THRESHOLD")?.unwrap_or_default(),
            repetition: Repetition::new(settings.get("MAX_TOOL_REPETITIONS")?),
            outputs: Outputs::new(settings.get("MAX_TOOL_RESPONSE_SIZE")?.unwrap_or(usize::MAX)),
            fallbacks: super::fallback::configured(settings)?,
            goal: None,
            session,
            lock,
            entries,
            scope,
        })
    }

    /// Gives an output to each call that a killed process left without one.
    fn close_interrupted_calls(&mut self) -> Result<()> {
        let entry =
            |output| Entry::new(Message { role: Role::User, parts: vec![Part::ToolOutput(output)] }, Meta::default());
        let entries: Vec<_> = self.context.missing_outputs().into_iter().map(entry).collect();
        if entries.is_empty() { Ok(()) } else { self.record(entries) }
    }
}

/// A resumed session works where it did, unless that folder is gone.
fn working_dir(options: &Options, earlier: Option<&Session>) -> Result<PathBuf> {
    let earlier = earlier.map(|session| &session.working_dir).filter(|folder| folder.is_dir());
    let folder = earlier.or(options.working_dir.as_ref()).map_or_else(|| ".".into(), PathBuf::clone);
    let folder = folder.canonicalize().context(format_args!("cannot work in {}", folder.display()))?;
    if folder.to_str().is_none() {
        let problem = "its name is not UTF-8, so no model could be told it; rename it";
        return Err(brant_sdk::Error::invalid(format_args!("cannot work in {}: {problem}", folder.display())));
    }
    Ok(folder)
}

/// A resumed session keeps its mode if that is the stricter, unless a flag or a variable names one for this run.
fn mode(settings: &mut Settings, earlier: Option<&Session>) -> Result<Mode> {
    let for_this_run = matches!(settings.lookup("MODE"), Some((_, Source::Flag | Source::Variable(_))));
    let own = earlier.and_then(|session| session.mode.as_ref()?.parse::<Mode>().ok()).filter(|_| !for_this_run);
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
        (None, None) => extensions::configured(app, settings.extensions()).into_iter().filter(suits_provider).collect(),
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
    usual.iter().for_each(|config| scope.extensions.choose(config));
    let is_builtin =
        |key: &str| usual.iter().any(|config| config.key() == key && config.kind == ExtensionKind::Builtin);
    let mut absent = Vec::new();
    for (key, error) in scope.extensions.start(scope, &[&usual, required].concat(), cancel) {
        cancel.check()?;
        if error.kind == ErrorKind::Unsupported && GOOSE_DEFAULTS.contains(&key.as_str()) {
            continue;
        } else if error.kind == ErrorKind::Unsupported && GOOSE_OPTIONS.contains(&key.as_str()) {
            absent.push(key);
        } else if required.iter().any(|config| config.key() == key) {
            return Err(error).context(format_args!("extension `{key}`"));
        } else if error.kind == ErrorKind::Unsupported {
            absent.push(key);
        } else if let Some(container) = scope.extensions.container().filter(|_| is_builtin(&key)) {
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
