//! Test a plugin with no host binary and no network.
//!
//! A [`TestHost`] drives the `PLUGIN` that [`export!`](crate::export!) defines through its real ABI table, and refuses
//! what the manifest does not ask for, as the host does.
//!
//! ```
//! # use brant_sdk::{Call, Extension, Host, Open, Result, Tool, ToolResult, Toolbox};
//! # brant_sdk::export!(r#"{"name": "weather", "interfaces": ["extension/1"], "extensions": [{"id": "weather"}],
//! #     "needs": {"services": ["http"], "hosts": ["example.com"]}}"#, extension: Weather);
//! # struct Weather;
//! # impl Extension for Weather {
//! #     fn open(_: &Host, _: Open) -> Result<Self> { Ok(Self) }
//! #     fn tools(&self) -> Toolbox<Self> { Toolbox::new().with::<Forecast>() }
//! # }
//! # #[derive(serde::Deserialize, schemars::JsonSchema)]
//! # struct Forecast { city: String }
//! # impl Tool<Weather> for Forecast {
//! #     const NAME: &'static str = "forecast";
//! #     fn run(self, _: &Weather, call: &Call) -> Result<ToolResult> {
//! #         let body = call.get(format!("https://example.com/{}", self.city)).send()?.success()?.bytes()?;
//! #         Ok(ToolResult::text(String::from_utf8_lossy(&body)))
//! #     }
//! # }
//! use brant_sdk::testing::{HttpReply, TestHost};
//! use serde_json::json;
//!
//! # fn main() -> Result<()> {
//! let weather = TestHost::new(PLUGIN).reply(HttpReply::new(200, "rain")).open()?;
//! assert_eq!(weather.tool("forecast", json!({"city": "oslo"}))?, ToolResult::text("rain"));
//! assert_eq!(weather.requests()[0].url, "https://example.com/oslo");
//! # Ok(())
//! # }
//! ```

mod instance;
mod services;
mod web;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::Value;

pub use instance::{RawReply, TestInstance};
pub use web::{HttpReply, HttpRequest};

use crate::ffi::Table;
use crate::manifest::{Manifest, Setting};
use crate::service::HostInfo;
use crate::wire::Method;
use crate::{Context, Error, Open, Result};

/// A plugin that is part of this program. [`export!`](crate::export!) defines one, called `PLUGIN`.
#[derive(Clone, Copy)]
pub struct Plugin<'a> {
    #[doc(hidden)]
    pub table: Table,
    /// Its manifest, as JSON.
    pub manifest: &'a str,
}

type Service = Box<dyn Fn(Value, &[u8]) -> Result<(Value, Vec<u8>)> + Send + Sync>;
type Server = Box<dyn Fn(&HttpRequest) -> HttpReply + Send + Sync>;

/// A host in the making: say what the plugin will find, then [`open`](Self::open) it.
#[must_use]
pub struct TestHost {
    table: Table,
    manifest: Result<Manifest>,
    open: Open,
    info: HostInfo,
    keys: Vec<Setting>,
    settings: BTreeMap<String, String>,
    secrets: BTreeMap<String, String>,
    credentials: Mutex<BTreeMap<String, String>>,
    is_signed_in: bool,
    state: Mutex<Value>,
    replies: Mutex<VecDeque<HttpReply>>,
    server: Option<Server>,
    services: BTreeMap<&'static str, Service>,
    cancel_at: Option<String>,
}

impl TestHost {
    /// A host called `test`, with nothing set.
    pub fn new(plugin: Plugin<'_>) -> Self {
        let info = HostInfo {
            name: "test".into(),
            display_name: "Test".into(),
            version: "1.0.0".into(),
            project_dir_name: ".test".into(),
            ..HostInfo::default()
        };
        Self {
            table: plugin.table,
            manifest: serde_json::from_str(plugin.manifest).map_err(Error::from).context("the manifest is broken"),
            open: Open { session_id: "test-session".into(), ..Open::default() },
            info,
            keys: Vec::new(),
            settings: BTreeMap::new(),
            secrets: BTreeMap::new(),
            credentials: Mutex::default(),
            is_signed_in: true,
            state: Mutex::default(),
            replies: Mutex::default(),
            server: None,
            services: BTreeMap::new(),
            cancel_at: None,
        }
    }

    /// Chooses among the manifest's interfaces. The default is that of its first offer.
    pub fn interface(mut self, interface: &str) -> Self {
        self.open.interface = interface.into();
        self
    }

    /// Chooses among the manifest's providers, extensions, guards, middleware or commands. The default is the first.
    pub fn id(mut self, id: &str) -> Self {
        self.open.id = id.into();
        self
    }

