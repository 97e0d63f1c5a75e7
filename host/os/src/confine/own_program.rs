//! Starting our own executable again, though an upgrade may have removed or replaced its file since we began.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The file that this process was started from, if its `main` serves as a child.
static STARTED_FROM: OnceLock<PathBuf> = OnceLock::new();

pub fn note_start() {
    if let Ok(path) = std::env::current_exe() {
        STARTED_FROM.get_or_init(|| path);
    }
}

/// The path by which to start `executable`. Another version at that path might not understand what we send it.
pub fn path_to_start(executable: &Path) -> PathBuf {
    #[cfg(target_os = "linux")]
    if STARTED_FROM.get().is_some_and(|started_from| started_from == executable) {
        // The link is not used otherwise, as it leads past the mount with which the sandbox protects the file.
        let running = Path::new("/proc/self/exe");
        if running.read_link().is_ok_and(|now_at| now_at != executable) {
            return running.into();
        }
    }
    executable.into()
}
