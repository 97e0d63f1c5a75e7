//! A likely secret, and the kind of text that it was found in.

use std::ops::Range;
use std::path::Path;

/// A likely secret in a piece of text.
pub struct Found<'a> {
    pub name: &'a str,
    /// The value, with what shows it to be a secret: `NAME=value`, or `:value@`.
    pub place: &'a str,
    /// Where in `place` the value is.
    pub value: Range<usize>,
    /// The same text also gives the value to a name that is no secret's.
    pub is_common: bool,
}

/// How far a line that gives a value to a name is believed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Not at all: people type a key in order to have it used.
    Message,
    /// Only where the name or the value leaves no doubt, as most such lines are code.
    Output,
    /// Wholly.
    SecretsFile,
}

impl Origin {
    pub fn of_file(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
        let is_template = ["example", "sample", "template", "dist"].iter().any(|word| name.contains(word))
            || path.parent().is_some_and(|folder| folder.ends_with("templates"));
        let is_env =
            name.starts_with(".env") || matches!(ending, "env" | "tfvars" | "npmrc" | "pypirc" | "databrickscfg");
        let is_data = matches!(ending, "" | "ini" | "json" | "properties" | "toml" | "yaml" | "yml");
        let is_named_so = name == ".dev.vars" || (is_data && matches!(stem, "credentials" | "secrets" | ".secrets"));
        if (is_env || is_named_so) && !is_template { Self::SecretsFile } else { Self::Output }
    }
}
