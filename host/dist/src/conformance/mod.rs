//! The conformance kit: drives a library through the ABI with scripted services, and says where it breaks the rules.
//!
//! A check loads the library into this process, so run each in a process that may crash or hang.

mod checks;
mod lint;
mod middleware;
mod probe;
mod reply;
mod subject;

use std::collections::BTreeMap;
use std::path::Path;

use brant_os::confine::Confinement;
use brant_sdk::manifest::Manifest;
use brant_sdk::testing::Plugin;
use brant_sdk::{Context, Result};

pub use self::lint::{faults, unknown_fields};
use self::subject::Subject;
use brant_loader::native;

/// One rule, tried on each thing that a plugin offers.
pub struct Check {
    /// What holds if it passes.
    pub name: &'static str,
    run: fn(&Subject<'_>) -> Result<()>,
}

/// In order. If the first fails, the others have nothing to say.
pub const CHECKS: &[Check] = &[
    Check { name: "it loads, opens and closes", run: checks::lifetime },
    Check { name: "replies fit their schemas", run: checks::schemas },
    Check { name: "unknown methods are unsupported", run: checks::unknown_methods },
    Check { name: "unknown fields are ignored", run: checks::unknown_fields },
    Check { name: "malformed requests do no harm", run: checks::malformed_requests },
    Check { name: "errors have the right kind", run: checks::errors },
    Check { name: "calls can run side by side", run: checks::concurrency },
    Check { name: "cancelled calls return", run: checks::cancelling },
    Check { name: "it asks only for what the manifest lists", run: checks::needs },
];

impl Check {
    /// Loads `library` and tries the rule. `values` are for settings and secrets; `starting` hears of each offer.
    pub fn run(
        &self,
        library: &Path,
        manifest: &Manifest,
        values: &BTreeMap<String, String>,
        starting: impl Fn(&str),
    ) -> Result<()> {
        let plugin = Plugin { table: native::load(library)?, manifest: &serde_json::to_string(manifest)? };
        for (kind, id) in manifest.offers() {
            let offer = format!("{kind} {id}");
            starting(&offer);
            (self.run)(&Subject { plugin, manifest, values, kind, id }).context(offer)?;
        }
        Ok(())
    }
}

/// Shuts this process into `scratch` for good, with no network. Call it before there is a second thread.
/// `descriptors` stay open beside the standard three.
pub fn confine(scratch: &Path, descriptors: &[u32]) -> Result<()> {
    Confinement { writable: vec![scratch.canonicalize()?], ..Confinement::default() }.enter(descriptors)
}

/// Fails with `fault` unless `holds`.
fn require(holds: bool, fault: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(brant_sdk::Error::invalid(fault)) }
}
