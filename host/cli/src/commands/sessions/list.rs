//! `session list`.

use brant_context::App;
use brant_sdk::Result;
use brant_sdk::path::RealPath;
use brant_store::session::{Filter, Kind};

use super::{one_line, time_and_place};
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
            "." | ".." => std::path::Path::new(&text).real_path().map_or(text, |path| path.display().to_string()),
            _ => text.trim_start_matches("./").trim_end_matches('/').into(),
        };
        let filter = Filter {
            kinds: if self.all { Vec::new() } else { Kind::LISTED.into() },
            working_dir: self.working_dir.map(folder),
            oldest_first: self.ascending,
            limit: self.limit,
        };
        if let Format::Json = self.format {
            let sessions = app.sessions()?.list_for_goose(&filter)?;
            out::write("[")?;
            // In pieces, as a second copy of a long list would take as long as writing it.
            for (at, piece) in sessions.chunks(64).enumerate() {
                out::write(format!("{}{}", if at == 0 { "" } else { "," }, piece.join(",")))?;
            }
            return out::line("]");
        }
        match app.sessions()?.headings(&filter)?.as_slice() {
            [] => out::line("No sessions found").inspect(|()| {
                if app.paths.goose_sessions().is_some_and(|file| file.is_file()) {
                    out::note(format_args!("`{} session import` brings in goose's sessions.", app.brand.name));
                }
            }),
            sessions => {
                let rows =
                    sessions.iter().map(|it| format!("{} - {} - {}\n", it.id, one_line(&it.name), time_and_place(it)));
                out::write(format!("Available sessions:\n{}", rows.collect::<String>()))
            }
        }
    }
}
