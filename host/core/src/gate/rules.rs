//! The user's `permission.yaml`, and goose's.

use std::path::{Path, PathBuf};

use brant_sdk::guard::Verdict;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::rule::covers;
use super::{Opinion, Subject};
use crate::settings::edit;
use crate::{App, Result, files};

const FILE: &str = "permission.yaml";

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

pub struct Rules {
    own_file: PathBuf,
    rules: Vec<(Verdict, String)>,
}

impl Rules {
    pub fn load(app: &App) -> Result<Self> {
        let own_file = app.paths.own.config.join(FILE);
        let mut rules = read(&own_file)?;
        if let Some(goose) = &app.paths.goose {
            rules.extend(read(&goose.config.join(FILE))?);
        }
        Ok(Self { own_file, rules })
    }

    /// The strictest rule that covers the call.
    pub(super) fn find(&self, subject: &Subject<'_>) -> Option<Opinion> {
        let (verdict, rule) = self.rules.iter().filter(|(verdict, rule)| covers(rule, *verdict, subject)).max()?;
        Some(Opinion { verdict: *verdict, by: "rule", ground: format!("the rule `{rule}` in {FILE}") })
    }

    /// Allows `rules` from now on, in this session even if they cannot be stored.
    pub fn allow(&mut self, rules: &[String]) -> Result<()> {
        self.rules.extend(rules.iter().map(|rule| (Verdict::Allow, rule.clone())));
        let add = |file: &mut Map<String, Value>| {
            // This also refuses a file whose `user` has become something other than the lists.
            let stored = read(&self.own_file)?.into_iter().filter(|(verdict, _)| *verdict == Verdict::Allow);
            let allowed: Value = stored.map(|(_, rule)| rule).chain(rules.iter().cloned()).collect();
            file.entry("user").or_insert(Value::Null)["always_allow"] = allowed;
            Ok(())
        };
        edit::update(&self.own_file, add).map(drop)
    }

    pub fn how_to_allow(&self, rules: &[String]) -> String {
        format!("add `{}` to `user.always_allow` in {}", rules.join("`, `"), self.own_file.display())
    }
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
