//! A small shell that outlives the host by a moment, to end its children even after SIGKILL or a crash.

use std::io::{self, PipeWriter, Write};
use std::sync::Mutex;

use brant_base::sync::lock;
use rustix::process::{Pid, WaitOptions};

use super::DEFAULT_PATH;
use crate::process::STDIN;
use crate::spawn::{Leader, Plan, spawn};

static REAPER: Mutex<Reaper> = Mutex::new(Reaper { shell: None, leaders: Vec::new() });

struct Reaper {
    /// The shell and its input, whose end tells it that the host is gone.
    shell: Option<(Pid, PipeWriter)>,
    /// Each child, and whether it has exited.
    leaders: Vec<(Pid, bool)>,
}

/// Starts a child under the reaper's watch.
pub fn guard(start: impl FnOnce() -> io::Result<Leader>) -> io::Result<Leader> {
    let mut reaper = lock(&REAPER);
    if reaper.shell.is_none() {
        // An image without a shell can still run programs; they then end only with an orderly exit.
        reaper.shell = start_shell().ok();
    }
    let leader = start()?;
    reaper.leaders.push((leader.pid, false));
    reaper.report();
    Ok(leader)
}

pub fn leader_exited(leader: Pid) {
    let mut reaper = lock(&REAPER);
    if let Some((_, exited)) = reaper.leaders.iter_mut().find(|(pid, _)| *pid == leader) {
        *exited = true;
        reaper.report();
    }
}

pub fn forget(leader: Pid) {
    let mut reaper = lock(&REAPER);
    reaper.leaders.retain(|(pid, _)| *pid != leader);
    reaper.report();
}

impl Reaper {
    fn report(&mut self) {
        let Some((shell, input)) = &mut self.shell else { return };
        let ids = self.leaders.iter().map(|(pid, exited)| format!("{}{pid} ", if *exited { "~" } else { "" }));
        if input.write_all((ids.collect::<String>() + "\n").as_bytes()).is_err() {
            // Someone ended it. The next child starts another.
            let _ = rustix::process::waitpid(Some(*shell), WaitOptions::empty());
            self.shell = None;
        }
    }
}

fn start_shell() -> io::Result<(Pid, PipeWriter)> {
    let (theirs, ours) = io::pipe()?;
    let plan = Plan {
        program: "/bin/sh".into(),
        // Through the environment, so that `ps` shows one short line.
        args: &["-c".into(), "eval \"$REAPER\"".into()],
        env: [("PATH".into(), DEFAULT_PATH.into()), ("REAPER".into(), include_str!("reaper.sh").into())].into(),
        dir: "/".into(),
        inputs: vec![(STDIN, theirs)],
        outputs: Vec::new(),
        terminal: None,
        detached: true,
    };
    Ok((spawn(plan)?, ours))
}
