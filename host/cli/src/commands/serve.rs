//! `serve`: the agent, over HTTP and WebSocket.

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use brant_acp_server::network::{AccessCheck, Site, tls};
use brant_context::App;
use brant_sdk::{Context, Error, Result};

use crate::{Status, goose, out};

const SECRET: &str = "SERVER__SECRET_KEY";

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port; 0 for a free one
    #[arg(long, default_value_t = 3284)]
    port: u16,
    /// Speak HTTPS
    #[arg(long, requires = "tls_cert_path")]
    tls: bool,
    /// The certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key_path")]
    tls_cert_path: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert_path")]
    tls_key_path: Option<PathBuf>,
    /// An origin whose pages may connect, in place of those on loopback
    #[arg(long, value_name = "ORIGIN")]
    allowed_origin: Vec<String>,
    /// Ask for no secret: whoever reaches the port can run commands as you
    #[arg(long)]
    dangerously_unauthenticated: bool,
    /// For a parent that must not leave the server behind.
    #[arg(long, hide = true)]
    until_stdin_closes: bool,
    #[command(flatten)]
    sessions: super::acp::Args,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let secret = self.secret(app)?;
        let files = self.tls_cert_path.as_deref().zip(self.tls_key_path.as_deref());
        let (tls, fingerprint) = files.map(|(chain, key)| tls::load(chain, key)).transpose()?.unzip();
        let listener = TcpListener::bind((self.host.trim_matches(['[', ']']), self.port));
        let listener = listener.context(format_args!("cannot listen on {} at --port {}", self.host, self.port))?;
        let address = listener.local_addr()?;
        let access = AccessCheck::new(secret.as_deref(), &self.allowed_origin, address.ip().is_loopback())?;
        if !address.ip().is_loopback() && tls.is_none() {
            out::warning("the secret and all else travel unencrypted; use --tls, or put a TLS proxy in front");
        }
        // A session and a connection each hold a few descriptors.
        brant_system::process::allow_more_files();
        self.sessions.serve(app, |server, cancel| {
            out::line(format_args!("{}://{address}", if tls.is_some() { "https" } else { "http" }))?;
            if let Some(it) = &fingerprint {
                out::line(format_args!("{}={it}", goose::fingerprint_label(app)))?;
            }
            let serving = cancel.child();
            if self.until_stdin_closes {
                let serving = serving.clone();
                std::thread::spawn(move || {
                    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
                    serving.cancel();
                });
            }
            let outcome = Site::new(server.clone(), access, tls).serve(listener, &serving);
            server.stop();
            outcome
        })
    }

    fn secret(&self, app: &App) -> Result<Option<String>> {
        let brand = &app.brand;
        let name = app.brand.variable(SECRET);
        let secret = app.secrets.get(&name)?.map_or_else(|| goose::server_secret(app), |secret| Ok(Some(secret)))?;
        // A blank one would match a request that has none.
        match secret.filter(|secret| !secret.trim().is_empty()) {
            None if !self.dangerously_unauthenticated => Err(Error::invalid(format_args!(
                "clients must send a secret: put a long random one in {name}, or run `{} secret set {name}`",
                brand.name
            ))),
            secret => Ok(secret),
        }
    }
}
