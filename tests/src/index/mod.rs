//! Indexes of plugins: publishing, finding, updating, locking and mirroring.

mod brands;
mod bundles;
mod copies;
mod finding;
mod forgery;
mod guide;
mod limits;
mod locking;
mod policy;
mod publishing;
mod refusing;
mod registry;
mod servers;
mod updating;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::plugins::{self, Unruly};
use crate::support::{Home, MUST_TRUST, Run, native, plugin_command};

/// Someone with a key, who publishes to a folder.
struct Vendor {
    home: Home,
    /// The index's place.
    index: String,
}

impl Vendor {
    fn new() -> Self {
        let home = Home::new().capped();
        plugin(&home, &["keygen", "vendor.key"]).ok();
        let index = text(&native(home.path("work/index"))).into();
        Self { home, index }
    }

    /// One who has published these libraries.
    fn with(libraries: &[&Path]) -> Self {
        let vendor = Self::new();
        vendor.publish(libraries).ok();
        vendor
    }

    /// A command that changes the index.
    fn command(&self, args: &[&str]) -> Run {
        plugin(&self.home, &[args, &["--to", &self.index, "--key", "vendor.key"]].concat())
    }

    fn publish(&self, files: &[&Path]) -> Run {
        self.command(&[vec!["publish"], files.iter().map(|file| text(file)).collect()].concat())
    }

    fn public_key(&self) -> String {
        self.home.read("work/vendor.pub").lines().nth(1).unwrap().into()
    }

    fn add_to(&self, home: &Home, name: &str) -> Run {
        plugin(home, &["index", "add", name, &self.index, "--key", text(&self.home.path("work/vendor.pub"))])
    }

    /// A new home that has added the index as `acme`.
    fn user(&self) -> Home {
        let home = Home::new().capped();
        self.add_to(&home, "acme").ok();
        home
    }

    /// The index as a brand or a policy sets it.
    fn as_yaml(&self) -> String {
        format!("indexes: {{acme: {{location: '{}', key: '{}'}}}}\n", self.index, self.public_key())
    }
}

fn plugin(home: &Home, args: &[&str]) -> Run {
    let mut run = home.brant(&plugin_command(args));
    if MUST_TRUST && !args.contains(&"--check") {
        match args {
            ["sync", ..] => run.command.args(pinned(home, args).iter().flat_map(|name| ["--trust", name])),
            ["update", name, ..] if !name.starts_with('-') => run.command.arg("--trust"),
            // Trust is given only by name.
            ["update", ..] if !listed(home, "nova").is_null() => run.command.args(["nova", "--trust"]),
            _ => &mut run.command,
        };
    }
    run
}

/// The libraries in the lock that a `sync` with these arguments reads.
fn pinned(home: &Home, args: &[&str]) -> Vec<String> {
    let named = args.iter().skip_while(|it| **it != "--file").nth(1).map(PathBuf::from);
    let mut files = named.into_iter().chain([home.path("team.lock"), lock_of(home)]);
    let text = files.find_map(|file| brant_base::files::read_text(&file).ok()).unwrap_or_default();
    let lock: Value = serde_json::from_str(&text).unwrap_or_default();
    let libraries = lock["plugins"].as_array().into_iter().flatten().filter(|pin| pin["kind"] == "plugin");
    libraries.filter_map(|pin| Some(pin["name"].as_str()?.into())).collect()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn nova(version: &str) -> PathBuf {
    Unruly::named("nova").with("version", version).build()
}

/// `nova`, which now wants to read the workspace.
fn greedy_nova(version: &str) -> PathBuf {
    Unruly::named("nova").with("version", version).with("needs", json!({"read": ["$WORKSPACE"]})).build()
}

/// A copy of a library that says it is for another processor, and that platform's name.
fn for_another_machine(home: &Home, library: &Path) -> (PathBuf, &'static str) {
    let (bytes, platform) = plugins::for_another_machine(library);
    (home.write("work/foreign.so", bytes), platform)
}

/// A plugin's row in `plugin list`; null if it has none.
#[track_caller]
fn listed(home: &Home, name: &str) -> Value {
    let rows = plugin(home, &["list", "--format", "json"]).ok().json();
    rows.as_array().unwrap().iter().find(|row| row["name"] == name).cloned().unwrap_or_default()
}

/// The name and version of all that a search finds.
#[track_caller]
fn found(home: &Home, words: &[&str]) -> Vec<String> {
    let hits = plugin(home, &[&["search", "--format", "json"], words].concat()).ok().json();
    let line = |hit: &Value| format!("{} {}", hit["name"].as_str().unwrap(), hit["version"].as_str().unwrap());
    hits.as_array().unwrap().iter().map(line).collect()
}

/// What the provider `nova` answers, which is its version.
#[track_caller]
fn ask_nova(home: &Home) -> String {
    home.brant(&["run", "--quiet", "-t", "go", "--provider", "nova", "--model", "version"]).ok().stdout.trim().into()
}

fn hash_of(file: &Path) -> String {
    brant_base::artifact::hash(&std::fs::read(file).unwrap())
}

fn lock_of(home: &Home) -> PathBuf {
    home.path("work/.brant/plugins.lock")
}

fn edit_json(file: &Path, edit: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    edit(&mut json);
    std::fs::write(file, json.to_string()).unwrap();
}
