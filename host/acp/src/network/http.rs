//! ACP's streamable HTTP: a client posts its messages, and reads ours from one event stream for the connection and
//! one for each session.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use brant_base::http::listen::{MAX_CONNECTIONS, Request, Response, header, plain, with};
use brant_base::sync::lock;
use http_body_util::{BodyExt, LengthLimitError, Limited, StreamBody};
use hyper::body::{Body, Bytes, Frame};
use hyper::{Method, StatusCode};
use serde_json::Value;

use super::HEARTBEAT;
use crate::{Client, Lease, MAX_MESSAGE, Server};

const CONNECTION: &str = "acp-connection-id";
const SESSION: &str = "acp-session-id";

type Refusal = (StatusCode, &'static str);

/// The clients by their ids, each with whether it has been in touch since the last sweep.
#[derive(Default)]
pub struct Connections(Mutex<HashMap<String, (Arc<Client>, bool)>>);

impl Connections {
    pub async fn answer(&self, server: &Arc<Server>, request: Request) -> Response {
        let answer = match *request.method() {
            Method::POST => self.post(server, request).await,
            Method::GET => self.get(&request),
            Method::DELETE => self.find(header(&request, CONNECTION)).map(|client| client.close()).map(|()| accepted()),
            _ => Err((StatusCode::METHOD_NOT_ALLOWED, "Use GET, POST or DELETE.")),
        };
        answer.unwrap_or_else(|(status, reason)| plain(status, reason))
    }

    /// Forgets the clients that neither read nor have posted lately.
    pub fn sweep(&self) {
        lock(&self.0).retain(|_, (client, in_touch)| {
            if !std::mem::replace(in_touch, client.is_read()) && !*in_touch {
                client.close();
            }
            !client.is_gone()
        });
    }

    fn find(&self, id: &str) -> Result<Arc<Client>, Refusal> {
        match lock(&self.0).get_mut(id).filter(|(client, _)| !client.is_gone()) {
            _ if id.is_empty() => Err((StatusCode::BAD_REQUEST, "Send the Acp-Connection-Id that `initialize` gave.")),
            None => Err((StatusCode::NOT_FOUND, "The connection has ended; send `initialize` again.")),
            Some((client, in_touch)) => {
                *in_touch = true;
                Ok(client.clone())
            }
        }
    }

    async fn post(&self, server: &Arc<Server>, request: Request) -> Result<Response, Refusal> {
        const TOO_LARGE: Refusal = (StatusCode::PAYLOAD_TOO_LARGE, "The message is too large.");
        if !header(&request, "content-type").to_lowercase().starts_with("application/json") {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send application/json."));
        } else if request.body().size_hint().lower() > MAX_MESSAGE as u64 {
            return Err(TOO_LARGE);
        }
        let id = header(&request, CONNECTION).to_owned();
        let session = header(&request, SESSION).to_owned();
        let body = Limited::new(request.into_body(), MAX_MESSAGE).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() { TOO_LARGE } else { (StatusCode::BAD_REQUEST, "The body broke off.") }
        })?;
        let message = crate::parse(&body.to_bytes()).ok().filter(Value::is_object);
        let mut message = message.ok_or((StatusCode::BAD_REQUEST, "The body must be one JSON-RPC message."))?;
        if message["method"] == "initialize" && message.get("id").is_some() {
            return self.initialize(server, message).await;
        }
        let client = self.find(&id)?;
        if let Some(params) = message["params"].as_object_mut()
            && !session.is_empty()
            && *params.entry("sessionId").or_insert(session.as_str().into()) != session
        {
            return Err((StatusCode::BAD_REQUEST, "Acp-Session-Id and `sessionId` differ."));
        }
        server.receive(&client, message);
        Ok(accepted())
    }

    /// This one request gets its reply in the body.
    async fn initialize(&self, server: &Arc<Server>, message: Value) -> Result<Response, Refusal> {
        const FULL: Refusal = (StatusCode::SERVICE_UNAVAILABLE, "There are too many connections.");
        let client = Client::new(true);
        server.receive(&client, message);
        let reply = client.lease("").ok_or(FULL)?.next().await.unwrap_or_default();
        let mut all = lock(&self.0);
        let id = format!("{:032x}", fastrand::u128(..));
        if all.len() >= MAX_CONNECTIONS {
            return Err(FULL);
        }
        // The id only tells clients apart: each request brings the secret too.
        all.insert(id.clone(), (client, true));
        Ok(with(with(plain(StatusCode::OK, reply), "content-type", "application/json"), CONNECTION, &id))
    }

    fn get(&self, request: &Request) -> Result<Response, Refusal> {
        if !header(request, "accept").contains("text/event-stream") {
            return Err((StatusCode::NOT_ACCEPTABLE, "Accept text/event-stream."));
        }
        let lease = self.find(header(request, CONNECTION))?.lease(header(request, SESSION));
        let lease = lease.ok_or((StatusCode::CONFLICT, "This stream is being read already."))?;
        let events = futures_util::stream::unfold(lease, |lease: Lease| async move {
            let event = match tokio::time::timeout(HEARTBEAT, lease.next()).await {
                Ok(message) => format!("data: {}\n\n", message?),
                Err(_) => ":\n\n".into(),
            };
            Some((Ok::<_, Infallible>(Frame::data(Bytes::from(event))), lease))
        });
        let response = Response::new(StreamBody::new(events).boxed_unsync());
        Ok(with(with(response, "content-type", "text/event-stream"), "cache-control", "no-cache"))
    }
}

fn accepted() -> Response {
    plain(StatusCode::ACCEPTED, "")
}
