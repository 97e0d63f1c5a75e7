//! One party's way into the sandbox, and the leave that the user can give a command to run outside.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brant_sdk::{command, extension, guard};

use super::Sandbox;
use crate::Result;
use crate::confine::Cell;
use crate::plugin::Plugin;
use crate::sync::lock;

#[derive(Clone, Debug)]
pub struct Door {
    pub(crate) sandbox: Arc<Sandbox>,
    network: bool,
    /// The trusted extension that goes through it. No one else can be given leave.
    owner: Option<String>,
    /// The latest command of each such extension in this session.
    latest: Arc<Mutex<HashMap<String, Command>>>,
}

#[derive(Debug)]
struct Command {
    line: String,
    has_leave: bool,
}

impl Door {
    pub(crate) fn new(sandbox: Arc<Sandbox>) -> Self {
        Self { network: sandbox.network, sandbox, owner: None, latest: Arc::default() }
    }

    /// The door for the programs that an instance starts; none if they run outside.
    pub(crate) fn for_instance(&self, plugin: &Plugin, interface: &str, id: &str) -> Option<Self> {
        let needs = |service: &str| plugin.manifest.needs.services.iter().any(|it| it == service);
        match interface {
            _ if !plugin.trusted => Some(self.clone()),
            extension::INTERFACE => Some(Self { owner: Some(id.into()), ..self.clone() }),
            guard::INTERFACE => Some(self.clone()),
            // A subcommand starts sessions, each with a sandbox of its own.
            command::INTERFACE => None,
            // A provider that calls its model itself starts programs to fetch tokens, from the very files that are hidden.
            _ if needs("http") && !needs("gate") => None,
            // Any other has an agent do the work, which must reach its model.
            _ => Some(Self { network: true, ..self.clone() }),
        }
    }

    pub(crate) fn cell(&self) -> Result<Arc<Cell>> {
        self.sandbox.cell(self.network)
    }

    /// Where a program with these arguments runs: nowhere if the user gave it leave, which this uses up.
    pub(crate) fn cell_for(&self, args: &[String]) -> Result<Option<Arc<Cell>>> {
        if let (Some(owner), Some(line)) = (&self.owner, args.last()) {
            let before = lock(&self.latest).insert(owner.clone(), Command { line: line.clone(), has_leave: false });
            if before.is_some_and(|before| before.has_leave && before.line == *line) {
                return Ok(None);
            }
        }
        self.cell().map(Some)
    }

    /// Whether `line` is what the extension last gave to a program, and could be run outside.
    pub(super) fn can_give_leave(&self, extension: &str, line: &str) -> bool {
        !self.sandbox.required && lock(&self.latest).get(extension).is_some_and(|latest| latest.line == line)
    }

    pub(super) fn with_leave<T>(&self, extension: &str, line: &str, run: impl FnOnce() -> T) -> T {
        lock(&self.latest).insert(extension.into(), Command { line: line.into(), has_leave: true });
        let result = run();
        lock(&self.latest).remove(extension);
        result
    }
}
