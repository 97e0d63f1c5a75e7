//! One party's way into the sandbox, and the leave that the user can give a command to run outside.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_sdk::{Result, command, extension, guard};

use super::{Reach, Sandbox, places};
use crate::confine::{Cell, resolve};
use crate::plugin::Plugin;

#[derive(Clone, Debug)]
pub struct Door {
    pub(crate) sandbox: Arc<Sandbox>,
    reach: Reach,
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
        Self { reach: Reach { network: sandbox.network, own_data: None }, sandbox, owner: None, latest: Arc::default() }
    }

    /// The door for the programs that an instance starts; none if they run outside.
    pub(crate) fn for_instance(&self, plugin: &Plugin, interface: &str, id: &str) -> Option<Self> {
        let needs = |service: &str| plugin.manifest.needs.services.iter().any(|it| it == service);
        let mut door = self.clone();
        match interface {
            _ if !plugin.trusted => {}
            extension::INTERFACE => door.owner = Some(id.into()),
            guard::INTERFACE => {}
            // A subcommand starts sessions, each with a sandbox of its own.
            command::INTERFACE => return None,
            // A provider that calls its model itself starts programs to fetch tokens, from the very files that are hidden.
            _ if needs("http") && !needs("gate") => return None,
            // Any other has an agent do the work, which must reach its model.
            _ => door.reach.network = true,
        }
        let runs_inside = !plugin.trusted || interface == extension::INTERFACE;
        // A layer needs a folder to lie on, and a home may be read-only.
        if runs_inside && !places::shares_its_data(plugin) && std::fs::create_dir_all(plugin.data_dir()).is_ok() {
            door.reach.own_data = Some(resolve(&plugin.data_dir()));
        }
        Some(door)
    }

    pub(crate) fn cell(&self) -> Result<Arc<Cell>> {
        self.sandbox.cell(&self.reach)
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
