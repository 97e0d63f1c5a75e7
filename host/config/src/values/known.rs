//! The product's own settings. This table checks values, supplies defaults and yields the manual's list.

use super::Kind::{self, Count, Flag, List, Mode, Number, Switch, Text};

/// One setting.
pub struct Known {
    /// Upper case, without a prefix.
    pub name: &'static str,
    pub kind: Kind,
    /// As a user would type it; empty for none.
    pub default: &'static str,
    pub description: &'static str,
    /// Whether its variable is also read without a prefix.
    pub unprefixed: bool,
}

const fn row(name: &'static str, kind: Kind, default: &'static str, description: &'static str) -> Known {
    Known { name, kind, default, description, unprefixed: false }
}

const fn unprefixed(known: Known) -> Known {
    Known { unprefixed: true, ..known }
}

#[rustfmt::skip]
pub static KNOWN: &[Known] = &[
    // The model
    row("PROVIDER", Text, "", "The provider's id"),
    row("MODEL", Text, "", "The model's name"),
    row("TEMPERATURE", Number(0.0, 2.0), "", "Sampling temperature"),
    row("MAX_TOKENS", Count(1), "", "Most tokens in one reply"),
    row("CONTEXT_LIMIT", Count(1), "", "The model's context size in tokens, in place of what the provider says"),
    row("THINKING_EFFORT", Text, "", "How hard a reasoning model thinks, such as `low` or `high`"),
    row("CACHE_TTL", Text, "5m", "How long Claude keeps a prompt in its cache: `5m`, `1h` or `off`"),
    row("INPUT_LIMIT", Count(1), "", "The context size to ask of Ollama, in tokens"),
    row("STREAM_TIMEOUT", Count(1), "600", "Seconds of silence after which a reply is retried"),
    row("MAX_RETRIES", Count(0), "5", "Retries of a failed model call"),
    row("RETRY_DELAY_MS", Count(0), "1000", "Milliseconds before the first retry; later ones wait longer"),
    row("FALLBACK_MODELS", List, "", "`provider/model` pairs that take over, in order, when a model stays down"),
    row("MAX_COST", Number(0.0, 1e9), "", "Estimated US dollars at which a run stops"),
    row("PRICE_CATALOGUE", Text, "", "The address of a model list in OpenRouter's format, or `off`"),

    // The loop
    row("MODE", Mode, "auto", "Which tool calls need approval"),
    row("MAX_TURNS", Count(0), "1000", "Model calls in a row without the user"),
    row("MAX_TOOL_REPETITIONS", Count(0), "", "Identical tool calls in a row"),
    row("AUTO_COMPACT_THRESHOLD", Number(0.0, 1.0), "0.8", "Share of the context at which it is compacted; 0 is never"),
    row("TOOL_CALL_CUTOFF", Count(0), "", "Tool results kept whole; older ones are summarised"),
    row("MAX_TOOL_RESPONSE_SIZE", Count(1), "50000", "Bytes past which a tool result is cut, with the rest in a file"),
    row("REQUIRED_MIDDLEWARE", List, "", "Middleware without which no session starts, and whose failure stops a turn"),
    row("DISABLED_MIDDLEWARE", List, "", "Middleware to do without, such as `trim`, unless it is required"),
    row("REWIND", Flag, "", "True scans for changes to `/rewind` in headless runs too; false records none"),
    row("REWIND_DISK_MB", Count(1), "1024", "Megabytes that those records may take, for all folders together"),

    // Subagents
    row("SUBAGENT_PROVIDER", Text, "", "The provider of subagents, in place of their parent's"),
    row("SUBAGENT_MODEL", Text, "", "The model of subagents, in place of their parent's"),
    row("SUBAGENT_MAX_TURNS", Count(1), "25", "Model calls of a subagent whose task sets no limit"),
    row("MAX_BACKGROUND_TASKS", Count(1), "8", "Subagents of one session that run at once; the others wait"),

    // The prompt
    row("SYSTEM_PROMPT_FILE_PATH", Text, "", "A file that replaces the system prompt"),
    row("MOIM_MESSAGE_TEXT", Text, "", "Text shown to the model on every turn"),
    row("MOIM_MESSAGE_FILE", Text, "", "A file shown to the model on every turn"),
    row("READ_CLAUDE_CODE", Switch, "true", "Use Claude Code's setup, if the brand reads it"),
    unprefixed(row("CONTEXT_FILE_NAMES", List, "", "Names of the hint files to read, in place of the usual ones")),

    // Tools
    row("SHELL", Text, "", "The shell that runs commands"),
    row("TOOL_PROFILE", Kind::Choice(&["auto", "lean", "full"]), "auto", "`lean` offers the core tools alone; `auto` does so for small models"),
    row("EDIT_TOOL", Kind::Choice(&["auto", "edit", "apply_patch"]), "auto", "The tool for changing files; `auto` goes by the model"),
    row("EDIT_CHECK", Text, "", "A command that lints or formats each edited file, whose path is added to it"),
    row("SEARCH_PATHS", List, "", "Folders searched for programs before `PATH`"),
    row("DEFAULT_EXTENSION_TIMEOUT", Count(0), "300", "Seconds that a tool call may take, unless its extension says"),
    row("MCP_TOOL_BUDGET", Count(0), "8000", "Tokens of MCP tool definitions past which they load on demand"),
    row("STOP_HOOK_BLOCK_CAP", Count(0), "8", "Times in one turn that a `Stop` hook may send the model back to work"),
    row("OAUTH_CALLBACK_PORT", Count(1), "", "The loopback port to which an MCP server's sign-in returns"),
    row("OAUTH_CLIENT_METADATA_URL", Text, "", "A client metadata document to sign in to MCP servers with"),

    // The sandbox
    row("SANDBOX", Kind::Choice(&["off", "workspace", "read-only"]), "off", "What the kernel lets tools change"),
    row("SANDBOX_WRITABLE", List, "", "Folders that tools may write to besides the workspace and temp"),
    row("SANDBOX_HIDDEN", List, "", "Files and folders that sandboxed tools cannot read, besides the usual credentials"),
    row("SANDBOX_NETWORK", Flag, "false", "Let sandboxed tools use the network"),
    row("SANDBOX_HOSTS", List, "", "Hosts that sandboxed tools may reach while the network is off"),
    // Recipes
    row("RECIPE_PATH", Text, "", "More folders of recipes, separated as in `PATH`"),
    row("RECIPE_GITHUB_REPO", Text, "", "A repository, `owner/name`, for recipes that are not on this machine"),
    row("RECIPE_RETRY_TIMEOUT_SECONDS", Count(1), "300", "Seconds that a check may take, unless its recipe says"),
    row("RECIPE_ON_FAILURE_TIMEOUT_SECONDS", Count(1), "600", "The same for `on_failure`"),

    // The terminal
    row("CLI_THEME", Kind::Choice(&["light", "dark", "ansi"]), "ansi", "Fixed colours for a light or dark background, or the terminal's own; the accent is the brand's"),
    row("CLI_SHOW_THINKING", Switch, "false", "Show the model's thinking"),
    row("CLI_KEYS", Kind::List, "", "Other keys for the message box, such as `[stop=ctrl-g, unfold=f2]`"),
    row("CLI_NOTIFY", Kind::Choice(&["bell", "desktop", "off"]), "bell", "How the terminal says that it needs you; `desktop` asks it for a notification"),
    row("CLI_NEWLINE_KEY", Text, "j", "The letter that, with Ctrl, starts a new line at the prompt"),
    row("SHOW_FULL_OUTPUT", Switch, "false", "Show tool results unfolded, as `--debug` does; folded, a result keeps 3 lines at each end, and a diff its first 24"),
    row("PROMPT_EDITOR", Text, "", "The editor for `/edit` and `--edit`, in place of `VISUAL`, `EDITOR` and `vi`"),

    // The machine
    row("DISABLE_KEYRING", Switch, "false", "Keep secrets in `secrets.yaml` and leave the system keyring alone"),
    row("OFFLINE", Flag, "false", "Make no probe or download that was not asked for"),
    row("LOG_FILE", Text, "", "A file for the lines that plugins log, and for each HTTP request"),
    row("AUDIT_ENDPOINT", Text, "", "A collector for the audit trail, unless a policy names one"),
    row("DEBUG", Flag, "false", "Show tool calls and results in full"),
];

/// The row for a name in its canonical form.
pub fn find(name: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.name == name)
}
