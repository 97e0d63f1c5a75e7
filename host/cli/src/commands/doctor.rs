//! `doctor`: checks the installation, starts a session and calls the model once.

use std::sync::{Arc, Mutex};

use brant_agent::{Agent, Options, Start};
use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::policy::Sandbox as Level;
use brant_config::settings::Settings;
use brant_context::event::SignInPrompt;
use brant_context::{App, Event, Frontend};
use brant_os::sandbox::{Enforcement, Sandbox};
use brant_sdk::Result;

use super::plugin::indexes;
use crate::terminal::checkup::{self, Finding, Health};
use crate::terminal::{self, Terminal};
use crate::{Status, signals};

/// Keeps the warnings of a session's start for the report. Later ones are shown at once, as a provider may be waiting
/// for the user to act on one.
struct Warnings {
    terminal: Arc<Terminal>,
    /// Those that the report has already.
    reported: Vec<String>,
    /// None once the session has started.
    kept: Mutex<Option<Vec<Finding>>>,
}

impl Frontend for Warnings {
    fn event(&self, event: Event<'_>) {
        let Event::Warning(text) = event else { return };
        if self.reported.iter().any(|reported| reported == text) {
            return;
        }
        match lock(&self.kept).as_mut() {
            Some(kept) => kept.push(Finding::warning(text.into())),
            None => self.terminal.event(event),
        }
    }

    fn is_attended(&self) -> bool {
        self.terminal.is_attended()
    }

    fn show_sign_in(&self, prompt: &SignInPrompt) {
        self.terminal.show_sign_in(prompt);
    }
}

pub fn run(app: &Arc<App>) -> Result<Status> {
    let terminal = Arc::new(Terminal::new(app, terminal::Options::default()));
    let (findings, signal) =
        signals::interruptible(|cancel| terminal.busy("Checking", || examine(app, &terminal, cancel)));
    if let Some(signal) = signal {
        return Ok(signal.status());
    }
    terminal.report(&findings)?;
    Ok(if findings.iter().any(|finding| finding.health == Health::Broken) { Status::FAILED } else { Status::DONE })
}

fn examine(app: &Arc<App>, terminal: &Arc<Terminal>, cancel: &Cancel) -> Vec<Finding> {
    let mut findings = checkup::installation(app);
    let reported = indexes::warnings(app);
    findings.extend(reported.iter().cloned().map(Finding::warning));
    let settings = Settings::load(app, ".");
    let source = settings.clone().map(|settings| match settings.lookup("PROVIDER") {
        Some((_, source)) => source.to_string(),
        None => app.paths.config_file().display().to_string(),
    });
    findings.push(Finding::of("settings", source));
    if let Ok(settings) = &settings {
        findings.extend(sandbox(app, settings));
        let warnings = Arc::new(Warnings { terminal: terminal.clone(), reported, kept: Mutex::new(Some(Vec::new())) });
        let flags = vec![("MAX_RETRIES".into(), 0.into())];
        let options = Options { start: Start::Unstored, flags, ..Options::default() };
        let started = Agent::start(app, &FEATURES, options, warnings.clone(), cancel);
        let of_start = lock(&warnings.kept).take();
        match started {
            Ok(mut agent) => findings.extend(checkup::session(&mut agent, cancel)),
            Err(error) => findings.push(Finding::of("session", Err(error))),
        }
        findings.extend(of_start.unwrap_or_default());
    }
    findings
}

/// What the system enforces, or would. Having no sandbox is a fault only where one is asked for.
fn sandbox(app: &App, settings: &Settings) -> Vec<Finding> {
    let level = settings.sandbox().unwrap_or_default();
    let line = |text: String| Finding::of("sandbox", Ok(text));
    match Sandbox::try_out(app, settings, ".".as_ref(), app.plugins.places()) {
        Ok(Enforcement { means, gap }) if level == Level::Off => {
            let gap = gap.map(|gap| format!("; {gap}")).unwrap_or_default();
            vec![line(format!("off; it would use {means}{gap}"))]
        }
        Ok(Enforcement { means, gap }) => {
            [line(format!("{level}, by {means}"))].into_iter().chain(gap.map(Finding::warning)).collect()
        }
        Err(error) if level == Level::Off => vec![line(format!("off; {}", error.message))],
        // The session fails for the same reason, and says so.
        Err(_) => Vec::new(),
    }
}
