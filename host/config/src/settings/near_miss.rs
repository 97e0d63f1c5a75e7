//! Keys that were meant to limit the agent, and would limit nothing.
//!
//! Any other unknown key is kept, as it may be a plugin's or goose's. These are not, since a run would go on without
//! the limit and say nothing.

use brant_sdk::{Error, Result};
use serde_json::{Map, Value};

use super::known;
use super::layer::is_empty;
use crate::Config;
use crate::names::Names;
use crate::values::document::Document;

const SAFETY_KEYS: [&str; 17] = [
    "MODE",
    "SANDBOX",
    "SANDBOX_HIDDEN",
    "SANDBOX_HOSTS",
    "SANDBOX_NETWORK",
    "SANDBOX_WRITABLE",
    "MAX_COST",
    "MAX_TURNS",
    "MAX_TOOL_REPETITIONS",
    "SUBAGENT_MAX_TURNS",
    "OFFLINE",
    "REQUIRED_MIDDLEWARE",
    "REWIND",
    "EXTENSIONS",
    "SECURITY_PROMPT_ENABLED",
    "SECURITY_PROMPT_THRESHOLD",
    "SECURITY_PROMPT_CLASSIFIER_ENABLED",
];
/// What other agents, or a guess, call them.
const OTHER_NAMES: [(&str, &str); 8] = [
    ("APPROVAL_MODE", "MODE"),
    ("APPROVAL_POLICY", "MODE"),
    ("PERMISSION_MODE", "MODE"),
    ("SANDBOX_MODE", "SANDBOX"),
    ("SANDBOXED", "SANDBOX"),
    ("SANDBOX_HIDE", "SANDBOX_HIDDEN"),
    ("MAX_BUDGET", "MAX_COST"),
    ("MAX_BUDGET_USD", "MAX_COST"),
];
/// The fields of an extension's entry that take tools away.
const LIMITING_FIELDS: [&str; 2] = ["available_tools", "enabled"];
/// Lists of rules, each with the list of `permission.yaml` that it belongs in.
const RULE_LISTS: [(&str, &str); 6] = [
    ("never_allow", "never_allow"),
    ("ask_before", "ask_before"),
    ("always_allow", "always_allow"),
    ("disallowed_tools", "never_allow"),
    ("deny", "never_allow"),
    ("ask", "ask_before"),
];
/// The keys under which people put such lists, besides none.
const RULE_SECTIONS: [&str; 3] = ["user", "permission", "rules"];

pub(super) fn check_document(config: &Config, document: &Document) -> Result<()> {
    let names = Names::new(&config.brand);
    for (key, value) in document.values.iter().filter(|(_, value)| !is_empty(value)) {
        let fail = |keys: &[&str], problem| Error::invalid(format_args!("{}: {problem}", document.place(keys)));
        if let Some(problem) = problem_with(config, key, value) {
            return Err(fail(&[key], problem));
        }
        let Some(section) = value.as_object() else { continue };
        if RULE_SECTIONS.iter().any(|name| is_near(&names.canonical(key), name))
            && let Some((list, problem)) = misplaced_rules(config, section)
        {
            return Err(fail(&[key, list], problem));
        }
        if names.canonical(key) == "EXTENSIONS" {
            for (name, entry) in section {
                if let Some((field, problem)) =
                    entry.as_object().and_then(|fields| problem_in_extension(config, fields))
                {
                    return Err(fail(&[key, name, field], problem));
                }
            }
        }
    }
    Ok(())
}

/// Only those with the product's prefix, or goose's: any other may be another program's.
pub(super) fn check_variables(config: &Config) -> Result<()> {
    let names = Names::new(&config.brand);
    for (variable, value) in std::env::vars_os() {
        let Some(variable) = variable.to_str() else { continue };
        if value.is_empty() {
            continue;
        }
        let Some(prefix) = names.prefixes().find(|prefix| variable.to_uppercase().starts_with(prefix)) else {
            continue;
        };
        let name = names.canonical(variable);
        // A variable, unlike a key in a file, is read only in capitals.
        let in_wrong_case = SAFETY_KEYS.into_iter().find(|key| *key == name && variable != format!("{prefix}{key}"));
        if let Some(meant) = in_wrong_case.or_else(|| meant_key(config, variable)) {
            return Err(Error::invalid(format_args!(
                "environment variable {variable} is no setting; did you mean {prefix}{meant}? Rename it or unset it"
            )));
        }
        if let Some(problem) = rule_list(config, &name, &Value::Null) {
            return Err(Error::invalid(format_args!("environment variable {variable}: {problem}")));
        }
    }
    Ok(())
}

