//! `trust`.

use std::path::PathBuf;

use brant_config::claude_code::Setup;
use brant_config::settings::{Project, Settings, Trust};
use brant_context::App;
use brant_sdk::{Error, Result};

use crate::{Status, out};

#[derive(clap::Args)]
pub struct Args {
    /// The project, or a folder inside it
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Stop trusting it
    #[arg(long)]
    revoke: bool,
}

impl Args {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut projects = Project::all(app, &self.dir)?;
        let claude_code = Setup::find(app, &self.dir);
        projects.extend(claude_code.projects);
        if projects.is_empty() {
            claude_code.warnings.iter().for_each(out::warning);
            let dir = self.dir.display();
            let name = app.brand.project_dir_name();
            return Err(Error::not_found(format_args!(
                "there is no {name}/config.yaml in `{dir}` or above it, and no hooks in its .agents/plugins or other file that needs trust"
            )));
        }
        // A config further up is left as it is, unless its lapse stops sessions here too.
        let nearest = projects[0].file.clone();
        let is_meant = |project: &&Project| {
            project.is_hooks()
                || project.is_claude_codes()
                || project.file == nearest
                || project.trust == Trust::Changed
        };
        for project in projects.iter().filter(is_meant) {
            let file = project.file.display().to_string();
            if self.revoke {
                project.revoke(app)?;
                out::note(format_args!("{} is no longer trusted.", out::inert(&file)));
            } else {
                project.grant(app)?;
                Settings::load(app, &project.dir)?;
                out::note(out::inert(&format!("{file} is trusted until it changes:\n\n{}", project.text.trim_end())));
            }
        }
        Ok(Status::DONE)
    }
}
