//! Where recipes are: a path, a link, the folders that are searched for a name, or a repository.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brant_base::Cancel;
use brant_config::bundles::Bundles;
use brant_config::settings::Settings;
use brant_context::App;
use brant_os::process::{Launcher, STDERR, Spawn};
use brant_sdk::path::{RealPath, expand_home};
use brant_sdk::{Context, Error, Result};
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use super::problem::suggest;
use super::{Origin, Template};

const ENDINGS: [&str; 3] = ["yaml", "yml", "json"];
/// Limit: a recipe's file, in bytes. Past it: refused.
const MAX_BYTES: usize = 1 << 20;
const CLONE_TIME: Duration = Duration::from_secs(300);

/// A recipe that a slash command runs.
#[derive(Clone, Debug, Deserialize)]
pub struct Shortcut {
    pub command: String,
    pub recipe_path: PathBuf,
}

/// The `slash_commands` setting, with each name in lower case and after its slash.
pub fn shortcuts(settings: &Settings) -> Result<Vec<Shortcut>> {
    let tidy = |Shortcut { command, recipe_path }| Shortcut {
        command: format!("/{}", command.trim().trim_start_matches('/').to_lowercase()),
        recipe_path: expand_home(&recipe_path),
    };
    Ok(settings.get::<Vec<Shortcut>>("SLASH_COMMANDS")?.into_iter().flatten().map(tidy).collect())
}

impl Template {
    pub fn open(path: &Path) -> Result<Self> {
        let path = path.real_path().context(path.display())?;
        if !path.is_file() {
            return Err(Error::invalid(format_args!("{}: not a file; name the recipe's own", path.display())));
        }
        let text = brant_base::files::read_text(&path)?;
        if text.len() > MAX_BYTES {
            return Err(Error::invalid(format_args!("{}: larger than {} MB", path.display(), MAX_BYTES >> 20)));
        }
        Ok(Self { dir: path.parent().unwrap_or(&path).into(), path: Some(path), text, ..Self::default() })
    }

    /// The recipe that `name` stands for: a link, a path, or the nearest one of that name.
    pub fn find(app: &App, settings: &Settings, working_dir: &Path, name: &str, cancel: &Cancel) -> Result<Self> {
        if name.contains("://") {
            return Self::from_link(name, working_dir);
        }
        let path = working_dir.join(expand_home(name));
        let spellings = |folder: &Path| ENDINGS.map(|ending| folder.join(format!("{name}.{ending}")));
        let folders = folders(app, settings, working_dir);
        let has_ending = is_recipe_name(&path);
        let within = |folder: &PathBuf| has_ending.then(|| folder.join(name)).into_iter().chain(spellings(folder));
        let mut candidates = has_ending.then(|| path.clone()).into_iter().chain(folders.iter().flat_map(within));
        if let Some(file) = candidates.find(|file| file.is_file()).or_else(|| path.is_file().then(|| path.clone())) {
            return Self::open(&file);
        }
        if has_ending || name.contains(std::path::is_separator) {
            return Self::open(&path);
        }
        if let Some(repository) = settings.text("RECIPE_GITHUB_REPO") {
            return Self::fetch(app, settings, &repository, name, cancel).context(&repository);
        }
        let files = files(app, settings, working_dir);
        let fix = format!("`{} recipe list` shows those that there are", app.brand.name);
        let fix = suggest(name, files.iter().map(|(name, _)| name.as_str()), fix);
        Err(Error::not_found(format_args!("there is no recipe `{name}`; {fix}")))
    }

