//! The executable: the command line, and the plugins and papers that the build script embedded.

use brant_loader::Bundled;

static BUNDLE: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));
static PAPERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/papers.deflate"));

fn main() -> std::process::ExitCode {
    brant_cli::main(BUNDLE, PAPERS)
}
