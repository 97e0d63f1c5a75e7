//! One ACP session, in a process of its own.

use brant_sdk::adapt::list;
use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo};
use brant_sdk::{Call, Error, Result};
use serde_json::{Value, json};

use crate::connection::{Connection, Deaf};
use crate::history::Seen;
use crate::program::Program;
use crate::turn::Turn;

const VERSION: u64 = 1;
/// The model's name that leaves the choice to the agent.
const CURRENT: &str = "current";
/// What agents call the mode in which they ask before they act. In any other, the gate may never hear of a call.
const ASKING_MODES: [&str; 3] = ["approve", "read-only", "default"];

pub struct Session {
    connection: Connection,
    id: String,
    /// The answer to `session/new`, with the modes and models.
    offer: Value,
    takes_images: bool,
    model: String,
    seen: Seen,
    /// In dollars. The agent reports only the session's total.
    spent: f64,
}

/// The values that a mode or model can have, and the request that sets one.
struct Choice {
    values: Vec<String>,
    method: &'static str,
    params: Value,
    field: &'static str,
}

impl Session {
    pub fn start(call: &Call, program: &Program) -> Result<Self> {
        let (mut connection, info) = (Connection::open(call, program)?, call.info()?);
        let client = json!({"name": info.name, "title": info.display_name, "version": info.version});
        let hello = json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client});
        let agent = connection.request(call, "initialize", hello, &mut Deaf)?;
        let (name, version) = (connection.name.clone(), &agent["protocolVersion"]);
        if *version != VERSION {
            return Err(Error::other(format_args!("`{name}` speaks version {version} of ACP, not {VERSION}")));
        }
        let offer =
            connection.request(call, "session/new", json!({"cwd": program.dir, "mcpServers": []}), &mut Deaf)?;
        let id = offer["sessionId"].as_str().ok_or_else(|| Error::other(format_args!("`{name}` gave no session")))?;
        let takes_images = agent["agentCapabilities"]["promptCapabilities"]["image"] == true;
        Ok(Self {
            connection,
            id: id.into(),
            offer,
            takes_images,
            model: CURRENT.into(),
            seen: Seen::default(),
            spent: 0.0,
        })
    }

    pub fn choose_mode(&mut self, call: &Call) -> Result<()> {
        let modes = self.choice("mode", ["modes", "availableModes", "id"], "session/set_mode", "modeId");
        let asking = ASKING_MODES.into_iter().find(|mode| modes.values.iter().any(|offered| offered == mode));
        match call.setting("ACP_MODE")?.as_deref().filter(|mode| !mode.is_empty()).or(asking) {
            Some(mode) => self.choose(call, "mode", modes, mode),
            None => Ok(()),
        }
    }

    pub fn choose_model(&mut self, call: &Call, model: &str) -> Result<()> {
        self.model = model.into();
        if model == CURRENT { Ok(()) } else { self.choose(call, "model", self.model_choice(), model) }
    }

    pub fn models(&self) -> Vec<ModelInfo> {
        let names = self.model_choice().values.into_iter().filter(|name| name != CURRENT);
        [CURRENT.into()].into_iter().chain(names).map(|name| ModelInfo { name, ..ModelInfo::default() }).collect()
    }

    pub fn can_serve(&self, request: &ChatRequest) -> bool {
        self.model == request.model && self.seen.leads_to(request) && self.connection.is_ready()
    }

    pub fn prompt(&mut self, call: &Call, request: &ChatRequest, turn: &mut Turn<'_, '_>) -> Result<ChatReply> {
        let params = json!({"sessionId": self.id, "prompt": self.seen.catch_up(request, self.takes_images)});
        let result = self.connection.request(call, "session/prompt", params, turn);
        self.connection.cancel(&self.id);
        self.seen.reply = turn.text();
        call.check_cancelled()?;
        // There is no telling how much of a failed prompt the agent has kept.
        let result = result.inspect_err(|_| self.seen.is_doubtful = true).map_err(|mut error| {
            if turn.has_used_tools() {
                error.message.push_str("\nIt had already used tools, so check what it did before you go on.");
            }
            error
        })?;
        turn.reply(&result, &mut self.spent)
    }

    fn model_choice(&self) -> Choice {
        self.choice("model", ["models", "availableModels", "modelId"], "session/set_model", "modelId")
    }

    /// From the configuration option of this category, or else from the list and method that came before those.
    fn choice(&self, category: &str, [state, all, id]: [&str; 3], method: &'static str, field: &'static str) -> Choice {
        let name = |value: &Value| value.as_str().map(String::from);
        let Some(option) = list(&self.offer["configOptions"]).iter().find(|option| option["category"] == category)
        else {
            let values = list(&self.offer[state][all]).iter().filter_map(|entry| name(&entry[id])).collect();
            return Choice { values, method, params: json!({"sessionId": self.id}), field };
        };
        // An entry is a value, or a group of them.
        let entries = list(&option["options"]).iter().flat_map(|entry| list(&entry["options"]).iter().chain([entry]));
        Choice {
            values: entries.filter_map(|entry| name(&entry["value"])).collect(),
            method: "session/set_config_option",
            params: json!({"sessionId": self.id, "configId": option["id"]}),
            field: "value",
        }
    }

    fn choose(&mut self, call: &Call, what: &str, mut choice: Choice, value: &str) -> Result<()> {
        if !choice.values.iter().any(|offered| offered == value) {
            choice.values.extend((what == "model").then(|| CURRENT.into()));
            let offered = if choice.values.is_empty() { "none".into() } else { choice.values.join(", ") };
            let name = &self.connection.name;
            return Err(Error::not_found(format_args!("`{name}` has no {what} `{value}`; it offers: {offered}")));
        }
        choice.params[choice.field] = json!(value);
        self.connection.request(call, choice.method, choice.params, &mut Deaf).map(drop)
    }
}
