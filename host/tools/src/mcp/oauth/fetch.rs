//! rmcp's OAuth requests, through our HTTP client with its proxies and authorities.

use brant_base::http::{Http, explain, is_loopback, shown};
use brant_sdk::{Error, Result};
use reqwest::{Request, Url};
use rmcp::transport::auth::{OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};

use crate::mcp::target::Remote;

/// Limit: an answer during the sign-in to an MCP server, in bytes. Past it: the sign-in fails.
const MAX_BODY_BYTES: usize = 1 << 20;

pub struct Fetcher {
    http: Http,
    server: Url,
    /// The server's own client, which may go through a socket.
    server_client: reqwest::Client,
}

impl Fetcher {
    pub fn new(http: Http, remote: &Remote) -> Self {
        Self { http, server: remote.url.clone(), server_client: remote.client.clone() }
    }
}

impl OAuthHttpClient for Fetcher {
    fn execute(&self, OAuthHttpRequest { request, timeout, .. }: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = Request::try_from(request)?;
            *request.timeout_mut() = timeout;
            check_safe(request.url(), &self.server)?;
            // Either client follows redirects only within an origin.
            let is_server = request.url().origin() == self.server.origin();
            let client = if is_server { &self.server_client } else { self.http.client()? };
            let mut response = self.http.execute(client, request).await?;
            let mut whole = hyper::Response::new(Vec::new());
            *whole.status_mut() = response.status();
            *whole.headers_mut() = response.headers().clone();
            while let Some(chunk) = response.chunk().await.map_err(|error| explain(&error))? {
                whole.body_mut().extend(chunk);
                if whole.body().len() > MAX_BODY_BYTES {
                    return Err("the answer is larger than 1 MB".into());
                }
            }
            Ok(whole)
        })
    }
}

/// Refuses an address that `server` named, if it is unencrypted or leads into a network that the server is not in.
pub fn check_safe(url: &Url, server: &Url) -> Result<()> {
    let is_private = url.scheme() == "https" || (is_loopback(url) && is_loopback(server));
    if url.origin() == server.origin() || (is_private && OAuthAddressPolicy::new(server).allows_url(url)) {
        return Ok(());
    }
    Err(Error::denied(format_args!("the server sent us to {}, which is not https or is a local address", shown(url))))
}
