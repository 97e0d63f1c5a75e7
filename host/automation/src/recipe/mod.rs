//! Recipes: a file that fixes a task's prompt, tools and checks. `docs/recipes.md` describes the format.
//!
//! A [`Template`] is the file as written. With values for its parameters it renders to a [`Recipe`], which
//! [configures](Recipe::configure) a session and is [performed](Recipe::perform) in it, or runs as a [job](Recipe::job).

mod check;
mod command;
mod draft;
mod fields;
mod find;
mod jinja;
mod library;
mod link;
mod list;
mod load;
mod numbers;
mod operands;
mod parameter;
mod perform;
mod problem;
mod read;
mod recall;
mod response;
mod skeleton;
mod sub;
mod tags;
mod windows_line;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use brant_config::settings::{ExtensionConfig, ExtensionKind};
use serde::Serialize;
use serde_json::Value;

pub use self::command::Command;
pub use self::draft::draft;
pub use self::find::{Shortcut, shortcuts};
pub(crate) use self::library::library;
pub use self::list::{Listed, list};
pub use self::parameter::{InputType, Parameter, Requirement};
pub use self::problem::{Problem, Report};
pub(crate) use self::recall::recall;
pub use self::response::Response;
pub use self::sub::SubRecipe;

/// The JSON Schema of a recipe, for editors. It is also the list of the keys that are known.
pub const SCHEMA: &str = include_str!("recipe.schema.json");

/// Parameters' values as they were given, by key.
pub type Values = BTreeMap<String, String>;

/// A recipe as it was written.
#[derive(Clone, Debug, Default)]
pub struct Template {
    /// None for a link's.
    pub path: Option<PathBuf>,
    /// What `recipe_dir`, includes and the paths of sub-recipes start from.
    pub dir: PathBuf,
    pub text: String,
    pub origin: Origin,
    /// The values that came with it, in a link.
    pub values: Values,
}

#[derive(Clone, Debug, Default)]
pub enum Origin {
    #[default]
    Local,
    Link,
    /// A copy of a repository, which lasts as long as a recipe from it does.
    Repository(Arc<tempfile::TempDir>),
}

impl Origin {
    /// Whether the user must be shown what the recipe would start, and agree, before it runs.
    pub fn needs_consent(&self) -> bool {
        !matches!(self, Self::Local)
    }
}

/// A recipe with its values filled in. It serialises to the file's own shape.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Recipe {
    pub version: String,
    pub title: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// In place of the configured ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<Vec<ExtensionConfig>>,
    /// Under the keys of the file, which are spellings of settings.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub settings: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub activities: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub author: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<Response>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sub_recipes: Vec<SubRecipe>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    /// What is harmless, but probably not what its author meant.
    #[serde(skip)]
    pub warnings: Vec<Problem>,
    #[serde(skip)]
    pub origin: Origin,
    /// Whether the user has agreed beforehand to whatever its sub-recipes start.
    #[serde(skip)]
    pub is_trusted: bool,
    /// The files whose text it has taken in: includes, and the values of `file` parameters.
    #[serde(skip)]
    pub reads: Vec<PathBuf>,
    /// The other files that it is made of: includes and sub-recipes, and theirs.
    #[serde(skip)]
    pub parts: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Retry {
    /// Attempts after the first.
    pub max_retries: u64,
    pub checks: Vec<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<Command>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure_timeout_seconds: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename = "shell")]
pub struct Check {
    pub command: Command,
}

impl Recipe {
    /// What it and its sub-recipes would start or contact besides the model: a label and a line for each.
    pub fn starts(&self) -> Vec<(&'static str, String)> {
        let mut all: Vec<_> = self.extensions.iter().flatten().filter(|it| it.enabled).map(describe).collect();
        if let Some(retry) = &self.retry {
            all.extend(retry.checks.iter().map(|check| ("check", check.command.to_string())));
            all.extend(retry.on_failure.iter().map(|command| ("on failure", command.to_string())));
        }
        let below: BTreeSet<_> = self.sub_recipes.iter().flat_map(|sub| &sub.starts).collect();
        let below: Vec<_> = below.into_iter().filter(|start| !all.contains(start)).cloned().collect();
        [all, below].concat()
    }
}

fn describe(extension: &ExtensionConfig) -> (&'static str, String) {
    let quote = |word: &String| shlex::try_quote(word).map_or_else(|_| format!("{word:?}"), String::from);
    let variables = |envs: &BTreeMap<String, String>, keys: &[String]| {
        let secrets = keys.iter().map(|key| format!("{key}=(your secret)"));
        envs.iter().map(|(name, value)| format!("{name}={}", quote(value))).chain(secrets).collect::<Vec<_>>()
    };
    match &extension.kind {
        ExtensionKind::Builtin => ("extension", extension.key()),
        ExtensionKind::Stdio { cmd, args, envs, env_keys, cwd } => {
            let mut words = variables(envs, env_keys);
            words.extend([cmd].into_iter().chain(args).map(quote));
            words.extend(cwd.iter().map(|folder| format!("(in {folder})")));
            ("command", words.join(" "))
        }
        ExtensionKind::StreamableHttp { uri, envs, env_keys, socket, client_secret_key, .. } => {
            let mut words = variables(envs, &[env_keys, client_secret_key.as_slice()].concat());
            words.push(uri.clone());
            words.extend(socket.iter().map(|socket| format!("(through {socket})")));
            ("server", words.join(" "))
        }
    }
}
