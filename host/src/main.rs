//! The executable: the command line, and the plugins that the build script embedded.

use brant_core::plugin::Bundled;

static BUNDLE: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

fn main() -> std::process::ExitCode {
    brant_cli::main(BUNDLE)
}
