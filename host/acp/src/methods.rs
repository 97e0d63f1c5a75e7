//! The methods of ACP itself.

use std::sync::Arc;

use agent_client_protocol_schema::ProtocolVersion;
use brant_agent::Options;
use brant_config::settings::{ExtensionConfig, Settings};
use brant_sdk::path::RealPath;
use brant_sdk::{Error, ErrorKind, Result};
use brant_store::session::{Filter, Kind};
use serde_json::{Value, json};

use crate::changes::Topic;
use crate::client::Abilities;
use crate::live::Live;
use crate::load::load;
use crate::request::Request;
use crate::schema::{self, McpServer};
use crate::{Server, custom_methods, set_options, turn, value};

const PAGE: u32 = 100;

pub fn answer(server: &Arc<Server>, request: &Request) -> Result<Value> {
    match request.method.as_str() {
        "authenticate" => authenticate(server),
        "session/new" => new(server, request),
        "session/load" => load(server, request, &servers(request)?, true),
        "session/resume" => load(server, request, &servers(request)?, false),
        "session/list" => list(server, request),
        "session/close" => close(server, request, false),
        "session/delete" => close(server, request, true),
        "session/prompt" => turn::prompt(server, request),
        "session/set_mode" => set_options::set(server, request, "mode", request.text("modeId")?),
        "session/set_config_option" => {
            set_options::set(server, request, request.text("configId")?, request.text("value")?)
        }
        _ => custom_methods::answer(server, request),
    }
}

