//! `acp`: the agent, for an editor.

use std::sync::Arc;

use brant_acp_server::{Console, Server, stdio};
use brant_automation::schedule::Schedules;
use brant_base::Cancel;
use brant_config::settings::{ExtensionConfig, Settings};
use brant_context::{App, Event, Frontend};
use brant_sdk::Result;

use super::schedule::Unattended;
use crate::{Status, out, signals};

// A doc comment here would replace the help text of `serve`.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Add installed extensions to every session, separated by commas
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    with_builtin: Vec<String>,
    /// Run the schedules meanwhile
    #[arg(long)]
    enable_scheduler: bool,
    /// How many sessions may be open at once
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..))]
    max_sessions: u16,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        self.serve(app, |server, cancel| stdio::serve(server, out::line, cancel))
    }

    /// Has `transport` carry the protocol until it ends or a signal comes.
    pub fn serve(&self, app: &Arc<App>, transport: impl FnOnce(&Arc<Server>, &Cancel) -> Result<()>) -> Result<Status> {
        let names = self.with_builtin.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        let extensions = names.map(ExtensionConfig::builtin).collect();
        let (outcome, signal) = signals::interruptible(|cancel| {
            let server = Server::start(app, Arc::new(StandardError), extensions, self.max_sessions.into(), cancel);
            let scheduling = cancel.child();
            std::thread::scope(|threads| {
                if self.enable_scheduler {
                    threads.spawn(|| run_schedules(app, &scheduling).map_err(out::warning));
                }
                let outcome = transport(&server, cancel);
                scheduling.cancel();
                outcome
            })
        });
        signal.map_or_else(|| outcome.map(|()| Status::DONE), |signal| Ok(signal.status()))
    }
}

fn run_schedules(app: &Arc<App>, cancel: &Cancel) -> Result<()> {
    Schedules::open(app)?.serve(&(Arc::new(Unattended) as Arc<dyn Frontend>), &|_, _| {}, cancel)
}

/// Where a server's own warnings go, which editors log.
struct StandardError;

impl Frontend for StandardError {
    fn configure(&self, settings: &Settings) {
        out::configure_debug(settings);
    }

    fn event(&self, event: Event<'_>) {
        match event {
            Event::Warning(text) => out::warning(text),
            Event::Debug(text) => out::debug(text),
            _ => {}
        }
    }
}

impl Console for StandardError {
    fn forget_typed(&self, app: &App, messages: &[String]) -> Result<()> {
        crate::terminal::forget_typed(app, messages)
    }
}
