//! `mcp`: one extension, served to other agents; and the subcommands for the user's own servers.

mod manage;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use brant_agent::mcp_server::Server;
use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_context::{App, Event, Frontend};
use brant_sdk::{Context, Error, Result};

use crate::{Status, out, signals};

const SHORTEST_TOKEN: usize = 16;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<manage::Command>,
    /// An installed extension to serve, such as developer or memory
    #[arg(required = true)]
    name: Option<String>,
    /// Serve HTTP on this port of loopback, or at this address, instead of standard input and output
    #[arg(long, value_name = "[IP:]PORT", value_parser = address)]
    http: Option<SocketAddr>,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        if let Some(command) = self.command {
            return command.run(app);
        }
        match signals::interruptible(|cancel| self.serve(app, cancel)) {
            (_, Some(signal)) => Ok(signal.status()),
            (outcome, None) => outcome.map(|()| Status::DONE),
        }
    }

    fn serve(&self, app: &Arc<App>, cancel: &Cancel) -> Result<()> {
        let working_dir = std::env::current_dir().context("the current folder")?;
        let extension = self.name.as_deref().unwrap_or_default();
        let server = Server::start(app, &FEATURES, extension, working_dir, Arc::new(Warnings), cancel)?;
        let Some(address) = self.http else { return server.over_stdio(|bytes| out::write(bytes), cancel) };
        let name = app.brand.variable("MCP_TOKEN");
        let token = app.secrets.get(&name)?.filter(|token| token.len() >= SHORTEST_TOKEN).ok_or_else(|| {
            Error::invalid(format_args!(
                "clients must send a bearer token: put one of at least {SHORTEST_TOKEN} characters in {name}, \
                 or run `{} secret set {name}`",
                app.brand.name
            ))
        })?;
        let listener = TcpListener::bind(address).context(format_args!("cannot listen on {address}"))?;
        if !address.ip().is_loopback() {
            out::warning("the token and all else travel unencrypted; put a TLS proxy in front");
        }
        out::line(format_args!("http://{}/mcp", listener.local_addr()?))?;
        server.over_http(listener, &token, cancel)
    }
}

fn address(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    text.parse().map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse())
}

pub(super) struct Warnings;

impl Frontend for Warnings {
    fn configure(&self, settings: &brant_config::settings::Settings) {
        out::configure_debug(settings);
    }

    fn event(&self, event: Event<'_>) {
        match event {
            Event::Warning(warning) => out::warning(warning),
            Event::Debug(line) => out::debug(line),
            _ => {}
        }
    }
}
