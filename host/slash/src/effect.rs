//! What a command leaves for the front end to do.

use brant_automation::recipe::Recipe;
use brant_sdk::Error;
use brant_sdk::chat::Message;
use serde::Serialize;

pub enum Effect {
    /// Tell the user this.
    Say(String),
    /// Show the user these labels and values.
    Table(Vec<(String, String)>),
    /// Tell the user `notice`, unless it is empty, and send `message` to the model.
    Send { notice: String, message: Message },
    /// Perform the recipe, with this message.
    Recipe(Box<Recipe>, Message),
    /// Run one of the front end's own commands, with the rest of the line.
    FrontEnd(FrontEndCommand, String),
}

/// A command that the terminal and the app each carry out in their own way.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FrontEndCommand {
    Help,
    Exit,
    New,
    Resume,
    Copy,
    Effort,
    Diff,
    Rewind,
    Model,
    Edit,
    Doctor,
    Theme,
    Fold,
}

impl FrontEndCommand {
    pub(crate) fn needs_terminal(self) -> bool {
        matches!(self, Self::Exit | Self::Edit | Self::Doctor | Self::Fold)
    }
}

impl Effect {
    /// The rows of a [`Table`](Self::Table) as aligned lines.
    pub fn lines(rows: &[(String, String)]) -> String {
        let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or_default();
        let lines: Vec<_> = rows.iter().map(|(label, value)| format!("{label:width$}  {value}")).collect();
        lines.join("\n")
    }
}

/// The error for a command whose arguments do not fit its `usage`.
pub(crate) fn misuse(name: &str, usage: &str) -> Error {
    Error::invalid(format_args!("use {name} {usage}"))
}
