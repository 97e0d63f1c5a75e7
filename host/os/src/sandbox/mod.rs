//! The sandbox for tools: one per session and its jobs, which every program and extension of theirs runs in.

mod blocked;
mod caches;
mod hosts;
mod launcher;
mod live_layers;
mod places;
mod proxy;
mod registries;

use std::collections::BTreeMap;
use std::env::consts::OS;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brant_base::http::{self, Url, UrlCheck};
use brant_base::sync::lock;
use brant_config::Config;
use brant_config::policy::{Policy, Sandbox as Level};
use brant_config::settings::Settings;
use brant_sdk::{Context, Error, Result};

use self::caches::Caches;
pub use self::caches::{FOLDER as CACHES_FOLDER, empty_all as empty_caches};
use self::hosts::Hosts;
pub use self::launcher::SandboxLauncher;
use self::live_layers::LiveLayers;
use self::places::Places;
pub use self::places::PluginPlaces;
use self::proxy::Proxy;
use crate::confine::layers::{self, Access, Layer};
use crate::confine::{Cell, Confinement, Gap, Method, Setup};

#[derive(Debug)]
pub struct Sandbox {
    pub level: Level,
    /// Whether tools may use the network.
    pub network: bool,
    /// What they may reach without it.
    hosts: Hosts,
    policy: Policy,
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
    /// That of the first cell, and so of all.
    method: Option<Method>,
    /// Why the better methods were passed over.
    failures: Vec<String>,
    proxy: Option<Proxy>,
    live_layers: LiveLayers,
    closed: bool,
}

/// What a program in the sandbox can reach that others may not. Programs with the same reach share a cell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Reach {
    network: bool,
    /// Its plugin's data folder, if that is hidden from tools.
    own_data: Option<PathBuf>,
    /// That of its plugin, where the method must know.
    confinement: Option<Confinement>,
}

/// How the system enforces a sandbox.
pub struct Enforcement {
    pub means: String,
    /// What is left open, why, and what to do about it.
    pub gap: Option<String>,
}

impl Reach {
    fn caches(&self, places: &Places) -> Caches {
        places.caches.for_reach(self.network, self.own_data.as_deref())
    }

