//! The host services of one instance, and the check of each request against the plugin's manifest.

mod extensions;
mod other_model;
mod sessions;

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use brant_base::sync::lock;
use brant_base::tickets;
use brant_config::settings::Mode;
use brant_context::Event;
use brant_gate::Subject;
use brant_loader::{Children, Connections, Plugin, Served, ServiceCall, Services};
use brant_os::confine::Confinement;
use brant_os::process::Launcher;
use brant_sdk::guard::Action;
use brant_sdk::manifest::Setting;
use brant_sdk::mcp::ToolInfo;
use brant_sdk::service::{
    AskGate, AskModel, AskOtherModel, AskUser, Buffer, BundleList, CallableTools, CheckAddress, EndTurn, GetBundles,
    GetHostInfo, GetModel, GetSecret, GetSetting, GetState, GetTools, GetWithheld, HostInfo, Level, Log, Lookup,
    MaskText, MaskedText, ModelInUse, Progress, ReadBuffer, SaveOutput, SavePicture, SavedOutput, State, ToolsChanged,
    Withheld, WriteBuffer,
};
use brant_sdk::wire::{Empty, Method};
use brant_sdk::{Error, Open, Result, command, extension, provider};

use super::sign_in::SignIn;
use crate::Scope;

/// The service groups that need no mention in a manifest.
const OPEN_GROUPS: [&str; 4] = ["host", "setting", "secret", "state"];

