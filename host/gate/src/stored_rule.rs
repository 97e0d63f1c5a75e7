//! Adding a rule to the user's files, and removing one.

use std::path::Path;

use brant_config::settings::{RULES_FILE, edit};
use brant_context::App;
use brant_sdk::guard::Verdict;
use brant_sdk::{Error, Result};
use serde_json::Value;

use crate::project_rules::ProjectRules;
use crate::rules::{self, NO_TOOL, list_of};

pub struct StoredRule {
    pub verdict: Verdict,
    pub text: String,
    /// None if it holds everywhere.
    project: Option<ProjectRules>,
}

impl StoredRule {
    /// `list` is its key in the file. With a `folder`, it holds for the project of that folder alone.
    pub fn new(app: &App, list: &str, text: &str, folder: Option<&Path>) -> Result<Self> {
        let verdict = [Verdict::Allow, Verdict::Ask, Verdict::Deny].into_iter().find(|it| list_of(*it) == list);
        let verdict = verdict.ok_or_else(|| {
            Error::invalid(format_args!("there is no list `{list}`; use always_allow, ask_before or never_allow"))
        })?;
        if folder.is_some() && verdict != Verdict::Allow {
            return Err(Error::invalid("a rule for one project can only allow; a ban holds everywhere"));
        }
        Ok(Self { verdict, text: text.trim().into(), project: folder.map(|folder| ProjectRules::of(app, folder)) })
    }

    /// The same rule in a project as a list names it. Its folder may be gone, or have become part of another project.
    pub fn listed_under(self, app: &App, project: String) -> Self {
        Self { project: Some(ProjectRules::named(app, project)), ..self }
    }

    /// Fails if it is not written as a rule is.
    pub fn check(&self, app: &App) -> Result<()> {
        let text = &self.text;
        let problem = if text.is_empty() || text.contains(['\n', '\r']) {
            "a rule is one line, such as `shell(git push*)`".into()
        } else if app.secrets.redact_output(text) != **text {
            "the rule holds a secret; put `*` in its place".into()
        } else if text.starts_with('(') || rules::names_no_tool(text) {
            format!("`{text}` {NO_TOOL}")
        } else if text.contains('(') && !text.ends_with(')') {
            format!("`{text}` must end with `)`")
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }

    pub fn add(&self, app: &App) -> Result<()> {
        let text = std::slice::from_ref(&self.text);
        match &self.project {
            Some(project) => project.add(text),
            None => rules::add_to(&app.paths.own.config.join(RULES_FILE), self.verdict, text),
        }
    }

    /// Tells whether it was there. It may be given as it is shown, with its secrets masked.
    pub fn remove(&self, app: &App) -> Result<bool> {
        let is_it = |written: &str| written.trim() == self.text || app.secrets.redact(written).trim() == self.text;
        let remove_from = |list: Option<&mut Value>| {
            if let Some(Value::Array(rules)) = list {
                rules.retain(|rule| !rule.as_str().is_some_and(is_it));
            }
        };
        match &self.project {
            Some(project) => edit::update(&project.file, |file| {
                for (_, rules) in file.iter_mut().filter(|(folder, _)| project.is_at(folder)) {
                    remove_from(Some(rules));
                }
                Ok(())
            }),
            None => edit::update(&app.paths.own.config.join(RULES_FILE), |file| {
                remove_from(file.get_mut("user").and_then(|lists| lists.get_mut(list_of(self.verdict))));
                Ok(())
            }),
        }
    }
}
