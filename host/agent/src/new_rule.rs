//! Adding a rule, once it is known that sessions would still start under it.

use std::sync::Arc;

use brant_base::Cancel;
use brant_config::settings::ExtensionKind;
use brant_gate::StoredRule;
use brant_sdk::Result;
use brant_sdk::guard::Verdict;

use crate::Scope;

/// `scope` is used up, and closed. No MCP server is started, so a slip in the name of one's tool goes unnoticed.
pub fn add(scope: &Arc<Scope>, rule: &StoredRule, cancel: &Cancel) -> Result<()> {
    let checked = rule.check(&scope.app).and_then(|()| check_ban(scope, rule, cancel));
    scope.close();
    checked.and_then(|()| rule.add(&scope.app))
}

fn check_ban(scope: &Arc<Scope>, rule: &StoredRule, cancel: &Cancel) -> Result<()> {
    if rule.verdict == Verdict::Allow {
        return Ok(());
    }
    let mut builtins = brant_tools::configured(&scope.app, scope.settings.extensions());
    builtins.retain(|config| config.kind == ExtensionKind::Builtin);
    // One that cannot start has no tools that the rule could be a slip for.
    scope.extensions.start(&builtins, cancel);
    let toolset = scope.extensions.toolset(brant_tools::Profile::Whole, cancel)?;
    scope.gate.check_new_ban(rule, &toolset)
}
