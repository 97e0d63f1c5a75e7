//! Claude Code's files that are never read, for the user to learn of on request.

use std::path::{Path, PathBuf};

use brant_sdk::service::Bundle;

use super::{FOLDER, HINTS_FILES, SERVERS_FILE, has_entries, project_folders, read_object};
use crate::Config;

const UNREAD_FOLDERS: [&str; 3] = ["rules", "output-styles", "agent-memory"];

/// A line for each. `bundles` are all that are in use.
pub fn unread(config: &Config, working_dir: &Path, bundles: &[Bundle], hint_files: &[&Path]) -> Vec<String> {
    let mut lines = Vec::new();
    let folders = project_folders(config, working_dir);
    for folder in &folders {
        let passed_over = HINTS_FILES.iter().map(|name| folder.join(name)).filter(|file| file.is_file());
        if hint_files.contains(&folder.join("AGENTS.md").as_path()) {
            for file in passed_over.filter(|file| !hint_files.contains(&file.as_path())) {
                lines.push(format!("{}, as AGENTS.md is read in its place", file.display()));
            }
        }
    }
    for folder in folders.into_iter().chain([config.paths.home.as_path()]) {
        let dirs = UNREAD_FOLDERS.iter().map(|name| folder.join(FOLDER).join(name));
        lines.extend(dirs.filter(|dir| dir.is_dir()).map(|dir| dir.display().to_string()));
    }
    for group in bundles.iter().flat_map(|bundle| entries(&bundle.dir.join("skills"))) {
        if !is_skill(&group) && entries(&group).iter().any(|dir| is_skill(dir)) {
            lines.push(format!("the skills in {}; each must lie directly in `skills`", group.display()));
        }
    }

    let advice = format!("add them with `{} mcp add`", config.brand.name);
    let state_file = config.paths.home.join(".claude.json");
    let (_, state) = read_object(&state_file).ok().flatten().unwrap_or_default();
    let of_project = &state["projects"][&*working_dir.to_string_lossy()];
    if has_entries(&state["mcpServers"]) || has_entries(&of_project["mcpServers"]) {
        lines.push(format!("the servers in {}; {advice}", state_file.display()));
    }
    let is_cloned = |bundle: &&Bundle| bundle.dir.parent().is_some_and(|dir| dir.ends_with(".agents/plugins"));
    for file in bundles.iter().filter(is_cloned).map(|bundle| bundle.dir.join(SERVERS_FILE)) {
        if file.is_file() {
            lines.push(format!("the servers in {}; {advice}", file.display()));
        }
    }
    // A bundle comes once for each of its files of hooks.
    lines.sort();
    lines.dedup();
    lines
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    brant_base::files::entries(folder).map(|entry| entry.path()).collect()
}

fn is_skill(folder: &Path) -> bool {
    folder.join("SKILL.md").is_file()
}
