//! The plugins that Claude Code has installed. None is ever downloaded here.

use std::path::{Path, PathBuf};

use brant_sdk::service::Bundle;
use serde_json::{Map, Value};

use super::servers::Origin;
use super::{PLUGIN_MANIFEST, SERVERS_FILE, Setup, list};
use crate::trust::HOOKS_FILE;

/// What a manifest can add, and is not read from it.
const UNREAD_KEYS: [&str; 6] = ["commands", "agents", "skills", "lspServers", "outputStyles", "userConfig"];

impl Setup {
    /// `switches` has true or false for each `NAME@MARKETPLACE`.
    pub(super) fn add_plugins(&mut self, users: &Path, switches: &Map<String, Value>, working_dir: &Path) {
        let enabled: Vec<_> = switches.iter().filter(|(_, is_on)| **is_on == true).map(|(id, _)| id).collect();
        if enabled.is_empty() {
            return;
        }
        let (_, installed) = self.read(&users.join("plugins/installed_plugins.json")).unwrap_or_default();
        for id in enabled {
            let applies = |it: &&Value| it["projectPath"].as_str().is_none_or(|path| working_dir.starts_with(path));
            let installation = list(&installed["plugins"][id]).iter().rfind(applies);
            match installation.and_then(|it| it["installPath"].as_str()).map(PathBuf::from).filter(|dir| dir.is_dir()) {
                Some(dir) => self.add_plugin(id.split('@').next().unwrap_or(id), &dir, working_dir),
                None => self.skipped.push(format!("the plugin {id}, which Claude Code has not installed")),
            }
        }
    }

    fn add_plugin(&mut self, name: &str, dir: &Path, working_dir: &Path) {
        let manifest_file = dir.join(PLUGIN_MANIFEST);
        let (_, manifest) = self.read(&manifest_file).unwrap_or_default();
        let unread: Vec<_> = UNREAD_KEYS.into_iter().filter(|key| !manifest[key].is_null()).collect();
        if !unread.is_empty() {
            self.skipped.push(format!("{}: {}", manifest_file.display(), unread.join(", ")));
        }
        // The usual file, and those that the manifest names or is itself.
        let files = |usual: &str, key: &str| {
            let mut files = vec![dir.join(usual)];
            for named in list(&manifest[key]) {
                let file = named.as_str().map_or(manifest_file.clone(), |path| dir.join(path));
                if !files.contains(&file) {
                    files.push(file);
                }
            }
            files.retain(|file| file.is_file());
            files
        };

        self.bundles.push(Bundle { name: name.into(), dir: dir.into(), hooks: None });
        for file in files(HOOKS_FILE, "hooks") {
            self.bundles.push(Bundle { name: name.into(), dir: dir.into(), hooks: Some(file) });
        }
        let folders = [("CLAUDE_PLUGIN_ROOT", dir), ("CLAUDE_PROJECT_DIR", working_dir)];
        // Its rules and matchers know a plugin's server by this name.
        let origin = Origin { prefix: format!("plugin_{name}_"), folders: &folders, cwd: None };
        for file in files(SERVERS_FILE, "mcpServers") {
            let Some((_, written)) = self.read(&file) else { continue };
            if let Some(entries) = written.get("mcpServers").unwrap_or(&written).as_object() {
                self.add_servers(&file, entries, &origin);
            }
        }
    }
}
