//! The `telemetry` guard: OpenTelemetry traces of turns, model requests and tool calls. It objects to nothing.
#![forbid(unsafe_code)]

mod exporter;
mod spans;

use std::sync::{Mutex, PoisonError};

use brant_sdk::guard::{Action, Judgement, Observation};
use brant_sdk::service::Level;
use brant_sdk::{Call, Guard, Host, Open, Result};
use exporter::Exporter;
use spans::Recorder;

brant_sdk::export!(include_str!("../manifest.json"), guard: Telemetry);

/// None if it is turned off, or wrongly set up.
struct Telemetry(Option<(Exporter, Mutex<Recorder>)>);

impl Guard for Telemetry {
    fn open(host: &Host, open: Open) -> Result<Self> {
        // These variables are often set for another program, so they must not keep a session from starting.
        let exporter = Exporter::configured(host).unwrap_or_else(|error| {
            host.log(Level::Warning, format!("no traces are sent: {error}"));
            None
        });
        let recorder = Mutex::new(Recorder::new(host.info()?.name, open.session_id));
        Ok(Self(exporter.map(|exporter| (exporter, recorder))))
    }

    fn check(&self, _: &Call, _: Action) -> Result<Judgement> {
        Ok(Judgement::allow())
    }

    fn observe(&self, _: &Call, event: Observation) -> Result<()> {
        let Some((exporter, recorder)) = &self.0 else { return Ok(()) };
        let spans = recorder.lock().unwrap_or_else(PoisonError::into_inner).record(&event)?;
        exporter.send(spans)?;
        if event.event == "session_end" {
            exporter.wait();
        }
        Ok(())
    }
}
