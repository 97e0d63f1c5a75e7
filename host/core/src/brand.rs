//! The product's identity: every name that a user or a model sees comes from here.

use std::path::PathBuf;

use serde::Deserialize;

use crate::{Context, Result};

/// A `brand.yaml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Brand {
    /// The command, its folders, the prefix of its variables and its keyring service.
    pub name: String,
    /// The name in prose.
    pub display_name: String,
    pub version: String,
    /// Whether goose's variables, config, secrets, hints and the like are read too.
    pub reads_goose: bool,
    pub theme: Theme,
    /// The system prompt, a Jinja template.
    #[serde(skip)]
    pub prompt: String,
    /// The distribution's own folder; none for a binary that stands alone.
    #[serde(skip)]
    pub dir: Option<PathBuf>,
}

/// How the product looks.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Theme {
    /// Its colour, as `#rrggbb`.
    pub accent: Option<String>,
}

impl Brand {
    pub fn load() -> Result<Self> {
        let brand = serde_yaml::from_str(include_str!("../../../branding/brant/brand.yaml")).context("brand.yaml")?;
        let prompt = include_str!("../../../branding/brant/prompt.md").into();
        Ok(Self { prompt, version: env!("CARGO_PKG_VERSION").into(), ..brand })
    }

    /// The name of one of the product's environment variables, such as `BRANT_MODE` for `MODE`.
    pub fn variable(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name.to_uppercase().replace('-', "_"))
    }

    /// The name of the product's folder within a project.
    pub fn project_dir_name(&self) -> String {
        format!(".{}", self.name)
    }
}
