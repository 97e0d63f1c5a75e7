//! Middleware that runs `LINT_COMMAND` on each file that `write` or `edit` has changed, and tells the model if it fails.
//!
//! It goes by the call's preview, and so knows no tool by name.
#![forbid(unsafe_code)]

use brant_sdk::middleware::{OnResult, ResultChange};
use brant_sdk::process::Spawn;
use brant_sdk::{Call, Host, Middleware, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), middleware: Lint);

struct Lint {
    command: String,
}

impl Middleware for Lint {
    fn open(host: &Host, _: Open) -> Result<Self> {
        Ok(Self { command: host.setting("LINT_COMMAND")?.unwrap_or_default() })
    }

    fn result(&self, call: &Call, OnResult { action, output }: OnResult) -> Result<ResultChange> {
        let mut change = ResultChange::default();
        if output.is_error {
            return Ok(change);
        }
        // The path is an argument and no part of the script, as the model chose it.
        let script = format!("{} \"$1\"", self.command.trim_end());
        for path in &action.preview.writes {
            let path = path.to_string_lossy();
            let (exit, printed) = Spawn::new("sh").args(["-c", &script, "lint", &path]).capture(call)?;
            if !exit.success() {
                change.note += &format!("The linter finds fault with {path}:\n{printed}\n");
            }
        }
        Ok(change)
    }
}
