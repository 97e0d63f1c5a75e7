//! A server as an extension.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_sdk::mcp::{
    CallTool, GetPrompt, Prompt, PromptBody, PromptMessage, Resource, ResourceBody, ResourceContents, ToolInfo,
};
use brant_sdk::service::Progress;
use brant_sdk::{Error, Result, ToolResult};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::connection::Patience;
use super::peer::Purpose;
use super::server::Server;
use crate::{Backend, Extension, ToolSetup};

/// How long the session waits for a server that it can do without, or for a list.
const BRIEF: Duration = Duration::from_secs(9);
/// How long reading a resource or a prompt may take.
const READING: Duration = Duration::from_secs(300);

/// Starts connecting, and returns at once.
pub fn open(setup: &ToolSetup, config: &ExtensionConfig) -> Result<Extension> {
    let backend =
        Box::new(ServerBackend { server: Server::open(setup, config, Purpose::Session)?, opened: Instant::now() });
    Ok(Extension { config: config.clone(), backend, trusted: false, unprefixed: false, aliases: BTreeMap::new() })
}

struct ServerBackend {
    server: Arc<Server>,
    opened: Instant,
}

impl ServerBackend {
    fn list<T: DeserializeOwned>(&self, what: &str, cancel: &Cancel) -> Result<Vec<T>> {
        if self.server.is_up() { self.server.list(what, Patience { limit: BRIEF, cancel }) } else { Ok(Vec::new()) }
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        patience: Patience,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<T> {
        self.server.started.borrow().clone().unwrap_or_else(|| Err(Error::other("the server has not started yet")))?;
        self.server.exchange(method, params, patience, on_progress)
    }
}

impl Backend for ServerBackend {
    fn insist(&self, timeout: Duration, cancel: &Cancel) -> Result<()> {
        let server = &self.server;
        let wait_until = |limit: Duration| server.wait_for_start(limit.saturating_sub(self.opened.elapsed()), cancel);
        if wait_until(BRIEF)? {
            return Ok(());
        }
        if timeout > BRIEF {
            server.peer.warn(format_args!("it has not started after {} s; waiting for it", BRIEF.as_secs()));
        }
        if wait_until(timeout)? {
            return Ok(());
        }
        let seconds = timeout.max(BRIEF).as_secs();
        Err(Error::other(format_args!("it has not started after {seconds} s; raise its `timeout` if it needs longer")))
    }

    fn ready(&self, cancel: &Cancel) -> Result<()> {
        let server = &self.server;
        server.wait_for_start(BRIEF.saturating_sub(self.opened.elapsed()), cancel)?;
        // It is the user whom we wait for then, if one is there.
        if server.is_signing_in() && std::io::stderr().is_terminal() {
            while server.is_signing_in() && !server.wait_for_start(Duration::from_millis(200), cancel)? {}
            server.wait_for_start(BRIEF, cancel)?;
        }
        // A start that ends now must see the flag, or be seen here.
        let started = server.started.borrow();
        started.clone().unwrap_or_else(|| {
            server.is_late.store(true, Ordering::SeqCst);
            server.peer.warn(format_args!(
                "it has not started after {} s; going on without it until it does",
                BRIEF.as_secs()
            ));
            Ok(())
        })
    }

    fn instructions(&self, _: &Cancel) -> Result<String> {
        Ok(lock(&self.server.instructions).clone())
    }

    fn tools(&self, cancel: &Cancel) -> Result<Vec<ToolInfo>> {
        let server = &self.server;
        if server.is_up()
            && server.peer.tools_are_stale.load(Ordering::SeqCst)
            && let Err(error) = server.refresh_tools(Patience { limit: BRIEF, cancel })
        {
            cancel.check()?;
            server.peer.warn_once(format!("keeping its earlier tools: {error}"));
        }
        Ok(lock(&server.tools).infos.clone())
    }

    fn call(
        &self,
        call: &CallTool,
        limit: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<ToolResult> {
        let mut result = self.exchange("tools/call", json!(call), Patience { limit, cancel }, on_progress)?;
        self.server.check_output(&call.name, &mut result);
        Ok(result)
    }

    fn resources(&self, cancel: &Cancel) -> Result<Vec<Resource>> {
        self.list("resources", cancel)
    }

    fn read_resource(&self, uri: &str, cancel: &Cancel) -> Result<Vec<ResourceContents>> {
        let patience = Patience { limit: READING, cancel };
        self.exchange("resources/read", json!({"uri": uri}), patience, &mut drop)
            .map(|body: ResourceBody| body.contents)
    }

    fn prompts(&self, cancel: &Cancel) -> Result<Vec<Prompt>> {
        self.list("prompts", cancel)
    }

    fn get_prompt(&self, request: &GetPrompt, cancel: &Cancel) -> Result<Vec<PromptMessage>> {
        let patience = Patience { limit: READING, cancel };
        self.exchange("prompts/get", json!(request), patience, &mut drop).map(|body: PromptBody| body.messages)
    }
}

impl Drop for ServerBackend {
    fn drop(&mut self) {
        self.server.close(BRIEF);
    }
}