    /// Sets [`Open::config`]. A provider's default is the `config` in its manifest.
    pub fn config(mut self, config: Value) -> Self {
        self.open.config = config;
        self
    }

    /// Sets the session's folder. The default is an empty one that goes with the instance.
    pub fn working_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.open.working_dir = dir.into();
        self
    }

    /// Changes the product's names and folders. Folders left empty are scratch ones that go with the instance.
    pub fn info(mut self, change: impl FnOnce(&mut HostInfo)) -> Self {
        change(&mut self.info);
        self
    }

    /// Lets the plugin read a setting or secret beyond its manifest's, as a user's provider file can.
    pub fn declare(mut self, key: Setting) -> Self {
        self.keys.push(key);
        self
    }

    /// Gives a setting a value.
    pub fn setting(mut self, name: &str, value: impl Into<String>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// Gives a secret a value.
    pub fn secret(mut self, name: &str, value: impl Into<String>) -> Self {
        self.secrets.insert(name.into(), value.into());
        self
    }

    /// Has a provider find a credential that it stored earlier.
    pub fn credential(self, name: &str, value: impl Into<String>) -> Self {
        crate::export::lock(&self.credentials).insert(name.into(), value.into());
        self
    }

    /// Has `sign_in/token` fail. Otherwise it gives `test-token`, and `renewed-test-token` after a refusal.
    pub fn signed_out(self) -> Self {
        Self { is_signed_in: false, ..self }
    }

    /// Resumes a session in which the extension stored this.
    pub fn state(self, state: Value) -> Self {
        Self { state: Mutex::new(state), ..self }
    }

    /// Queues the answer to one HTTP request. A request that finds no answer fails.
    pub fn reply(self, reply: HttpReply) -> Self {
        crate::export::lock(&self.replies).push_back(reply);
        self
    }

    /// Answers every HTTP request that finds the queue empty.
    pub fn server(self, answer: impl Fn(&HttpRequest) -> HttpReply + Send + Sync + 'static) -> Self {
        Self { server: Some(Box::new(answer)), ..self }
    }

    /// Answers the service `M`, as in `.service(|_: AskUser| Ok(UserAnswer::default()))`.
    ///
    /// Unless told otherwise, the user declines, the gate allows, there is no editor, and services that reach further
    /// (processes, models) are unsupported.
    pub fn service<M: Method>(self, answer: impl Fn(M) -> Result<M::Output> + Send + Sync + 'static) -> Self {
        self.service_with_blob(move |params, _| Ok((answer(params)?, Vec::new())))
    }

    /// As [`service`](Self::service), with the raw bytes that go in and come out.
    pub fn service_with_blob<M: Method>(
        mut self,
        answer: impl Fn(M, &[u8]) -> Result<(M::Output, Vec<u8>)> + Send + Sync + 'static,
    ) -> Self {
        let service = move |params, blob: &[u8]| {
            let (result, blob) = answer(serde_json::from_value(params)?, blob)?;
            Ok((serde_json::to_value(result)?, blob))
        };
        self.services.insert(M::NAME, Box::new(service));
        self
    }

    /// Cancels a call at the moment when it asks for this service, such as `http/read` or `host/progress`.
    pub fn cancel_at(self, method: &str) -> Self {
        Self { cancel_at: Some(method.into()), ..self }
    }

    /// Opens an instance.
    pub fn open(mut self) -> Result<TestInstance> {
        let manifest = self.manifest.clone()?;
        let Open { interface, id, config, .. } = &mut self.open;
        let fits = |wanted: &str, offered: &str| wanted.is_empty() || wanted == offered;
        let found = manifest
            .offers()
            .map(|(kind, id)| (format!("{kind}/1"), id.to_owned()))
            .find(|offer| fits(interface, &offer.0) && fits(id, &offer.1));
        match found {
            Some(offer) => (*interface, *id) = offer,
            // A provider that a user's file defines has an id of the user's choosing.
            None if !manifest.engines.is_empty() && !id.is_empty() => *interface = crate::provider::INTERFACE.into(),
            None => return Err(Error::not_found("the manifest offers no such provider, extension, guard or command")),
        }
        let is_provider = interface == crate::provider::INTERFACE;
        if let Some(provider) = manifest.providers.iter().find(|provider| is_provider && provider.id == *id) {
            self.keys.extend_from_slice(&provider.keys);
            if config.is_null() {
                config.clone_from(&provider.config);
            }
        }
        if interface == crate::command::INTERFACE {
            self.keys.extend(manifest.providers.iter().flat_map(|provider| provider.keys.clone()));
        }
        TestInstance::open(self, manifest)
    }
}
