//! ACP over the network: accepting connections, and routing their requests.

mod access;
mod http;
pub mod tls;
mod websocket;

use std::sync::Arc;
use std::time::Duration;

use brant_base::Cancel;
use brant_base::http::listen::{ConnectionSlot, Request, Response, listen, plain, with};
use brant_sdk::Result;
use hyper::{Method, StatusCode, header};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

pub use self::access::AccessCheck;
use crate::Server;

/// How often a quiet connection gets a sign of life.
const HEARTBEAT: Duration = Duration::from_secs(30);

pub struct Site {
    server: Arc<Server>,
    access: AccessCheck,
    tls: Option<TlsAcceptor>,
    connections: http::Connections,
}

impl Site {
    pub fn new(server: Arc<Server>, access: AccessCheck, tls: Option<TlsAcceptor>) -> Arc<Self> {
        Arc::new(Self { server, access, tls, connections: http::Connections::default() })
    }

    /// Serves until cancelled.
    pub fn serve(self: Arc<Self>, listener: std::net::TcpListener, cancel: &Cancel) -> Result<()> {
        listener.set_nonblocking(true)?;
        let site = self.clone();
        let answer = move |request, slot| {
            let site = site.clone();
            async move { site.answer(request, slot).await }
        };
        let sweep = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                self.connections.sweep();
            }
        };
        let serve = async {
            let listener = TcpListener::from_std(listener)?;
            tokio::select! {
                never = listen(listener, self.tls.clone(), answer) => match never {},
                ended = sweep => ended,
            }
        };
        cancel.wait(serve).unwrap_or(Ok(()))
    }

    async fn answer(&self, request: Request, slot: ConnectionSlot) -> Response {
        if let Err(reason) = self.access.check_source(&request) {
            return plain(StatusCode::FORBIDDEN, reason);
        }
        let origin = request.headers().get(header::ORIGIN).cloned();
        let mut response = match (request.uri().path(), request.method()) {
            ("/health" | "/status", _) => plain(StatusCode::OK, "ok"),
            ("/acp", &Method::OPTIONS) => plain(StatusCode::NO_CONTENT, ""),
            ("/acp", _) if !self.access.has_secret(&request) => {
                let refusal = plain(StatusCode::UNAUTHORIZED, "Send the secret in X-Secret-Key.");
                with(refusal, "www-authenticate", "Bearer")
            }
            ("/acp", &Method::GET) if request.headers().contains_key(header::UPGRADE) => {
                websocket::accept(&self.server, request, slot)
            }
            ("/acp", _) => self.connections.answer(&self.server, request).await,
            _ => plain(StatusCode::NOT_FOUND, "The protocol is at /acp."),
        };
        if let Some(origin) = origin {
            response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            response = CORS.into_iter().fold(response, |response, (name, value)| with(response, name, value));
        }
        response
    }
}

/// What a page of an allowed origin is told.
const CORS: [(&str, &str); 4] = [
    ("access-control-allow-methods", "GET, POST, DELETE"),
    ("access-control-allow-headers", "authorization, content-type, x-secret-key, acp-connection-id, acp-session-id"),
    ("access-control-expose-headers", "acp-connection-id"),
    ("vary", "origin"),
];
