//! The sandbox for tools: one per session and its jobs, which every program and extension of theirs runs in.

mod blocked;
mod launcher;
mod live_layers;
mod places;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brant_base::http::{self, UrlCheck};
use brant_base::sync::lock;
use brant_config::Config;
use brant_config::policy::Sandbox as Level;
use brant_config::settings::Settings;
use brant_sdk::{Context, Error, Result};

pub use self::launcher::SandboxLauncher;
use self::live_layers::LiveLayers;
use self::places::Places;
pub use self::places::PluginPlaces;
use crate::confine::Cell;
use crate::confine::layers::{self, Access, Layer};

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
    /// They end before the placeholders are let go.
    cells: BTreeMap<Reach, Arc<Cell>>,
    live_layers: LiveLayers,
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
    fn layers(&self, live_layers: &LiveLayers) -> Vec<Layer> {
        match &self.own_data {
            Some(folder) => layers::with_writable(&live_layers.layers, folder),
            None => live_layers.layers.clone(),
        }
    }
}

impl Sandbox {
    /// None if the settings ask for none. Fails if they ask for less than a policy does.
    pub fn load(
        config: &Config,
        settings: &Settings,
        workspace: &Path,
        plugins: impl FnOnce() -> PluginPlaces,
    ) -> Result<Option<Arc<Self>>> {
        let level = settings.sandbox()?;
        if level == Level::Off {
            return Ok(None);
        }
        let plugins = plugins();
        let live_layers = LiveLayers::new(Places::find(config, settings, level, workspace, &plugins)?);
        Ok(Some(Arc::new(Self {
            level,
            network: settings.flag("SANDBOX_NETWORK")?,
            required: config.policy.check_sandbox(Level::Off).is_err(),
            executable: plugins.executable,
            state: Mutex::new(State { cells: Default::default(), live_layers, closed: false }),
        })))
    }

    /// Sets it up now, so that a system that cannot enforce it refuses the run before anything is done.
    pub fn open(&self) -> Result<()> {
        self.cell(&Reach { network: self.network, own_data: None }).map(drop)
    }

    /// Ends whatever still runs inside, and leaves the workspace as it was.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        for cell in std::mem::take(&mut state.cells).into_values() {
            cell.close();
        }
        state.live_layers.release();
    }

    /// The rules, in words for a model.
    pub fn describe(&self) -> String {
        let writable =
            lock(&self.state).live_layers.places.writable.iter().map(|it| it.display().to_string()).collect::<Vec<_>>();
        let network = if self.network { "" } else { " There is no network, but for servers that tools start." };
        format!(
            "Tools run in a sandbox. They can write only in {}, and not to git's config and hooks or agents' settings. \
             Credentials are hidden.{network}",
            writable.join(", ")
        )
    }

    /// Whether tools cannot read `path`. The host asks before it reads a file for one, or for the model.
    pub fn hides(&self, path: &Path) -> bool {
        lock(&self.state).live_layers.places.hides(path)
    }

    pub fn lets_write(&self, path: &Path) -> bool {
        self.tend().is_ok() && self.access(path) == Access::Write
    }

    /// What the `http` service of an extension may reach; none if that is anything.
    pub fn address_check(&self) -> Option<Box<UrlCheck>> {
        let refuse = |url: &_| Err(Error::denied(format_args!("{}: {}", http::shown(url), blocked::NO_NETWORK)));
        (!self.network).then(|| Box::new(refuse) as Box<UrlCheck>)
    }

    /// Removes what a call has made that would have git take its config from elsewhere, and gives those paths.
    pub fn sweep(&self) -> Vec<PathBuf> {
        lock(&self.state).live_layers.sweep()
    }

    fn access(&self, path: &Path) -> Access {
        layers::access(&lock(&self.state).live_layers.layers, &layers::follow(path))
    }

    /// Catches up with what has changed from outside, such as a repository that was made since.
    pub fn tend(&self) -> Result<()> {
        lock(&self.state).tend()
    }

    fn cell(&self, reach: &Reach) -> Result<Arc<Cell>> {
        let mut state = lock(&self.state);
        state.tend()?;
        if let Some(cell) = state.cells.get(reach) {
            return Ok(cell.clone());
        }
        let executable = self.executable.as_deref().ok_or_else(|| Error::denied("this program cannot confine tools"));
        let cell =
            executable.and_then(|executable| Cell::open(executable, &reach.layers(&state.live_layers), reach.network));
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
        if self.live_layers.refresh().context("the sandbox")? {
            let updated = self.cells.iter().try_for_each(|(reach, cell)| cell.update(&reach.layers(&self.live_layers)));
            updated.inspect_err(|_| self.live_layers.forget()).context("the sandbox")?;
        }
        Ok(())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.close();
    }
}
