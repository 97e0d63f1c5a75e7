//! The HTTP proxy through which tools reach the listed hosts. It goes by the name that is asked for, and opens no TLS.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brant_base::http::{NextProxy, Url, next_proxy};
use brant_base::sync::lock;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::hosts::{self, Hosts};
use crate::relay::{self, Server};

/// Limit: the head of a request to the sandbox's proxy, in bytes. Past it: refused.
const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 128;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// We write these ourselves, or they were meant for us.
const OWN_HEADERS: [&str; 7] =
    ["connection", "content-length", "host", "keep-alive", "proxy-authorization", "proxy-connection", "upgrade"];

#[derive(Debug)]
pub struct Proxy {
    pub port: u16,
    shared: Arc<Shared>,
    _server: Server,
}

#[derive(Debug)]
struct Shared {
    hosts: Hosts,
    refused: Mutex<Option<String>>,
}

/// One request. Over plain HTTP the connection ends with it, so that no second one passes unread.
struct Request {
    url: Url,
    /// None for a tunnel.
    plain: Option<Plain>,
}

struct Plain {
    method: String,
    headers: Vec<u8>,
    body_bytes: u64,
}

impl Proxy {
    pub fn start(hosts: Hosts) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        let shared = Arc::new(Shared { hosts, refused: Mutex::default() });
        let its = shared.clone();
        Ok(Self { port, shared, _server: Server::start(listener, move |client| serve(client, its.clone()))? })
    }

    /// The last host that it has refused since it was asked.
    pub fn take_refused(&self) -> Option<String> {
        lock(&self.shared.refused).take()
    }

    /// What sends programs here, but for the servers on the loopback.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let address = format!("http://127.0.0.1:{}", self.port);
        let proxies = [
            "ALL_PROXY",
            "HTTP_PROXY",
            "HTTPS_PROXY",
            "all_proxy",
            "http_proxy",
            "https_proxy",
            // These beat a proxy in a tool's own config, which would be out of reach.
            "CARGO_HTTP_PROXY",
            "PIP_PROXY",
            "npm_config_proxy",
            "npm_config_https_proxy",
        ];
        let mut variables: Vec<_> = proxies.map(|name| (name, address.clone())).into();
        variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1,::1".into())));
        variables.push(("NODE_USE_ENV_PROXY", "1".into()));
        variables
    }
}

async fn serve(client: TcpStream, shared: Arc<Shared>) -> io::Result<()> {
    let mut client = BufReader::new(client);
    let Some(Request { url, plain }) = parse(&read_head(&mut client).await?) else {
        return refuse(client, "400 Bad Request", "expected CONNECT, or an http:// address and a body's length").await;
    };
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    if !shared.hosts.allows(host, port) {
        *lock(&shared.refused) = Some(format!("{host}:{port}"));
        return refuse(client, "403 Forbidden", &format!("the sandbox does not list {host}:{port}")).await;
    }
    let next = next_proxy(&url);
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, connect(host, port, next.as_ref())).await;
    let mut server = match connected.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
        Ok(server) => server,
        Err(error) => return refuse(client, "502 Bad Gateway", &format!("cannot reach {host}:{port}: {error}")).await,
    };
    let login = next.as_ref().and_then(|next| next.authorization.as_ref());
    let login = login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();

    let Some(Plain { method, headers, body_bytes }) = plain else {
        if next.is_some() {
            server
                .write_all(format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{login}\r\n").as_bytes())
                .await?;
            // After a refusal, that proxy would take what the tool sends next for a request of its own.
            let mut answer = BufReader::with_capacity(1, &mut server);
            let head = read_head(&mut answer).await?;
            if !head.get(b"HTTP/1.1 ".len()..).is_some_and(|status| status.starts_with(b"200")) {
                return refuse(client, "502 Bad Gateway", &format!("your proxy has refused {host}:{port}")).await;
            }
        }
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
        server.write_all(client.buffer()).await?;
        return relay::join(client.into_inner(), server).await;
    };
    let authority = url.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"));
    let origin = if next.is_some() { format!("http://{authority}") } else { String::new() };
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    let head =
        format!("{method} {origin}{}{query} HTTP/1.1\r\nHost: {authority}\r\nConnection: close\r\n{login}", url.path());
    server.write_all(&[head.as_bytes(), &headers, b"\r\n"].concat()).await?;
    tokio::io::copy_buf(&mut (&mut client).take(body_bytes), &mut server).await?;
    pass_back(client, server).await
}

/// Carries the answer. If the tool leaves or sends more, the server is told that nothing else will come.
async fn pass_back(client: BufReader<TcpStream>, mut server: TcpStream) -> io::Result<()> {
    let (mut from_client, mut to_client) = client.into_inner().into_split();
    let (mut from_server, mut to_server) = server.split();
    let mut answer = pin!(tokio::io::copy(&mut from_server, &mut to_client));
    tokio::select! {
        carried = &mut answer => return carried.map(drop),
        _ = from_client.read_u8() => to_server.shutdown().await?,
    }
    answer.await.map(drop)
}

async fn read_head(from: &mut (impl AsyncBufReadExt + Unpin)) -> io::Result<Vec<u8>> {
    let mut from = from.take(MAX_HEAD_BYTES);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && from.read_until(b'\n', &mut head).await? > 0 {}
    Ok(head)
}

fn parse(head: &[u8]) -> Option<Request> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    if request.parse(head).ok()?.is_partial() {
        return None;
    }
    let method = request.method?;
    if method == "CONNECT" {
        return Some(Request { url: format!("https://{}", request.path?).parse().ok()?, plain: None });
    }
    let url = request.path?.parse().ok().filter(|url: &Url| url.scheme() == "http")?;
    let named = |name: &str| request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
    if named("transfer-encoding").is_some() {
        return None;
    }
    let mut plain = Plain { method: method.into(), headers: Vec::new(), body_bytes: 0 };
    if let Some(length) = named("content-length") {
        plain.body_bytes = str::from_utf8(length.value).ok()?.parse().ok()?;
        plain.headers.extend(format!("Content-Length: {}\r\n", plain.body_bytes).bytes());
    }
    for header in request.headers.iter().filter(|it| !OWN_HEADERS.contains(&it.name.to_ascii_lowercase().as_str())) {
        plain.headers.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
    }
    Some(Request { url, plain: Some(plain) })
}

async fn connect(host: &str, port: u16, next: Option<&NextProxy>) -> io::Result<TcpStream> {
    if let Some(next) = next {
        if !next.is_plain {
            return Err(io::Error::other("your proxy's address must start with http://"));
        }
        return TcpStream::connect(&next.address).await;
    }
    if let Some(address) = hosts::address_of(host) {
        return TcpStream::connect(SocketAddr::new(address, port)).await;
    }
    // Whoever runs a listed name's DNS could point it at this machine.
    let found = tokio::net::lookup_host(format!("{host}:{port}")).await?;
    let addresses: Vec<_> = found.filter(|address| !hosts::is_local(address.ip())).collect();
    if addresses.is_empty() {
        return Err(io::Error::other("that name leads to this machine; list its address"));
    }
    TcpStream::connect(&addresses[..]).await
}

async fn refuse(mut client: BufReader<TcpStream>, status: &str, reason: &str) -> io::Result<()> {
    let length = reason.len() + 1;
    client
        .write_all(
            format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{reason}\n").as_bytes(),
        )
        .await
}
