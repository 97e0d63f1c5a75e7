//! The user's `permission.yaml`, and goose's.

use std::path::{Path, PathBuf};

use brant_base::files;
use brant_base::watch::Watched;
use brant_config::settings::{RULES_FILE, edit};
use brant_context::App;
use brant_loader::RemovedTool;
use brant_sdk::guard::Verdict;
use brant_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::call::Call;
use crate::claude_code;
use crate::cover::distinct;
use crate::project_rules::ProjectRules;
use crate::rule::Rule;

pub const NO_TOOL: &str = "names no tool; a command goes in brackets, as in `shell(rm *)`";

/// A list in the wrong place would bind nothing, so no other key is taken.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    user: Option<Lists>,
    /// goose notes here what its model has judged.
    smart_approve: Option<Lists>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Lists {
    always_allow: Option<Vec<String>>,
    ask_before: Option<Vec<String>>,
    never_allow: Option<Vec<String>>,
}

/// A rule, and where it is written.
#[derive(Serialize)]
pub struct Listed {
    pub list: &'static str,
    pub rule: String,
    pub file: PathBuf,
    /// The folder of the one project in which it holds, if the user has allowed it for that alone.
    #[serde(skip)]
    pub project: Option<String>,
}

impl Listed {
    /// Whether it is in a file that [`StoredRule`](crate::StoredRule) changes.
    pub fn is_own(&self, app: &App) -> bool {
        self.project.is_some() || self.file == app.paths.own.config.join(RULES_FILE)
    }
}

pub struct Rules {
    own_file: PathBuf,
    of_project: ProjectRules,
    files: Watched,
    stored: Vec<(Verdict, Rule)>,
    allowed_in_project: Vec<Rule>,
    /// Read once, as trust is for the text that the files had then.
    of_claude_code: Vec<(Verdict, Rule)>,
    /// Those that no file holds.
    of_session: Vec<(Verdict, Rule)>,
    /// Each with the place of its policy among those in force after `policy_changes`.
    pub of_policy: Vec<(Rule, usize)>,
    pub policy_changes: usize,
    removed_tools: Vec<RemovedTool>,
}

impl Rules {
    pub fn load(app: &App, working_dir: &Path) -> Result<Self> {
        let of_project = ProjectRules::of(app, working_dir);
        let files = Watched::new(files(app).chain([of_project.file.clone()]).collect());
        let policy_changes = app.policy.changes();
        let translated = claude_code::rules(app, working_dir)?;
        let rules = Self {
            own_file: app.paths.own.config.join(RULES_FILE),
            stored: read_all(app)?,
            allowed_in_project: read_projects(&of_project)?,
            of_project,
            files,
            of_claude_code: translated.iter().map(|it| (it.verdict, Rule::new(&it.rule))).collect(),
            of_session: Vec::new(),
            of_policy: of_policy(app, policy_changes),
            policy_changes,
            removed_tools: app.plugins.removed_tools(),
        };
        rules.check_no_ban_on_removed_tool()?;
        Ok(rules)
    }

    /// Takes up what has changed in the files. It fails for as long as one cannot be read.
    pub fn refresh(&mut self, app: &App) -> Result<()> {
        app.refresh_policy()?;
        if app.policy.changes() != self.policy_changes {
            self.policy_changes = app.policy.changes();
            self.of_policy = of_policy(app, self.policy_changes);
        }
        self.files.if_changed(|_| {
            self.stored = read_all(app)?;
            self.allowed_in_project = read_projects(&self.of_project)?;
            Ok(())
        })?;
        self.check_no_ban_on_removed_tool()
    }

    /// Such a ban would leave the tools that now do that work unbound. It may stay once they are banned alike, since
    /// its file may be one that another program reads too.
    pub fn check_no_ban_on_removed_tool(&self) -> Result<()> {
        let pattern = |rule: &Rule| rule.text.split_once('(').map(|(_, pattern)| pattern.to_owned());
        for removed in &self.removed_tools {
            for (verdict, rule) in self.bans().filter(|(_, rule)| removed.is_called(rule.tool.as_str())) {
                let is_banned_alike = |tool: &String| {
                    self.bans().any(|(other_verdict, other)| {
                        other_verdict >= verdict
                            && other.tool.is(tool, &removed.extension)
                            && (pattern(other).is_none() || pattern(other) == pattern(rule))
                    })
                };
                if !removed.replacements.iter().all(is_banned_alike) {
                    return Err(Error::invalid(format_args!(
                        "{}: the rule `{}` names a tool that has been removed; name {} in its place",
                        self.place_of(rule),
                        rule.text,
                        removed.listed_replacements()
                    )));
                }
            }
        }
        Ok(())
    }

