//! The one place that starts programs, and what it puts in their environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io};

use brant_base::cancel::runtime;
use brant_sdk::path::expand_home;
use brant_sdk::{Context, Error, Result};
use brant_system::process::executable;

use super::{Child, STDERR, STDIN, STDOUT, Spawn, os, plain};
use crate::confine::{self, Confined};
use crate::sandbox::SandboxLauncher;
use crate::spawn::Plan;

/// Limit: the highest descriptor that a plugin gives a child. Past it: refused.
const MAX_DESCRIPTOR: u32 = 63;

/// Starts the programs of one session.
#[derive(Clone, Debug)]
pub struct Launcher {
    working_dir: PathBuf,
    session_id: String,
    hidden_variables: Arc<[String]>,
    search_paths: Vec<PathBuf>,
    is_plain: bool,
    confined: Option<Confined>,
    sandbox_launcher: Option<SandboxLauncher>,
}

impl Launcher {
    /// Children do not inherit `hidden_variables`, and look in `search_paths` before `PATH`.
    pub fn new(
        working_dir: impl Into<PathBuf>,
        session_id: impl Into<String>,
        hidden_variables: Vec<String>,
        search_paths: Vec<PathBuf>,
    ) -> Self {
        Self {
            working_dir: working_dir.into(),
            session_id: session_id.into(),
            hidden_variables: hidden_variables.into(),
            search_paths,
            is_plain: false,
            confined: None,
            sandbox_launcher: None,
        }
    }

    /// Has each child inherit only the variables that any program may need to run.
    #[must_use]
    pub fn plain(self) -> Self {
        Self { is_plain: true, ..self }
    }

    /// Confines each child, which then inherits only the variables of that confinement.
    #[must_use]
    pub fn confined(self, confined: Option<Confined>) -> Self {
        Self { confined, ..self }
    }

    /// Starts each child in a sandbox; with none, outside any.
    #[must_use]
    pub fn sandboxed(self, sandbox_launcher: Option<SandboxLauncher>) -> Self {
        Self { sandbox_launcher, ..self }
    }

    pub fn sandbox_launcher(&self) -> Option<&SandboxLauncher> {
        self.sandbox_launcher.as_ref()
    }

    /// The variables that a child inherits.
    #[cfg(unix)]
    pub fn variables(&self) -> Result<BTreeMap<OsString, OsString>> {
        self.environment(&Spawn::default(), &self.working_dir)
    }

    /// Whether children are kept from inheriting this variable.
    pub fn hides(&self, variable: &str) -> bool {
        self.hidden_variables.iter().any(|hidden| hidden.eq_ignore_ascii_case(variable))
    }

    /// Starts a child. What `spawn.env` sets is passed on even if its name is hidden.
    pub fn spawn(&self, spawn: &Spawn) -> Result<Child> {
        self.start(spawn).context(format_args!("cannot start `{}`", spawn.program))
    }

    fn start(&self, spawn: &Spawn) -> Result<Child> {
        check_descriptors(spawn)?;
        let dir = spawn.dir.as_ref().map_or_else(|| self.working_dir.clone(), |dir| self.working_dir.join(dir));
        // With the working folder gone, a command must still be able to make it again.
        let may_be_deleted = cfg!(unix) && dir == self.working_dir;
        if !may_be_deleted && !dir.is_dir() {
            return Err(Error::invalid(format_args!("the folder {} does not exist", dir.display())));
        }
        let mut env = self.environment(spawn, &dir)?;
        let mut program = find(&spawn.program, &env[OsStr::new("PATH")], &dir)?;
        let mut args = spawn.args.clone();
        if let Some(confined) = &self.confined {
            env = confined.environment(program, &env, [&spawn.inputs[..], &spawn.outputs].concat())?;
            program = confine::own_program::path_to_start(&confined.executable);
            args.insert(0, confine::FLAG.into());
        }
        let inputs = Vec::new();
        let outputs = Vec::new();
        let cell = self
            .sandbox_launcher
            .as_ref()
            .map(|sandbox_launcher| {
                sandbox_launcher.cell_for(&spawn.args, self.confined.as_ref().map(|it| &it.confinement))
            })
            .transpose()?
            .flatten();
        let mut plan =
            Plan { program, args: &args, env, dir, inputs, outputs, terminal: None, detached: spawn.detached };

        let _runtime = runtime().enter();
        let mut writers = BTreeMap::new();
        let mut readers = BTreeMap::new();
        if spawn.terminal {
            let (keyboard, screen) = os::attach_terminal(&mut plan)?;
            writers.insert(STDIN, keyboard);
            readers.insert(STDOUT, screen);
        }
        let is_pipe = |descriptor: &&u32| !spawn.terminal || **descriptor > STDERR;
        for &descriptor in spawn.inputs.iter().filter(is_pipe) {
            let (theirs, ours) = io::pipe()?;
            plan.inputs.push((descriptor, theirs));
            writers.insert(descriptor, os::writer(ours)?);
        }
        for &descriptor in spawn.outputs.iter().filter(is_pipe) {
            let (ours, theirs) = io::pipe()?;
            plan.outputs.push((descriptor, theirs));
            readers.insert(descriptor, os::reader(ours)?);
        }
        Child::watch(os::Family::start(plan, cell.as_deref())?, spawn.detached, writers, readers)
    }

