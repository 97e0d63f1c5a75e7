//! The child's side: it confines itself, and only then loads the library.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{io, thread};

use brant_os::confine::Confinement;
use brant_sdk::ffi::{self, abi};
use brant_sdk::path::RealPath;
use brant_sdk::{Context, Error, Result};

use super::peer::Peer;
use crate::native::{self, Native};
use crate::{Callback, Endpoint};

/// Serves one instance on standard input and output until the host closes them. Takes the library and the confinement.
pub fn serve(mut args: impl Iterator<Item = OsString>) -> Result<()> {
    let (Some(library), Some(confinement)) = (args.next(), args.next()) else {
        return Err(Error::invalid("only the host starts an isolated plugin"));
    };
    let confinement = serde_json::from_slice(confinement.as_encoded_bytes())?;
    let (input, output) = take_standard_streams()?;
    let confined = confine(Path::new(&library), confinement, [&input, &output]);

    static HOST: OnceLock<Arc<Peer>> = OnceLock::new();
    let ask_host: Callback =
        Arc::new(|method, request, put| HOST.wait().call(method, request, put).unwrap_or(abi::FAILED));
    // Loaded within the first call, which carries any failure back, and which the host can time out.
    let plugin = OnceLock::new();
    let load = move || {
        let (path, _open) = confined.as_ref().map_err(Clone::clone)?;
        let table = native::load(path)?;
        Ok::<_, Error>(Native::new(table, ask_host.clone(), None))
    };
    let serve: Callback = Arc::new(move |method, request, put| match plugin.get_or_init(&load) {
        Ok(plugin) => plugin.call(method, request, put),
        Err(error) => ffi::fail(error.clone(), put),
    });
    HOST.get_or_init(|| Peer::new(input, output, u64::MAX, serve, |_| leave())).listen()?;
    loop {
        thread::park();
    }
}

/// Moves the link to descriptors of its own, so that what the plugin prints goes to the log.
fn take_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input.into(), output.into()))
}

/// Gives the library as an open file, since one that the host keeps in memory has no path that a rule could name.
/// A trusted plugin has no confinement but the sandbox that it was started in.
fn confine(path: &Path, confinement: Option<Confinement>, link: [&File; 2]) -> Result<(PathBuf, File)> {
    let library = File::open(path).context(path.display())?;
    let Some(mut confinement) = confinement else {
        // The commands that it starts run beside it, and must not reach into it.
        #[cfg(target_os = "linux")]
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
            .map_err(io::Error::from)?;
        return Ok((path.into(), library));
    };
    confinement.readable.extend(path.real_path());
    confinement.enter(&[link[0], link[1], &library].map(|file| file.as_raw_fd().cast_unsigned()))?;
    let open = format!("/proc/self/fd/{}", library.as_raw_fd());
    Ok((if cfg!(target_os = "linux") { open.into() } else { path.into() }, library))
}

/// The host has gone. This ends what the plugin started too, and runs none of its destructors, which might hang.
fn leave() -> Error {
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    Error::cancelled()
}
