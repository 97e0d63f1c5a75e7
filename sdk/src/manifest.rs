//! What a plugin says of itself. The host reads it from the file before any of the plugin's code runs.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mcp::ToolInfo;
use crate::middleware::Point;
use crate::wire::is_default;

/// What middleware can wait for, so that it costs nothing at the start of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Wait {
    /// One of its slash commands is used.
    Command,
    /// The model begins its first reply.
    Reply,
}

messages! {
    /// The JSON given to [`export!`](crate::export!).
    pub struct Manifest {
        /// Up to 64 lower-case letters, digits, `-` and `_`; the `id` of each offer is spelt likewise. An installed
        /// plugin replaces a bundled one of the same name.
        pub name: String,
        /// A semantic version, such as `1.2.0`.
        pub version: String,
        /// One line for lists.
        pub description: String,
        /// An SPDX licence expression.
        pub license: String,
        /// The interfaces that it implements, such as `provider/1`. A newer revision may stand beside one that the host
        /// knows.
        pub interfaces: Vec<String>,
        /// What it needs from the host and the machine.
        pub needs: Needs,
        /// The settings and secrets that it reads.
        pub settings: Vec<Setting>,
        /// The providers that it offers.
        pub providers: Vec<ProviderInfo>,
        /// The `engine` values of users' provider files that it can serve.
        pub engines: Vec<String>,
        /// The extensions that it offers.
        pub extensions: Vec<ExtensionInfo>,
        /// The guards that it offers.
        pub guards: Vec<GuardInfo>,
        /// The middleware that it offers.
        #[serde(skip_serializing_if = "is_default")]
        pub middleware: Vec<MiddlewareInfo>,
        /// The subcommands that it offers.
        pub commands: Vec<Offer>,
        /// Whether it only passes on the pictures of a request, and reads none. In place of a picture's `data`, its
        /// providers and its middleware's `request` may then get a short ticket, which lasts while the picture is in
        /// the conversation. The host puts the data back in an HTTP body, in `host/save_picture` and in a changed message.
        #[serde(skip_serializing_if = "is_default")]
        pub picture_tickets: bool,
    }

    /// What a plugin asks for. The host refuses services and secrets that are not listed;
    /// hosts and folders bind a plugin that runs isolated.
    pub struct Needs {
        /// Service groups, each the part of a method's name before the slash: `http`, `process`, `model`, ...
        pub services: Vec<String>,
        /// Names of secrets, besides the secret keys of its providers.
        pub secrets: Vec<String>,
        /// What it may reach through `http`: `host`, `host:port`, `*.domain`, `*`, or `$SETTING` for the address
        /// that a setting holds.
        pub hosts: Vec<String>,
        /// Paths that it reads: absolute, or from `~` or `$WORKSPACE`.
        pub read: Vec<String>,
        /// Paths that it reads and writes.
        pub write: Vec<String>,
        /// Whether its middleware sees the conversation, as it does at every point but `start`, `slash` and `status`.
        #[serde(skip_serializing_if = "is_default")]
        pub conversation: bool,
    }

    /// A value that the user can give in the environment, the configuration or the secret store.
    pub struct Setting {
        /// Its name, such as `OPENAI_HOST`.
        pub name: String,
        /// What to enter.
        pub description: String,
        /// Whether it is kept in the secret store, and out of logs and child processes.
        pub secret: bool,
        /// Whether nothing works without it.
        pub required: bool,
        /// The value when the user gives none.
        pub default: Option<String>,
    }

    /// One provider.
    pub struct ProviderInfo {
        /// What `--provider` takes.
        pub id: String,
        /// Its name in menus.
        pub display_name: String,
        /// One line for menus.
        pub description: String,
        /// The model to suggest.
        pub default_model: String,
        /// The mode that its sessions start in if the user has set none, such as `approve`. It can only be stricter.
        pub default_mode: String,
        /// For models that need a short prompt: of the extensions that are on by default, only these start.
        pub default_extensions: Option<Vec<String>>,
        /// If it needs neither key nor server, what the first run offers it with, such as the size of a download.
        pub first_run: String,
        /// A caution, shown when a conversation with it begins.
        pub notice: String,
        /// Its settings and secrets, the ones to ask for first.
        pub keys: Vec<Setting>,
        /// Whether it answers `provider/login` itself. With an `oauth` client in its `config` it need not: the host
        /// signs users in.
        #[serde(skip_serializing_if = "is_default")]
        pub signs_in: bool,
        /// Passed back as the [`config`](crate::Open::config) of `open`, so that one implementation can serve many ids.
        /// It may be 32 levels deep.
        pub config: Value,
    }

    /// One extension.
    pub struct ExtensionInfo {
        /// What `--with-builtin` takes, and the prefix of its tools.
        pub id: String,
        /// Its name in menus.
        pub display_name: String,
        /// One line for menus.
        pub description: String,
        /// Whether it is on when the configuration does not mention it.
        pub default_enabled: bool,
        /// Whether the model sees `tool` rather than `id__tool`. Only a trusted plugin gets this.
        pub unprefixed: bool,
        /// Whether it works on the session itself, and so stays with the agent when tools run in a container.
        /// Only a trusted plugin gets this.
        pub stays_with_agent: bool,
        /// Older tool names, each with the tools that now do its work. Calls to them go through `tools/resolve`.
        pub aliases: BTreeMap<String, Vec<String>>,
        /// Tools that it no longer has, each with those that replace it. A ban on one stops the run, unless those are
        /// banned too.
        #[serde(skip_serializing_if = "is_default")]
        pub removed: BTreeMap<String, Vec<String>>,
        /// Its tools, if they never change and it offers nothing else. The library is then not loaded until one is called.
        #[serde(skip_serializing_if = "is_default")]
        pub tools: Vec<ToolInfo>,
    }

    /// One guard.
    pub struct GuardInfo {
        /// Its name.
        pub id: String,
        /// One line for lists and help.
        pub description: String,
        /// What switches it on. With nothing here it is always on; while it is off, its library is not loaded.
        #[serde(skip_serializing_if = "is_default")]
        pub when: Switches,
        /// Whether it keeps the [audit trail](crate::audit). It is then on while a trail is asked for, and gets
        /// `guard/record`, `session_end` and nothing else. This counts only in a plugin that comes with the program,
        /// which no other can then replace.
        #[serde(skip_serializing_if = "is_default")]
        pub keeps_audit: bool,
    }

    /// One middleware.
    pub struct MiddlewareInfo {
        /// Its name.
        pub id: String,
        /// One line for lists and help.
        pub description: String,
        /// Where it takes part. It is not called anywhere else.
        pub points: Vec<Point>,
        /// Its place between the user and the model, 0 by default: the higher, the nearer to the model. Equals go by
        /// their ids.
        pub order: i32,
        /// Whether its failure stops the turn. Otherwise that goes on without its change, with a warning.
        pub required: bool,
        /// For `reply`: whether text is shown as it arrives, before this has seen it. Otherwise an answer appears when
        /// it is whole. Thinking always streams.
        pub streams: bool,
        /// With `streams`: marks such as `<tool_call>`, from which text is held back all the same. A mark that starts
        /// with `^` counts only at the start of a reply.
        pub holds_from: Vec<String>,
        /// What switches it on, as a session starts. With nothing here it is always on; while it is off, its library is
        /// not loaded.
        pub when: Switches,
        /// `command`: its other points are not called until one of its commands is used. `reply`: it is not called, or
        /// loaded, until the model first replies.
        pub waits_for: Option<Wait>,
        /// For `slash`: its commands.
        pub commands: Vec<SlashInfo>,
    }

    /// One slash command.
    pub struct SlashInfo {
        /// Its name, without the slash.
        pub name: String,
        /// What may follow it, such as `[DAYS]`.
        pub usage: String,
        /// One line for help.
        pub description: String,
    }

    /// Conditions, of which one is enough.
    pub struct Switches {
        /// One of these settings has a value other than `false`, `0`, `no` or `off`.
        pub settings: Vec<String>,
        /// One of these files is in the user's configuration folder, or in another agent's that the brand reads.
        pub config_files: Vec<String>,
        /// One of the bundles that `host/bundles` lists has hooks.
        pub hooks: bool,
    }

    /// One subcommand.
    pub struct Offer {
        /// Its name.
        pub id: String,
        /// One line for lists and help.
        pub description: String,
    }
}

