//! The commands that only show something: what fills the window, and what is running and in force.

use brant_agent::Agent;
use brant_base::Cancel;
use brant_config::settings::ExtensionKind;
use brant_sdk::Result;

use crate::Effect;

pub fn context(agent: &mut Agent, _: &str, cancel: &Cancel) -> Result<Effect> {
    let parts = agent.window_parts(cancel)?;
    let meter = agent.meter(cancel)?;
    let share = |tokens: u64| format!("{tokens:>7}  {:>3.0}%", tokens as f64 * 100.0 / meter.limit.max(1) as f64);
    let mut rows: Vec<_> = parts.into_iter().map(|(name, tokens)| (name, share(tokens))).collect();
    rows.push(("free".into(), share(meter.limit.saturating_sub(meter.tokens))));
    rows.push(("window".into(), format!("{:>7}  tokens ({})", meter.limit, meter.limit_source)));
    Ok(Effect::Table(rows))
}

pub fn jobs(agent: &mut Agent, _: &str, cancel: &Cancel) -> Result<Effect> {
    let unfinished = agent.unfinished(cancel)?.join("\n");
    let text = if unfinished.is_empty() { "Nothing is running." } else { &unfinished };
    Ok(Effect::Say(agent.scope().user.mask(text)))
}

pub fn mcp(agent: &mut Agent, _: &str, cancel: &Cancel) -> Result<Effect> {
    let tools = agent.tools(cancel)?;
    let scope = agent.scope();
    let running: Vec<_> = scope.extensions.running().iter().map(|extension| extension.config.clone()).collect();
    let mut rows: Vec<(String, String)> = Vec::new();
    let all = running.iter().chain(scope.settings.extensions());
    for config in all.filter(|config| config.kind != ExtensionKind::Builtin) {
        let key = config.key();
        let state = match tools.tools.iter().filter(|tool| tool.extension.config.key() == key).count() {
            _ if running.iter().all(|it| it.key() != key) => if config.enabled { "not running" } else { "off" }.into(),
            1 => "1 tool".into(),
            count => format!("{count} tools"),
        };
        if rows.iter().all(|(listed, _)| *listed != key) {
            rows.push((key, state));
        }
    }
    Ok(table_or(rows, "There is no MCP server."))
}

pub fn permissions(agent: &mut Agent, _: &str, _: &Cancel) -> Result<Effect> {
    let app = &agent.scope().app;
    let mut rows = vec![("mode".to_owned(), agent.mode().to_string())];
    for rules in brant_gate::listed(app, &agent.scope().working_dir)?.chunk_by(|a, b| a.file == b.file) {
        rows.push(("from".into(), rules[0].file.display().to_string()));
        rows.extend(rules.iter().map(|it| (it.list.to_owned(), it.rule.clone())));
    }
    rows.extend(agent.scope().gate.allowed_for_session().into_iter().map(|rule| ("this session".into(), rule)));
    rows.push(("built in".into(), format!("`{} permissions` lists what is asked in every mode", app.brand.name)));
    Ok(Effect::Table(rows))
}

pub fn plugins(agent: &mut Agent, _: &str, _: &Cancel) -> Result<Effect> {
    let row = |plugin: &std::sync::Arc<brant_loader::Plugin>| {
        let placement = if plugin.trusted { "" } else { ", isolated" };
        (plugin.manifest.name.clone(), format!("{}, {}{placement}", plugin.manifest.version, plugin.source))
    };
    Ok(table_or(agent.scope().app.plugins.all().iter().map(row).collect(), "There is no plugin."))
}

fn table_or(rows: Vec<(String, String)>, nothing: &str) -> Effect {
    if rows.is_empty() { Effect::Say(nothing.into()) } else { Effect::Table(rows) }
}
