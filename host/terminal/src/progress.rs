//! A plugin's progress, as one line.

use brant_sdk::service::Progress;

const CELLS: usize = 20;

/// The message, then a bar if the end is known.
pub fn describe(progress: &Progress) -> String {
    let (Some(done), Some(total @ 1..)) = (progress.done, progress.total) else { return progress.message.clone() };
    let percent = (done.saturating_mul(100) / total).min(100) as usize;
    let filled = percent * CELLS / 100;
    format!("{} {}{} {percent}%", progress.message, "━".repeat(filled), "─".repeat(CELLS - filled))
}
