//! The product's identity: every name that a user or a model sees comes from here.

mod own_paths;
mod sign_in;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_base::{files, http};
use brant_sdk::{Context, Error, Result};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::own_paths::split_option;
pub use self::sign_in::{SignIn, serves_engine};
use crate::goose;
use crate::packaging::Packaging;
use crate::plugin_lock::IndexEntry;
use crate::policy_rules::Rules;
use crate::values::document::Document;

/// The name of a brand's file within its folder.
pub const FILE_NAME: &str = "brand.yaml";
/// The default brand, which a binary with no brand beside it goes by.
pub const STOCK_YAML: &str = include_str!("../../../../branding/brant/brand.yaml");
/// The system prompt of a brand that has none of its own.
pub const STOCK_PROMPT: &str = include_str!("../../../../branding/brant/prompt.md");

/// A `brand.yaml`. Only `name` is required. Paths are as written, relative to [`dir`](Self::dir).
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Brand {
    /// Lower-case letters, digits and `-`. It names the command, its folders, the prefix of its variables and its
    /// keyring service.
    pub name: String,
    /// The name in prose. By default `name`.
    pub display_name: String,
    /// Such as `2.0.0`. By default the host's version.
    pub version: String,
    /// Whom a refusal says to ask. `info` shows it.
    pub contact: Option<String>,
    /// `true` to also read the variables, config, secrets and hints of the agent that this key names.
    pub reads_goose: bool,
    /// `true` to also read Claude Code's hints, commands, hooks, rules, servers and plugins.
    pub reads_claude_code: bool,
    /// The file of a Jinja template, which can use `name`, `display_name` and `extensions`.
    pub system_prompt: Option<PathBuf>,
    /// How it looks, as `{accent: "#rrggbb"}`.
    pub theme: Theme,
    /// A square image, such as an SVG, for the app and its icon.
    pub logo: Option<PathBuf>,
    /// Addresses by label, such as `docs` or `support`. `info` shows them.
    pub links: BTreeMap<String, String>,
    /// Where the install script and `update` look for releases.
    pub update_url: Option<String>,
    /// Files of the public keys that may sign an update. By default the key that signs the build.
    pub update_keys: Vec<PathBuf>,
    /// The brand's own provider, with the keys of a provider file. It is the default, its id is `gateway` unless it has
    /// a `name`, and no user's file replaces it. `plugins` must hold the one for its `engine`.
    pub gateway: Option<Map<String, Value>>,
    /// Single sign-on to that gateway.
    pub sign_in: Option<SignIn>,
    /// The address and keys of a policy that changes between versions.
    pub live_policy: Option<LiveSource>,
    /// Any settings, below all other sources. Everyone who gets the distribution can read them.
    pub defaults: Map<String, Value>,
    /// The plugin indexes that its users have, by name.
    pub indexes: BTreeMap<String, IndexEntry>,
    /// The plugins to ship: stock ones by name, and the brand's own by the path of a library or of a folder of them.
    /// `NAME@VERSION` comes from `indexes`. By default every stock one. `web`, `desktop` and `fleet` need a release
    /// that has them, or a host built with `--features`.
    #[serde(deserialize_with = "brant_base::files::present")]
    pub plugins: Option<Vec<String>>,
    /// A folder of recipes to ship.
    ///
    /// A distribution has this folder and the next three under their keys' names in [`dir`](Self::dir).
    pub recipes: Option<PathBuf>,
    /// A folder of skills to ship.
    pub skills: Option<PathBuf>,
    /// A folder of lessons to ship.
    pub tutorials: Option<PathBuf>,
    /// A folder of bundles to ship: hooks, slash commands, agents and skills. Users can turn one off like their own.
    pub bundles: Option<PathBuf>,
    /// Further files and folders to ship, such as an MCP server's. They keep their paths.
    pub files: Vec<PathBuf>,
    /// A folder with the licence notices of the brand's own plugins and their dependencies.
    pub notices: Option<PathBuf>,
    /// What its packages say.
    pub package: Packaging,
    /// What users cannot change, with the keys of a policy.
    pub policy: Rules,
    /// The system prompt, a Jinja template.
    #[serde(skip)]
    pub prompt: String,
    /// The distribution's own folder; none for a binary that stands alone.
    #[serde(skip)]
    pub dir: Option<PathBuf>,
    /// The text of the file.
    #[serde(skip)]
    pub yaml: String,
}

