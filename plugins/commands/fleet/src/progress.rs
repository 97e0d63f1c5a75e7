//! The progress bar, and a job's state in words.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::round::Tally;
use crate::store::{Progress, State};

/// It is drawn only on a terminal.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}  {msg}  {elapsed_precise}");
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        Self(bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn show(&self, Progress { state, tally }: &Progress) {
        self.0.update(|bar| {
            bar.set_len(tally.rows as u64);
            bar.set_pos((tally.succeeded + tally.failed) as u64);
        });
        self.0.set_message(match state {
            State::Queued => "waiting for a worker".into(),
            _ => format!("{} failed  {}", tally.failed, spending(tally)),
        });
    }

    /// Makes room for what `write` writes.
    pub fn above<T>(&self, write: impl FnOnce() -> T) -> T {
        if self.0.length().is_some() { self.0.suspend(write) } else { write() }
    }

    pub fn say(&self, message: &'static str) {
        self.0.set_message(message);
    }
}

pub fn spending(tally: &Tally) -> String {
    match tally.priced {
        0 => format!("{} tokens", tally.tokens),
        _ => format!("{} tokens, {}", tally.tokens, dollars(tally.cost_usd)),
    }
}

pub fn dollars(usd: f64) -> String {
    if usd < 1.0 { format!("${usd:.4}") } else { format!("${usd:.2}") }
}

pub fn describe(Progress { state, tally }: &Progress) -> String {
    let state = match state {
        State::Queued => "waiting for a worker",
        State::Running => "running",
        State::Finished => "finished",
        State::Capped => "stopped at its cap on cost",
        State::Cancelled => "cancelled",
        State::Interrupted => "interrupted",
    };
    let (Tally { rows, succeeded, failed, .. }, pending) = (tally, tally.pending());
    format!("{state}: {succeeded} of {rows} succeeded, {failed} failed, {pending} pending; {}", spending(tally))
}
