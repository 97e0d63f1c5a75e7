//! Turns what a manifest asks for into the bounds of an isolated instance.

use std::fs;
use std::path::{Component, Path, PathBuf};

use brant_base::http;
use brant_config::paths::Paths;
use brant_os::confine::{self, Confinement, resolve};
use brant_sdk::manifest::{Manifest, covers};
use brant_sdk::{Context, Error, Result};
use reqwest::Url;

const WORKSPACE: &str = "$WORKSPACE";
/// What an isolated plugin inherits of the environment, besides `LC_*`.
const HARMLESS_VARIABLES: [&str; 5] = ["HOME", "LANG", "PATH", "TERM", "TZ"];

/// Whether a manifest may ask for `path`.
pub fn is_path(path: &str) -> bool {
    let path = Path::new(path);
    let has_base = path.has_root() || path.starts_with("~") || path.starts_with(WORKSPACE);
    has_base && !path.components().any(|part| part == Component::ParentDir)
}

/// Fails, with the reason, if the plugin cannot run in a confined child here.
pub(crate) fn check_isolable(manifest: &Manifest) -> Result<()> {
    let owns_the_process = || Err(Error::denied("a subcommand takes over the whole process"));
    let possible = if manifest.commands.is_empty() { confine::available() } else { owns_the_process() };
    possible.context(format_args!("the plugin {} cannot run isolated", manifest.name))
}

/// The files of an instance whose own folder is `data_dir`. Its network is the `http` service.
pub fn confinement(manifest: &Manifest, paths: &Paths, data_dir: PathBuf, working_dir: &Path) -> Confinement {
    let folders = paths.all_folders();
    let hidden: Vec<_> = folders.flat_map(|it| [&it.config, &it.data, &it.state]).map(|dir| resolve(dir)).collect();
    let home = resolve(&paths.home);
    let workspace = resolve(working_dir);
    let expand = |path: &String| match Path::new(path).strip_prefix(WORKSPACE) {
        Ok(rest) => workspace.join(rest),
        Err(_) => brant_sdk::path::expand_home_to(path, &home),
    };
    // Links in these places are the plugin's or a project's doing, and must not widen a grant.
    let mut pliable: Vec<_> = manifest.needs.write.iter().map(|path| resolve(&expand(path))).collect();
    pliable.push(resolve(&data_dir));
    pliable.extend([&workspace].into_iter().filter(|workspace| !home.starts_with(workspace)).cloned());
    let grant = |path: &String| {
        let asked = expand(path);
        let real = resolve(&expand(path));
        let on_the_way: Vec<_> = asked.ancestors().map(resolve).collect();
        let escapes =
            pliable.iter().any(|dir| !real.starts_with(dir) && on_the_way.iter().any(|it| it.starts_with(dir)));
        (!escapes && !hidden.iter().any(|dir| real.starts_with(dir))).then_some(real)
    };

    // A rule needs something to hold on to. The plugin could not make these folders itself.
    let new_folders = manifest.needs.write.iter().filter(|path| path.ends_with('/')).filter_map(grant);
    let temp = data_dir.join("tmp");
    for dir in new_folders.chain([temp.clone()]) {
        let _ = fs::create_dir_all(dir);
    }

    let text =
        |(name, value): (std::ffi::OsString, std::ffi::OsString)| name.into_string().ok().zip(value.into_string().ok());
    let is_harmless = |(name, _): &(String, String)| HARMLESS_VARIABLES.contains(&&**name) || name.starts_with("LC_");
    let inherited = std::env::vars_os().filter_map(text).filter(is_harmless);
    Confinement {
        readable: manifest.needs.read.iter().filter_map(grant).collect(),
        writable: manifest.needs.write.iter().filter_map(grant).chain([data_dir]).collect(),
        network: false,
        variables: inherited.chain([("TMPDIR".into(), temp.to_string_lossy().into())]).collect(),
        hidden,
    }
}

/// Where an instance's `http` service may go.
pub struct Hosts {
    plugin: String,
    patterns: Vec<String>,
    /// The values of the settings that the manifest names as hosts.
    addresses: Vec<String>,
}

impl Hosts {
    pub fn of(manifest: &Manifest, setting: impl Fn(&str) -> Option<String>) -> Self {
        let (named, patterns): (Vec<_>, _) = manifest.needs.hosts.iter().cloned().partition(|it| it.starts_with('$'));
        let addresses = named.iter().filter_map(|name| setting(&name[1..])).collect();
        Self { plugin: manifest.name.clone(), patterns, addresses }
    }

    pub fn check(&self, url: &Url) -> Result<()> {
        if self.patterns.iter().any(|it| fits(url, it)) || self.addresses.iter().any(|it| is_at(url, it.trim())) {
            return Ok(());
        }
        let name = &self.plugin;
        let url = http::shown(url);
        Err(Error::denied(format_args!("the plugin {name} may not reach {url}, which its manifest does not ask for")))
    }
}

/// Whether `url` has the host and port of `address`, which people write with and without a scheme.
fn is_at(url: &Url, address: &str) -> bool {
    let address = if address.contains("://") { address.into() } else { format!("{}://{address}", url.scheme()) };
    Url::parse(&address)
        .is_ok_and(|it| it.host() == url.host() && it.port_or_known_default() == url.port_or_known_default())
}

fn fits(url: &Url, pattern: &str) -> bool {
    covers(pattern, url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_fit_patterns() {
        let cases = [
            ("api.acme.test", "https://API.acme.test:8443/v1", true),
            ("API.acme.test", "https://api.acme.test", true),
            ("api.acme.test", "https://api.acme.test.other.test", false),
            ("api.acme.test", "https://api.acme.test@other.test", false),
            ("api.acme.test:443", "https://api.acme.test", true),
            ("api.acme.test:443", "http://api.acme.test", false),
            ("*.acme.test", "https://a.b.acme.test", true),
            ("*.acme.test", "https://notacme.test", false),
            ("*acme.test", "https://notacme.test", false),
            ("*.0.0.1", "http://127.0.0.1", false),
            ("[::1]", "http://[::1]:81", true),
            ("[::1]:80", "http://[::1]:81", false),
            ("*:443", "https://any.test", true),
            ("$SET", "http://gateway.test:81/other", true),
            ("$SET", "http://gateway.test:82", false),
            ("$UNSET", "http://gateway.test:81", false),
        ];
        for (pattern, url, expected) in cases {
            let mut manifest = Manifest::default();
            manifest.needs.hosts.push(pattern.into());
            let setting = |name: &str| (name == "SET").then(|| "gateway.test:81/v1".into());
            assert_eq!(Hosts::of(&manifest, setting).check(&url.parse().unwrap()).is_ok(), expected, "{pattern} {url}");
        }
    }
}
