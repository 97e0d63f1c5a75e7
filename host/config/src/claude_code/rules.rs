//! Claude Code's permission rules, in our words. One that allows is never made wider.

use std::path::{Path, PathBuf};

use brant_sdk::guard::Verdict;
use serde_json::Value;

use super::{Setup, list};

/// Its tools that have one counterpart, which the gate knows by these names.
const PLAIN_TOOLS: [&str; 9] = ["Grep", "Glob", "LS", "Task", "Agent", "Skill", "TodoWrite", "BashOutput", "KillShell"];
const TOOLS_WITH_PATTERNS: [&str; 5] = ["Bash", "Read", "Edit", "Write", "WebFetch"];

pub struct TranslatedRule {
    pub verdict: Verdict,
    pub rule: String,
    pub file: PathBuf,
}

enum Untranslated {
    /// Nothing here does what that tool does, so the rule has nothing to judge.
    NoSuchTool,
    NoSuchForm,
}

impl Setup {
    /// Adds the list `name`: `allow`, `ask` or `deny`.
    pub(super) fn add_rules(&mut self, file: &Path, settings: &Value, name: &str, base: &Path) {
        let verdict = match name {
            "allow" => Verdict::Allow,
            "ask" => Verdict::Ask,
            _ => Verdict::Deny,
        };
        let is_ban = verdict != Verdict::Allow;
        let mut skipped = Vec::new();
        for written in list(&settings["permissions"][name]) {
            match written.as_str().map_or(Err(Untranslated::NoSuchForm), |it| translate(it.trim(), is_ban, base)) {
                Ok(rules) => {
                    self.rules.extend(rules.into_iter().map(|rule| TranslatedRule { verdict, rule, file: file.into() }))
                }
                Err(Untranslated::NoSuchForm) if is_ban => self.warnings.push(format!(
                    "{}: the `{name}` rule {written} cannot be translated, and does not hold; write it in permission.yaml",
                    file.display()
                )),
                Err(_) => skipped.push(written.to_string()),
            }
        }
        if !skipped.is_empty() {
            self.skipped.push(format!(
                "{}: `{name}` rules with no counterpart: {}",
                file.display(),
                skipped.join(", ")
            ));
        }
    }
}

fn translate(rule: &str, is_ban: bool, base: &Path) -> Result<Vec<String>, Untranslated> {
    let (tool, pattern) = match rule.split_once('(') {
        Some((tool, rest)) => (tool.trim_end(), Some(rest.strip_suffix(')').ok_or(Untranslated::NoSuchForm)?.trim())),
        None => (rule, None),
    };
    let of_paths = |tools: &[&str]| -> Result<Vec<String>, Untranslated> {
        let Some(pattern) = pattern else { return Ok(tools.iter().map(ToString::to_string).collect()) };
        let path = path(pattern, is_ban, base)?;
        Ok(tools.iter().map(|tool| format!("{tool}({path})")).collect())
    };
    match (tool, pattern) {
        (_, Some(pattern)) if holds_second_rule(pattern) => Err(Untranslated::NoSuchForm),
        (_, Some("")) if !is_ban => Err(Untranslated::NoSuchForm),
        ("Bash", None | Some("*" | "")) => Ok(vec!["shell".into()]),
        ("Bash", Some(pattern)) => Ok(vec![format!("shell({})", command(pattern, is_ban))]),
        ("Read", _) => of_paths(&["read"]),
        ("Grep" | "Glob", Some(_)) if is_ban => of_paths(&["read"]),
        ("Edit" | "MultiEdit", _) => of_paths(&["edit", "write"]),
        ("Write", None | Some("*")) => of_paths(&["write"]),
        // Claude Code consults only `Edit` for paths, so there this allows nothing.
        ("Write", Some(_)) if is_ban => of_paths(&["write"]),
        ("NotebookEdit", _) if is_ban => Ok(vec!["write(*.ipynb)".into()]),
        ("WebFetch", None | Some("domain:*")) => Ok(vec![tool.into()]),
        ("WebFetch", Some(_)) if is_ban => Ok(vec![rule.into()]),
        ("WebFetch", Some(pattern)) => {
            let host = pattern.strip_prefix("domain:").ok_or(Untranslated::NoSuchForm)?;
            Ok(vec![format!("{tool}(https://{host})")])
        }
        _ if is_ban && (PLAIN_TOOLS.contains(&tool) || tool.starts_with("mcp__") || tool == "*") => {
            Ok(vec![rule.into()])
        }
        (_, None) if PLAIN_TOOLS.contains(&tool) || names_one_server(tool) => Ok(vec![rule.into()]),
        _ if is_misspelt(tool) => Err(Untranslated::NoSuchForm),
        _ if tool.starts_with(char::is_uppercase) && tool.chars().all(char::is_alphanumeric) => {
            Err(Untranslated::NoSuchTool)
        }
        _ => Err(Untranslated::NoSuchForm),
    }
}

