//! Servers on a loopback that carry connections out of the sandbox.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use brant_base::cancel::runtime;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

/// Accepting fails while the process is out of descriptors.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(50);

/// It stops, with all its connections, when it is dropped.
#[derive(Debug)]
pub struct Server(JoinHandle<()>);

impl Server {
    pub fn start<Work: Future<Output = io::Result<()>> + Send + 'static>(
        listener: std::net::TcpListener,
        serve: impl Fn(TcpStream) -> Work + Send + 'static,
    ) -> io::Result<Self> {
        let _runtime = runtime().enter();
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        Ok(Self(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                while connections.try_join_next().is_some() {}
                match listener.accept().await {
                    Ok((client, _)) => _ = connections.spawn(serve(client)),
                    Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILURE).await,
                }
            }
        })))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Joins each connection to `port` on our own loopback.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only a namespace has another loopback"))]
pub fn forward(listener: std::net::TcpListener, port: u16) -> io::Result<Server> {
    let addresses = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()].map(|it| SocketAddr::new(it, port));
    Server::start(listener, move |client| async move { join(client, TcpStream::connect(&addresses[..]).await?).await })
}

pub async fn join(mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
