//! Keeping banned files from what goes through a folder by itself: a search, a review, the files that hints name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::places::Place;
use crate::rule::Rule;
use crate::tool_name::READ;
use crate::{Gate, Subject};
use brant_base::sync::lock;
use brant_sdk::guard::Verdict;

impl Gate {
    /// Those of `paths` that the model may not see unasked. If they are being gone through by a call of `extension`
    /// that the gate let into `folder`, the rules that asked about that folder have had their answer.
    pub fn withheld(&self, within: Option<(&str, &Path)>, paths: &[PathBuf]) -> Vec<PathBuf> {
        let rules = lock(&self.shared.rules);
        let project = Place::of(&self.shared.project);
        let calls = within.map(|(extension, _)| self.running_calls.of_extension(extension)).unwrap_or_default();
        let approved = within.map(|(_, folder)| Place::of(folder));
        let is_answered = |rule: &Rule| rule.paths().is_some_and(|pattern| pattern.forbids(&approved, &project));
        let binds = |(verdict, rule): &(Verdict, &Rule)| {
            let is_of_call = calls.iter().any(|action| rule.tool.forbids(&Subject::of_plugin(action)));
            (rule.tool.is(READ, "developer") || is_of_call) && !(*verdict == Verdict::Ask && is_answered(rule))
        };
        let bans: Vec<_> = rules.bans().filter(binds).map(|(_, rule)| rule).collect();
        let built_in = self.built_in();
        let asks_built_in = !approved.as_ref().is_some_and(|folder| built_in.withholds(folder, &project, &rules));
        let places: Vec<_> = paths.iter().map(|path| project.join(path)).collect();
        let mut banned = HashSet::new();
        for pattern in bans.iter().filter_map(|rule| rule.paths()) {
            banned.extend(pattern.forbidden(&places, &project).map(|place| &place.written));
        }
        let is_withheld = |place: &Place| {
            banned.contains(&place.written) || (asks_built_in && built_in.withholds(place, &project, &rules))
        };
        paths.iter().zip(&places).filter(|(_, place)| is_withheld(place)).map(|(path, _)| path.clone()).collect()
    }
}
