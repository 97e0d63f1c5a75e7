//! ACP over the network: accepting connections, and routing their requests.

mod door;
mod http;
pub mod tls;
mod websocket;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use brant_base::Cancel;
use brant_sdk::Result;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_rustls::TlsAcceptor;

pub use self::door::Door;
use crate::acp::Server;

const MAX_CONNECTIONS: usize = 1024;
/// How long a handshake may take, and how often a quiet connection gets a sign of life.
const PATIENCE: Duration = Duration::from_secs(30);

type Request = hyper::Request<Incoming>;
type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;
/// A connection's place among the [`MAX_CONNECTIONS`].
type Seat = Arc<OwnedSemaphorePermit>;

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

pub struct Site {
    server: Arc<Server>,
    door: Door,
    tls: Option<TlsAcceptor>,
    connections: http::Connections,
}

impl Site {
    pub fn new(server: Arc<Server>, door: Door, tls: Option<TlsAcceptor>) -> Arc<Self> {
        Arc::new(Self { server, door, tls, connections: http::Connections::default() })
    }

    /// Serves until cancelled.
    pub fn serve(self: Arc<Self>, listener: std::net::TcpListener, cancel: &Cancel) -> Result<()> {
        listener.set_nonblocking(true)?;
        let accept = async {
            let (listener, seats) = (TcpListener::from_std(listener)?, Arc::new(Semaphore::new(MAX_CONNECTIONS)));
            let mut sweeps = tokio::time::interval(PATIENCE);
            loop {
                tokio::select! {
                    _ = sweeps.tick() => self.connections.sweep(),
                    accepted = listener.accept() => match accepted {
                        Ok((stream, _)) => {
                            let seat = seats.clone().try_acquire_owned().ok().map(Arc::new);
                            tokio::spawn(self.clone().connection(stream, seat));
                        }
                        // Most likely we are out of descriptors, which passes.
                        Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                    }
                }
            }
        };
        cancel.wait(accept).unwrap_or(Ok(()))
    }

    async fn connection(self: Arc<Self>, stream: TcpStream, seat: Option<Seat>) -> Option<()> {
        stream.set_nodelay(true).ok()?;
        let socket: Box<dyn Socket> = match &self.tls {
            Some(tls) => Box::new(tokio::time::timeout(PATIENCE, tls.accept(stream)).await.ok()?.ok()?),
            None => Box::new(stream),
        };
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).keep_alive(seat.is_some());
        let service = hyper::service::service_fn(move |request| {
            let (site, seat) = (self.clone(), seat.clone());
            async move { Ok::<_, Infallible>(site.answer(request, seat).await) }
        });
        builder.serve_connection(TokioIo::new(socket), service).with_upgrades().await.ok()
    }

    async fn answer(&self, request: Request, seat: Option<Seat>) -> Response {
        let Some(seat) = seat else { return plain(StatusCode::SERVICE_UNAVAILABLE, "There are too many connections.") };
        if let Err(reason) = self.door.check_source(&request) {
            return plain(StatusCode::FORBIDDEN, reason);
        }
        let origin = request.headers().get(header::ORIGIN).cloned();
        let mut response = match (request.uri().path(), request.method()) {
            ("/health" | "/status", _) => plain(StatusCode::OK, "ok"),
            ("/acp", &Method::OPTIONS) => plain(StatusCode::NO_CONTENT, ""),
            ("/acp", _) if !self.door.has_secret(&request) => {
                let refusal = plain(StatusCode::UNAUTHORIZED, "Send the secret in X-Secret-Key.");
                with(refusal, "www-authenticate", "Bearer")
            }
            ("/acp", &Method::GET) if request.headers().contains_key(header::UPGRADE) => {
                websocket::accept(&self.server, request, seat)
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

fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(text.into()).boxed_unsync());
    *response.status_mut() = status;
    with(response, "content-type", "text/plain; charset=utf-8")
}

fn with(mut response: Response, name: &'static str, value: &str) -> Response {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
    response
}

/// A header's value; empty if there is none, or it is no text.
fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().trim()
}