    fn environment(&self, spawn: &Spawn, dir: &Path) -> Result<BTreeMap<OsString, OsString>> {
        // Windows ignores the case of names, and usually spells this one `Path`.
        let normal = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        let mut variables: BTreeMap<_, _> = match &self.confined {
            Some(it) => it.confinement.variables.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            None => env::vars_os().map(|(name, value)| (normal(name), value)).collect(),
        };
        if self.is_plain {
            variables.retain(|name, value| plain::is_inherited(name, value));
        }
        for name in self.hidden_variables.iter() {
            variables.remove(&normal(name.into()));
        }
        let inherited = variables.get(OsStr::new("PATH")).map_or(OsStr::new(os::DEFAULT_PATH), OsString::as_os_str);
        let folders = self.search_paths.iter().map(expand_home).chain(env::split_paths(inherited));
        let path = env::join_paths(folders).context("a folder in SEARCH_PATHS cannot be part of PATH")?;
        variables.insert("PATH".into(), path);
        variables.insert("PWD".into(), dir.into());
        if !self.session_id.is_empty() {
            variables.insert("AGENT_SESSION_ID".into(), self.session_id.clone().into());
        }
        variables.extend(spawn.env.iter().map(|(name, value)| (normal(name.into()), value.into())));
        Ok(variables)
    }
}

fn check_descriptors(spawn: &Spawn) -> Result<()> {
    let all = [&spawn.inputs[..], &spawn.outputs].concat();
    let repeated = all.iter().enumerate().any(|(index, descriptor)| all[..index].contains(descriptor));
    let reversed = spawn.outputs.contains(&STDIN) || spawn.inputs.iter().any(|input| (1..=STDERR).contains(input));
    if repeated || reversed || all.iter().any(|&descriptor| descriptor > MAX_DESCRIPTOR) {
        return Err(Error::invalid(format_args!(
            "descriptors must differ and be at most {MAX_DESCRIPTOR}; 0 is an input, and 1 and 2 are outputs"
        )));
    }
    Ok(())
}

/// Looks in the child's `PATH`, where the system would look in ours.
fn find(program: &str, path: &OsStr, dir: &Path) -> Result<PathBuf> {
    if program.contains(std::path::is_separator) {
        let file = dir.join(program);
        return Ok(executable(file.clone()).unwrap_or(file));
    }
    // On Windows, PATH often ends in `;`, which does not stand for the working folder there.
    let mut folders = env::split_paths(path).filter(|folder| cfg!(unix) || !folder.as_os_str().is_empty());
    let found = folders.find_map(|folder| executable(dir.join(folder).join(program)));
    found.ok_or_else(|| {
        let path = path.display();
        Error::not_found(format_args!("it is not in PATH ({path}); install it, or add its folder to SEARCH_PATHS"))
    })
}

/// The words of a command line. On Windows a backslash belongs to a path, and escapes nothing.
pub fn split_command(line: &str) -> Result<Vec<String>> {
    let line = if cfg!(windows) { line.replace('\\', "\\\\") } else { line.into() };
    shlex::split(&line).ok_or_else(|| Error::invalid("a quote in the command is not closed"))
}