/// As what lies between the outer brackets of `Bash(rm:*), Bash(mv:*)` does.
fn holds_second_rule(pattern: &str) -> bool {
    let after_bracket = pattern.split(')').skip(1).map(|rest| rest.trim_start_matches([',', ';', ' ']));
    after_bracket.filter_map(|rest| rest.split_once('(')).any(|(tool, _)| TOOLS_WITH_PATTERNS.contains(&tool))
}

fn is_misspelt(tool: &str) -> bool {
    TOOLS_WITH_PATTERNS.iter().any(|known| strsim::damerau_levenshtein(tool, known) == 1)
}

fn names_one_server(tool: &str) -> bool {
    let server = tool.strip_prefix("mcp__").and_then(|rest| rest.split("__").next());
    server.is_some_and(|server| !server.is_empty() && !server.contains('*'))
}

/// `npm test:*` is its older spelling of `npm test *`.
fn command(pattern: &str, is_ban: bool) -> String {
    match pattern.strip_suffix(":*").map(str::trim_end) {
        // `rm -rf /:*` is meant to go on within the word.
        Some(start) if is_ban && start.ends_with(['/', '=']) => format!("{start}*"),
        Some(start) => format!("{start} *"),
        None => pattern.into(),
    }
}

/// Its `//a` is absolute, and its `/a` starts at `base`.
fn path(pattern: &str, is_ban: bool, base: &Path) -> Result<String, Untranslated> {
    // It reads braces as text, and `!` as an exception.
    if pattern.starts_with('!') || (!is_ban && pattern.contains('{')) {
        return Err(Untranslated::NoSuchForm);
    }
    if pattern == "*" || pattern.is_empty() {
        return Ok("**".into());
    }
    let Some(rest) = pattern.strip_prefix('/') else { return Ok(pattern.into()) };
    if rest.starts_with('/') {
        return Ok(rest.into());
    }
    let base = base.to_string_lossy();
    if !base.contains(['*', '?', '[', '{']) {
        return Ok(format!("{base}/{rest}"));
    }
    // The folder's name would be read as a pattern. A relative ban holds at any depth.
    if is_ban { Ok(rest.into()) } else { Err(Untranslated::NoSuchForm) }
}

#[test]
fn rules_are_translated_or_left_out() {
    for (written, allowing, banning) in [
        ("Bash(*)", "shell", "shell"),
        ("Bash(npm test:*)", "shell(npm test *)", "shell(npm test *)"),
        ("Bash(rm -rf /:*)", "shell(rm -rf / *)", "shell(rm -rf /*)"),
        ("Bash()", "", "shell"),
        ("Bash:*", "", ""),
        ("Read(//etc/x)", "read(/etc/x)", "read(/etc/x)"),
        ("Edit(/src/**)", "edit(/p/src/**) write(/p/src/**)", "edit(/p/src/**) write(/p/src/**)"),
        ("Write(a)", "", "write(a)"),
        ("Read(!a)", "", ""),
        ("NotebookEdit", "", "write(*.ipynb)"),
        ("WebFetch(domain:a.org)", "WebFetch(https://a.org)", "WebFetch(domain:a.org)"),
        ("Agent(Explore)", "", "Agent(Explore)"),
        ("mcp__db__*", "mcp__db__*", "mcp__db__*"),
        ("mcp__*", "", "mcp__*"),
        ("WebSearch", "", ""),
    ] {
        let translated = |is_ban| translate(written, is_ban, Path::new("/p")).unwrap_or_default().join(" ");
        assert_eq!([translated(false), translated(true)], [allowing, banning], "{written}");
    }
}
