//! One extension. A plugin and an MCP server look the same from here.

use std::collections::BTreeMap;
use std::time::Duration;

use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, Settings};
use brant_context::App;
use brant_sdk::mcp::{CallTool, GetPrompt, Prompt, PromptMessage, Resource, ResourceContents, ToolInfo};
use brant_sdk::service::Progress;
use brant_sdk::{Error, Preview, Result, ToolResult};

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

    /// Whether its tool only takes the model's answer, which needs no approval, as an answer in words needs none.
    fn takes_answer(&self) -> bool {
        false
    }

    /// `@SIGNER` if approvals under its plain name were given to another signer's plugin; otherwise empty.
    fn signer_suffix(&self) -> &str {
        ""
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

/// An extension's part of the system prompt.
#[derive(serde::Serialize)]
pub struct Instructions {
    pub name: String,
    pub instructions: String,
}
