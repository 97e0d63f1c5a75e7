//! One running command. Its output is collected all the while, so that it never stops on a full pipe.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use brant_sdk::process::{Child, Exit, STDERR, STDOUT};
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

#[derive(Clone, Copy)]
pub enum Until {
    /// The shell has exited.
    Exit,
    /// The shell has exited, and nothing that it started holds its output open.
    Silence,
}

pub struct Job {
    /// The first line of its command.
    pub title: String,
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
    /// Collecting stopped before the output ended, as it does when the instance closes.
    was_cut_off: bool,
}

impl Job {
    pub fn new(child: Child, command: &str) -> Self {
        Self {
            title: command.trim().lines().next().unwrap_or_default().into(),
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
        let read = |until_exit| {
            let (received, bytes) = self.child.read(host, &[STDOUT, STDERR], until_exit, None)?;
            self.state().output.push(received.descriptor, &bytes);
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

    /// Shows the user live output while it waits. Gives false if `limit` came first.
    pub fn wait(&self, call: &Call, until: Until, limit: Duration) -> Result<bool> {
        let pending = |state: &mut State| !(state.over || matches!(until, Until::Exit) && state.exit.is_some());
        let started = Instant::now();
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
        Report { output: std::mem::take(&mut state.output), exit: state.exit, over: state.over }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        super::lock(&self.state)
    }
}
