//! `doctor`: checks the installation, starts a session and calls the model once.

use std::sync::{Arc, Mutex};

use brant_agent::{Agent, Options, Start};
use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::{App, Event, Frontend};
use brant_sdk::Result;

use crate::terminal::checkup::{self, Finding, Health};
use crate::terminal::{self, Terminal};
use crate::{Status, signals};

/// Keeps warnings for the report.
#[derive(Default)]
struct Warnings(Mutex<Vec<Finding>>);

impl Frontend for Warnings {
    fn event(&self, event: Event<'_>) {
        if let (Event::Warning(text), Ok(mut warnings)) = (event, self.0.lock()) {
            warnings.push(Finding::warning(text.into()));
        }
    }
}

pub fn run(app: &Arc<App>) -> Result<Status> {
    let terminal = Terminal::new(app, terminal::Options::default());
    let (findings, signal) = signals::interruptible(|cancel| terminal.busy("Checking", || examine(app, cancel)));
    if let Some(signal) = signal {
        return Ok(signal.status());
    }
    terminal.report(&findings)?;
    Ok(if findings.iter().any(|finding| finding.health == Health::Broken) { Status::FAILED } else { Status::DONE })
}

fn examine(app: &Arc<App>, cancel: &Cancel) -> Vec<Finding> {
    let mut findings = checkup::installation(app);
    let settings = Settings::load(app, ".");
    let source = settings.clone().map(|settings| match settings.lookup("PROVIDER") {
        Some((_, source)) => source.to_string(),
        None => app.paths.config_file().display().to_string(),
    });
    findings.push(Finding::of("settings", source));
    if settings.is_ok() {
        let warnings = Arc::new(Warnings::default());
        let flags = vec![("MAX_RETRIES".into(), 0.into())];
        match Agent::start(
            app,
            &FEATURES,
            Options { start: Start::Unstored, flags, ..Options::default() },
            warnings.clone(),
            cancel,
        ) {
            Ok(mut agent) => findings.extend(checkup::session(&mut agent, cancel)),
            Err(error) => findings.push(Finding::of("session", Err(error))),
        }
        findings.extend(warnings.0.lock().map(|mut warnings| std::mem::take(&mut *warnings)).unwrap_or_default());
    }
    findings
}