/// Why `key` cannot stand at the top of a config.
pub(super) fn problem_with(config: &Config, key: &str, value: &Value) -> Option<String> {
    if let Some(meant) = meant_key(config, key) {
        return Some(format!("`{key}` is no setting; did you mean `{}`? Rename it or remove it", meant.to_lowercase()));
    }
    let problem = rule_list(config, &Names::new(&config.brand).canonical(key), value)?;
    if is_a_plugins(config, key) { None } else { Some(problem) }
}

fn meant_key(config: &Config, key: &str) -> Option<&'static str> {
    let names = Names::new(&config.brand);
    let name = names.canonical(key);
    if known::find(&name).is_some() || SAFETY_KEYS.contains(&name.as_str()) {
        return None;
    }
    // In `GOSE_MODE` the slip is in the prefix.
    let has_near_prefix = |(start, _): &(&str, &str)| names.prefixes().any(|prefix| is_near(start, prefix));
    let bare = name.split_once('_').filter(has_near_prefix).map_or(name.as_str(), |(_, rest)| rest);
    if known::find(bare).is_some() && !SAFETY_KEYS.contains(&bare) {
        return None;
    }
    let mut spellings = SAFETY_KEYS.into_iter().map(|key| (key, key)).chain(OTHER_NAMES);
    let (_, meant) = spellings.find(|(spelling, _)| is_near(bare, spelling))?;
    if is_a_plugins(config, key) { None } else { Some(meant) }
}

fn problem_in_extension<'a>(config: &Config, fields: &'a Map<String, Value>) -> Option<(&'a str, String)> {
    for (field, value) in fields {
        if field == "disabled" && *value == true {
            return Some((field, "an extension has no field `disabled`; write `enabled: false`".into()));
        }
        // `enable: true` and the like say what holds anyway.
        let is_idle = *value == true || is_empty(value) || value.as_array().is_some_and(Vec::is_empty);
        let meant = LIMITING_FIELDS.into_iter().find(|known| field != known && is_near(field, known));
        if let Some(meant) = meant
            && !is_idle
        {
            return Some((field, format!("an extension has no field `{field}`; did you mean `{meant}`?")));
        }
    }
    // Other agents keep `alwaysAllow` in a server's entry, and it loosens nothing to pass that over.
    let limiting = fields.iter().filter(|(field, _)| !is_near(field, "always_allow"));
    misplaced_rules(config, limiting)
}

fn misplaced_rules<'a>(
    config: &Config,
    section: impl IntoIterator<Item = (&'a String, &'a Value)>,
) -> Option<(&'a str, String)> {
    let mut filled = section.into_iter().filter(|(_, value)| !is_empty(value));
    filled.find_map(|(key, value)| Some((key.as_str(), rule_list(config, key, value)?)))
}

fn rule_list(config: &Config, key: &str, value: &Value) -> Option<String> {
    // A slip in `deny` or `ask` gives another word.
    let is_it = |name: &str| if name.contains('_') { is_near(key, name) } else { key.eq_ignore_ascii_case(name) };
    let (_, list) = RULE_LISTS.into_iter().find(|(name, _)| is_it(name))?;
    if value.as_array().is_some_and(Vec::is_empty) {
        return None;
    }
    let file = config.paths.own.config.join(super::RULES_FILE);
    Some(format!("rules are not read from here; move them to `user.{list}` in {}", file.display()))
}

fn is_a_plugins(config: &Config, key: &str) -> bool {
    let names = Names::new(&config.brand);
    (config.plugin_settings)().iter().any(|name| names.canonical(name) == names.canonical(key))
}

/// Whether `written` is `name` but for letter case, separators and a slip of the fingers; two in a long name.
fn is_near(written: &str, name: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "");
    let written = letters(written);
    let name = letters(name);
    let slips = match name.len() {
        0..=3 => 0,
        // `node` and `code` are other words, and no slips for `mode`.
        4 if written.len() == 4 && written.get(1..) == name.get(1..) => 0,
        4..=9 => 1,
        _ => 2,
    };
    written.len().abs_diff(name.len()) <= slips && strsim::damerau_levenshtein(&written, &name) <= slips
}
