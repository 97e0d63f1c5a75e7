//! The user's `permission.yaml`, and goose's.

use std::path::{Path, PathBuf};

use brant_sdk::guard::Verdict;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::cover::distinct;
use super::rule::Rule;
use crate::settings::edit;
use crate::{App, Result, files};

pub const FILE: &str = "permission.yaml";

#[derive(Default, Deserialize)]
struct File {
    user: Option<Lists>,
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
}

pub struct Rules {
    own_file: PathBuf,
    rules: Vec<(Verdict, Rule)>,
    /// Each with the place of its policy among those in force.
    pub of_policy: Vec<(Rule, usize)>,
}

impl Rules {
    pub fn load(app: &App) -> Result<Self> {
        let mut rules = Vec::new();
        for file in files(app) {
            rules.extend(read(&file)?.into_iter().map(|(verdict, rule)| (verdict, Rule::new(&rule))));
        }
        let policies = app.policy.parts().iter().enumerate();
        let of_policy = policies.flat_map(|(at, part)| part.rules.deny.iter().map(move |rule| (Rule::new(rule), at)));
        Ok(Self { own_file: app.paths.own.config.join(FILE), rules, of_policy: of_policy.collect() })
    }

    pub fn giving(&self, verdict: Verdict) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |(given, _)| *given == verdict).map(|(_, rule)| rule)
    }

    /// Allows `rules` from now on, in this session even if they cannot be stored.
    pub fn allow(&mut self, rules: &[String]) -> Result<()> {
        self.rules.extend(rules.iter().map(|rule| (Verdict::Allow, Rule::new(rule))));
        let add = |file: &mut Map<String, Value>| {
            // This also refuses a file whose `user` has become something other than the lists.
            let stored = read(&self.own_file)?.into_iter().filter(|(verdict, _)| *verdict == Verdict::Allow);
            let allowed = distinct(stored.map(|(_, rule)| rule).chain(rules.iter().cloned()).collect());
            file.entry("user").or_insert(Value::Null)["always_allow"] = allowed.into();
            Ok(())
        };
        edit::update(&self.own_file, add).map(drop)
    }

    pub fn how_to_allow(&self, rules: &[String]) -> String {
        format!("add `{}` to `user.always_allow` in {}", rules.join("`, `"), self.own_file.display())
    }
}

/// Every rule in force: the policies', the user's, then goose's.
pub fn listed(app: &App) -> Result<Vec<Listed>> {
    let denied = app.policy.denied_calls().map(|(rule, part)| Listed {
        list: "deny",
        rule: rule.into(),
        file: part.file.clone(),
    });
    let mut listed: Vec<_> = denied.collect();
    for file in files(app) {
        for (verdict, rule) in read(&file)? {
            let list = match verdict {
                Verdict::Allow => "always_allow",
                Verdict::Ask => "ask_before",
                Verdict::Deny => "never_allow",
            };
            listed.push(Listed { list, rule, file: file.clone() });
        }
    }
    Ok(listed)
}

fn files(app: &App) -> impl Iterator<Item = PathBuf> {
    [&app.paths.own].into_iter().chain(&app.paths.goose).map(|folders| folders.config.join(FILE))
}

fn read(path: &Path) -> Result<Vec<(Verdict, String)>> {
    let file = files::optional(files::read_yaml::<Option<File>>(path))?.flatten().unwrap_or_default();
    let Lists { always_allow, ask_before, never_allow } = file.user.unwrap_or_default();
    let lists = [(Verdict::Allow, always_allow), (Verdict::Ask, ask_before), (Verdict::Deny, never_allow)];
    Ok(lists
        .into_iter()
        .flat_map(|(verdict, list)| list.into_iter().flatten().map(move |rule| (verdict, rule)))
        .collect())
}
