//! Starting one party's programs in the sandbox, or one command outside if the user allows that.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_sdk::Result;

use super::{Reach, Sandbox};
use crate::confine::{Cell, Confinement, resolve};

#[derive(Clone, Debug)]
pub struct SandboxLauncher {
    pub sandbox: Arc<Sandbox>,
    reach: Reach,
    /// The trusted extension that it serves. No other party may run a command outside.
    owner: Option<String>,
    /// The latest command of each such extension in this session.
    latest: Arc<Mutex<HashMap<String, Command>>>,
}

#[derive(Debug)]
struct Command {
    line: String,
    may_run_outside: bool,
}

impl SandboxLauncher {
    pub fn new(sandbox: Arc<Sandbox>) -> Self {
        Self { reach: sandbox.usual_reach(), sandbox, owner: None, latest: Arc::default() }
    }

    /// For a trusted extension, whose commands the user can let run outside.
    #[must_use]
    pub fn owned_by(self, extension: &str) -> Self {
        Self { owner: Some(extension.into()), ..self }
    }

    #[must_use]
    pub fn with_network(mut self) -> Self {
        self.reach.network = true;
        self
    }

    /// For a plugin whose data folder is hidden from tools.
    #[must_use]
    pub fn with_own_data(mut self, folder: &Path) -> Self {
        // A layer needs a folder to lie on, and a home may be read-only.
        if std::fs::create_dir_all(folder).is_ok() {
            self.reach.own_data = Some(resolve(folder));
        }
        self
    }

    /// Where a program runs that will enter `confinement`, if it has one.
    pub fn cell(&self, confinement: Option<Confinement>) -> Result<Arc<Cell>> {
        self.sandbox.cell(Reach { confinement, ..self.reach.clone() })
    }

    /// Where a program with these arguments runs: in no cell if the user has let it run outside, which holds once.
    pub(crate) fn cell_for(&self, args: &[String], confinement: Option<&Confinement>) -> Result<Option<Arc<Cell>>> {
        if let (Some(owner), Some(line)) = (&self.owner, args.last()) {
            let before =
                lock(&self.latest).insert(owner.clone(), Command { line: line.clone(), may_run_outside: false });
            if before.is_some_and(|before| before.may_run_outside && before.line == *line) {
                return Ok(None);
            }
        }
        self.cell(confinement.cloned()).map(Some)
    }

    /// Whether `line` is what the extension last gave to a program, and could be run outside.
    pub fn can_run_outside(&self, extension: &str, line: &str) -> bool {
        !self.sandbox.required && lock(&self.latest).get(extension).is_some_and(|latest| latest.line == line)
    }

    pub fn outside_once<T>(&self, extension: &str, line: &str, run: impl FnOnce() -> T) -> T {
        lock(&self.latest).insert(extension.into(), Command { line: line.into(), may_run_outside: true });
        let result = run();
        lock(&self.latest).remove(extension);
        result
    }
}
