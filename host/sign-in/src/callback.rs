//! The page on loopback to which the browser returns.

use std::net::Ipv4Addr;

use brant_base::http::listen::{listen, plain, with};
use brant_sdk::{Context, Error, ErrorKind, Result};
use hyper::StatusCode;
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

pub struct Callback {
    pub uri: String,
    listener: TcpListener,
}

impl Callback {
    /// Listens on the `fixed` port; or else on that of the `earlier` address if it is free, or on any.
    pub async fn bind(fixed: Option<u16>, earlier: Option<&str>) -> Result<Self> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let earlier = earlier.and_then(|uri| Url::parse(uri).ok()?.port());
        let listener = match (fixed, bind(fixed.or(earlier).unwrap_or(0)).await) {
            (Some(port), bound) => bound.context(format_args!("cannot listen on port {port}"))?,
            (None, Ok(listener)) => listener,
            (None, Err(_)) => bind(0).await?,
        };
        Ok(Self { uri: format!("http://{}/oauth_callback", listener.local_addr()?), listener })
    }

    /// Listens for an address that a client is registered with: on its port if it names one, and else on any.
    pub async fn bind_for(redirect_uri: &str) -> Result<Self> {
        let is_here = |url: &Url| url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost"));
        let Some(mut url) = Url::parse(redirect_uri).ok().filter(is_here) else {
            return Err(Error::invalid("`redirect_uri` must start with http://127.0.0.1 or http://localhost"));
        };
        let listener = Self::bind(url.port(), None).await?.listener;
        if url.port().is_some() {
            // Servers compare the text, so not even a slash is added.
            return Ok(Self { uri: redirect_uri.into(), listener });
        }
        let _ = url.set_port(Some(listener.local_addr()?.port()));
        Ok(Self { uri: url.into(), listener })
    }

    /// Waits for the answer to `request`. Any page can send the browser here, so all else is ignored.
    pub async fn wait(self, request: &Url) -> Result<Url> {
        let (sender, mut answers) = mpsc::channel(1);
        let base = Url::parse(&self.uri).map_err(Error::other)?;
        let state = parameter(request, "state");
        let pages = listen(self.listener, None, move |request, _| {
            let mut url = base.clone();
            url.set_query(request.uri().query());
            let (status, text) = if parameter(&url, "state") == state {
                let _ = sender.try_send(url);
                (StatusCode::OK, "You can close this tab.")
            } else {
                (StatusCode::NOT_FOUND, "This is not the sign-in that is under way.")
            };
            std::future::ready(with(plain(status, text), "connection", "close"))
        });
        let url = tokio::select! {
            url = answers.recv() => url.ok_or_else(Error::cancelled)?,
            never = pages => match never {},
        };
        if let Some(error) = parameter(&url, "error_description").or(parameter(&url, "error")) {
            return Err(Error::new(ErrorKind::Auth, format_args!("it was refused: {error:.200}")));
        }
        Ok(url)
    }
}

pub(crate) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}
