//! Starts another program confined: our executable runs first, confines itself, and becomes that program.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use brant_sdk::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Confinement;

/// The first argument that makes our executable call [`run_program`].
pub const FLAG: &str = "--confined-program";
const VARIABLE: &str = "CONFINED_PROGRAM";

/// A confinement, and the executable that enters it.
#[derive(Clone, Debug)]
pub struct Confined {
    pub executable: PathBuf,
    pub confinement: Confinement,
}

#[derive(Serialize, Deserialize)]
struct Job {
    confinement: Confinement,
    program: PathBuf,
    descriptors: Vec<u32>,
}

impl Confined {
    /// The whole environment for the executable, which takes [`FLAG`] and then the program's arguments.
    /// The program's own variables travel inside it: `LD_PRELOAD` must not act before the confinement does.
    pub(crate) fn environment(
        &self,
        program: PathBuf,
        variables: &BTreeMap<OsString, OsString>,
        descriptors: Vec<u32>,
    ) -> Result<BTreeMap<OsString, OsString>> {
        let text = |text: &OsString| text.to_string_lossy().into_owned();
        let variables = variables.iter().map(|(name, value)| (text(name), text(value))).collect();
        let job = Job { confinement: Confinement { variables, ..self.confinement.clone() }, program, descriptors };
        Ok([(VARIABLE.into(), serde_json::to_string(&job)?.into())].into())
    }
}

/// Confines this process and runs the program in its place. It returns only on failure.
pub fn run_program(args: impl Iterator<Item = OsString>) -> Result<()> {
    let Job { confinement, program, descriptors } = serde_json::from_str(&std::env::var(VARIABLE).context(VARIABLE)?)?;
    confinement.enter(&descriptors)?;
    let mut command = std::process::Command::new(&program);
    command.args(args).env_clear().envs(&confinement.variables);
    #[cfg(unix)]
    let ran = Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let ran = command.status().map(drop);
    ran.context(format_args!("cannot start {} confined", program.display()))
}