    pub fn is_of_policy(&self, rule: &Rule) -> bool {
        self.of_policy.iter().any(|(of_policy, _)| std::ptr::eq(of_policy, rule))
    }

    pub fn names_removed_tool(&self, rule: &Rule) -> bool {
        self.removed_tools.iter().any(|removed| removed.is_called(rule.tool.as_str()))
    }

    /// Every rule that allows, for paths, which say by themselves where they hold.
    pub fn allowing_anywhere(&self) -> impl Iterator<Item = &Rule> {
        self.giving(Verdict::Allow).chain(&self.allowed_in_project)
    }

    /// The rules that may allow `call`. What was allowed for a project is not allowed in the folder next to it.
    pub fn allowing(&self, call: &Call<'_>) -> Vec<&Rule> {
        // Most sessions have no such rule, and are spared following the line's folders.
        let has_local_rules = !self.allowed_in_project.is_empty() || !self.of_claude_code.is_empty();
        if has_local_rules && call.may_work_outside_project() {
            self.giving(Verdict::Allow).filter(|rule| !self.is_of_claude_code(rule)).collect()
        } else {
            self.allowing_anywhere().collect()
        }
    }

    pub fn giving(&self, verdict: Verdict) -> impl Iterator<Item = &Rule> {
        let all = self.stored.iter().chain(&self.of_claude_code).chain(&self.of_session);
        all.filter(move |(given, _)| *given == verdict).map(|(_, rule)| rule)
    }

    /// Every rule that forbids or asks, the policies' too.
    pub fn bans(&self) -> impl Iterator<Item = (Verdict, &Rule)> {
        let denying = self.of_policy.iter().map(|(rule, _)| rule).chain(self.giving(Verdict::Deny));
        denying.map(|rule| (Verdict::Deny, rule)).chain(self.giving(Verdict::Ask).map(|rule| (Verdict::Ask, rule)))
    }

    pub fn replace_those_of_session(&mut self, rules: &[(Verdict, String)]) {
        self.of_session = rules.iter().map(|(verdict, rule)| (*verdict, Rule::new(rule))).collect();
    }

    /// Where a rule is written: for one of the user's, as `file:line`.
    pub fn place_of(&self, rule: &Rule) -> String {
        if self.is_of_policy(rule) {
            return "the policy".into();
        }
        if self.is_of_claude_code(rule) {
            return self.source_of(rule).into();
        }
        let in_file = |path: &PathBuf| Some(format!("{}:{}", path.display(), line_of(&rule.text, path)?));
        self.files.paths().iter().find_map(in_file).unwrap_or_else(|| RULES_FILE.into())
    }

    /// Where a ban of the user's comes from, without a path.
    pub fn source_of(&self, ban: &Rule) -> &'static str {
        if self.is_of_claude_code(ban) { "Claude Code's settings" } else { RULES_FILE }
    }

    pub fn is_of_claude_code(&self, rule: &Rule) -> bool {
        self.of_claude_code.iter().any(|(_, translated)| std::ptr::eq(translated, rule))
    }

    pub fn allowed_for_session(&self) -> Vec<String> {
        let allowed = self.of_session.iter().filter(|(verdict, _)| *verdict == Verdict::Allow);
        allowed.map(|(_, rule)| rule.text.clone()).collect()
    }

    pub fn allow_for_session(&mut self, rules: &[String]) {
        self.of_session.extend(rules.iter().map(|rule| (Verdict::Allow, Rule::new(rule))));
    }

    pub fn allow_for_project(&self, rules: &[String]) -> Result<()> {
        self.of_project.add(rules)
    }

    pub fn allow_always(&self, rules: &[String]) -> Result<()> {
        add_to(&self.own_file, Verdict::Allow, rules)
    }

    pub fn how_to_allow(&self, rules: &[String]) -> String {
        format!("add `{}` to `user.always_allow` in {}", rules.join("`, `"), self.own_file.display())
    }
}

/// Every rule in force: the policies', the user's, goose's, then those for the project of `working_dir`.
pub fn listed(app: &App, working_dir: &Path) -> Result<Vec<Listed>> {
    let denied = app.policy.denied_calls().map(|(rule, part)| Listed {
        list: "deny",
        rule: rule.into(),
        file: part.file.clone(),
        project: None,
    });
    let mut listed: Vec<_> = denied.collect();
    for file in files(app) {
        for (verdict, rule) in read(&file)? {
            listed.push(Listed { list: list_of(verdict), rule, file: file.clone(), project: None });
        }
    }
    let of_project = ProjectRules::of(app, working_dir);
    listed.extend(listed_for_projects(&of_project, |folder| of_project.is_at(folder))?);
    let translated = claude_code::rules(app, working_dir)?.into_iter();
    listed.extend(translated.map(|it| Listed {
        list: list_of(it.verdict),
        rule: it.rule,
        file: it.file,
        project: None,
    }));
    Ok(listed)
}

