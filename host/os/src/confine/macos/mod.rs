//! Confinement on macOS, by Seatbelt. It has never been run on a Mac.
//!
//! A process can enter only one profile. So in the sandbox, a plugin is started under one that has both sets of rules.

mod profile;

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{fs, io, ptr};

use brant_base::sync::lock;
use brant_sdk::{Context, Error, Result};

use self::profile::Profile;
use super::layers::Layer;
use super::{Confinement, Gap, Setup};
use crate::spawn::{Leader, Plan, spawn};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// Set for a plugin's process whose profile already has its confinement.
const ALREADY_CONFINED: &str = "CONFINED_BY_SANDBOX";

#[allow(unsafe_code, reason = "these are in libSystem, with no safe interface")]
unsafe extern "C" {
    fn sandbox_init_with_parameters(
        profile: *const c_char,
        flags: u64,
        parameters: *const *const c_char,
        error: *mut *mut c_char,
    ) -> c_int;
    fn sandbox_check(process: libc::pid_t, operation: *const c_char, filter: c_int, ...) -> c_int;
}

pub fn available() -> Result<()> {
    Ok(())
}

#[allow(unsafe_code, reason = "Seatbelt and inherited descriptors have no safe interface")]
pub fn enter(confinement: &Confinement, descriptors: &[u32]) -> Result<()> {
    let names = fs::read_dir("/dev/fd").context("cannot close inherited descriptors")?.flatten();
    let open: Vec<u32> = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2 && !descriptors.contains(descriptor)) {
        // SAFETY: the caller has named every descriptor that it uses, and has no other thread.
        unsafe { libc::close(descriptor.cast_signed()) };
    }
    // SAFETY: with no operation, it takes no more arguments and says whether the process has a profile.
    let has_profile = unsafe { sandbox_check(libc::getpid(), ptr::null(), 0) } == 1;
    if has_profile && std::env::var_os(ALREADY_CONFINED).is_some() {
        return Ok(());
    }

    let profile = Profile::of_plugin(confinement, &std::env::current_exe()?);
    let text = CString::new(profile.text).context("Seatbelt")?;
    let words = profile.parameters.into_iter().flat_map(|(name, value)| [name, value]);
    let words = words.map(CString::new).collect::<Result<Vec<_>, _>>().context("Seatbelt")?;
    let parameters: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
    let mut error = ptr::null_mut();
    // SAFETY: the strings and their null-ended list outlive the call, which leaves null or a string in `error`.
    unsafe {
        if sandbox_init_with_parameters(text.as_ptr(), 0, parameters.as_ptr(), &raw mut error) == 0 {
            return Ok(());
        }
        let reason = if error.is_null() { c"it gave no reason" } else { CStr::from_ptr(error) };
        Err(Error::denied(format_args!("Seatbelt: {}", reason.to_string_lossy())))
    }
}

pub fn serve_cell(_: &str) -> Option<Result<()>> {
    None
}

#[derive(Clone, Copy, Debug)]
pub struct Method;

impl Method {
    pub const ALL: &[Self] = &[Self];

    /// A rule on a missing path would not stop a folder from being moved to the way there.
    pub fn guards_by_name(self) -> bool {
        false
    }

    pub fn needs_confinement(self) -> bool {
        true
    }

    pub fn describe(self) -> String {
        "Seatbelt; with the network off, tools cannot reach the servers that they start".into()
    }

    pub fn gap(self) -> Option<Gap> {
        Some(Gap {
            open: "tools can learn the names and sizes of hidden files, and a process that detaches outlives the session",
            fix: "use Linux, as in a virtual machine",
        })
    }
}

/// Each program is started by `sandbox-exec`.
#[derive(Debug)]
pub struct Cell {
    executable: std::path::PathBuf,
    setup: Mutex<Setup>,
}

impl Cell {
    pub fn open(executable: &Path, _: Method, setup: Setup) -> Result<Self> {
        let args = Profile::of_sandbox(&setup, executable).into_arguments();
        let trial = Command::new(PROGRAM).args(&args).arg("/usr/bin/true").stdin(Stdio::null()).output();
        match trial.context(PROGRAM)? {
            trial if trial.status.success() => Ok(Self { executable: executable.into(), setup: Mutex::new(setup) }),
            trial => Err(Error::denied(String::from_utf8_lossy(&trial.stderr).trim())),
        }
    }

    pub fn update(&self, layers: &[Layer]) -> Result<()> {
        lock(&self.setup).layers = layers.into();
        Ok(())
    }

    pub(crate) fn start(&self, mut plan: Plan<'_>) -> io::Result<Leader> {
        let setup = lock(&self.setup);
        let mut args = Profile::of_sandbox(&setup, &self.executable).into_arguments();
        args.push(plan.program.to_string_lossy().into());
        args.extend_from_slice(plan.args);
        plan.env.extend(setup.variables.clone());
        if setup.confinement.is_some() {
            plan.env.insert(ALREADY_CONFINED.into(), "1".into());
        }
        spawn(Plan { program: PROGRAM.into(), args: &args, ..plan }).map(Leader::child)
    }

    pub fn close(&self) {}
}
