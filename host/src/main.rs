//! The executable: the command line, and the plugins and papers that the build script embedded.

use brant_loader::Bundled;

static BUNDLE: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));
static PAPERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/papers.deflate"));
/// In one piece, apart from the manifests that every start reads. The kernel maps the pages around each one that is
/// touched, so a library beside its manifest would count as the process's memory.
static LIBRARIES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libraries.packed"));

#[allow(dead_code, reason = "a bare host bundles none")]
const fn library(start: usize, end: usize) -> &'static [u8] {
    LIBRARIES.split_at(end).0.split_at(start).1
}

fn main() -> std::process::ExitCode {
    brant_cli::main(BUNDLE, PAPERS)
}
