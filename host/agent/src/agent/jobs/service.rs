//! The `agent` services: subagents, through the job runner.

use std::sync::{Arc, Mutex};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_context::job::{Handle, Outcome};
use brant_loader::{Served, ServiceCall};
use brant_sdk::agent::{ListSources, ListTasks, RunAgent, SourceList, Task, TaskList, WaitForTask};
use brant_sdk::wire::Method;
use brant_sdk::{Error, Result};

use super::tool_limits::ToolLimits;
use crate::jobs::{Job, Runner, Source};
use crate::scope::ServiceGroup;
use crate::{Features, Options, Scope};

/// What one session can delegate.
pub struct Subagents {
    features: &'static Features,
    /// The tasks that were given to the session.
    sources: Mutex<Vec<Arc<dyn Source>>>,
}

impl Subagents {
    pub fn new(features: &'static Features) -> Self {
        Self { features, sources: Mutex::default() }
    }

    /// Adds `sources`, each in place of any that has its name.
    pub fn offer(&self, sources: Vec<Arc<dyn Source>>) {
        let mut all = lock(&self.sources);
        for source in sources {
            let name = source.about().name;
            all.retain(|old| old.about().name != name);
            all.push(source);
        }
    }

    /// The `agent` services, and those that the features add.
    pub fn service_groups(self: Arc<Self>) -> Vec<ServiceGroup> {
        let mut groups = Vec::new();
        for &(name, serve) in self.features.services {
            groups
                .push(ServiceGroup { name, serve: Box::new(move |scope, trusted, call| serve(scope, trusted, call)) });
        }
        let serve =
            Box::new(move |scope: &Arc<Scope>, trusted, call: &ServiceCall<'_>| self.serve(scope, trusted, call));
        groups.push(ServiceGroup { name: "agent", serve });
        groups
    }

    fn serve(&self, scope: &Arc<Scope>, trusted: bool, call: &ServiceCall<'_>) -> Result<Served> {
        match call.method {
            ListSources::NAME => call.answer(|ListSources {}| {
                let sources = self.sources(scope).iter().map(|source| source.about()).collect();
                Ok(SourceList { may_delegate: self.may_delegate(scope), sources })
            }),
            RunAgent::NAME => {
                call.answer(|request| self.run(scope, if trusted { request } else { confined(request)? }, call.cancel))
            }
            ListTasks::NAME => call.answer(|ListTasks {}| {
                Ok(TaskList { tasks: background(scope).map(|(id, handle)| task(id, &handle)).collect() })
            }),
            WaitForTask::NAME => call.answer(|WaitForTask { id, cancel }| {
                let found = background(scope).find(|(known, _)| *known == id);
                let (_, handle) = found.ok_or_else(|| Error::not_found(format_args!("there is no task `{id}`")))?;
                if cancel {
                    handle.cancel();
                }
                handle.wait(call.cancel).map(|_| task(id, &handle))
            }),
            unknown => Err(Error::unsupported(unknown)),
        }
    }

    /// A session that has tasks of its own, as a recipe's sub-recipes are, keeps to those.
    fn sources(&self, scope: &Scope) -> Vec<Arc<dyn Source>> {
        let own = lock(&self.sources).clone();
        if own.is_empty() && scope.parent.is_none() { (self.features.library)(scope) } else { own }
    }

    fn may_delegate(&self, scope: &Scope) -> bool {
        scope.parent.is_none() || !lock(&self.sources).is_empty()
    }

    fn run(&self, scope: &Arc<Scope>, request: RunAgent, cancel: &Cancel) -> Result<Task> {
        if !self.may_delegate(scope) {
            return Err(Error::denied("a subagent cannot delegate"));
        }
        let runner = Runner::under(scope, self.features);
        let in_background = request.background;
        let limits = ToolLimits::of(scope, &request);
        let mut job = self.job(scope, request)?;
        if let Some(limits) = limits {
            limit_tools(&mut job.options, scope, &limits, cancel)?;
        }
        if !in_background {
            return Ok(Task { name: job.name.clone(), ..ended(runner.run(job, cancel)) });
        }
        let handle = runner.spawn(job)?;
        let id = background(scope).find(|(_, known)| known.number == handle.number).map(|(id, _)| id);
        Ok(task(id.unwrap_or_default(), &handle))
    }

    fn job(&self, scope: &Scope, request: RunAgent) -> Result<Job> {
        let mut job = match &request.source {
            Some(name) => {
                let source = self.sources(scope).into_iter().find(|source| source.about().name == *name);
                let source = source.ok_or_else(|| Error::not_found(format_args!("there is no source `{name}`")))?;
                source.job(scope, request.parameters, &request.prompt)?
            }
            None if request.prompt.trim().is_empty() => return Err(Error::invalid("a subagent needs a prompt")),
            None => Job::prompt(scope.app.secrets.redact(&request.name), Options::default(), request.prompt),
        };
        let options = &mut job.options;
        options.instructions = format!("{}\n\n{}", request.instructions, options.instructions);
        options.provider = request.provider.or(options.provider.take());
        if let Some(id) = &options.provider
            && scope.sandbox().is_some_and(|sandbox| !sandbox.network)
            && *id != scope.model()?.id.provider
            && brant_providers::find(&scope.app, &scope.settings, id)?.has_own_tools()
        {
            return Err(Error::denied(format_args!(
                "the tools of `{id}` would have the network, which the sandbox keeps off"
            )));
        }
        options.model = request.model.or(options.model.take());
        options.working_dir = request.working_dir.or(options.working_dir.take());
        options.flags.extend(request.temperature.map(|temperature| ("TEMPERATURE".into(), temperature.into())));
        // As a setting, 0 would lift the limit.
        options
            .flags
            .extend(request.max_turns.filter(|turns| *turns > 0).map(|turns| ("MAX_TURNS".into(), turns.into())));
        if let Some(names) = request.extensions {
            narrow(options, scope, &names)?;
        }
        Ok(job)
    }
}

/// The session's tools would take an isolated plugin out of its confinement.
fn confined(request: RunAgent) -> Result<RunAgent> {
    let wants_tools = request.source.is_some() || request.extensions.iter().any(|names| !names.is_empty());
    if wants_tools || request.provider.is_some() || request.working_dir.is_some() {
        return Err(Error::denied("an isolated plugin's subagent can have no source, extensions, provider or folder"));
    }
    Ok(RunAgent { extensions: Some(Vec::new()), ..request })
}

/// Takes the job's own extensions out of `options`, and adds those that it would inherit.
fn take_extensions(options: &mut Options, scope: &Scope) -> Vec<ExtensionConfig> {
    let mut own = std::mem::take(&mut options.extensions);
    let mut inherited: Vec<_> = scope.extensions.running().iter().map(|it| it.config.clone()).collect();
    inherited.retain(|config| !options.no_profile && own.iter().all(|it| it.key() != config.key()));
    own.extend(inherited);
    own
}

fn limit_tools(options: &mut Options, scope: &Arc<Scope>, limits: &ToolLimits, cancel: &Cancel) -> Result<()> {
    let chosen = options.provider.clone().or_else(|| scope.settings.text("SUBAGENT_PROVIDER"));
    let provider = chosen.unwrap_or(scope.model()?.id.provider.clone());
    if brant_providers::find(&scope.app, &scope.settings, &provider)?.has_own_tools() {
        return Err(Error::denied(format_args!(
            "`{provider}` has tools of its own, which an agent's file cannot limit"
        )));
    }
    let mut extensions = take_extensions(options, scope);
    limits.apply(&mut extensions, scope, cancel)?;
    options.extensions = extensions;
    options.no_profile = true;
    Ok(())
}

/// Keeps only `names` of the extensions that the job would have.
fn narrow(options: &mut Options, scope: &Scope, names: &[String]) -> Result<()> {
    let mut own = take_extensions(options, scope);
    let keys: Vec<_> = names.iter().map(|name| ExtensionConfig::key_of(name)).collect();
    let known: Vec<_> = own.iter().map(ExtensionConfig::key).collect();
    if let Some(key) = keys.iter().find(|key| !known.contains(key)) {
        scope.app.policy.check_extension(&ExtensionConfig::builtin(key))?;
        scope.app.policy.check_unlocked("extensions")?;
        let known = known.join(", ");
        return Err(Error::denied(format_args!("a subagent cannot have the extension `{key}`, only these: {known}")));
    }
    own.retain(|config| keys.contains(&config.key()));
    options.extensions = own;
    options.no_profile = true;
    Ok(())
}

/// The background jobs with their ids, which stay the same as the pool forgets none of them.
fn background(scope: &Scope) -> impl Iterator<Item = (String, Arc<Handle>)> {
    scope.jobs.background().into_iter().zip(1..).map(|(handle, number): (_, u64)| (format!("task-{number}"), handle))
}

fn task(id: String, handle: &Handle) -> Task {
    let running = || Task { activity: Some(handle.activity()), ..Task::default() };
    Task { id, name: handle.name.clone(), ..handle.outcome().map_or_else(running, ended) }
}

fn ended(outcome: Outcome) -> Task {
    let failure = outcome.failure();
    Task { failure, text: outcome.text, output: outcome.output, session_id: outcome.session_id, ..Task::default() }
}
