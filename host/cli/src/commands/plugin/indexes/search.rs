//! `plugin search`.

use brant_config::plugin_lock::Kind;
use brant_context::App;
use brant_index::{Hit, Trouble};
use brant_sdk::Result;

use super::manager;
use crate::commands::plugin::Format;
use crate::{Status, out};

const LONGEST_DESCRIPTION: usize = 120;

#[derive(clap::Args)]
pub struct Args {
    /// Each must be in the name or the description. With none, everything is listed
    words: Vec<String>,
    /// Fetch the catalogues even if that was done in the last ten minutes
    #[arg(long)]
    refresh: bool,
    /// How to print what is found
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut status = Status::DONE;
        let hits = manager(app).search(&self.words.join(" "), self.refresh, &mut |trouble| match trouble {
            Trouble::Stale(warning) => out::warning(warning),
            Trouble::Failed(error) => {
                out::error(error);
                status = Status::FAILED;
            }
        })?;
        match self.format {
            Format::Json => out::line(serde_json::to_string(&hits)?)?,
            Format::Text if hits.is_empty() => out::note("Nothing was found."),
            Format::Text => out::write(out::columns("", hits.into_iter().map(row)))?,
        }
        Ok(status)
    }
}

fn row(Hit { listing, index }: Hit) -> Vec<String> {
    let remark = match listing.kind {
        Kind::Bundle => "(bundle) ",
        Kind::Plugin if !listing.runs_here() => "(not for this platform) ",
        Kind::Plugin => "",
    };
    let description = remark.chars().chain(listing.description.chars().take(LONGEST_DESCRIPTION)).collect();
    vec![listing.name, listing.version, index, description]
}
