//! Running programs through the host, which ends them even if this process is killed.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use brant_sdk::Host;
use brant_sdk::process::{Child, Exit, STDERR, STDIN, STDOUT, Spawn};
use brant_sdk::service::HostInfo;

const MAX_OUTPUT: usize = 64 << 20;
const TICK: Duration = Duration::from_millis(200);

/// The program that has loaded the plugin.
#[derive(Clone)]
pub struct Product {
    pub host: Host,
    pub info: HostInfo,
}

/// When a program must be ended.
#[derive(Clone, Copy, Default)]
pub struct Watch<'a> {
    pub stop: Option<&'a AtomicBool>,
    pub deadline: Option<Instant>,
}

impl Watch<'_> {
    pub fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

pub struct Ended {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ended {
    pub fn complaint(&self) -> String {
        match self.stderr.trim().trim_start_matches("error: ") {
            "" => format!("it ended with {}", self.exit),
            said => said.into(),
        }
    }

    pub fn into_stdout(self) -> Result<Vec<u8>> {
        ensure!(self.exit.success(), "{}", self.complaint());
        Ok(self.stdout)
    }
}

/// A start of the product, which unlike other children gets the keys in our environment.
pub fn with_keys(program: &Path) -> Spawn {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut spawn = Spawn::new(program.to_string_lossy());
    spawn.env.extend(variables.filter(|(name, _)| name != "PWD"));
    spawn
}

impl Product {
    pub fn itself(&self) -> Spawn {
        with_keys(&self.info.executable)
    }

    /// Runs a program to its end. If `watch` ends it, what it wrote on the way out is still read.
    pub fn run(&self, spawn: Spawn, input: &str, watch: Watch<'_>) -> Result<Ended> {
        let spawn = if input.is_empty() { spawn } else { spawn.input(STDIN) };
        let child = spawn.output(STDOUT).output(STDERR).start(&self.host)?;
        std::thread::scope(|scope| {
            if !input.is_empty() {
                let mut pipe = child.pipe(&self.host, STDIN);
                // A child that stops reading says why itself.
                scope.spawn(move || pipe.write_all(input.as_bytes()).is_ok() && pipe.close().is_ok());
            }
            self.collect(&child, watch).inspect_err(|_| drop(child.kill()))
        })
    }

    fn collect(&self, child: &Child, watch: Watch<'_>) -> Result<Ended> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        std::thread::scope(|scope| {
            let mut is_ending = false;
            loop {
                if !is_ending && (watch.is_stopped() || watch.is_late()) {
                    is_ending = true;
                    scope.spawn(|| child.kill());
                }
                let (received, bytes) = child.read(&self.host, &[STDOUT, STDERR], true, Some(TICK))?;
                if let Some(exit) = received.exit.filter(|_| bytes.is_empty()) {
                    return Ok(Ended { exit, stdout, stderr: String::from_utf8_lossy(&stderr).into() });
                }
                if received.descriptor == STDERR { &mut stderr } else { &mut stdout }.extend(bytes);
                if stdout.len() + stderr.len() > MAX_OUTPUT {
                    bail!("it printed more than {} MB", MAX_OUTPUT >> 20);
                }
            }
        })
    }
}