impl Manifest {
    /// The ids that it offers, each after its kind: `provider`, `extension`, `guard`, `middleware` or `command`.
    pub fn offers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let providers = self.providers.iter().map(|offer| ("provider", offer.id.as_str()));
        let extensions = self.extensions.iter().map(|offer| ("extension", offer.id.as_str()));
        let guards = self.guards.iter().map(|offer| ("guard", offer.id.as_str()));
        let commands = self.commands.iter().map(|offer| ("command", offer.id.as_str()));
        let middleware = self.middleware.iter().map(|offer| ("middleware", offer.id.as_str()));
        providers.chain(extensions).chain(guards).chain(middleware).chain(commands)
    }

    /// Whether it reads what is said in sessions that it does not serve as their provider: as middleware, as a guard,
    /// or through the `sessions` services.
    pub fn sees_conversation(&self) -> bool {
        self.needs.conversation || !self.guards.is_empty() || self.needs.services.iter().any(|name| name == "sessions")
    }
}

/// Whether one of [`Needs::hosts`], other than a `$SETTING`, covers a host, given in lower case, and port.
pub fn covers(pattern: &str, host: &str, port: u16) -> bool {
    let with_port = pattern.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (wanted, wanted_port) = with_port.unwrap_or((pattern, port));
    let wanted = wanted.to_ascii_lowercase();
    let host_fits = match wanted.strip_prefix('*') {
        Some("") => true,
        Some(domain) => domain.starts_with('.') && host.ends_with(domain) && host.parse::<Ipv4Addr>().is_err(),
        None => wanted == host,
    };
    host_fits && wanted_port == port
}