/// Metadata of `initialize`, under `clientCapabilities`: Any object, even `{}`, asks for the notifications.
/// `changes: true` also asks for `_agent/changed`.
pub fn initialize(server: &Server, request: &Request) -> Result<Value> {
    let theirs = &request.params["clientCapabilities"];
    request.get::<ProtocolVersion>("protocolVersion")?;
    request.client.abilities.get_or_init(|| Abilities {
        reads_buffers: theirs["fs"]["readTextFile"] == true,
        writes_buffers: theirs["fs"]["writeTextFile"] == true,
        has_forms: theirs["elicitation"]["form"].is_object(),
        has_notices: theirs["session"]["notices"].is_object(),
        wants_more: theirs["_meta"]["agent"].is_object(),
    });
    if theirs["_meta"]["agent"]["changes"] == true {
        server.changes.listen(&request.client);
    }
    let sessions = schema::SessionCapabilities::new()
        .list(schema::SessionListCapabilities::new())
        .delete(schema::SessionDeleteCapabilities::new())
        .resume(schema::SessionResumeCapabilities::new())
        .close(schema::SessionCloseCapabilities::new());
    let ours = schema::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(schema::PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(schema::McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    let brand = &server.app.brand;
    let set_up = schema::AuthMethodAgent::new("configure", "Set up a provider").description(how_to_set_up(server));
    let reply = schema::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(ours)
        .auth_methods(vec![schema::AuthMethod::Agent(set_up)])
        .agent_info(schema::Implementation::new(&brand.name, &brand.version).title(brand.display_name.clone()));
    Ok(value(reply))
}

fn how_to_set_up(server: &Server) -> String {
    let command = &server.app.brand.name;
    format!("Run `{command} configure` in a terminal, or `{command} login` to sign in, then try again")
}

fn authenticate(server: &Server) -> Result<Value> {
    server.app.secrets.refresh();
    has_provider(server, ".".as_ref()).map(|()| Value::Null)
}

fn has_provider(server: &Server, folder: &std::path::Path) -> Result<()> {
    let missing = || {
        Error::new(
            ErrorKind::Auth,
            format!("No provider is set up. Run `{} configure` in a terminal, then try again", server.app.brand.name),
        )
    };
    Settings::load(&server.app, folder)?.provider().map(drop).ok_or_else(missing)
}

fn new(server: &Arc<Server>, request: &Request) -> Result<Value> {
    let folder = request.folder("cwd")?;
    let recipe = custom_methods::recipes::for_session(server, &request.params["_meta"]["agent"], &folder)?;
    let ours = recipe.as_ref().map(|recipe| json!({"prompt": recipe.prompt, "activities": recipe.activities}));
    let options = Options { working_dir: Some(folder.clone()), kind: Kind::Acp, ..Options::default() };
    let live = Live::open(server, options, &servers(request)?, recipe);
    let live = live.map_err(|error| match error.kind {
        ErrorKind::NotFound => has_provider(server, &folder).err().unwrap_or(error),
        _ => error,
    })?;
    let claim = server.sessions.claim(&live.id);
    claim.insert(&live);
    live.welcome(server, request, false, json!({"sessionId": live.id, "_meta": {"agent": ours}}))?;
    set_options::list_models(server, &live);
    set_options::list_prompts(server, &live);
    Ok(Value::Null)
}

fn close(server: &Server, request: &Request, for_good: bool) -> Result<Value> {
    let id = request.text("sessionId")?;
    let claim = server.sessions.claim(id);
    let live = claim.remove();
    server.cancel_turn(id);
    if let Some(live) = live {
        live.close();
        let mut stage = live.audience.stage();
        stage.remove(&request.client);
        stage.announce_closed();
    }
    if for_good {
        // Closing has removed one in which nothing was said.
        let sessions = brant_store::removal::with_descendants(server.app.sessions()?, vec![id.into()])?;
        let mut removal = brant_store::removal::remove(server.app.sessions()?, &server.app.paths, sessions)?;
        removal.failures.extend(server.console.forget_typed(&server.app, &removal.messages).err());
        server.changes.announce(Topic::Chats);
        removal.failures.pop().map_or(Ok(()), Err)?;
    }
    Ok(Value::Null)
}

/// Metadata of `session/list`: `withoutScheduled: true` leaves out the runs of schedules.
fn list(server: &Server, request: &Request) -> Result<Value> {
    let folder: Option<String> = request.get("cwd")?;
    let cursor: Option<String> = request.get("cursor")?;
    let start: u32 =
        cursor.map_or(Ok(0), |it| it.parse()).map_err(|_| Error::invalid("the cursor is not one of ours"))?;
    let folder = folder.map(|folder| std::path::Path::new(&folder).real_path().unwrap_or_else(|_| folder.into()));
    let working_dir = folder.as_ref().map(|it| it.display().to_string());
    let end = start.saturating_add(PAGE);
    let mut kinds = Vec::from(Kind::LISTED);
    if request.asks("withoutScheduled") {
        kinds.retain(|kind| *kind != Kind::Scheduled);
    }
    let filter = Filter { kinds, working_dir, limit: end.checked_add(1), ..Filter::default() };
    let all = server.app.sessions()?.list(&filter)?;
    let page = all.iter().take(end as usize).skip(start as usize);
    let page = page.filter(|it| {
        (it.message_count > 0 || it.has_notes) && folder.as_ref().is_none_or(|folder| it.working_dir == *folder)
    });
    let next = (all.len() > end as usize).then(|| end.to_string());
    let page = page.map(|session| custom_methods::sessions::describe(server, session, None));
    Ok(value(schema::ListSessionsResponse::new(page.collect()).next_cursor(next)))
}

/// The client's MCP servers, as entries of a config.
fn servers(request: &Request) -> Result<Vec<ExtensionConfig>> {
    let entry = |server| match server {
        McpServer::Stdio(it) => {
            let envs = Value::from_iter(it.env.into_iter().map(|it| (it.name, it.value)));
            Ok(json!({"name": it.name, "cmd": it.command, "args": it.args, "envs": envs}))
        }
        McpServer::Http(it) => {
            let headers = Value::from_iter(it.headers.into_iter().map(|it| (it.name, it.value)));
            Ok(json!({"name": it.name, "uri": it.url, "headers": headers}))
        }
        _ => Err(Error::invalid("an MCP server must be a command or use streamable HTTP")),
    };
    let servers = request.get::<Option<Vec<McpServer>>>("mcpServers")?.into_iter().flatten();
    servers.map(|server| crate::request::read("mcpServers", &entry(server)?)).collect()
}
