//! The rules of Claude Code's settings, which the `config` crate has put in our words.

use std::path::Path;

use brant_config::claude_code::{Setup, TranslatedRule};
use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::Result;
use brant_sdk::guard::Verdict;

pub fn rules(app: &App, working_dir: &Path) -> Result<Vec<TranslatedRule>> {
    let mut rules = Setup::find(app, working_dir).rules;
    if rules.is_empty() || !Settings::load(app, working_dir)?.flag("READ_CLAUDE_CODE")? {
        return Ok(Vec::new());
    }
    rules.retain(|it| it.verdict != Verdict::Allow || !names_plugins_extension(app, &it.rule));
    Ok(rules)
}

/// `mcp__developer` means a server there, and here would allow every tool of the builtin of that name.
fn names_plugins_extension(app: &App, rule: &str) -> bool {
    let server = rule.strip_prefix("mcp__").and_then(|rest| rest.split("__").next());
    server.is_some_and(|server| app.plugins.extension(&server.to_lowercase()).is_some())
}
