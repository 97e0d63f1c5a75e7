//! Tools that an extension once had.

use crate::Catalogue;

pub struct RemovedTool {
    pub extension: String,
    pub name: String,
    pub replacements: Vec<String>,
}

impl RemovedTool {
    /// Whether `name` is its own, with or without its extension's.
    pub fn is_called(&self, name: &str) -> bool {
        name == self.name || name == format!("{}__{}", self.extension, self.name)
    }

    /// The replacements, for a message.
    pub fn listed_replacements(&self) -> String {
        format!("`{}`", self.replacements.join("`, `"))
    }
}

impl std::fmt::Display for RemovedTool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "`{}` has been removed; use {}", self.name, self.listed_replacements())
    }
}

impl Catalogue {
    pub fn removed_tools(&self) -> Vec<RemovedTool> {
        let mut all = Vec::new();
        for plugin in self.in_play() {
            for extension in &plugin.manifest.extensions {
                for (name, replacements) in extension.removed.clone() {
                    all.push(RemovedTool { extension: extension.id.clone(), name, replacements });
                }
            }
        }
        all
    }
}
