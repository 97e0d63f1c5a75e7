//! What every front end asks once a turn in plan mode has ended with a plan.

use brant_config::settings::{Mode, Settings};

pub const QUESTION: &str = "Carry out this plan?";
pub const DECLINE: &str = "No, go on planning";
/// What the model is told when the user accepts.
pub const ACCEPTED: &str = "I accept the plan. Carry it out.";

/// The modes in which policy lets a plan be carried out, each with the answer that chooses it.
pub fn ways_to_accept(settings: &Settings) -> Vec<(Mode, &'static str)> {
    let ways = [(Mode::AcceptEdits, "Yes, and accept its edits"), (Mode::Approve, "Yes, and ask before each call")];
    ways.into_iter().filter(|(mode, _)| settings.permit("MODE", mode.as_str()).is_ok()).collect()
}
