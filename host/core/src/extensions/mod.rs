//! The session's extensions. A plugin and an MCP server look the same from here.

mod arguments;
pub(crate) mod container;
mod function;
pub(crate) mod on_demand;
mod plugin;
mod toolset;
mod unopened;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{ExtensionConfig, ExtensionKind, Settings};
use brant_sdk::mcp::{CallTool, GetPrompt, Prompt, PromptMessage, Resource, ResourceContents, ToolInfo};
use brant_sdk::service::Progress;
use brant_sdk::{Error, Preview, Result, ToolResult};

pub use self::function::Function;
pub use self::toolset::{Resolved, Tool, Toolset};
use crate::scope::Scope;
use crate::{App, mcp};

/// A running plugin instance or MCP server.
pub trait Backend: Send + Sync {
    /// Waits for it to start. One that takes too long is no error: it offers nothing until it has.
    fn ready(&self, _cancel: &Cancel) -> Result<()> {
        Ok(())
    }

    /// Waits longer than [`ready`](Self::ready), for one that the task needs. One that takes too long is an error.
    fn insist(&self, _timeout: Duration, _cancel: &Cancel) -> Result<()> {
        Ok(())
    }

    fn tools(&self, cancel: &Cancel) -> Result<Vec<ToolInfo>>;

    /// Calls a tool, and gives up after `timeout` with no sign of progress.
    fn call(
        &self,
        call: &CallTool,
        timeout: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<ToolResult>;

    /// Its part of the system prompt.
    fn instructions(&self, _cancel: &Cancel) -> Result<String> {
        Ok(String::new())
    }

    fn resources(&self, _cancel: &Cancel) -> Result<Vec<Resource>> {
        Ok(Vec::new())
    }

    fn read_resource(&self, _uri: &str, _cancel: &Cancel) -> Result<Vec<ResourceContents>> {
        Err(Error::unsupported("resources/read"))
    }

    fn prompts(&self, _cancel: &Cancel) -> Result<Vec<Prompt>> {
        Ok(Vec::new())
    }

    fn get_prompt(&self, _request: &GetPrompt, _cancel: &Cancel) -> Result<Vec<PromptMessage>> {
        Err(Error::unsupported("prompts/get"))
    }

    /// Its text for the user's next message.
    fn context(&self, _cancel: &Cancel) -> Result<String> {
        Ok(String::new())
    }

    fn preview(&self, _call: &CallTool, _cancel: &Cancel) -> Result<Preview> {
        Ok(Preview::default())
    }

    /// What a call to an older tool name means now.
    fn resolve(&self, call: CallTool, _cancel: &Cancel) -> Result<CallTool> {
        Ok(call)
    }

    /// What would be cut short if the session ended now, in words for the model.
    fn unfinished(&self, _cancel: &Cancel) -> Result<String> {
        Ok(String::new())
    }

    /// Whether it works in a container, on files that are not this machine's.
    fn is_remote(&self) -> bool {
        false
    }

    /// Whether it has subagents do its work, which put their own changes on record.
    fn works_through_subagents(&self) -> bool {
        false
    }

    /// Whether a reload would bring another build of it.
    fn is_outdated(&self, _app: &App) -> bool {
        false
    }
}

pub struct Extension {
    pub config: ExtensionConfig,
    pub backend: Box<dyn Backend>,
    /// Whether its word that a tool is read-only counts.
    pub trusted: bool,
    /// Whether the model sees its tools without its key before them.
    pub unprefixed: bool,
    /// Older tool names, each with the tools that now do its work.
    pub aliases: BTreeMap<String, Vec<String>>,
}

impl Extension {
    /// How long a call may go without a sign of progress.
    pub fn timeout(&self, settings: &Settings) -> Result<Duration> {
        let seconds = self.config.timeout.or(settings.get("DEFAULT_EXTENSION_TIMEOUT")?);
        Ok(seconds.filter(|seconds| *seconds > 0).map_or(Duration::MAX, Duration::from_secs))
    }
}

#[derive(Default)]
pub struct Extensions {
    running: Mutex<Vec<Arc<Extension>>>,
    /// What the session has asked for, whether or not it could start this time.
    chosen: Mutex<Vec<ExtensionConfig>>,
    /// Servers set it from the runtime's thread, where the scope must not be held.
    pub(crate) changed: Arc<AtomicBool>,
    container: OnceLock<String>,
}

impl Extensions {
    pub fn running(&self) -> Vec<Arc<Extension>> {
        lock(&self.running).clone()
    }

    pub fn chosen(&self) -> Vec<ExtensionConfig> {
        lock(&self.chosen).clone()
    }

    /// The Docker container in which builtins and stdio servers run, if there is one.
    pub fn container(&self) -> Option<&str> {
        self.container.get().map(String::as_str)
    }

    pub(crate) fn run_in(&self, container: &str) {
        self.container.get_or_init(|| container.into());
    }

