//! The flags that name a session.

use std::path::PathBuf;

use brant_store::session;

// A doc comment here would replace the help text of every command that takes these flags.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(multiple = false)]
pub struct Selector {
    /// The session's name; of several, the newest is meant
    #[arg(short, long)]
    pub name: Option<String>,
    /// The session's id, such as 20260131_2
    #[arg(long, visible_alias = "id", value_name = "ID")]
    pub session_id: Option<String>,
    /// A file that is named after the session's id, such as 20260131_2.jsonl
    #[arg(long)]
    pub path: Option<PathBuf>,
}

impl Selector {
    /// What the flags name, if any was given.
    pub fn given(&self) -> Option<session::Selector> {
        let stem = self.path.as_ref().map(|path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let id = self.session_id.clone().or(stem).map(session::Selector::Id);
        id.or_else(|| self.name.clone().map(session::Selector::Name))
    }
}
