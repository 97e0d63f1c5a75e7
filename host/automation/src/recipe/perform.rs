//! Running a recipe in a session: its options, its attempts, and its answer.

use std::sync::Arc;

use brant_agent::jobs::{Ending, Job};
use brant_agent::{Agent, Options, Scope};
use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, as_text};
use brant_context::{App, Stop};
use brant_sdk::chat::{Message, Part};
use brant_sdk::guard::Action;
use brant_sdk::{Error, Preview, Result};

use super::check::Failure;
use super::read::SETTINGS;
use super::response::HandedIn;
use super::{Recipe, Retry};
use crate::goose;

impl Recipe {
    /// Adds its instructions, settings and extensions to `options`. What those already say wins.
    pub fn configure(&self, app: &Arc<App>, options: &mut Options) {
        let setting = |name| {
            let mut keys = SETTINGS.iter().filter(|(_, setting)| *setting == name);
            keys.find_map(|(key, _)| self.settings.get(*key))
        };
        let provider = setting("PROVIDER").map(as_text);
        // Its model is one of its provider's.
        if provider.is_none() || options.provider.is_none() || options.provider == provider {
            options.model = options.model.take().or(setting("MODEL").map(as_text));
        }
        options.provider = options.provider.take().or(provider);
        let others = SETTINGS.iter().filter(|(_, name)| !matches!(*name, "PROVIDER" | "MODEL"));
        let flags = others.filter_map(|(key, name)| Some((name.to_string(), self.settings.get(*key)?.clone())));
        options.flags.splice(..0, flags);
        if let Some(instructions) = &self.instructions {
            options.instructions = format!("{instructions}\n\n{}", options.instructions);
        }
        options.no_profile |= self.extensions.is_some();
        let mut own = self.extensions_to_start(app);
        own.retain(|config| options.extensions.iter().all(|given| given.key() != config.key()));
        options.extensions.splice(..0, own);
        options.sources.extend(self.sources(app, options.working_dir.as_deref().unwrap_or(".".as_ref())));
    }

    pub(super) fn max_turns(&self) -> Option<u64> {
        self.settings.get("max_turns")?.as_u64().filter(|turns| *turns > 0)
    }

    /// The extensions that it names, and those that come with them.
    fn extensions_to_start(&self, app: &App) -> Vec<ExtensionConfig> {
        let named = self.extensions.as_deref().unwrap_or_default();
        let mut all: Vec<_> = named.iter().filter(|config| config.enabled).cloned().collect();
        let is_named = |key: &str| named.iter().any(|config| config.key() == key);
        all.extend(goose::implied_extension(app, named));
        if !self.sub_recipes.is_empty() && !is_named("summon") {
            all.push(ExtensionConfig::builtin("summon"));
        }
        all
    }

    /// A job that performs it, with `options` above its own. Fails if it has no prompt.
    pub fn job(self, app: &Arc<App>, name: impl Into<String>, mut options: Options) -> Result<Job> {
        let task = Message::user(self.prompt.clone().filter(|prompt| !prompt.trim().is_empty()).ok_or_else(|| {
            Error::invalid(format_args!("the recipe `{}` has no `prompt`, so it cannot run unattended", self.title))
        })?);
        self.configure(app, &mut options);
        let work = move |agent: &mut Agent, cancel: &Cancel| self.perform(agent, &task, cancel);
        Ok(Job { name: name.into(), options, work: Box::new(work) })
    }

    /// Performs it in a session that was not made for it, which gains its extensions and keeps its own model.
    pub fn perform_as_command(&self, agent: &mut Agent, task: &Message, cancel: &Cancel) -> Result<Ending> {
        let scope = agent.scope().clone();
        self.permit_reads(&scope)?;
        for key in self.settings.keys().filter(|key| *key != "max_turns") {
            scope.warn(format_args!("the recipe's setting `{key}` has no effect in a session that has begun"));
        }
        agent.offer(self.sources(&scope.app, &scope.working_dir));
        for config in self.extensions_to_start(&scope.app) {
            // `summon` learns of the sub-recipes when it starts.
            if config.key() == "summon" || scope.extensions.running().iter().all(|it| it.config != config) {
                agent.add_extension(config, cancel)?;
            }
        }
        agent.within_turns(self.max_turns(), |agent| self.perform(agent, task, cancel))
    }

