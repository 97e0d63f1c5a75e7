//! Streamable HTTP, for clients that hold the token.

use std::net::TcpListener;
use std::sync::Arc;

use brant_base::Cancel;
use brant_base::http::listen::listen;
use brant_sdk::Result;
use http_body_util::BodyExt;
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use hyper::{Response, StatusCode};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};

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
        // Hashes are compared, so that the time taken says nothing about the token.
        let expected = Sha256::digest(token);
        let answer = move |request: hyper::Request<_>| {
            let header = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
            let is_known = header.is_some_and(|(scheme, token)| {
                scheme.eq_ignore_ascii_case("bearer") && Sha256::digest(token.trim()) == expected
            });
            let service = service.clone();
            async move {
                if is_known {
                    return service.handle(request).await;
                }
                let refusal = Response::builder().status(StatusCode::UNAUTHORIZED).header(WWW_AUTHENTICATE, "Bearer");
                refusal.body("A bearer token is required.\n".to_owned().boxed()).expect("the header is valid")
            }
        };
        listener.set_nonblocking(true)?;
        cancel.wait(async { match listen(tokio::net::TcpListener::from_std(listener)?, answer).await {} })?
    }
}
