//! `attach`: coming back to a conversation that was started with `--detachable`.

use brant_context::App;
use brant_sdk::Result;

use crate::Status;
use crate::terminal::detach;

#[derive(clap::Args)]
pub struct Args {
    /// The session's id or name; without it you choose, if several are running
    session: Option<String>,
    /// List the conversations that are running, and whether each works, is idle or needs you
    #[arg(long, conflicts_with = "session")]
    list: bool,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        if self.list {
            return detach::list(app).map(|()| Status::DONE);
        }
        detach::attach(app, self.session.as_deref())
    }
}
