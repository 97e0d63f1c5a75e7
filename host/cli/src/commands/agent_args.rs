//! The flags that `run` and `session` share.

use brant_agent::{Options, Start};
use brant_config::settings::ExtensionConfig;
use brant_sdk::{Context, Error, Result};
use brant_tools::mcp;
use serde_json::Value;

use super::selector::Selector;

// A doc comment here would replace the help text of every command that takes these flags.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct AgentArgs {
    #[command(flatten)]
    pub selector: Selector,
    /// Go on with a stored session: the one named, or this project's newest
    #[arg(short, long, visible_short_alias = 'c', visible_alias = "continue")]
    pub resume: bool,
    /// Work in a git worktree of its own, on a branch of that name
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub worktree: Option<String>,
    /// Store nothing
    #[arg(long, conflicts_with_all = ["resume", "name", "session_id", "path"])]
    pub no_session: bool,
    /// More for the system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub system: Option<String>,
    /// The provider to use
    #[arg(long, value_name = "ID")]
    pub provider: Option<String>,
    /// The model to use
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// Which tool calls need approval: auto, approve, smart_approve, accept_edits, plan or chat
    #[arg(long)]
    pub mode: Option<String>,
    /// Have the kernel confine tools: off, workspace (they write only there) or read-only
    #[arg(long, value_name = "LEVEL")]
    pub sandbox: Option<String>,
    /// How many replies the model may give without you [default: 1000]
    #[arg(long, value_name = "N")]
    pub max_turns: Option<u64>,
    /// How often the model may make the same call in a row
    #[arg(long, value_name = "N")]
    pub max_tool_repetitions: Option<u64>,
    /// Stop once the estimated cost reaches so many US dollars
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<f64>,
    /// Also record what commands change without naming it, for /rewind once the session is resumed
    #[arg(long)]
    pub rewind: bool,
    /// Show tools' output in full, and plugins' requests and debug lines
    #[arg(long)]
    pub debug: bool,
    /// Leave out the configured extensions
    #[arg(long)]
    pub no_profile: bool,
    /// Add installed extensions, separated by commas
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub with_builtin: Vec<String>,
    /// Add an MCP server that runs as a command: '[name:]VARIABLE=value command arguments'
    #[arg(long, value_name = "COMMAND")]
    pub with_extension: Vec<String>,
    /// Add an MCP server at an address: 'URL [timeout=SECONDS]'
    #[arg(long, value_name = "URL")]
    pub with_streamable_http_extension: Vec<String>,
    /// Run builtin extensions and MCP commands inside this running Docker container
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub container: Option<String>,
}

impl AgentArgs {
    pub fn options(&self) -> Result<Options> {
        let start = match self.selector.given() {
            selector if self.resume => Start::Resume(selector.unwrap_or_default()),
            Some(_) if self.selector.name.is_none() => {
                return Err(Error::invalid("--session-id and --path name a stored session, so they need --resume"));
            }
            _ if self.no_session => Start::Unstored,
            _ => Start::New,
        };
        let flags = [
            ("MODE", self.mode.as_deref().map(Value::from)),
            ("SANDBOX", self.sandbox.as_deref().map(Value::from)),
            ("MAX_TURNS", self.max_turns.map(Value::from)),
            ("MAX_TOOL_REPETITIONS", self.max_tool_repetitions.map(Value::from)),
            ("MAX_COST", self.max_cost.map(|usd| usd.to_string().into())),
            ("REWIND", self.rewind.then_some(Value::Bool(true))),
            ("DEBUG", self.debug.then_some(Value::Bool(true))),
        ];
        Ok(Options {
            start,
            name: self.selector.name.clone(),
            provider: self.provider.clone(),
            model: self.model.clone(),
            flags: flags.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect(),
            instructions: self.system.clone().unwrap_or_default(),
            extensions: self.extensions()?,
            no_profile: self.no_profile,
            working_dir: self.worktree.as_deref().map(super::worktree::enter).transpose()?,
            container: self.container.clone(),
            ..Options::default()
        })
    }

    fn extensions(&self) -> Result<Vec<ExtensionConfig>> {
        let builtins = self.with_builtin.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        let mut all: Vec<_> = builtins.map(ExtensionConfig::builtin).collect();
        for line in &self.with_extension {
            all.push(mcp::from_command_line(line, &all).context("--with-extension")?);
        }
        for line in &self.with_streamable_http_extension {
            all.push(mcp::from_url(line, &all).context("--with-streamable-http-extension")?);
        }
        Ok(all)
    }
}
