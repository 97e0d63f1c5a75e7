//! The gate's parsers of PowerShell and cmd.
#![no_main]

#[path = "../../host/gate/src/shell/mod.rs"]
mod shell;

use brant_shell::Shell;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for command in shell::Line::parse(text, &["pwsh", "cmd"].map(Shell::exactly)).all_commands() {
        command.effect();
        command.operands();
        shell::aliases::folded(command.own_words());
    }
});