    fn layers(&self, live_layers: &LiveLayers) -> Vec<Layer> {
        let mut layers = live_layers.layers.clone();
        let tools_caches = live_layers.places.caches.writable();
        let own_caches = self.caches(&live_layers.places).writable();
        if own_caches != tools_caches {
            layers.retain(|layer| !tools_caches.contains(&layer.path));
            // A layer needs a folder to lie on, and a home may be read-only.
            for folder in own_caches.iter().filter(|folder| folder.exists()) {
                layers = layers::with_writable(&layers, folder);
            }
        }
        match &self.own_data {
            Some(folder) => layers::with_writable(&layers, folder),
            None => layers,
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
        Self::new(config, settings, level, workspace, plugins()).map(Some)
    }

    /// Sets one up only to learn how it is enforced, whether or not the settings ask for it.
    pub fn try_out(
        config: &Config,
        settings: &Settings,
        workspace: &Path,
        plugins: PluginPlaces,
    ) -> Result<Enforcement> {
        let sandbox = Self::new(config, settings, settings.sandbox()?.max(Level::Workspace), workspace, plugins)?;
        sandbox.open()?;
        let state = lock(&sandbox.state);
        let gap = state.method.and_then(Method::gap).map(|Gap { open, fix }| {
            let causes: String = state.failures.iter().map(|failure| format!(" ({failure})")).collect();
            format!("in the sandbox, {open}{causes}. To close that, {fix}")
        });
        Ok(Enforcement { means: state.method.map(Method::describe).unwrap_or_default(), gap })
    }

    fn new(
        config: &Config,
        settings: &Settings,
        level: Level,
        workspace: &Path,
        plugins: PluginPlaces,
    ) -> Result<Arc<Self>> {
        let live_layers = LiveLayers::new(Places::find(config, settings, level, workspace, &plugins)?);
        Ok(Arc::new(Self {
            level,
            network: settings.flag("SANDBOX_NETWORK")?,
            hosts: Hosts::new(settings.get("SANDBOX_HOSTS")?.unwrap_or_default())?,
            policy: config.policy.clone(),
            required: config.policy.check_sandbox(Level::Off).is_err(),
            executable: plugins.executable,
            state: Mutex::new(State {
                cells: Default::default(),
                method: None,
                failures: Vec::new(),
                proxy: None,
                live_layers,
                closed: false,
            }),
        }))
    }

    /// Sets it up now, so that a system that cannot enforce it refuses the run before anything is done.
    pub fn open(&self) -> Result<()> {
        self.cell(self.usual_reach()).map(drop)
    }

    /// Fails if a policy has come to demand more than is enforced.
    pub fn check_policy(&self) -> Result<()> {
        lock(&self.state).method.map_or(Ok(()), |method| self.check_method(method))
    }

    /// Ends whatever still runs inside, and leaves the workspace as it was.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        for cell in std::mem::take(&mut state.cells).into_values() {
            cell.close();
        }
        state.proxy = None;
        state.live_layers.release();
    }

    /// The rules, in words for a model.
    pub fn describe(&self) -> String {
        let writable =
            lock(&self.state).live_layers.places.writable.iter().map(|it| it.display().to_string()).collect::<Vec<_>>();
        let network = match self.hosts.patterns().join(", ").as_str() {
            _ if self.network => String::new(),
            "" => " There is no network, but for servers that tools start.".into(),
            hosts => format!(" There is no network, but for servers that tools start and for {hosts}."),
        };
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

    /// What the `http` service of an extension may reach, given its `own` bounds; none if that is anything.
    pub fn address_check(&self, own: Option<Box<UrlCheck>>) -> Option<Box<UrlCheck>> {
        if self.network {
            return own;
        }
        let hosts = self.hosts.clone();
        Some(Box::new(move |url: &Url| {
            if hosts.allows_url(url) {
                return own.as_ref().map_or(Ok(()), |check| check(url));
            }
            let but = if hosts.patterns().is_empty() { "" } else { " but the listed hosts" };
            Err(Error::denied(format_args!("{}: the sandbox allows no network{but}", http::shown(url))))
        }))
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

    fn usual_reach(&self) -> Reach {
        Reach { network: self.network, own_data: None, confinement: None }
    }

    fn cell(&self, reach: Reach) -> Result<Arc<Cell>> {
        let mut state = lock(&self.state);
        let cell = match state.method {
            Some(method) => {
                state.tend()?;
                self.cell_by(method, reach, &mut state)
            }
            None => self.first_cell(&reach, &mut state),
        };
        cell.context(format_args!("the sandbox `{}` cannot be enforced here", self.level))
    }

    /// Only a try tells which method works: under AppArmor, namespaces can be had and then are of no use.
    fn first_cell(&self, reach: &Reach, state: &mut State) -> Result<Arc<Cell>> {
        state.failures.clear();
        for &method in Method::ALL {
            state.live_layers.guard_by_name(method.guards_by_name());
            state.tend()?;
            match self.check_method(method).and_then(|()| self.cell_by(method, reach.clone(), state)) {
                Ok(cell) => {
                    state.method = Some(method);
                    return Ok(cell);
                }
                Err(error) => state.failures.push(error.message),
            }
        }
        state.failures.dedup();
        if state.failures.is_empty() {
            return Err(Error::denied(format_args!("there is none for {OS}")));
        }
        Err(Error::denied(state.failures.join("; and ")))
    }

    fn check_method(&self, method: Method) -> Result<()> {
        let Some(Gap { open, fix }) = method.gap() else { return Ok(()) };
        let checked = self.policy.check_partial_sandbox(open);
        checked.map_err(|refusal| Error::denied(format_args!("{} to {fix}", refusal.message)))
    }

    fn cell_by(&self, method: Method, mut reach: Reach, state: &mut State) -> Result<Arc<Cell>> {
        if !method.needs_confinement() {
            reach.confinement = None;
        }
        if let Some(cell) = state.cells.get(&reach) {
            return Ok(cell.clone());
        }
        let executable =
            self.executable.as_deref().ok_or_else(|| Error::denied("this program cannot confine tools"))?;
        let cell = Arc::new(Cell::open(executable, method, self.setup(&reach, state)?)?);
        state.cells.insert(reach, cell.clone());
        Ok(cell)
    }

    fn setup(&self, reach: &Reach, state: &mut State) -> Result<Setup> {
        let places = &state.live_layers.places;
        let can_reach = |url: &Url| reach.network || self.hosts.allows_url(url);
        let caches = reach.caches(places).open(can_reach, |file| places.hides(file));
        let mut setup = Setup {
            layers: reach.layers(&state.live_layers),
            network: reach.network,
            confinement: reach.confinement.clone(),
            variables: caches.into_iter().map(|(name, folder)| (name.into(), folder.into())).collect(),
            ..Setup::default()
        };
        if reach.network {
            return Ok(setup);
        }
        setup.ports = self.hosts.local_ports();
        if self.hosts.needs_proxy() && state.proxy.is_none() {
            state.proxy = Some(Proxy::start(self.hosts.clone()).context("cannot start its proxy")?);
        }
        if let Some(proxy) = &state.proxy {
            setup.ports.push(proxy.port);
            setup.variables.extend(proxy.variables().into_iter().map(|(name, value)| (name.into(), value.into())));
        }
        Ok(setup)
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