    /// Notes the session's choice, so that a resumed session tries the same again.
    pub(crate) fn choose(&self, config: &ExtensionConfig) {
        let mut chosen = lock(&self.chosen);
        match chosen.iter_mut().find(|old| old.key() == config.key()) {
            Some(old) => old.clone_from(config),
            None => chosen.push(config.clone()),
        }
    }

    /// Starts `configs`, each in place of any running one with its key, and gives the errors of those that failed.
    pub fn start(&self, scope: &Arc<Scope>, configs: &[ExtensionConfig], cancel: &Cancel) -> Vec<(String, Error)> {
        // A session can do without a server that it has only because the user's config lists it.
        let is_in_config = |config: &ExtensionConfig| {
            config.kind != ExtensionKind::Builtin && scope.settings.extensions().contains(config)
        };
        let optional: Vec<_> = self.chosen().into_iter().filter(is_in_config).collect();
        let failures = self.launch(scope, configs, &optional, cancel);
        let has_started = |config: &&ExtensionConfig| failures.iter().all(|(key, _)| *key != config.key());
        configs.iter().filter(has_started).for_each(|config| self.choose(config));
        failures
    }

    /// As [`start`](Self::start), for this run of the session only.
    pub(crate) fn lend(
        &self,
        scope: &Arc<Scope>,
        configs: &[ExtensionConfig],
        cancel: &Cancel,
    ) -> Vec<(String, Error)> {
        self.launch(scope, configs, configs, cancel)
    }

    /// Waits only briefly for those that are `optional`.
    fn launch(
        &self,
        scope: &Arc<Scope>,
        configs: &[ExtensionConfig],
        optional: &[ExtensionConfig],
        cancel: &Cancel,
    ) -> Vec<(String, Error)> {
        let mut failures = Vec::new();
        // Servers start side by side, as none is waited for until all are under way.
        let opened: Vec<_> = configs.iter().map(|config| open(scope, config, cancel)).collect();
        for (config, extension) in configs.iter().zip(opened) {
            let started = extension.and_then(|extension| {
                if !optional.contains(config) {
                    extension.backend.insist(extension.timeout(&scope.settings)?, cancel)?;
                }
                extension.backend.ready(cancel).map(|()| extension)
            });
            match started {
                Ok(extension) => self.insert(extension),
                Err(error) => failures.push((config.key(), error)),
            }
        }
        failures
    }

    /// Stops an extension once the calls under way have ended. False if none has this key.
    pub fn remove(&self, key: &str) -> bool {
        let removed: Vec<_> = lock(&self.running).extract_if(.., |extension| extension.config.key() == key).collect();
        lock(&self.chosen).retain(|config| config.key() != key);
        self.tools_changed();
        !removed.is_empty()
    }

    pub(crate) fn clear(&self) {
        let _running = std::mem::take(&mut *lock(&self.running));
    }

    /// Has the tools listed again before the next request.
    pub fn tools_changed(&self) {
        self.changed.store(true, Ordering::Release);
    }

    pub(crate) fn take_changed(&self) -> bool {
        self.changed.swap(false, Ordering::Acquire)
    }

    pub(crate) fn insert(&self, extension: Extension) {
        let extension = Arc::new(extension);
        let mut running = lock(&self.running);
        let old = match running.iter_mut().find(|old| old.config.key() == extension.config.key()) {
            Some(slot) => Some(std::mem::replace(slot, extension)),
            None => {
                running.push(extension);
                None
            }
        };
        // Closing the old one calls its plugin, which may call back.
        drop((running, old));
        self.tools_changed();
    }
}

fn open(scope: &Arc<Scope>, config: &ExtensionConfig, cancel: &Cancel) -> Result<Extension> {
    let (app, policy) = (&scope.app, &scope.app.policy);
    // The policy judges the words that would run.
    let mended = mcp::mend(config, &scope.working_dir)?;
    policy.check_extension(&mended)?;
    policy.check_unlocked("extensions").or_else(|refusal| {
        configured(app, scope.settings.extensions()).contains(config).then_some(()).ok_or(refusal)
    })?;
    match config.kind {
        ExtensionKind::Builtin if scope.extensions.container().is_some() => {
            container::open_builtin(scope, config, cancel)
        }
        ExtensionKind::Builtin => plugin::open(scope, config, cancel),
        _ => mcp::open(scope, &mended),
    }
}

/// The extensions that a new session gets: the configured ones that are enabled,
/// after those that are on by default and that the configuration does not mention.
pub fn configured(app: &App, configs: &[ExtensionConfig]) -> Vec<ExtensionConfig> {
    let plugins = app.plugins.in_play();
    let offers = plugins.iter().flat_map(|plugin| &plugin.manifest.extensions);
    let unmentioned = offers.filter(|offer| offer.default_enabled && !configs.iter().any(|c| c.key() == offer.id));
    let enabled = configs.iter().filter(|config| config.enabled).cloned();
    let unmentioned = unmentioned.map(|offer| ExtensionConfig::builtin(&offer.id));
    unmentioned.filter(|config| app.policy.check_extension(config).is_ok()).chain(enabled).collect()
}
