//! A running program, and how it is ended.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use brant_sdk::{Context, Result};
use tokio::sync::watch;

use super::os::Family;
use super::{Exit, Reader, Writer};

/// How long a program has to end by itself once asked.
const GRACE: Duration = Duration::from_secs(1);

/// A program and whatever it starts. Dropping it ends them, unless it was detached.
pub struct Child {
    family: Arc<Family>,
    exit: watch::Receiver<Option<Exit>>,
    pub detached: bool,
    pub inputs: BTreeMap<u32, Writer>,
    pub outputs: BTreeMap<u32, Reader>,
}

impl Child {
    pub(super) fn watch(
        family: Family,
        detached: bool,
        inputs: BTreeMap<u32, Writer>,
        outputs: BTreeMap<u32, Reader>,
    ) -> Result<Self> {
        let family = Arc::new(family);
        let (sender, exit) = watch::channel(None);
        let child = Self { family: family.clone(), exit, detached, inputs, outputs };
        // A thread rather than SIGCHLD, whose handler belongs to the program that embeds us.
        let waiter = thread::Builder::new().stack_size(128 << 10);
        waiter.spawn(move || sender.send(Some(family.wait()))).context("cannot start a thread")?;
        Ok(child)
    }

    pub fn pid(&self) -> u32 {
        self.family.pid()
    }

    /// Takes the pipe to one of the child's inputs. Dropping it closes it.
    pub fn take_input(&mut self, descriptor: u32) -> Option<Writer> {
        self.inputs.remove(&descriptor)
    }

    /// Takes the pipe from one of the child's outputs.
    pub fn take_output(&mut self, descriptor: u32) -> Option<Reader> {
        self.outputs.remove(&descriptor)
    }

    /// How it ended, if it has.
    pub fn exit(&self) -> Option<Exit> {
        *self.exit.borrow()
    }

    /// Waits for the program itself, not for what it started.
    pub async fn wait(&self) -> Exit {
        let mut exit = self.exit.clone();
        exit.wait_for(Option::is_some).await.ok().and_then(|exit| *exit).unwrap_or_default()
    }

    /// Asks it and what it started to end, and forces them to after a second. Blocks until they have.
    pub fn kill(&self) {
        kill_all(&[self]);
    }

    /// Whether it has exited and left nothing in its process group.
    pub fn is_over(&self) -> bool {
        self.exit().is_some() && self.family.is_empty()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.detached && !self.is_over() {
            self.kill();
        }
    }
}

/// Ends `children` side by side, so that they share one period of grace.
pub fn kill_all(children: &[&Child]) {
    for signal in [Family::terminate, Family::kill] {
        for child in children {
            signal(&child.family);
        }
        // The system has no event for a process group that has emptied.
        let deadline = Instant::now() + GRACE;
        let mut pause = Duration::from_micros(250);
        while Instant::now() < deadline {
            if children.iter().all(|child| child.exit().is_some() && !child.family.is_running()) {
                return;
            }
            thread::sleep(pause);
            pause = (pause * 2).min(GRACE / 20);
        }
    }
}
