//! The one HTTP server: for ACP, for serving an extension, and for the end of a sign-in.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::{Bytes, Incoming};
use hyper::header::HeaderValue;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_rustls::TlsAcceptor;

/// Limit: connections to the server. Past it: refused, with status 503.
pub const MAX_CONNECTIONS: usize = 1024;
/// How long a handshake or a request's headers may take.
const HANDSHAKE_TIME: Duration = Duration::from_secs(30);

pub type Request = hyper::Request<Incoming>;
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;
/// A connection's place among the [`MAX_CONNECTIONS`]. Whoever takes the connection over holds on to it.
pub type ConnectionSlot = Arc<OwnedSemaphorePermit>;

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// Answers requests until it is dropped. A connection that is open by then is served to its end.
pub async fn listen<F: Future<Output = Response> + Send + 'static>(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    answer: impl Fn(Request, ConnectionSlot) -> F + Clone + Send + 'static,
) -> Infallible {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let slot = slots.clone().try_acquire_owned().ok().map(Arc::new);
                tokio::spawn(serve_connection(stream, tls.clone(), slot, answer.clone()));
            }
            // Most likely we are out of descriptors, which passes.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve_connection<F: Future<Output = Response> + Send + 'static>(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    slot: Option<ConnectionSlot>,
    answer: impl Fn(Request, ConnectionSlot) -> F + Send + 'static,
) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let socket: Box<dyn Socket> = match tls {
        Some(tls) => Box::new(tokio::time::timeout(HANDSHAKE_TIME, tls.accept(stream)).await.ok()?.ok()?),
        None => Box::new(stream),
    };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HANDSHAKE_TIME).keep_alive(slot.is_some());
    let service = hyper::service::service_fn(move |request| {
        let response = slot.clone().map(|slot| answer(request, slot));
        async move {
            Ok::<_, Infallible>(match response {
                Some(response) => response.await,
                None => plain(StatusCode::SERVICE_UNAVAILABLE, "There are too many connections."),
            })
        }
    });
    builder.serve_connection(TokioIo::new(socket), service).with_upgrades().await.ok()
}

/// What a client must know to be let in. Hashes are compared, so that the time taken says nothing about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Token([u8; 32]);

impl Token {
    pub fn new(secret: &str) -> Self {
        Self(Sha256::digest(secret).into())
    }

    /// The one in a request's `Authorization: Bearer` header.
    pub fn of_bearer(request: &Request) -> Option<Self> {
        let (scheme, token) = header(request, "authorization").split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| Self::new(token.trim()))
    }
}

pub fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(text.into()).boxed_unsync());
    *response.status_mut() = status;
    with(response, "content-type", "text/plain; charset=utf-8")
}

pub fn with(mut response: Response, name: &'static str, value: &str) -> Response {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
    response
}

/// A header's value; empty if there is none, or it is no text.
pub fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().trim()
}
