//! Names the plugin that brought this process down, for the next start to report.
//!
//! A call costs two stores to a thread-local. A signal handler reads it, and leaves a note.

use std::cell::Cell;
use std::path::Path;

thread_local! {
    static INSIDE: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Runs `call`, and blames `plugin` if this thread ends the process meanwhile.
pub fn blaming<T>(plugin: Option<&'static str>, call: impl FnOnce() -> T) -> T {
    struct Restore(Option<&'static str>);
    impl Drop for Restore {
        fn drop(&mut self) {
            INSIDE.set(self.0);
        }
    }
    let _even_after_a_panic = Restore(INSIDE.replace(plugin));
    call()
}

/// The plugin whose code this thread is running.
pub fn blamed() -> Option<&'static str> {
    INSIDE.get()
}

/// Removes the note of a crash, and gives the plugin's name and what happened.
pub fn take_note(path: &Path) -> Option<(String, String)> {
    let note = std::fs::read_to_string(path).ok()?;
    std::fs::remove_file(path).ok()?;
    note.split_once('\n').map(|(plugin, cause)| (plugin.into(), cause.into()))
}

/// From now on, a crash inside a plugin leaves a note at `path`.
pub fn watch(path: &Path) {
    brant_system::crash::watch(path, blamed);
}
