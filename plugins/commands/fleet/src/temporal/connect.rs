//! Reaching the server.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use temporalio_client::errors::ClientConnectError;
use temporalio_client::{Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions, Url};

use super::Temporal;
use crate::args::Server;
use crate::program::Product;

const PORT: u16 = 7233;
const CONNECT_TIME: Duration = Duration::from_secs(10);

impl Temporal {
    pub fn connect(product: &Product, address: &str, server: Server) -> Result<Self> {
        let key = product.host.secret("TEMPORAL_API_KEY")?;
        let (scheme, place) = address.trim().split_once("://").unwrap_or(("", address.trim()));
        // A key goes in the clear only to an address that says `http://`.
        let is_secure = server.wants_tls() || scheme == "https" || (key.is_some() && scheme != "http");
        let fix = "the server's address must be HOST:PORT, such as localhost:7233";
        ensure!(matches!(scheme, "" | "http" | "https") && !place.contains('@'), fix);
        // An unknown scheme has no default port, so one that was given stays visible.
        let given = Url::parse(&format!("grpc://{place}")).context(fix)?;
        let place = format!("{}:{}", given.host_str().context(fix)?, given.port().unwrap_or(PORT));
        let url = Url::parse(&format!("{}://{place}", if is_secure { "https" } else { "http" })).context(fix)?;
        let options = ConnectionOptions::new(url)
            .identity(crate::runner::process_name())
            .connect_timeout(CONNECT_TIME)
            .maybe_tls_options(is_secure.then(|| tls(&server)).transpose()?)
            .maybe_api_key(key)
            .build();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let how = if is_secure { "with" } else { "without" };
        let connection = runtime.block_on(Connection::connect(options)).map_err(|error| {
            let cause = match error {
                ClientConnectError::SystemInfoCallError(status) => cause(status),
                other => cause(other),
            };
            anyhow!("cannot reach Temporal at {place} {how} TLS: {cause}")
        })?;
        let namespace = server.namespace.or(product.host.setting("FLEET_NAMESPACE")?).unwrap_or_default();
        let client = runtime.block_on(async { Client::new(connection, ClientOptions::new(namespace).build()) })?;
        Ok(Self { product: product.clone(), client, queue: server.task_queue, runtime })
    }
}

fn tls(server: &Server) -> Result<TlsOptions> {
    let read = |path: &Option<PathBuf>| {
        path.as_ref().map(|path| std::fs::read(path).with_context(|| path.display().to_string())).transpose()
    };
    let identity = |(cert, key)| ClientTlsOptions::builder().client_cert(cert).client_private_key(key).build();
    Ok(TlsOptions::builder()
        .maybe_server_root_ca_cert(read(&server.tls_ca)?)
        .maybe_domain(server.tls_server_name.clone())
        .maybe_client_tls_options(read(&server.tls_cert)?.zip(read(&server.tls_key)?).map(identity))
        .build())
}

/// The client's errors repeat each other, with all of gRPC's metadata. The innermost one says it.
fn cause(error: impl Into<anyhow::Error>) -> String {
    let error = error.into();
    let status = error.root_cause().downcast_ref::<temporalio_client::tonic::Status>();
    status.map_or_else(|| error.root_cause().to_string(), |status| status.message().into())
}

pub fn explain(error: impl Into<anyhow::Error>) -> anyhow::Error {
    anyhow!("Temporal: {}", cause(error))
}
