//! Running extensions inside a Docker container, through `docker exec`.

use std::collections::BTreeMap;
use std::time::Duration;

use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, ExtensionKind};
use brant_sdk::mcp::{CallTool, GetPrompt, Prompt, PromptMessage, Resource, ResourceContents, ToolInfo};
use brant_sdk::service::Progress;
use brant_sdk::{Context, Error, Preview, Result, ToolResult};
use serde_json::{Value, json};

use crate::{Backend, Bans, Extension, ToolSetup, mcp, plugin};

/// MCP has no place for what a plugin says besides its results, so our own server answers these two unlisted tools.
/// No vendor lets a model call a name with a slash.
pub const PREVIEW: &str = "agent/preview";
pub const UNFINISHED: &str = "agent/unfinished";
const ANSWER_TIME: Duration = Duration::from_secs(60);

/// Has the container's own copy of the product serve a builtin. The tools keep their names, so that rules still hold.
pub(super) fn open_builtin(setup: &ToolSetup, config: &ExtensionConfig, cancel: &Cancel) -> Result<Extension> {
    let (plugin, info) = plugin::offer(&setup.app, &config.key())?;
    if plugin.trusted && info.stays_with_agent {
        return plugin::open(setup, config, cancel);
    }
    let cmd = setup.app.brand.name.clone();
    let args = vec!["mcp".into(), config.key()];
    let kind = ExtensionKind::Stdio { cmd, args, envs: BTreeMap::new(), env_keys: Vec::new(), cwd: None };
    let server = mcp::open(setup, &ExtensionConfig { kind, ..config.clone() })?;
    Ok(Extension {
        config: config.clone(),
        unprefixed: plugin.trusted && info.unprefixed,
        aliases: info.aliases,
        backend: Box::new(InContainer { server: server.backend, bans: setup.bans.clone() }),
        ..server
    })
}

/// A builtin that the container's copy of the product serves.
struct InContainer {
    server: Box<dyn Backend>,
    bans: Bans,
}

impl InContainer {
    fn ask(&self, name: &str, arguments: Value, cancel: &Cancel) -> Result<Value> {
        let call = CallTool { name: name.into(), arguments: serde_json::from_value(arguments)? };
        let answer = self.server.call(&call, ANSWER_TIME, cancel, &mut |_| {});
        let answer = answer.context("the container must have this version of the program or a later one")?;
        if answer.is_error {
            return Err(Error::other(brant_sdk::Content::join_text(&answer.content)));
        }
        Ok(answer.structured_content.unwrap_or_default())
    }
}

impl Backend for InContainer {
    fn ready(&self, cancel: &Cancel) -> Result<()> {
        self.server.ready(cancel)
    }

    fn insist(&self, timeout: Duration, cancel: &Cancel) -> Result<()> {
        self.server.insist(timeout, cancel)
    }

    fn tools(&self, cancel: &Cancel) -> Result<Vec<ToolInfo>> {
        self.server.tools(cancel)
    }

    fn call(
        &self,
        call: &CallTool,
        timeout: Duration,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<ToolResult> {
        self.server.call(call, timeout, cancel, on_progress)
    }

    fn instructions(&self, cancel: &Cancel) -> Result<String> {
        self.server.instructions(cancel)
    }

    fn resources(&self, cancel: &Cancel) -> Result<Vec<Resource>> {
        self.server.resources(cancel)
    }

    fn read_resource(&self, uri: &str, cancel: &Cancel) -> Result<Vec<ResourceContents>> {
        self.server.read_resource(uri, cancel)
    }

    fn prompts(&self, cancel: &Cancel) -> Result<Vec<Prompt>> {
        self.server.prompts(cancel)
    }

    fn get_prompt(&self, request: &GetPrompt, cancel: &Cancel) -> Result<Vec<PromptMessage>> {
        self.server.get_prompt(request, cancel)
    }

    /// The bans go along, since only the container can tell what lies in its folders.
    fn preview(&self, call: &CallTool, cancel: &Cancel) -> Result<Preview> {
        let bans = (self.bans)();
        Ok(serde_json::from_value(self.ask(PREVIEW, json!({"call": call, "bans": bans}), cancel)?)?)
    }

    fn unfinished(&self, cancel: &Cancel) -> Result<String> {
        Ok(self.ask(UNFINISHED, json!({}), cancel)?["text"].as_str().unwrap_or_default().into())
    }

    fn is_remote(&self) -> bool {
        true
    }
}
