//! What cleans a command's output of a terminal's codes.
#![no_main]

#[path = "../../plugins/extensions/developer/src/shell/screen.rs"]
mod screen;

libfuzzer_sys::fuzz_target!(|output: &str| {
    let shown = screen::render(output.into());
    assert!(!shown.contains(['\x1b', '\r', '\x08']), "{shown:?}");
});
