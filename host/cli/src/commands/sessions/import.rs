//! `session import`.

use std::path::PathBuf;

use brant_context::App;
use brant_sdk::{Error, Result};
use brant_store::session::Session;

use super::{one_line, title};
use crate::out;

#[derive(clap::Args)]
pub struct Args {
    /// A JSON or YAML export, a .jsonl of Claude Code, Codex or pi, or a sessions.db, which is only read [default: the database of the agent that this replaces]
    input: Option<PathBuf>,
}

impl Args {
    pub fn run(self, app: &App) -> Result<()> {
        let is_own_history = self.input.is_none();
        let input = self
            .input
            .or_else(|| app.paths.goose_sessions())
            .ok_or_else(|| Error::invalid("name the file to import"))?;
        let (new, known): (Vec<_>, Vec<_>) = app.sessions()?.import(&input)?.into_iter().partition(|each| each.is_new);
        out::line(match new.len() {
            0 => "No new sessions to import",
            1 => "Session imported:",
            _ => "Sessions imported:",
        })?;
        for imported in new {
            out::line(title(&imported.session))?;
            if !is_own_history {
                warn_of_servers(&imported.session);
            }
        }
        if !known.is_empty() {
            out::note(format_args!("{} had been imported before.", known.len()));
        }
        Ok(())
    }
}

/// A file from someone else can name any program.
fn warn_of_servers(session: &Session) {
    for extension in session.extensions.iter().filter_map(|list| list.as_array()).flatten() {
        let Some(server) = extension["cmd"].as_str().or(extension["uri"].as_str()) else { continue };
        let args = extension["args"].as_array().into_iter().flatten().filter_map(|arg| arg.as_str());
        let line = [server].into_iter().chain(args).collect::<Vec<_>>().join(" ");
        out::note(one_line(&format!("Resuming {} will use the MCP server: {line}", session.id)));
    }
}
