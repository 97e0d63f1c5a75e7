//! Streamable HTTP, for clients that hold the token.

use std::net::TcpListener;
use std::sync::Arc;

use brant_base::Cancel;
use brant_base::http::listen::{Token, listen, plain, with};
use brant_sdk::Result;
use http_body_util::BodyExt;
use hyper::StatusCode;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Server;

impl Server {
    /// Serves whoever sends `token` as a bearer token and is not a web page, until cancelled.
    pub fn over_http(&self, listener: TcpListener, token: &str, cancel: &Cancel) -> Result<()> {
        let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
        match listener.local_addr()?.ip() {
            address if address.is_loopback() => config.allowed_hosts.push(address.to_string()),
            // We cannot know the names by which other machines call this one.
            _ => config.allowed_hosts.clear(),
        }
        let handler = self.handler.clone();
        let service =
            StreamableHttpService::new(move || Ok(handler.clone()), Arc::<LocalSessionManager>::default(), config);
        let expected = Token::new(token);
        let answer = move |request, _| {
            let service = service.clone();
            async move {
                if Token::of_bearer(&request) == Some(expected) {
                    return service.handle(request).await.map(BodyExt::boxed_unsync);
                }
                with(plain(StatusCode::UNAUTHORIZED, "A bearer token is required.\n"), "www-authenticate", "Bearer")
            }
        };
        listener.set_nonblocking(true)?;
        cancel.wait(async { match listen(tokio::net::TcpListener::from_std(listener)?, None, answer).await {} })?
    }
}
