//! What `doctor` and `/doctor` look at, and how they report it.

use brant_agent::Agent;
use brant_base::Cancel;
use brant_context::App;
use brant_sdk::{Context, Result};

use super::text::{self, BOLD, Line, count};
use super::theme::Theme;

pub struct Finding {
    pub health: Health,
    topic: &'static str,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Good,
    Doubtful,
    Broken,
}

impl Finding {
    pub fn of(topic: &'static str, result: Result<String>) -> Self {
        match result {
            Ok(text) => Self { health: Health::Good, topic, text },
            Err(error) => Self { health: Health::Broken, topic, text: error.message },
        }
    }

    pub fn warning(text: String) -> Self {
        Self { health: Health::Doubtful, topic: "warning", text }
    }
}

/// What can be checked without a session.
pub fn installation(app: &App) -> Vec<Finding> {
    let plugins = app.plugins.all();
    let names: Vec<_> = plugins.iter().map(|plugin| plugin.manifest.name.as_str()).collect();
    let plugins = if names.is_empty() { Err("none was found".to_owned()) } else { Ok(names.join(", ")) };
    vec![
        Finding::of("version", Ok(format!("{} {}", app.brand.display_name, app.brand.version))),
        Finding::of("plugins", plugins.context("no provider and no tools")),
        Finding::of("sessions", app.sessions().map(|store| store.path().display().to_string())),
        Finding::of("secrets", app.secrets.list().map(|names| format!("{} stored", names.len()))),
    ]
}

/// The extensions and the model of a running session.
pub fn session(agent: &mut Agent, cancel: &Cancel) -> Vec<Finding> {
    let scope = agent.scope().clone();
    let running: Vec<_> = scope.extensions.running().iter().map(|extension| extension.config.key()).collect();
    let tools = agent.tools(cancel).map(|toolset| match toolset.tools.len() {
        0 => "none".into(),
        tools => format!("{} from {}", count(tools, "tool"), running.join(", ")),
    });
    let answered = scope.model().and_then(|model| model.test_connection(cancel));
    let context = answered.is_ok().then(|| agent.meter(cancel));
    let context =
        context.map(|meter| meter.map(|it| format!("{} tokens ({})", text::tokens(it.limit), it.limit_source)));
    let findings = [Finding::of("tools", tools), Finding::of("model", answered)];
    findings.into_iter().chain(context.map(|context| Finding::of("context", context))).collect()
}

pub fn render(findings: &[Finding], theme: &Theme, width: usize) -> Vec<Line> {
    let rows = findings.iter().map(|finding| {
        let mark = match finding.health {
            Health::Good => Line::of(theme.green, "✓ "),
            Health::Doubtful => Line::of(theme.yellow, "! "),
            Health::Broken => Line::of(theme.red, "✗ "),
        };
        (mark.and(BOLD, finding.topic), finding.text.as_str())
    });
    text::columns(&rows.collect::<Vec<_>>(), width)
}
