//! The subcommands of `session`, which manage what is stored.

mod export;
mod import;
mod list;
mod prune;
mod remove;

use brant_context::App;
use brant_sdk::{Error, Result};
use brant_store::session::{Filter, Heading, Kind, Session, Store};

use super::selector::Selector;
use crate::terminal::can_ask;
use crate::{Status, out};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum SessionCommand {
    /// List sessions, newest first
    List(list::Args),
    /// Give a session a new name
    Rename {
        #[command(flatten)]
        selector: Selector,
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        new_name: String,
    },
    /// Delete sessions, with those of their subagents
    Remove(remove::Args),
    /// Delete old sessions, and give their space back to the disk
    Prune(prune::Args),
    /// Write a session as Markdown, JSON or YAML, without its secrets
    Export(export::Args),
    /// Add sessions from an export or from another agent's database
    Import(import::Args),
    /// Write a session and facts about this installation to a file, for a bug report
    Diagnostics(export::Diagnostics),
}

impl SessionCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        match self {
            Self::List(args) => args.run(app).map(|()| Status::DONE),
            Self::Rename { selector, new_name } => rename(app.sessions()?, &selector, new_name).map(|()| Status::DONE),
            Self::Remove(args) => args.run(app),
            Self::Prune(args) => args.run(app),
            Self::Export(args) => args.run(app),
            Self::Import(args) => args.run(app).map(|()| Status::DONE),
            Self::Diagnostics(args) => args.run(app),
        }
    }
}

fn rename(store: &Store, selector: &Selector, name: String) -> Result<()> {
    let id = choose(store, selector)?.id;
    out::line(title(&store.update(&id, |session| (session.name, session.user_set_name) = (name, true))?))
}

/// The session that the flags name, or else the one that the user picks.
fn choose(store: &Store, selector: &Selector) -> Result<Session> {
    match selector.given() {
        Some(selector) => store.find(&selector),
        None => {
            let id =
                cliclack::select("Which session?").items(&choices(store)?).filter_mode().max_rows(12).interact()?;
            store.get(&id)
        }
    }
}

/// The items of a menu of sessions: id, label and hint.
fn choices(store: &Store) -> Result<Vec<(String, String, String)>> {
    if !can_ask() {
        return Err(Error::invalid("say which session with --name or --session-id; `session list` shows them"));
    }
    let sessions = store.headings(&Filter { kinds: Kind::LISTED.into(), ..Filter::default() })?;
    if sessions.is_empty() {
        return Err(Error::not_found("there is no session yet"));
    }
    let label = |it: &Heading| format!("{} - {}", it.id, one_line(&it.name));
    Ok(sessions.iter().map(|it| (it.id.clone(), label(it), time_and_place(it))).collect())
}

fn title(session: &Session) -> String {
    one_line(&format!("{} - {}", session.id, session.name))
}

fn time_and_place(session: &Heading) -> String {
    format!("{} - {}", session.updated.strftime("%F %T UTC"), one_line(&session.working_dir))
}

fn one_line(text: &str) -> String {
    // A list may have thousands of lines, and most are plain.
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { text.into() } else { out::inert(text).replace('\n', " ") }
}
