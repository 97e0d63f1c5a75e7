//! The attributes of a record, under OpenTelemetry's names where it has any. The manual's list is made from these.

/// When it was recorded. A collector gets this as the record's own time.
pub const TIME: &str = "time";
/// The event.
pub const EVENT: &str = "event.name";
/// In every record: its id, a random series and a number that counts up.
pub const UID: &str = "log.record.uid";
/// In every record: the system's name for the user.
pub const OWNER: &str = "process.owner";
/// In every record: the machine's name.
pub const HOST: &str = "host.name";
/// In every record: the product's version.
pub const VERSION: &str = "service.version";
/// The session's id.
pub const SESSION: &str = "session.id";
/// The session's folder.
pub const WORKING_DIR: &str = "process.working_directory";
/// For a subagent, the session that started it.
pub const PARENT_SESSION: &str = "audit.parent_session.id";
/// After a single sign-on, the user's id.
pub const USER_ID: &str = "user.id";
/// After a single sign-on, the user's name.
pub const USER_NAME: &str = "user.name";
/// The tool's name, as the model sees it.
pub const TOOL: &str = "gen_ai.tool.name";
/// The id of the model's call.
pub const CALL_ID: &str = "gen_ai.tool.call.id";
/// The name of the tool's extension, or of the MCP server.
pub const EXTENSION: &str = "audit.extension";
/// The command that a call runs, or that starts a server.
pub const COMMAND: &str = "audit.command";
/// The paths that a call reads.
pub const READS: &str = "audit.reads";
/// The paths that a call changes.
pub const WRITES: &str = "audit.writes";
/// The addresses that a call contacts, or a server's.
pub const URLS: &str = "audit.urls";
/// For a call, `allow` or `deny`. For an approval, `once`, `session`, `project`, `always`, `deny`, `cancel` or
/// `nobody`.
pub const VERDICT: &str = "audit.verdict";
/// Who gave a call's verdict.
pub const JUDGE: &str = "audit.judge";
/// The rule or reason for the verdict, or for asking.
pub const RULE: &str = "audit.rule";
/// The provider of a model, or the provider or MCP server of a sign-in.
pub const PROVIDER: &str = "gen_ai.provider.name";
/// The model's name.
pub const MODEL: &str = "gen_ai.request.model";
/// The tokens of a request.
pub const INPUT_TOKENS: &str = "gen_ai.usage.input_tokens";
/// The tokens of its reply.
pub const OUTPUT_TOKENS: &str = "gen_ai.usage.output_tokens";
/// What those cost, if the price is known.
pub const COST: &str = "audit.cost_usd";
/// How a request or a call failed.
pub const ERROR: &str = "error.type";
/// The plugin that is loaded, or that serves the call or the request.
pub const PLUGIN_NAME: &str = "audit.plugin.name";
/// Its version.
pub const PLUGIN_VERSION: &str = "audit.plugin.version";
/// Where it comes from: `bundled`, `distribution`, `installed` or `path`.
pub const PLUGIN_SOURCE: &str = "audit.plugin.source";
/// The SHA-256 of its library.
pub const PLUGIN_HASH: &str = "audit.plugin.sha256";
/// With `contents`: the message, answer, arguments or result.
pub const CONTENT: &str = "audit.content";
/// How many records cannot be delivered.
pub const UNDELIVERED_COUNT: &str = "audit.undelivered.count";
/// The collector that will not get them.
pub const UNDELIVERED_COLLECTOR: &str = "audit.undelivered.collector";
/// Why not.
pub const UNDELIVERED_REASON: &str = "audit.undelivered.reason";
/// The first and the last of their ids.
pub const UNDELIVERED_RANGE: &str = "audit.undelivered.range";
