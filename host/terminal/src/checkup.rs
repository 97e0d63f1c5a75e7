//! What `doctor` and `/doctor` look at, and how they report it.

use std::path::Path;

use brant_agent::Agent;
use brant_base::Cancel;
use brant_config::bundles::Bundles;
use brant_config::claude_code;
use brant_config::settings::ExtensionKind;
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
    findings.into_iter().chain(context.map(|context| Finding::of("context", context))).chain(setup(agent)).collect()
}

/// What the session has taken from the user's and the project's files, in one line. None if it has taken nothing.
pub fn loaded(agent: &Agent) -> Option<String> {
    let scope = agent.scope();
    let claude_code = scope.settings.claude_code();
    let short = |file: &Path| match (file.strip_prefix(&scope.working_dir), file.strip_prefix(&scope.app.paths.home)) {
        (Ok(rest), _) => rest.display().to_string(),
        (_, Ok(rest)) => format!("~/{}", rest.display()),
        _ => file.display().to_string(),
    };
    let mut parts: Vec<_> = agent.hint_files().iter().map(|file| short(file)).collect();
    let running = scope.extensions.running();
    // Most starts have no such folder, and are spared the call to the plugin.
    let skills = running.iter().find(|it| it.config.key() == "skills" && !claude_code.is_empty());
    let commands = skills.and_then(|it| it.backend.prompts(&Cancel::new()).ok()).unwrap_or_default().len();
    let servers = running.iter().filter(|it| it.config.kind != ExtensionKind::Builtin).count();
    for (number, noun) in [(commands, "command"), (servers, "MCP server"), (claude_code.rules.len(), "rule")] {
        if number > 0 {
            parts.push(count(number, noun));
        }
    }
    let mut with_hooks: Vec<_> =
        claude_code.bundles.iter().filter(|it| it.hooks.is_some()).map(|it| &*it.name).collect();
    with_hooks.dedup();
    // A distribution may lack the plugin that runs them.
    let runs_hooks = || scope.app.plugins.in_play().iter().any(|it| it.manifest.guards.iter().any(|it| it.when.hooks));
    if !with_hooks.is_empty() && runs_hooks() {
        parts.push(format!("hooks of {}", with_hooks.join(" and ")));
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// What was loaded, and what of Claude Code's setup was passed over without a warning.
fn setup(agent: &Agent) -> Vec<Finding> {
    let scope = agent.scope();
    let mut skipped = scope.settings.claude_code().skipped.clone();
    if scope.app.brand.reads_claude_code && scope.settings.flag("READ_CLAUDE_CODE").unwrap_or_default() {
        let bundles = Bundles::find(&scope.app, &scope.settings, &scope.working_dir).unwrap_or_default();
        let hint_files: Vec<_> = agent.hint_files().iter().map(|file| file.as_path()).collect();
        skipped.extend(claude_code::unread(&scope.app, &scope.working_dir, &bundles.enabled, &hint_files));
    }
    let mut findings = Vec::from_iter(loaded(agent).map(|loaded| Finding::of("loaded", Ok(loaded))));
    for text in skipped {
        findings.push(Finding { health: Health::Doubtful, topic: "skipped", text: scope.user.mask(&text) });
    }
    findings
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