/// How the product looks.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Theme {
    /// Its colour, as `#rrggbb`.
    pub accent: Option<String>,
}

/// Where a brand's live policy is published.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LiveSource {
    /// The address of the signed file. It needs `https`, except on loopback.
    pub url: String,
    /// Files of the public keys that may sign it.
    pub keys: Vec<PathBuf>,
}

impl LiveSource {
    /// What its address ends in.
    pub fn file_name(&self) -> &str {
        self.url.split(['?', '#']).next().and_then(|address| address.rsplit('/').next()).unwrap_or_default()
    }

    /// In the clear, anyone on the way could serve an older policy to a machine that has lost its own.
    fn has_safe_address(&self) -> bool {
        let Ok(url) = Url::parse(&self.url) else { return false };
        let is_private = url.scheme() == "https" || (url.scheme() == "http" && http::is_loopback(&url));
        is_private && !url.path().ends_with('/')
    }
}

impl Brand {
    pub fn stock() -> Result<Self> {
        Self::parse(STOCK_YAML.into(), None)
    }

    /// The brand in a folder, with its defaults not yet checked.
    pub(crate) fn read(dir: &Path) -> Result<Self> {
        let dir = std::path::absolute(dir).context(dir.display())?;
        let mut brand = Self::parse(files::read_text(&dir.join(FILE_NAME))?, Some(dir.clone()))?;
        if let Some(file) = &brand.system_prompt {
            brand.prompt = files::read_text(&dir.join(file)).map_err(|error| brand.fault(&["system_prompt"], error))?;
        }
        Ok(brand)
    }

    /// The name of one of the product's environment variables, such as `BRANT_MODE` for `MODE`.
    pub fn variable(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name.to_uppercase().replace('-', "_"))
    }

    /// The name of the product's folder within a project.
    pub fn project_dir_name(&self) -> String {
        format!(".{}", self.name)
    }

    /// The brand's file, for messages.
    pub fn file(&self) -> PathBuf {
        self.dir.clone().unwrap_or_default().join(FILE_NAME)
    }

    /// An error that points at the line of the key that `keys` lead to.
    pub fn fault(&self, keys: &[&str], problem: impl std::fmt::Display) -> Error {
        let place = Document::new(self.file(), self.yaml.clone(), Map::new()).place(keys);
        Error::invalid(format_args!("{place}: {}: {problem}", keys.join(".")))
    }

    fn parse(yaml: String, dir: Option<PathBuf>) -> Result<Self> {
        let written = files::parse_yaml(&yaml, &dir.clone().unwrap_or_default().join(FILE_NAME))?;
        let mut brand = Self { yaml, dir, prompt: STOCK_PROMPT.into(), ..written };
        if brand.display_name.is_empty() {
            brand.display_name.clone_from(&brand.name);
        }
        if brand.version.is_empty() {
            brand.version = env!("CARGO_PKG_VERSION").into();
        }
        brand.check()?;
        Ok(brand)
    }

    /// Fails if no brand can have this name.
    pub fn check_name(name: &str) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(is_plain) {
            return Err(Error::invalid("expected lower-case letters, digits and `-`, starting with a letter"));
        }
        if name == goose::NAME {
            return Err(Error::invalid("that program's folders would be overwritten; choose another name"));
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        Self::check_name(&self.name).map_err(|error| self.fault(&["name"], error))?;
        if self.update_url.as_ref().is_some_and(|url| !url.starts_with("https://") && !url.starts_with("http://")) {
            return Err(self.fault(&["update_url"], "expected an address, such as https://example.com/releases"));
        }
        if semver::Version::parse(&self.version).is_err() {
            return Err(self.fault(&["version"], "expected three numbers, such as 2.0.0"));
        }
        let is_hex = |digits: &str| digits.len() == 6 && digits.chars().all(|c| c.is_ascii_hexdigit());
        if self.theme.accent.as_ref().is_some_and(|colour| !colour.strip_prefix('#').is_some_and(is_hex)) {
            return Err(self.fault(&["theme", "accent"], "expected a colour in quotes, such as \"#0b7285\""));
        }
        if let Some(source) = &self.live_policy {
            if !source.has_safe_address() {
                let problem = "expected the address of a file, such as https://example.com/policy.json";
                return Err(self.fault(&["live_policy", "url"], problem));
            }
            if source.keys.is_empty() {
                return Err(self.fault(&["live_policy", "keys"], "list the .pub file of the key that will sign it"));
            }
        }
        self.check_gateway()
    }
}
