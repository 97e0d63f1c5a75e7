//! What a distribution needs of a Linux system, read from its files.

use std::collections::BTreeSet;

use super::about::About;
use crate::command_path;
use crate::linking::Needs;
use crate::tree::Tree;

/// Interpreters, with the packages that have them.
const INTERPRETERS: [(&str, &str); 4] =
    [("node", "nodejs"), ("php", "php-cli"), ("python3", "python3"), ("ruby", "ruby")];

#[derive(Default)]
pub struct Dependencies {
    /// Those of the command and of the plugins.
    pub required: Needs,
    /// Those of the app's window, which a server can do without.
    pub of_window: Needs,
    /// The packages that run the brand's own scripts.
    pub interpreters: BTreeSet<&'static str>,
}

impl Dependencies {
    pub fn of(about: &About, distribution: &Tree) -> Self {
        let mut found = Self::default();
        let code = |path: &str| distribution.files.get(path).map_or(&[][..], |entry| &entry.bytes);
        found.required.add(code(&command_path(&about.brand.name, about.platform)));
        for plugin in &about.inventory.plugins {
            let needs = if plugin.name == "desktop" { &mut found.of_window } else { &mut found.required };
            needs.add(code(&plugin.file));
        }
        for script in distribution.files.values().filter(|entry| entry.executable && entry.bytes.starts_with(b"#!")) {
            let first_line = script.bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
            for word in String::from_utf8_lossy(first_line).split(['/', ' ']) {
                found.interpreters.extend(INTERPRETERS.iter().find(|(name, _)| *name == word).map(|it| it.1));
            }
        }
        found
    }
}
