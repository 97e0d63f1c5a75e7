//! The provider plugins that speak HTTP: one suite over all of them, then what is particular to each.

mod attachments;
mod aws;
mod facts;
mod gateways;
mod google;
mod options;
pub mod pictures;
mod repairs;
pub mod streams;
mod suite;
pub mod vendor;
pub mod wires;

/// Puts a shell script on the `PATH` of a run, in place of a cloud's own program.
fn with_program(
    home: &crate::support::Home,
    run: crate::support::Run,
    name: &str,
    script: &str,
) -> crate::support::Run {
    // Written by another process: a file that a thread here has open for writing cannot be run.
    let source = home.write(&format!("bin/{name}.sh"), format!("#!/bin/sh\n{script}\n"));
    let mut install = std::process::Command::new("install");
    crate::support::plugins::succeed(install.arg(source).arg(home.path(&format!("bin/{name}"))));
    crate::support::make_executable(home.path(&format!("bin/{name}")));
    run.env("BRANT_SEARCH_PATHS", home.path("bin"))
}
