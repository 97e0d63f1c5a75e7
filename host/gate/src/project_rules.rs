//! The rules that the user has allowed for one project. They are kept in the config folder, where no repository can
//! bring its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_config::settings::edit;
use brant_context::App;
use brant_sdk::Result;

use crate::cover::distinct;

const FILE: &str = "project_permissions.yaml";

pub struct ProjectRules {
    pub file: PathBuf,
    /// The project's folder, which is its key in the file.
    project: String,
}

impl ProjectRules {
    pub fn of(app: &App, working_dir: &Path) -> Self {
        Self::named(app, app.paths.project(working_dir).display().to_string())
    }

    pub fn named(app: &App, project: String) -> Self {
        Self { file: app.paths.own.config.join(FILE), project }
    }

    /// As paths, so that it does not matter how the user has typed the separators.
    pub fn is_at(&self, folder: &str) -> bool {
        Path::new(folder) == Path::new(&self.project)
    }

    pub fn read(&self) -> Result<Vec<String>> {
        Ok(self.read_all()?.into_iter().filter(|(folder, _)| self.is_at(folder)).map(|(_, rule)| rule).collect())
    }

    /// Every project's rules, each after its folder.
    pub fn read_all(&self) -> Result<Vec<(String, String)>> {
        let by_project =
            files::optional(files::read_yaml::<Option<BTreeMap<String, Option<Vec<String>>>>>(&self.file))?;
        let mut all = Vec::new();
        for (folder, rules) in by_project.flatten().into_iter().flatten() {
            all.extend(rules.into_iter().flatten().map(|rule| (folder.clone(), rule)));
        }
        Ok(all)
    }

    pub fn add(&self, rules: &[String]) -> Result<()> {
        let added = edit::update(&self.file, |file| {
            file.insert(self.project.clone(), distinct([&self.read()?, rules].concat()).into());
            Ok(())
        });
        added.map(drop)
    }
}
