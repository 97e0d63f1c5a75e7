//! `acp`: the agent, for an editor.

use std::sync::Arc;

use brant_automation::schedule::Schedules;
use brant_base::Cancel;
use brant_config::settings::ExtensionConfig;
use brant_context::{App, Frontend};
use brant_sdk::Result;

use super::schedule::Unattended;
use crate::acp::{Server, stdio};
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
        self.serve(app, stdio::serve)
    }

    /// Has `transport` carry the protocol until it ends or a signal comes.
    pub fn serve(&self, app: &Arc<App>, transport: impl FnOnce(&Arc<Server>, &Cancel) -> Result<()>) -> Result<Status> {
        let names = self.with_builtin.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        let extensions = names.map(ExtensionConfig::builtin).collect();
        let (outcome, signal) = signals::interruptible(|cancel| {
            let (server, scheduling) =
                (Server::start(app, extensions, self.max_sessions.into(), cancel), cancel.child());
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