    /// `NAME/recipe.yaml` from a GitHub repository, through `gh`, which has the user's sign-in.
    fn fetch(app: &App, settings: &Settings, repository: &str, name: &str, cancel: &Cancel) -> Result<Self> {
        if repository.starts_with('-') || name.starts_with('.') {
            return Err(Error::invalid("expected a repository as OWNER/NAME, and the name of a folder in it"));
        }
        let copy = Arc::new(tempfile::tempdir()?);
        let args = ["repo", "clone", repository, ".", "--", "--depth=1", "--quiet"].map(String::from).into();
        let search_paths = settings.get("SEARCH_PATHS")?.unwrap_or_default();
        let mut hidden = brant_providers::secret_names(app);
        hidden.retain(|name| !matches!(name.as_str(), "GH_TOKEN" | "GITHUB_TOKEN"));
        let spawn = Spawn { program: "gh".into(), args, outputs: vec![STDERR], ..Spawn::default() };
        let mut child = Launcher::new(copy.path(), "", hidden, search_paths).spawn(&spawn)?;
        let pipe = child.take_output(STDERR);
        let mut said = String::new();
        let exit = cancel.wait_for(CLONE_TIME, async {
            if let Some(pipe) = pipe {
                let _ = pipe.take(1 << 16).read_to_string(&mut said).await;
            }
            child.wait().await
        })?;
        if !exit.is_some_and(|exit| exit.success()) {
            return Err(Error::other(format_args!("`gh repo clone` did not succeed: {}", said.trim())));
        }
        let files = ENDINGS.map(|ending| copy.path().join(name).join(format!("recipe.{ending}")));
        let root = copy.path().real_path()?;
        let file = files.iter().find(|file| file.real_path().is_ok_and(|file| file.starts_with(&root)));
        let file = file.ok_or_else(|| Error::not_found(format_args!("it has no {name}/recipe.yaml")))?;
        Ok(Self { origin: Origin::Repository(copy), ..Self::open(file)? })
    }
}

/// Each name that a file in the searched folders has, with the nearest such file. Not all need be recipes.
pub(super) fn files(app: &App, settings: &Settings, working_dir: &Path) -> Vec<(String, PathBuf)> {
    files_in(folders(app, settings, working_dir))
}

pub(super) fn files_in(folders: Vec<PathBuf>) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    let mut names = HashSet::new();
    for folder in folders {
        let entries = brant_base::files::entries(&folder);
        let mut paths: Vec<_> = entries.map(|it| it.path()).filter(|it| is_recipe_name(it) && it.is_file()).collect();
        let rank = |path: &Path| ENDINGS.iter().position(|ending| path.extension().is_some_and(|it| it == *ending));
        paths.sort_by_key(|path| (path.with_extension(""), rank(path)));
        let named = paths.into_iter().filter_map(|path| Some((path.file_stem()?.to_str()?.to_owned(), path)));
        found.extend(named.filter(|(name, _)| names.insert(name.clone())));
    }
    found
}

/// Nearest first: the working folder, the project's from there up, `RECIPE_PATH`, the user's, the brand's, and
/// those of the user's bundles.
fn folders(app: &App, settings: &Settings, working_dir: &Path) -> Vec<PathBuf> {
    let paths = &app.paths;
    let own = app.brand.project_dir_name();
    let names =
        [Some(own.as_str()), paths.goose.as_ref().map(|_| brant_config::goose::PROJECT_FOLDER), Some(".agents")];
    let depth = working_dir.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or_default();
    let mut folders = vec![working_dir.to_owned()];
    for folder in working_dir.ancestors().take(depth + 1) {
        folders.extend(names.iter().flatten().map(|name| folder.join(name).join("recipes")));
    }
    [folders, users_folders(app, settings, working_dir)].concat()
}

/// Those that no project chooses.
pub(super) fn users_folders(app: &App, settings: &Settings, working_dir: &Path) -> Vec<PathBuf> {
    let paths = &app.paths;
    let listed = settings.text("RECIPE_PATH").unwrap_or_default();
    let listed = std::env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
    let mut folders: Vec<_> = listed.map(|folder| working_dir.join(expand_home(&folder))).collect();
    folders.extend(paths.all_folders().map(|folders| folders.config.join("recipes")));
    folders.push(paths.agents.join("recipes"));
    folders.extend(app.brand.dir.iter().map(|dir| dir.join("recipes")));
    // Last, so that a bundle cannot take the name of another recipe.
    let bundles = Bundles::without_projects(app, settings, working_dir).unwrap_or_default();
    folders.extend(bundles.enabled.iter().map(|bundle| bundle.dir.join("recipes")));
    folders
}

fn is_recipe_name(path: &Path) -> bool {
    path.extension().is_some_and(|found| ENDINGS.iter().any(|ending| found.eq_ignore_ascii_case(ending)))
}
