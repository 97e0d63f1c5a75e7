//! Uses the `process` service as a third party would.

use std::io::{self, Write};

use brant_sdk::process::Spawn;
use brant_sdk::{Call, Extension, Host, Open, Result, Tool, ToolResult, Toolbox};

brant_sdk::export!(
    r#"{"name": "relay", "version": "1.0.0", "interfaces": ["extension/1"], "extensions": [{"id": "relay"}],
        "needs": {"services": ["process"]}}"#,
    extension: Relay
);

struct Relay;

impl Extension for Relay {
    fn open(_host: &Host, _open: Open) -> Result<Self> {
        Ok(Self)
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Run>()
    }
}

/// Starts a child, tells each input its number, and gives each output and the exit. It waits only if there are outputs.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Run {
    spawn: Spawn,
}

impl Tool<Relay> for Run {
    const NAME: &'static str = "run";

    fn run(self, _relay: &Relay, call: &Call) -> Result<ToolResult> {
        let child = self.spawn.start(call)?;
        for &descriptor in &self.spawn.inputs {
            let mut pipe = child.pipe(call, descriptor);
            write!(pipe, "from {descriptor}")?;
            pipe.close()?;
        }
        if self.spawn.outputs.is_empty() {
            return Ok(ToolResult::text(child.pid().to_string()));
        }
        let mut text = String::new();
        for &descriptor in &self.spawn.outputs {
            text += &format!("{descriptor}: {}; ", io::read_to_string(child.pipe(call, descriptor))?);
        }
        Ok(ToolResult::text(format!("{text}{}", child.wait(call)?)))
    }
}
