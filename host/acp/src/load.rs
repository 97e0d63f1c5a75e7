//! `session/load` and `session/resume`.

use std::sync::Arc;

use brant_agent::{Options, Start};
use brant_base::sync::lock;
use brant_config::settings::ExtensionConfig;
use brant_sdk::path::RealPath;
use brant_sdk::{Error, Result};
use brant_store::session::{Selector, Session};
use serde_json::{Value, json};

use crate::audience::Audience;
use crate::changes::Topic;
use crate::live::Live;
use crate::request::Request;
use crate::sessions::Claim;
use crate::{Server, kept, set_options};

/// `lent` are the client's own MCP servers.
///
/// Metadata of `session/load`: `orRead: true` gets the history even if the session cannot be opened. The reply then has
/// an `obstacle`: its `text`, and its `kind` (`in_use`, `folder` or `error`). With `move: true` as well, `cwd` takes
/// the place of a folder that is gone.
pub fn load(server: &Arc<Server>, request: &Request, lent: &[ExtensionConfig], with_history: bool) -> Result<Value> {
    let id = request.text("sessionId")?;
    let claim = server.sessions.claim(id);
    let store = server.app.sessions()?;
    let mut session = store.get(id)?;
    check_same_folder(&session, request)?;
    if request.asks("orRead") && !session.working_dir.is_dir() && !server.is_running(id) {
        if !request.asks("move") {
            let text = format!("Its folder, {}, is gone.", session.working_dir.display());
            return read(server, request, &session, "folder", text);
        }
        let folder = request.folder("cwd")?.real_path()?;
        claim.close();
        let _unused_elsewhere = store.lock(id)?;
        store.relocate(id, &folder)?;
        session.working_dir = folder;
        server.changes.announce(Topic::Chats);
    }
    let live = match open(server, request, &claim, &session, lent) {
        Ok(live) => live,
        Err(_) if request.asks("orRead") && store.lock(id).is_err() => {
            let text = "It is in use in a terminal, by a schedule or in another window.".into();
            return read(server, request, &session, "in_use", text);
        }
        Err(error) if request.asks("orRead") => {
            return read(server, request, &session, "error", server.told(error).message);
        }
        Err(error) => return Err(error),
    };
    live.welcome(server, request, with_history, json!({}))?;
    set_options::list_models(server, &live);
    set_options::list_prompts(server, &live);
    Ok(Value::Null)
}

fn open(
    server: &Server,
    request: &Request,
    claim: &Claim<'_>,
    session: &Session,
    lent: &[ExtensionConfig],
) -> Result<Arc<Live>> {
    if let Ok(live) = server.sessions.get(&session.id) {
        lock(&live.lent).extend_from_slice(lent);
        return Ok(live);
    }
    let mut options = Options { start: Start::Resume(Selector::Id(session.id.clone())), ..Options::default() };
    options.flags.extend(kept::mode(&server.app, session).map(|mode| ("MODE".into(), mode.as_str().into())));
    // The session's own folder counts, unless it is gone.
    options.working_dir =
        Some(if session.working_dir.is_dir() { session.working_dir.clone() } else { request.folder("cwd")? });
    Live::open(server, options, lent, None).inspect(|live| claim.insert(live))
}

/// Gives the history of a session that cannot be opened, and says why it cannot.
fn read(server: &Server, request: &Request, session: &Session, kind: &str, text: String) -> Result<Value> {
    let recap = server.app.sessions()?.recap(&session.id)?;
    request.client.prepare_for_history(&session.id)?;
    let audience = Audience::new(server);
    let mut stage = audience.stage();
    stage.session_id = session.id.clone();
    stage.begin_after(&recap);
    stage.replay(request)?;
    let ours = json!({"cwd": session.working_dir, "title": session.name, "obstacle": {"kind": kind, "text": text}});
    Ok(json!({"_meta": {"agent": ours}}))
}

/// The client would show one folder while the session changed another.
fn check_same_folder(session: &Session, request: &Request) -> Result<()> {
    // Such a client is told the session's folder in the answer.
    if request.client.can().wants_more {
        return Ok(());
    }
    let own = session.working_dir.real_path().ok();
    let asked = request.folder("cwd").ok().and_then(|folder| folder.real_path().ok());
    match own.zip(asked).filter(|(own, asked)| own != asked) {
        Some((own, _)) => {
            Err(Error::invalid(format_args!("session {} works in {}; give that as `cwd`", session.id, own.display())))
        }
        None => Ok(()),
    }
}
