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
        Self { file: app.paths.own.config.join(FILE), project: app.paths.project(working_dir).display().to_string() }
    }

    pub fn read(&self) -> Result<Vec<String>> {
        let by_project =
            files::optional(files::read_yaml::<Option<BTreeMap<String, Option<Vec<String>>>>>(&self.file))?;
        // As paths, so that it does not matter how the user has typed the separators.
        let is_ours = |(project, _): &(String, _)| Path::new(project) == Path::new(&self.project);
        Ok(by_project.flatten().into_iter().flatten().filter(is_ours).flat_map(|(_, rules)| rules).flatten().collect())
    }

    pub fn add(&self, rules: &[String]) -> Result<()> {
        let added = edit::update(&self.file, |file| {
            file.insert(self.project.clone(), distinct([&self.read()?, rules].concat()).into());
            Ok(())
        });
        added.map(drop)
    }
}
