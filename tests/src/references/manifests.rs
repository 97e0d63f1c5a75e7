//! The manifests of the builtin plugins.

use brant_sdk::manifest::{Manifest, Setting};

use super::page::quoted;
use crate::support::plugins::repository;

/// By name.
pub fn all() -> Vec<Manifest> {
    let inside = |folder| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let plugins = inside(repository().join("plugins")).flat_map(inside);
    let texts = plugins.filter_map(|folder| std::fs::read_to_string(folder.join("manifest.json")).ok());
    let mut all: Vec<Manifest> = texts.map(|text| serde_json::from_str(&text).unwrap()).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

/// The cells for a setting's name and its default.
pub fn name_and_default(setting: &Setting) -> [String; 2] {
    let mut name = quoted(&setting.name);
    if setting.secret {
        name += ", secret";
    }
    if setting.required {
        name += ", required";
    }
    [name, quoted(setting.default.as_deref().unwrap_or_default())]
}