    /// Has the model do `task` until the checks pass. It is an error if they never do, or if a result is missing.
    pub fn perform(&self, agent: &mut Agent, task: &Message, cancel: &Cancel) -> Result<Ending> {
        let scope = agent.scope().clone();
        self.permit_reads(&scope)?;
        if let Some(retry) = &self.retry {
            let commands = retry.checks.iter().map(|check| &check.command).chain(&retry.on_failure);
            for command in commands {
                command.permit(&scope)?;
            }
        }
        // The session holds its extensions already, and keeps their variables out of exports.
        let stored = serde_json::to_string(&Self { extensions: None, ..self.clone() })?;
        agent.note_task(
            &self.title,
            "recipe",
            serde_json::from_str(&scope.app.secrets.redact(&stored)).unwrap_or_default(),
        )?;
        self.remember(&scope)?;
        let handed_in = Arc::new(HandedIn::default());
        let Some(response) = &self.response else { return self.attempts(agent, task, &handed_in, cancel) };
        response.while_expected(agent, &handed_in, |agent| self.attempts(agent, task, &handed_in, cancel))
    }

    /// The host has read its files for it, so what tools may not read is refused here.
    pub(super) fn permit_reads(&self, scope: &Scope) -> Result<()> {
        if self.reads.is_empty() {
            return Ok(());
        }
        if let Some(hidden) = self.reads.iter().find(|path| scope.sandbox().is_some_and(|it| it.hides(path))) {
            return Err(Error::denied(format_args!("the sandbox hides {}", hidden.display())));
        }
        let preview = Preview { reads: self.reads.clone(), ..Default::default() };
        let action = Action { extension: "developer".into(), tool: "read".into(), preview, ..Default::default() };
        scope.gate.admit_and_record(&action)
    }

    fn attempts(&self, agent: &mut Agent, task: &Message, handed_in: &HandedIn, cancel: &Cancel) -> Result<Ending> {
        let scope = agent.scope().clone();
        let earlier: Vec<_> = agent.messages().into_iter().cloned().collect();
        let mut message = task.clone();
        let mut attempt = 1;
        loop {
            let stop = agent.prompt(message, cancel)?;
            let output = handed_in.take();
            if stop != Stop::Done {
                return Ok(Ending { stop, output: None });
            }
            if self.response.is_some() && output.is_none() {
                return Err(Error::other("the model did not hand in the result that the recipe's `response` asks for"));
            }
            let Some(retry) = &self.retry else { return Ok(Ending { stop, output }) };
            let Some(Failure { summary, output: said }) = retry.check(&scope, cancel)? else {
                return Ok(Ending { stop, output });
            };
            let said = if said.is_empty() { said } else { format!(":\n{said}") };
            let most = retry.max_retries.saturating_add(1);
            if attempt == most {
                return Err(Error::other(format_args!("after attempt {attempt} of {most}, the check {summary}{said}")));
            }
            scope.warn(format_args!("the check {summary}; starting attempt {} of {most}", attempt + 1));
            retry.clean_up(&scope, cancel)?;
            agent.rewrite(earlier.clone())?;
            message = task.clone();
            message.parts.push(Part::text(format!(
                "\n\nAn earlier attempt at this task fell short. Its changes may still be there. The check {summary}{said}"
            )));
            attempt += 1;
        }
    }
}

impl Retry {
    /// The first check that fails.
    fn check(&self, scope: &Scope, cancel: &Cancel) -> Result<Option<Failure>> {
        let seconds = self.timeout_seconds.or(scope.settings.get("RECIPE_RETRY_TIMEOUT_SECONDS")?).unwrap_or_default();
        self.checks.iter().find_map(|check| check.command.run(scope, seconds, cancel).transpose()).transpose()
    }

    fn clean_up(&self, scope: &Scope, cancel: &Cancel) -> Result<()> {
        let Some(command) = &self.on_failure else { return Ok(()) };
        let seconds = self.on_failure_timeout_seconds.or(scope.settings.get("RECIPE_ON_FAILURE_TIMEOUT_SECONDS")?);
        if let Some(Failure { summary, output }) = command.run(scope, seconds.unwrap_or_default(), cancel)? {
            scope.warn(format!("on_failure: {summary}\n{output}").trim_end());
        }
        Ok(())
    }
}
