//! The sandbox for tools: one per session and its jobs, which every program and extension of theirs runs in.

mod blocked;
mod door;
pub(super) mod layers;
mod places;
#[cfg(any(target_os = "macos", all(test, unix)))]
pub(super) mod seatbelt;
mod ward;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brant_base::http::{self, UrlCheck};
use brant_base::sync::lock;
use brant_config::policy::Sandbox as Level;
use brant_config::settings::{Settings, Source};
use brant_sdk::{Context, Error, Result};

pub(crate) use self::blocked::watch_call;
pub use self::door::Door;
use self::layers::{Access, Layer};
use self::places::Places;
use self::ward::Ward;
use super::Cell;
use crate::App;
use crate::session::Session;

/// Where a stored session notes the sandbox that it last ran in.
const STATE_KEY: &str = "sandbox";

#[derive(Debug)]
pub struct Sandbox {
    pub level: Level,
    /// Whether tools may use the network.
    pub network: bool,
    /// Whether a policy demands it, so that nothing may be run outside.
    required: bool,
    executable: Option<PathBuf>,
    state: Mutex<State>,
}

/// Nothing is made, on disk or in the kernel, until a program is to run.
#[derive(Debug)]
struct State {
    /// They end before the ward lets go of its placeholders.
    cells: BTreeMap<Reach, Arc<Cell>>,
    ward: Ward,
    closed: bool,
}

/// What a program in the sandbox can reach that others may not. Programs with the same reach share a cell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Reach {
    network: bool,
    /// Its plugin's data folder, if that is hidden from tools.
    own_data: Option<PathBuf>,
}

impl Reach {
    fn layers(&self, ward: &Ward) -> Vec<Layer> {
        match &self.own_data {
            Some(folder) => layers::with_writable(&ward.layers, folder),
            None => ward.layers.clone(),
        }
    }
}

impl Sandbox {
    /// None if the settings ask for none. Fails if they ask for less than a policy does.
    pub(crate) fn load(app: &App, settings: &Settings, workspace: &Path) -> Result<Option<Arc<Self>>> {
        let level = settings.sandbox()?;
        if level == Level::Off {
            return Ok(None);
        }
        let ward = Ward::new(Places::find(app, settings, level, workspace)?);
        Ok(Some(Arc::new(Self {
            level,
            network: settings.flag("SANDBOX_NETWORK")?,
            required: app.policy.check_sandbox(Level::Off).is_err(),
            executable: app.plugins.executable().map(Into::into),
            state: Mutex::new(State { cells: Default::default(), ward, closed: false }),
        })))
    }

    /// Sets it up now, so that a system that cannot enforce it refuses the run before anything is done.
    pub(crate) fn open(&self) -> Result<()> {
        self.cell(&Reach { network: self.network, own_data: None }).map(drop)
    }

    /// Ends whatever still runs inside, and leaves the workspace as it was.
    pub(crate) fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        for cell in std::mem::take(&mut state.cells).into_values() {
            cell.close();
        }
        state.ward.release();
    }

    /// The rules, in words for a model.
    pub fn describe(&self) -> String {
        let writable =
            lock(&self.state).ward.places.writable.iter().map(|it| it.display().to_string()).collect::<Vec<_>>();
        let network = if self.network { "" } else { " There is no network, but for servers that tools start." };
        format!(
            "Tools run in a sandbox. They can write only in {}, and not to git's config and hooks or agents' settings. \
             Credentials are hidden.{network}",
            writable.join(", ")
        )
    }

    /// Whether tools cannot read `path`. The host asks before it reads a file for one, or for the model.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        lock(&self.state).ward.places.hides(path)
    }

    pub(crate) fn lets_write(&self, path: &Path) -> bool {
        self.tend().is_ok() && self.access(path) == Access::Write
    }

    /// What the `http` service of an extension may reach; none if that is anything.
    pub(crate) fn address_check(&self) -> Option<Box<UrlCheck>> {
        let refuse = |url: &_| Err(Error::denied(format_args!("{}: {}", http::shown(url), blocked::NO_NETWORK)));
        (!self.network).then(|| Box::new(refuse) as Box<UrlCheck>)
    }

    fn access(&self, path: &Path) -> Access {
        layers::access(&lock(&self.state).ward.layers, &layers::follow(path))
    }

    /// Catches up with what has changed from outside, such as a repository that was made since.
    fn tend(&self) -> Result<()> {
        lock(&self.state).tend()
    }

    fn cell(&self, reach: &Reach) -> Result<Arc<Cell>> {
        let mut state = lock(&self.state);
        state.tend()?;
        if let Some(cell) = state.cells.get(reach) {
            return Ok(cell.clone());
        }
        let executable = self.executable.as_deref().ok_or_else(|| Error::denied("this program cannot confine tools"));
        let cell = executable.and_then(|executable| Cell::open(executable, &reach.layers(&state.ward), reach.network));
        let cell = Arc::new(cell.context(format_args!("the sandbox `{}` cannot be enforced here", self.level))?);
        state.cells.insert(reach.clone(), cell.clone());
        Ok(cell)
    }
}

impl State {
    fn tend(&mut self) -> Result<()> {
        if self.closed {
            return Err(Error::cancelled());
        }
        if self.ward.refresh().context("the sandbox")? {
            let updated = self.cells.iter().try_for_each(|(reach, cell)| cell.update(&reach.layers(&self.ward)));
            updated.inspect_err(|_| self.ward.forget()).context("the sandbox")?;
        }
        Ok(())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.close();
    }
}

/// A resumed session keeps its sandbox if that is the stricter, unless a flag or a variable names one for this run.
pub(crate) fn resume(app: &App, settings: &mut Settings, earlier: &Session) -> Result<()> {
    let for_this_run = matches!(settings.lookup("SANDBOX"), Some((_, Source::Flag | Source::Variable(_))));
    let own = app.sessions()?.state(&earlier.id, STATE_KEY)?.and_then(|it| serde_json::from_value::<Level>(it).ok());
    match own.filter(|_| !for_this_run && app.policy.check_unlocked("SANDBOX").is_ok()) {
        Some(own) if own > settings.sandbox()? => settings.set_flag("SANDBOX", own.to_string()),
        _ => Ok(()),
    }
}

/// Readies the sandbox of a session that is starting, if it has one.
pub(crate) fn start(scope: &crate::scope::Scope, is_resumed: bool) -> Result<()> {
    let Some(sandbox) = scope.sandbox() else {
        let had_one = is_resumed && !scope.state(STATE_KEY)?.is_null();
        return if had_one { scope.set_state(STATE_KEY, Level::Off.to_string().into()) } else { Ok(()) };
    };
    if scope.extensions.container().is_some() {
        return Err(Error::invalid("--container cannot be used in a sandbox, from which Docker is out of reach"));
    }
    sandbox.open()?;
    scope.set_state(STATE_KEY, sandbox.level.to_string().into())
}
