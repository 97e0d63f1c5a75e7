//! What the executable does when the core has started it as a child.

use brant_os::confine;
use brant_sdk::Result;

/// Call this first in `main`, before any thread is started, and end the process if it gives a result.
///
/// It gives none unless the core started this process to confine a plugin or a program.
pub fn serve_if_child() -> Option<Result<()>> {
    confine::own_program::note_start();
    let mut args = std::env::args_os().skip(1);
    match args.next()?.to_str()? {
        confine::FLAG => Some(confine::run_program(args)),
        #[cfg(unix)]
        crate::isolated::FLAG => Some(crate::isolated::serve(args)),
        flag => confine::serve_cell(flag),
    }
}
