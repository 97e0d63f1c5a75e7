//! The user's `permission.yaml`, and goose's.

use std::path::{Path, PathBuf};

use brant_sdk::guard::{Action, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Opinion;
use crate::{App, Context, Result, files};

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

    /// The strictest rule for the call's tool.
    pub(super) fn find(&self, action: &Action) -> Option<Opinion> {
        let prefixed = format!("{}__{}", action.extension, action.tool);
        let (verdict, rule) = self.rules.iter().filter(|(_, rule)| [&action.tool, &prefixed].contains(&rule)).max()?;
        Some(Opinion { verdict: *verdict, by: "rule", ground: format!("the rule `{rule}` in {FILE}") })
    }

    /// Allows `rules` from now on, in this session even if they cannot be stored.
    pub fn allow(&mut self, rules: &[String]) -> Result<()> {
        self.rules.extend(rules.iter().map(|rule| (Verdict::Allow, rule.clone())));
        let _lock = files::lock(&self.own_file)?;
        let stored = read(&self.own_file)?.into_iter().filter(|(verdict, _)| *verdict == Verdict::Allow);
        let allowed: Vec<_> = stored.map(|(_, rule)| rule).chain(rules.iter().cloned()).collect();
        let mut file = files::optional(files::read_yaml::<Value>(&self.own_file))?.unwrap_or_default();
        file["user"]["always_allow"] = json!(allowed);
        files::write_atomic(&self.own_file, serde_yaml::to_string(&file).context(FILE)?)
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
