//! One running command. Its output is collected all the while, so that it never stops on a full pipe.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use brant_sdk::process::{Child, Exit, STDERR, STDIN, STDOUT};
use brant_sdk::service::Progress;
use brant_sdk::{Call, Host, Result};

use super::capture::Capture;
use super::report::Report;

/// How often live output is passed on.
const TICK: Duration = Duration::from_millis(100);
/// How often a silent command is said to be alive.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// More than the pipes can hold: what comes after this much since the exit is a background process's.
const MAX_BACKLOG_BYTES: usize = 2 << 20;

/// How long a program in a terminal must be quiet to count as waiting for input: after a prompt, and otherwise.
const AFTER_PROMPT: Duration = Duration::from_millis(300);
const AFTER_LINE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// The shell has exited, or seems to wait for input in its terminal.
    Pause,
    /// The shell has exited, and nothing that it started holds its output open.
    Silence,
}

pub struct Job {
    /// The first line of its command.
    pub title: String,
    /// The folder that it was told to start in.
    pub folder: Option<PathBuf>,
    pub has_terminal: bool,
    child: Child,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    output: Capture,
    /// Set once the shell has exited and all that it wrote is in `output`.
    exit: Option<Exit>,
    over: bool,
    last_output: Option<Instant>,
    /// Collecting stopped before the output ended, as it does when the instance closes.
    was_cut_off: bool,
    has_outlasted_call: bool,
}

impl Job {
    pub fn new(child: Child, command: &str, folder: Option<PathBuf>, has_terminal: bool) -> Self {
        Self {
            title: command.trim().lines().next().unwrap_or_default().into(),
            folder,
            has_terminal,
            child,
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    /// Collects output until there can be no more, or the instance closes.
    pub fn collect(&self, host: &Host) {
        let was_cut_off = self.read_all(host).is_err();
        let mut state = self.state();
        state.over = true;
        state.was_cut_off = was_cut_off;
        self.changed.notify_all();
    }

    fn read_all(&self, host: &Host) -> Result<()> {
        let descriptors: &[u32] = if self.has_terminal { &[STDOUT] } else { &[STDOUT, STDERR] };
        let read = |until_exit| {
            let (received, bytes) = self.child.read(host, descriptors, until_exit, None)?;
            let mut state = self.state();
            state.output.push(received.descriptor, &bytes);
            if state.has_outlasted_call {
                state.output.spare_memory();
            }
            state.last_output = Some(Instant::now());
            Result::<_>::Ok((received, bytes.len()))
        };
        let mut backlog = 0;
        let mut last = loop {
            let (received, count) = read(true)?;
            backlog += received.exit.map_or(0, |_| count);
            if received.exit.is_some() && (count == 0 || backlog > MAX_BACKLOG_BYTES) {
                break received;
            }
        };
        self.state().exit = last.exit;
        while !last.closed {
            self.changed.notify_all();
            last = read(false)?.0;
        }
        Ok(())
    }

    /// From now on its output may go unread for long.
    pub fn outlast_call(&self) {
        let mut state = self.state();
        state.has_outlasted_call = true;
        state.output.spare_memory();
    }

    /// Shows the user live output while it waits. Gives false if `limit` came first.
    pub fn wait(&self, call: &Call, until: Until, limit: Duration) -> Result<bool> {
        let started = Instant::now();
        let has_paused = |state: &State| state.exit.is_some() || (self.has_terminal && state.seems_to_wait(started));
        let pending = |state: &mut State| !(state.over || until == Until::Pause && has_paused(state));
        let mut reported = started;
        loop {
            let pause = TICK.min(limit.saturating_sub(started.elapsed()));
            let waited = self.changed.wait_timeout_while(self.state(), pause, pending);
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            call.check_cancelled()?;
            if !pending(&mut state) || started.elapsed() >= limit {
                return Ok(!pending(&mut state));
            }
            let output = state.output.take_live();
            drop(state);
            if !output.is_empty() || reported.elapsed() >= HEARTBEAT {
                call.progress(&Progress { output, ..Progress::default() });
                reported = Instant::now();
            }
        }
    }

    pub fn type_in(&self, keys: &str, call: &Call) -> Result<()> {
        Ok(self.child.pipe(call, STDIN).write_all(keys.as_bytes())?)
    }

    /// Whether the shell has not exited.
    pub fn is_running(&self) -> bool {
        let state = self.state();
        state.exit.is_none() && !state.over
    }

    /// Whether nothing of it is left, in the background either.
    pub fn is_over(&self) -> bool {
        let state = self.state();
        state.over && !state.was_cut_off
    }

    pub fn kill(&self) -> Result<()> {
        self.child.kill()
    }

    /// Where it stands, with the output since the last report.
    pub fn report(&self) -> Report {
        let mut state = self.state();
        Report {
            output: std::mem::take(&mut state.output),
            exit: state.exit,
            over: state.over,
            has_terminal: self.has_terminal,
        }
    }

    /// As [`report`](Self::report), once the last words of a job that was killed have had a moment to arrive.
    pub fn last_report(&self) -> Report {
        drop(self.changed.wait_timeout_while(self.state(), TICK, |state| !state.over));
        self.report()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        super::lock(&self.state)
    }
}

impl State {
    /// Whether it has been quiet for long enough, counted from `start` at the earliest.
    fn seems_to_wait(&self, start: Instant) -> bool {
        let quiet = self.last_output.map_or(start, |last| last.max(start)).elapsed();
        quiet >= if self.output.ends_mid_line() { AFTER_PROMPT } else { AFTER_LINE }
    }
}
