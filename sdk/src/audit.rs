//! The audit trail: what the host tells the guard that keeps it.
//!
//! That guard has `keeps_audit` in its manifest, and comes with the program. It is opened with a [`Setup`] as its
//! `config`, and so are its plugin's commands. It gets [`Record`]s and `session_end`, and is asked about no call.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::ErrorKind;
use crate::chat::Usage;
use crate::wire::{Empty, is_default};

messages! {
    /// Where the trail goes.
    pub struct Setup {
        /// Each gets every record. Empty if audit is off.
        pub collectors: Vec<Collector>,
        /// The room that records may take on disk.
        pub max_bytes: u64,
        /// Whether a policy demands the trail. Such a trail's records must never go to the user's own collector.
        pub is_required: bool,
    }

    /// A server that takes OpenTelemetry logs.
    pub struct Collector {
        /// Its address, without `/v1/logs`.
        pub endpoint: String,
        /// Sent with each request.
        pub headers: BTreeMap<String, String>,
        /// Whether it gets [`Record::content`].
        pub contents: bool,
    }

    /// One event of the audit trail, with its secrets masked. Only a guard with `keeps_audit` gets it. Answer only once
    /// it is stored.
    pub struct Record {
        /// `prompt`, `tool_call`, `approval`, `tool_result`, `model_request`, `model_reply`, `sign_in`, `sign_out`,
        /// `plugin_load` or `server_start`. Keep others too.
        pub event: String,
        /// Whether it has yet to happen. An error in answer then keeps it from happening.
        pub is_ahead: bool,
        /// The session's id. One that is not stored has an id here all the same.
        pub session_id: String,
        /// For a subagent, the session that started it.
        #[serde(skip_serializing_if = "is_default")]
        pub parent_session_id: String,
        /// The session's folder.
        pub working_dir: PathBuf,
        /// The id of the user who has signed in with the brand's single sign-on.
        #[serde(skip_serializing_if = "is_default")]
        pub user_id: String,
        /// That user's name or address.
        #[serde(skip_serializing_if = "is_default")]
        pub user_name: String,
        /// For the events of a tool, the call. For `server_start`, the MCP server's name, and its command or address.
        #[serde(skip_serializing_if = "is_default")]
        pub call: Option<RecordedCall>,
        /// For `tool_call`, `allow` or `deny`. For `approval`, the user's answer.
        #[serde(skip_serializing_if = "is_default")]
        pub verdict: String,
        /// For `tool_call`, who gave the verdict.
        #[serde(skip_serializing_if = "is_default")]
        pub judge: String,
        /// The rule or reason for the verdict, or for asking.
        #[serde(skip_serializing_if = "is_default")]
        pub rule: String,
        /// The provider of a model, or the provider or MCP server of a sign-in.
        #[serde(skip_serializing_if = "is_default")]
        pub provider: String,
        /// The model's name.
        #[serde(skip_serializing_if = "is_default")]
        pub model: String,
        /// For `model_reply`, what it used.
        #[serde(skip_serializing_if = "is_default")]
        pub usage: Option<Usage>,
        /// For `model_reply` and `tool_result`, how it failed.
        #[serde(skip_serializing_if = "is_default")]
        pub failure: Option<ErrorKind>,
        /// The plugin that is loaded, or that serves the tool or the model.
        #[serde(skip_serializing_if = "is_default")]
        pub plugin: Option<RecordedPlugin>,
        /// The message, arguments, result or reply. Empty unless a collector is to get contents.
        #[serde(skip_serializing_if = "is_default")]
        pub content: String,
    }

    /// A tool call, without its arguments.
    pub struct RecordedCall {
        /// The id of the model's call; empty if the call is not the model's.
        pub id: String,
        /// The extension's name.
        pub extension: String,
        /// The tool's name as the model sees it.
        pub tool: String,
        /// The shell line that it runs.
        #[serde(skip_serializing_if = "is_default")]
        pub command: String,
        /// The paths that it reads.
        #[serde(skip_serializing_if = "is_default")]
        pub reads: Vec<String>,
        /// The paths that it changes.
        #[serde(skip_serializing_if = "is_default")]
        pub writes: Vec<String>,
        /// The addresses that it contacts.
        #[serde(skip_serializing_if = "is_default")]
        pub urls: Vec<String>,
    }

    /// One build of a plugin.
    pub struct RecordedPlugin {
        /// Its name.
        pub name: String,
        /// Its version.
        pub version: String,
        /// The SHA-256 of its library, in hex.
        pub hash: String,
        /// `bundled`, `distribution`, `installed` or `path`.
        pub source: String,
    }
}

methods! {
    "guard/record": Record => Empty;
}
