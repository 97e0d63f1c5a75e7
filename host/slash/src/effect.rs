//! What a command leaves for the front end to do.

use brant_automation::recipe::Recipe;
use brant_sdk::chat::Message;

pub enum Effect {
    /// Tell the user this.
    Say(String),
    /// Show the user these labels and values.
    Table(Vec<(String, String)>),
    /// Tell the user `notice`, unless it is empty, and send `message` to the model.
    Send { notice: String, message: Message },
    /// Perform the recipe, with this message.
    Recipe(Box<Recipe>, Message),
    /// Run one of the terminal's own commands, with the rest of the line.
    Terminal(TerminalCommand, String),
}

/// A command that only the terminal has. `run` has flags for these, and an ACP client its own controls.
#[derive(Clone, Copy)]
pub enum TerminalCommand {
    Help,
    Exit,
    New,
    Resume,
    Copy,
    Effort,
    Diff,
    Rewind,
    Model,
    Mode,
    Edit,
    Builtin,
    Extension,
    Prompts,
    Prompt,
    Recipe,
    Reload,
    Doctor,
    Theme,
    Fold,
}

impl Effect {
    /// The rows of a [`Table`](Self::Table) as aligned lines.
    pub fn lines(rows: &[(String, String)]) -> String {
        let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or_default();
        let lines: Vec<_> = rows.iter().map(|(label, value)| format!("{label:width$}  {value}")).collect();
        lines.join("\n")
    }
}
