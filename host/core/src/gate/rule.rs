//! Which calls one rule covers. A rule is `tool` or `tool(pattern)`.
//!
//! Shell lines are not parsed, so patterns err on the strict side: one that allows covers as little as it can,
//! and one that forbids as much.

use brant_sdk::guard::{Action, Verdict};

use super::Subject;

/// Whether `rule`, standing in a list that gives `verdict`, applies to the call.
pub fn covers(rule: &str, verdict: Verdict, Subject { action, older_names, .. }: &Subject<'_>) -> bool {
    // A missing bracket or a capital letter must not void a ban.
    let split = rule.trim().split_once('(').map(|(tool, rest)| (tool, rest.strip_suffix(')').unwrap_or(rest)));
    let (tool, pattern) = split.map_or((rule.trim(), None), |(tool, pattern)| (tool.trim_end(), Some(pattern)));
    let bare = tool.strip_prefix(&action.extension).and_then(|rest| rest.strip_prefix("__")).unwrap_or(tool);
    // A ban on an older tool holds for those that now do its work.
    let names_it = [tool, bare].iter().any(|name| name.eq_ignore_ascii_case(&action.tool))
        || (verdict == Verdict::Deny && older_names.contains(&bare));
    names_it
        && pattern.is_none_or(|pattern| match verdict {
            Verdict::Allow => action.preview.command.as_deref() == Some(pattern),
            Verdict::Ask | Verdict::Deny => may_match(pattern, action),
        })
}

/// The narrowest rule that allows the call again: its very command, or else its tool.
pub fn allowing(action: &Action) -> Option<String> {
    match &action.preview.command {
        // Such a rule would read as a wildcard, and so as more than the user saw.
        Some(command) if command.contains(['*', '?', '[', '\n']) => None,
        Some(command) => Some(format!("{}({command})", action.tool)),
        None => Some(action.tool.clone()),
    }
}

/// Whether the pattern's words come, in order, anywhere in what the call would run or touch, quoting aside.
fn may_match(pattern: &str, Action { preview, arguments, .. }: &Action) -> bool {
    let paths = preview.reads.iter().chain(&preview.writes);
    let paths = paths.flat_map(|path| [path.clone(), crate::confine::resolve(path)]).map(|it| it.display().to_string());
    let mut texts: Vec<_> = preview.command.iter().chain(&preview.urls).cloned().chain(paths).collect();
    if texts.is_empty() {
        texts.push(serde_json::Value::from(arguments.clone()).to_string());
    }
    let unquoted = |text: &str| text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
    let pattern = unquoted(pattern);
    let words = pattern.split([' ', '*', '?']).map(|word| word.trim_start_matches('~').trim_start_matches("./"));
    texts.iter().map(|text| unquoted(text)).any(|text| {
        words.clone().try_fold(text.as_str(), |rest, word| rest.split_once(word).map(|(_, rest)| rest)).is_some()
    })
}
