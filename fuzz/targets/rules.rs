//! The patterns of rules and of a policy. The first line is the pattern, and the rest a command or a path.
#![no_main]

#[path = "../../host/gate/src/commands.rs"]
mod commands;
#[path = "../../host/gate/src/matching.rs"]
mod matching;
#[path = "../../host/gate/src/places.rs"]
mod places;
#[path = "../../host/gate/src/shell/mod.rs"]
mod shell;
#[path = "../../host/gate/src/spelling.rs"]
mod spelling;

use std::path::Path;

use brant_config::policy::ExtensionPattern;
use brant_shell::Shell;

use self::commands::CommandPattern;
use self::places::{PathPattern, Place};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((pattern, text)) = input.split_once('\n') else { return };
    let _ = ExtensionPattern::try_from(pattern.to_owned());

    // A glob is slow to compile, so few inputs are taken for paths.
    if text.starts_with("../") {
        let folder = Place::of(Path::new("/project"));
        let place = folder.join(Path::new(text));
        PathPattern::new(pattern).allows(&place, &folder);
        PathPattern::new(pattern).forbids([&place], &folder);
        return;
    }

    let pattern = CommandPattern::new(pattern);
    for program in ["bash", "pwsh"] {
        let line = shell::Line::parse(text, &[Shell::exactly(program)]);
        pattern.forbids_line(text, &line);
        for command in line.all_commands() {
            pattern.allows_inner(command);
            pattern.forbids(command, &line);
            // The rule that is offered for a command must allow it.
            if let Some(offered) = commands::pattern_for(command).filter(|_| line.unreadable.is_none()) {
                assert!(CommandPattern::new(&offered).allows(command), "{offered:?} does not allow {command:?}");
            }
        }
    }
});