/// What the user has allowed for other projects than that of `working_dir`.
pub fn listed_for_other_projects(app: &App, working_dir: &Path) -> Result<Vec<Listed>> {
    let of_project = ProjectRules::of(app, working_dir);
    listed_for_projects(&of_project, |folder| !of_project.is_at(folder))
}

fn listed_for_projects(rules: &ProjectRules, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Listed>> {
    let wanted = rules.read_all()?.into_iter().filter(|(folder, _)| is_wanted(folder));
    let list = list_of(Verdict::Allow);
    Ok(wanted.map(|(folder, rule)| Listed { list, rule, file: rules.file.clone(), project: Some(folder) }).collect())
}

pub fn add_to(path: &Path, verdict: Verdict, rules: &[String]) -> Result<()> {
    let add = |file: &mut Map<String, Value>| {
        // This also refuses a file whose `user` has become something other than the lists.
        let stored = read(path)?.into_iter().filter(|(given, _)| *given == verdict);
        let all = distinct(stored.map(|(_, rule)| rule).chain(rules.iter().cloned()).collect());
        file.entry("user").or_insert(Value::Null)[list_of(verdict)] = all.into();
        Ok(())
    };
    edit::update(path, add).map(drop)
}

pub fn names_no_tool(rule: &str) -> bool {
    let tool = rule.split('(').next().unwrap_or_default().trim();
    tool.contains(' ') && !tool.contains("__")
}

pub fn list_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Allow => "always_allow",
        Verdict::Ask => "ask_before",
        Verdict::Deny => "never_allow",
    }
}

fn files(app: &App) -> impl Iterator<Item = PathBuf> {
    app.paths.all_folders().map(|folders| folders.config.join(RULES_FILE))
}

fn of_policy(app: &App, changes: usize) -> Vec<(Rule, usize)> {
    let policies = app.policy.parts_after(changes).iter().enumerate();
    policies.flat_map(|(at, part)| part.rules.deny.iter().map(move |rule| (Rule::new(rule), at))).collect()
}

fn read_projects(of_project: &ProjectRules) -> Result<Vec<Rule>> {
    Ok(of_project.read()?.iter().map(|rule| Rule::new(rule)).collect())
}

fn read_all(app: &App) -> Result<Vec<(Verdict, Rule)>> {
    let mut rules = Vec::new();
    for file in files(app) {
        rules.extend(read(&file)?.into_iter().map(|(verdict, rule)| (verdict, Rule::new(&rule))));
    }
    Ok(rules)
}

fn read(path: &Path) -> Result<Vec<(Verdict, String)>> {
    let file = files::optional(files::read_yaml::<Option<File>>(path)).map_err(|mut error| {
        if error.message.contains("unknown field") {
            error.message += "; the lists `always_allow`, `ask_before` and `never_allow` go under `user:`";
        }
        error
    });
    let file = file?.flatten().unwrap_or_default();
    let fault = |rule: &str, problem: &str| {
        Error::invalid(format_args!("{}:{}: `{rule}` {problem}", path.display(), line_of(rule, path).unwrap_or(1)))
    };
    if let Some(rule) = file.smart_approve.iter().flat_map(|lists| &lists.never_allow).flatten().next() {
        return Err(fault(rule, "binds nothing under `smart_approve`; move it under `user`"));
    }
    let Lists { always_allow, ask_before, never_allow } = file.user.unwrap_or_default();
    let mut rules = Vec::new();
    for (verdict, list) in [(Verdict::Allow, always_allow), (Verdict::Ask, ask_before), (Verdict::Deny, never_allow)] {
        for rule in list.into_iter().flatten() {
            if verdict != Verdict::Allow && names_no_tool(&rule) {
                return Err(fault(&rule, NO_TOOL));
            }
            rules.push((verdict, rule));
        }
    }
    Ok(rules)
}

fn line_of(rule: &str, path: &Path) -> Option<usize> {
    let is_it = |line: &str| line.contains(rule) && !line.trim_start().starts_with('#');
    Some(files::read_text(path).ok()?.lines().position(is_it)? + 1)
}
