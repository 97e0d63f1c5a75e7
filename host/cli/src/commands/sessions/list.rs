//! `session list`.

use brant_core::session::{Filter, Kind, goose};
use brant_core::{App, Result};

use super::{time_and_place, title};
use crate::out;

#[derive(clap::Args)]
pub struct Args {
    #[arg(short, long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Oldest first
    #[arg(long)]
    ascending: bool,
    /// Only those whose working folder's path holds this text
    #[arg(short, long = "working_dir", short_alias = 'p', alias = "working-dir", value_name = "TEXT")]
    working_dir: Option<String>,
    /// At most so many
    #[arg(short, long, value_name = "N")]
    limit: Option<u32>,
    /// Also those of subagents and the shell integration
    #[arg(short, long)]
    all: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Args {
    pub fn run(self, app: &App) -> Result<()> {
        // `.` and the like are meant as paths.
        let folder = |text: String| match text.as_str() {
            "." | ".." => std::fs::canonicalize(&text).map_or(text, |path| path.display().to_string()),
            _ => text.trim_start_matches("./").trim_end_matches('/').into(),
        };
        let sessions = app.sessions()?.list(&Filter {
            kinds: if self.all { Vec::new() } else { Kind::LISTED.into() },
            working_dir: self.working_dir.map(folder),
            oldest_first: self.ascending,
            limit: self.limit,
        })?;
        match self.format {
            Format::Json => {
                let items: Vec<_> = sessions.iter().map(|session| goose::session_json(session).to_string()).collect();
                out::line(format_args!("[{}]", items.join(",")))
            }
            Format::Text if sessions.is_empty() => out::line("No sessions found"),
            Format::Text => {
                let rows = sessions.iter().map(|session| format!("{} - {}\n", title(session), time_and_place(session)));
                out::write(format!("Available sessions:\n{}", rows.collect::<String>()))
            }
        }
    }
}
