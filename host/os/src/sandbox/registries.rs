//! Where cargo and go download from: their usual hosts, and the mirrors and private registries that they are set to use.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use brant_base::http::Url;

pub const CARGO_CONFIGS: [&str; 2] = ["config", "config.toml"];
/// A tool may have written the project's config.
const MAX_CONFIG_BYTES: u64 = 1 << 20;
/// Where `go env -w` writes, from the home folder, on Linux and on macOS.
const GO_CONFIGS: [&str; 2] = [".config/go/env", "Library/Application Support/go/env"];

pub fn of_cargo(workspace: &Path, cargo_home: &Path) -> Vec<Url> {
    let mut settings = vec!["https://index.crates.io".to_owned()];
    for (name, value) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_INDEX")) {
            settings.extend(value.into_string().ok());
        }
    }
    let folders = workspace.ancestors().map(|folder| folder.join(".cargo")).chain([cargo_home.to_owned()]);
    for config in folders.flat_map(|folder| CARGO_CONFIGS.map(|name| folder.join(name))) {
        // These are the keys of a private registry and of a mirror.
        settings.extend(lines(&config).into_iter().filter(|line| line.contains("index") || line.contains("registry")));
    }
    let values = settings.iter().flat_map(|setting| setting.split(['"', '\'']));
    values.filter_map(|value| Url::parse(value.trim_start_matches("sparse+")).ok()).collect()
}

pub fn of_go(home: &Path) -> Vec<Url> {
    let mut settings = vec!["https://proxy.golang.org".to_owned()];
    settings.extend(env::var("GOPROXY").ok());
    let mut configs = GO_CONFIGS.map(|path| home.join(path)).to_vec();
    configs.extend(env::var_os("GOENV").map(PathBuf::from));
    configs.extend(env::var_os("XDG_CONFIG_HOME").map(|folder| Path::new(&folder).join("go/env")));
    for config in configs {
        settings.extend(lines(&config).iter().filter_map(|line| line.strip_prefix("GOPROXY=")).map(String::from));
    }
    // Go takes a proxy without a scheme for one with HTTPS.
    let proxies = settings.iter().flat_map(|list| list.split([',', '|'])).filter(|proxy| proxy.contains(['.', ':']));
    let with_scheme = |proxy: &str| if proxy.contains("://") { proxy.to_owned() } else { format!("https://{proxy}") };
    proxies.filter_map(|proxy| Url::parse(&with_scheme(proxy)).ok()).collect()
}

/// Without their comments.
fn lines(config: &Path) -> Vec<String> {
    let mut text = String::new();
    // Opening a named pipe would wait.
    if config.is_file() {
        let _ = File::open(config).and_then(|file| file.take(MAX_CONFIG_BYTES).read_to_string(&mut text));
    }
    text.lines().filter_map(|line| line.split('#').next()).map(String::from).collect()
}
