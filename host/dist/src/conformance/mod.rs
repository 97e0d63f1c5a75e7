//! The conformance kit: drives a library through the ABI with scripted services, and says where it breaks the rules.
//!
//! A check loads the library into this process, so run each in a process that may crash or hang.

mod checks;
mod lint;
mod middleware;
mod probe;
mod record;
mod recording;
mod replay;
mod reply;
mod subject;

use std::collections::BTreeMap;
use std::path::Path;

use brant_os::confine::Confinement;
use brant_sdk::manifest::Manifest;
use brant_sdk::path::RealPath;
use brant_sdk::testing::Plugin;
use brant_sdk::{Context, Result};

pub use self::lint::{faults, unknown_fields};
pub use self::record::{Recorder, Wrap};
pub use self::recording::Recording;
use self::replay::{Stage, Starting};
use self::subject::Subject;
use brant_loader::native;

pub struct Check {
    /// What holds if it passes.
    pub name: &'static str,
    rule: Rule,
}

enum Rule {
    /// It is tried on each thing that a plugin offers.
    Offer(fn(&Subject<'_>) -> Result<()>),
    /// It is tried on each call of a recording.
    Replay(fn(&Stage<'_>, Starting<'_>) -> Result<()>),
}

/// In order. If the first fails, the others have nothing to say.
pub const CHECKS: &[Check] = &[
    Check { name: "it loads, opens and closes", rule: Rule::Offer(checks::lifetime) },
    Check { name: "replies fit their schemas", rule: Rule::Offer(checks::schemas) },
    Check { name: "unknown methods are unsupported", rule: Rule::Offer(checks::unknown_methods) },
    Check { name: "unknown fields are ignored", rule: Rule::Offer(checks::unknown_fields) },
    Check { name: "malformed requests do no harm", rule: Rule::Offer(checks::malformed_requests) },
    Check { name: "errors have the right kind", rule: Rule::Offer(checks::errors) },
    Check { name: "calls can run side by side", rule: Rule::Offer(checks::concurrency) },
    Check { name: "cancelled calls return", rule: Rule::Offer(checks::cancelling) },
    Check { name: "it asks only for what the manifest lists", rule: Rule::Offer(checks::needs) },
    Check { name: "recorded answers give the recorded replies", rule: Rule::Replay(replay::whole) },
    Check { name: "answers may come a byte at a time", rule: Rule::Replay(replay::byte_by_byte) },
    Check { name: "answers may be cut at any event", rule: Rule::Replay(replay::cut) },
];

impl Check {
    pub fn needs_a_recording(&self) -> bool {
        matches!(self.rule, Rule::Replay(_))
    }

    /// Loads `library` and tries the rule. `values` are for settings and secrets; `starting` hears of each step.
    pub fn run(
        &self,
        library: &Path,
        manifest: &Manifest,
        values: &BTreeMap<String, String>,
        recordings: &[Recording],
        starting: impl Fn(&str),
    ) -> Result<()> {
        let plugin = Plugin { table: native::load(library)?, manifest: &serde_json::to_string(manifest)? };
        match self.rule {
            Rule::Offer(rule) => {
                for (kind, id) in manifest.offers() {
                    let offer = format!("{kind} {id}");
                    starting(&offer);
                    rule(&Subject { plugin, manifest, values, kind, id }).context(offer)?;
                }
            }
            Rule::Replay(rule) => {
                for recording in recordings {
                    for call in &recording.calls {
                        let place = format!("provider {}, {}", recording.provider, call.name);
                        starting(&place);
                        let stage = Stage { plugin, values, recording, call };
                        rule(&stage, &|step| starting(&format!("{place}: {step}"))).context(&place)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Shuts this process into `scratch` for good, with no network. Call it before there is a second thread.
/// `descriptors` stay open beside the standard three.
pub fn confine(scratch: &Path, descriptors: &[u32]) -> Result<()> {
    Confinement { writable: vec![scratch.real_path()?], ..Confinement::default() }.enter(descriptors)
}

/// Fails with `fault` unless `holds`.
fn require(holds: bool, fault: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(brant_sdk::Error::invalid(fault)) }
}