/// Answers a request of a plugin, which is trusted or not.
type Serve = dyn Fn(&Arc<Scope>, bool, &ServiceCall<'_>) -> Result<Served> + Send + Sync;

/// A group of services that a layer above the scope provides.
pub(crate) struct ServiceGroup {
    pub name: &'static str,
    pub serve: Box<Serve>,
}

pub(crate) struct SessionServices {
    /// Weak, as the scope owns the instance that owns these services.
    scope: Weak<Scope>,
    plugin: Arc<Plugin>,
    id: String,
    /// The id, in a form that nothing else has: an id is unique only within its kind.
    owner: String,
    keys: Vec<Setting>,
    confinement: Option<Confinement>,
    /// Set if the instance itself runs in the sandbox.
    sandbox: Option<Launcher>,
    other_model: other_model::OtherModel,
    /// Set if the instance is a provider.
    sign_in: Option<SignIn>,
    connections: Connections,
    children: Children,
}

impl Services for SessionServices {
    fn serve(&self, call: &ServiceCall<'_>) -> Result<Served> {
        let group = call.group();
        if group == "sign_in" {
            let sign_in = self.sign_in.as_ref().ok_or_else(|| Error::denied("`sign_in` is for providers alone"))?;
            return sign_in.serve(self.scope.upgrade().ok_or_else(Error::cancelled)?, call);
        }
        if !OPEN_GROUPS.contains(&group) && !self.plugin.manifest.needs.services.iter().any(|name| name == group) {
            return Err(self.undeclared("service", group));
        }
        match group {
            "http" => self.serve_http(call),
            "process" => self.children.serve(call),
            _ => self.serve_in(&self.scope.upgrade().ok_or_else(Error::cancelled)?, call),
        }
    }

    fn sandbox(&self) -> Option<Launcher> {
        self.sandbox.clone()
    }

    fn take_failed_request(&self) -> Option<String> {
        self.connections.take_failed_request()
    }
}

impl SessionServices {
    pub fn new(scope: &Arc<Scope>, plugin: Arc<Plugin>, open: &Open, keys: &[Setting]) -> Result<Self> {
        let interface = open.interface.as_str();
        let id = open.id.as_str();
        let sign_in = (interface == provider::INTERFACE).then(|| SignIn::new(scope, &plugin, id, &open.config, keys));
        let mut keys = [keys, &plugin.manifest.settings].concat();
        if interface == command::INTERFACE {
            keys.extend(plugin.manifest.providers.iter().flat_map(|provider| provider.keys.clone()));
        }
        let check = plugin.address_check(|name| scope.declared_setting(&keys, name)?.value);
        let is_tool = interface == extension::INTERFACE;
        let check = match scope.sandbox() {
            Some(sandbox) if is_tool => sandbox.address_check(check),
            _ => check,
        };
        let sandbox_launcher = scope
            .launcher
            .sandbox_launcher()
            .and_then(|sandbox_launcher| plugin.sandbox_for(sandbox_launcher, interface, id));
        let launcher = scope.launcher.clone().sandboxed(sandbox_launcher);
        let confined = plugin.confined(&scope.working_dir)?;
        let kind = interface.split('/').next().unwrap_or_default();
        let user = Arc::downgrade(&scope.user);
        let label = id.to_owned();
        let report = move |line: &str| {
            if let Some(user) = user.upgrade() {
                user.emit(Event::Debug(&format!("{label}: {line}")));
            }
        };
        let http = &scope.app.http;
        let for_audit = plugin.keeps_audit().then(|| http.trusting(scope.app.policy.audit_roots()));
        Ok(Self {
            scope: Arc::downgrade(scope),
            id: id.into(),
            owner: if is_tool { id.into() } else { format!("{kind}/{id}") },
            confinement: confined.as_ref().map(|it| it.confinement.clone()),
            sandbox: (launcher.sandbox_launcher().is_some() && (is_tool || !plugin.trusted)).then(|| launcher.clone()),
            other_model: Default::default(),
            sign_in,
            connections: Connections::new(for_audit.as_ref().unwrap_or(http), check, Box::new(report))
                .taking_tickets(plugin.manifest.picture_tickets),
            children: Children::new(launcher.confined(confined)),
            keys,
            plugin,
        })
    }

    /// While a tool fetches an address that the gate was shown, the rules bind each redirect from it.
    fn serve_http(&self, call: &ServiceCall<'_>) -> Result<Served> {
        let Some(scope) = self.scope.upgrade() else { return self.connections.serve(call, None) };
        let mut fetching = scope.gate.running_calls.of_extension(&self.owner);
        fetching.retain(|action| !action.preview.urls.is_empty());
        if fetching.is_empty() {
            // A long wait for a server must not keep the session alive.
            drop(scope);
            return self.connections.serve(call, None);
        }
        let may_follow = |url: &reqwest::Url| scope.gate.check_onward(&fetching, url.as_str(), call.cancel);
        self.connections.serve(call, Some(&may_follow))
    }

    fn serve_in(&self, scope: &Arc<Scope>, call: &ServiceCall<'_>) -> Result<Served> {
        match call.method {
            GetHostInfo::NAME => call.answer(|GetHostInfo {}| self.host_info(scope)),
            GetBundles::NAME => call.answer(|GetBundles {}| Ok(BundleList { bundles: scope.bundles()?.enabled })),
            GetModel::NAME => call.answer(|GetModel {}| {
                let model =
                    scope.model().map(|model| ModelInUse { name: model.id.model.clone(), is_lean: model.is_lean });
                Ok(model.unwrap_or_default())
            }),
            GetTools::NAME => call.answer(|GetTools {}| Ok(callable_tools(scope))),
            SaveOutput::NAME => call.answer(|SaveOutput { text }| {
                self.check_needs_conversation()?;
                Ok(SavedOutput { path: scope.outputs.save(scope, &scope.app.secrets.redact_known(&text))? })
            }),
            SavePicture::NAME => call.answer(|SavePicture { data }| {
                self.check_needs_conversation()?;
                Ok(SavedOutput { path: scope.outputs.save_picture(scope, &tickets::redeem(&data))? })
            }),
            Log::NAME => call.answer(|log: Log| {
                self.log(scope, &log);
                Ok(Empty {})
            }),
            GetWithheld::NAME => call.answer(|GetWithheld { folder, paths }| {
                Ok(Withheld { paths: scope.gate.withheld(Some((&self.owner, &folder)), &paths) })
            }),
            MaskText::NAME => call.answer(|MaskText { text, path }| {
                if let Some(path) = path.and_then(|path| self.readable(path).ok()) {
                    scope.app.secrets.learn_from_file(&path);
                }
                Ok(MaskedText { text: scope.app.secrets.redact_output(&text).into_owned() })
            }),
            Progress::NAME => call.answer(|mut progress: Progress| {
                for text in [&mut progress.message, &mut progress.output] {
                    *text = scope.app.secrets.redact(text).into_owned();
                }
                scope.emit(Event::Progress { call_id: None, progress: &progress });
                Ok(Empty {})
            }),
            ToolsChanged::NAME => call.answer(|ToolsChanged {}| {
                scope.extensions.tools_changed();
                Ok(Empty {})
            }),
            GetSetting::NAME => call.answer(|GetSetting { name }| self.setting(scope, &name)),
            GetSecret::NAME => call.answer(|GetSecret { name }| self.secret(scope, &name)),
            GetState::NAME => call.answer(|GetState {}| Ok(State { value: scope.state.get(&self.state_key())? })),
            State::NAME => call.answer(|State { value }| scope.state.set(&self.state_key(), value).map(|()| Empty {})),
            AskUser::NAME => call.answer(|question: AskUser| Ok(scope.user.ask(&question, call.cancel))),
            AskGate::NAME => call.answer(|AskGate { action }| {
                let action = Action { working_dir: scope.working_dir.clone(), ..self.own_action(action) };
                let signer_suffix = if self.plugin.trusted { "" } else { self.plugin.signer_suffix() };
                let subject = Subject { signer_suffix, ..Subject::of_plugin(&action) };
                Ok(scope.gate.judge_for_plugin(&**scope, &subject, call.cancel))
            }),
            CheckAddress::NAME => call.answer(|CheckAddress { url }| {
                let calls = scope.gate.running_calls.of_extension(&self.owner);
                scope.gate.check_onward(&calls, &url, call.cancel).map(|()| Empty {})
            }),
            EndTurn::NAME => call.answer(|EndTurn { reason }| {
                scope.halt.set(Error::denied(format_args!("{}: {}", self.id, scope.app.secrets.redact(&reason))));
                Ok(Empty {})
            }),
            AskModel::NAME => call.answer(|AskModel { system, messages }| {
                scope.ask_for(self.as_middleware(), &*scope.model()?, &system, &messages, call.cancel)
            }),
            AskOtherModel::NAME => call.answer(|request: AskOtherModel| {
                let model = self.other_model.open(scope, &request, call.cancel)?;
                scope.ask_for(self.as_middleware(), &model, &request.system, &request.messages, call.cancel)
            }),
            ReadBuffer::NAME => call.answer(|ReadBuffer { path }| {
                Ok(Buffer { text: scope.user.frontend.read_buffer(&self.readable(path)?) })
            }),
            WriteBuffer::NAME => call.answer(|WriteBuffer { path, text }| {
                // The editor writes with all of the user's rights.
                if !self.plugin.trusted || scope.sandbox().is_some_and(|sandbox| !sandbox.lets_write(&path)) {
                    return Err(Error::denied(format_args!("the editor may not be asked to write {}", path.display())));
                }
                scope.user.frontend.write_buffer(&path, &text).map(|()| Empty {})
            }),
            _ if call.group() == "extensions" => extensions::serve(scope, self.plugin.trusted, call),
            _ if call.group() == "sessions" => sessions::serve(scope, call),
            method => match scope.more_services.iter().find(|group| group.name == call.group()) {
                Some(group) => (group.serve)(scope, self.plugin.trusted, call),
                None => Err(Error::unsupported(method)),
            },
        }
    }

    fn check_needs_conversation(&self) -> Result<()> {
        if self.plugin.manifest.needs.conversation { Ok(()) } else { Err(self.undeclared("need", "conversation")) }
    }

    /// The id, if the instance is middleware.
    fn as_middleware(&self) -> Option<&str> {
        self.owner.strip_prefix("middleware/")
    }

    /// An approval can become a lasting rule about the tool, so an untrusted plugin may name only its own.
    fn own_action(&self, action: Action) -> Action {
        if self.plugin.trusted {
            return Action { extension: self.id.clone(), ..action };
        }
        let prefix = format!("{}__", self.owner);
        let tool = format!("{prefix}{}", action.tool.strip_prefix(&prefix).unwrap_or(&action.tool));
        Action { extension: self.owner.clone(), tool, ..action }
    }

    fn readable(&self, path: PathBuf) -> Result<PathBuf> {
        if self
            .sandbox
            .as_ref()
            .and_then(Launcher::sandbox_launcher)
            .is_some_and(|sandbox_launcher| sandbox_launcher.sandbox.hides(&path))
        {
            return Err(Error::denied(format_args!("the sandbox hides {}", path.display())));
        }
        let Some(confinement) = &self.confinement else { return Ok(path) };
        confinement.readable_target(&path).ok_or_else(|| self.undeclared("file", &path.to_string_lossy()))
    }

    fn host_info(&self, scope: &Scope) -> Result<HostInfo> {
        let brand = &scope.app.brand;
        let paths = &scope.app.paths;
        Ok(HostInfo {
            name: brand.name.clone(),
            display_name: brand.display_name.clone(),
            version: brand.version.clone(),
            executable: std::env::current_exe()?,
            home_dir: paths.home.clone(),
            config_dir: paths.own.config.clone(),
            data_dir: self.plugin.data_dir(),
            project_dir_name: brand.project_dir_name(),
            brand_dir: brand.dir.clone(),
            goose_config_dir: paths.goose.as_ref().map(|goose| goose.config.clone()),
        })
    }

    fn log(&self, scope: &Scope, log: &Log) {
        let line = format!("{}: {}", self.id, log.message);
        match log.level {
            Level::Warning => scope.warn(line),
            _ => {
                let line = scope.user.mask(&line);
                tracing::debug!(message = ?line);
                scope.emit(Event::Debug(&line));
            }
        }
    }

    fn setting(&self, scope: &Scope, name: &str) -> Result<Lookup> {
        scope.declared_setting(&self.keys, name).ok_or_else(|| self.undeclared_key("setting", name))
    }

    fn secret(&self, scope: &Scope, name: &str) -> Result<Lookup> {
        let keys = self.keys.iter().filter(|key| key.secret).map(|key| &key.name);
        if !keys.chain(&self.plugin.manifest.needs.secrets).any(|declared| declared == name) {
            return Err(self.undeclared_key("secret", name));
        }
        Ok(Lookup { value: scope.app.secrets.get(name)? })
    }

    /// No manifest may have the id that would give the host's own key.
    fn state_key(&self) -> String {
        format!("{}{}{}", self.owner, self.plugin.signer_suffix(), brant_config::goose::STATE_SUFFIX)
    }

    fn undeclared_key(&self, kind: &str, name: &str) -> Error {
        let mut error = self.undeclared(kind, name);
        let has_key = |keys: &[Setting]| keys.iter().any(|key| key.name == name);
        if let Some(provider) = self.plugin.manifest.providers.iter().find(|provider| has_key(&provider.keys))
            && !has_key(&self.keys)
        {
            error.message += &format!(" but for the provider `{}`; list it under `settings` to share it", provider.id);
        }
        error
    }

    fn undeclared(&self, kind: &str, name: &str) -> Error {
        let plugin = &self.plugin.manifest.name;
        Error::denied(format_args!("the manifest of plugin `{plugin}` does not ask for the {kind} `{name}`"))
    }
}

fn callable_tools(scope: &Scope) -> CallableTools {
    let has_own_tools = scope.model().is_ok_and(|model| model.provider.has_own_tools());
    let toolset = lock(&scope.toolset).upgrade().filter(|_| !has_own_tools && scope.mode() != Mode::Chat);
    let tools = toolset.iter().flat_map(|toolset| &toolset.tools).map(|tool| ToolInfo {
        name: tool.name.clone(),
        meta: Some(serde_json::json!(tool.marks)),
        ..tool.info.clone()
    });
    CallableTools { tools: tools.collect() }
}
