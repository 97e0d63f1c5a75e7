//! Where an index is.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use brant_config::policy::wildcard;
use brant_sdk::{Context, Error, Result};
use reqwest::Url;

const REGISTRY_SCHEME: &str = "oci://";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A repository in an OCI registry. The host may have a port.
    Registry { host: String, repository: String },
    /// An OCI layout on a static server. The address ends with a slash.
    Server(Url),
    /// An OCI layout in a folder.
    Folder(PathBuf),
}

impl Location {
    /// A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        if let Some(rest) = text.strip_prefix(REGISTRY_SCHEME) {
            return registry(rest);
        }
        if text.starts_with("https://") || text.starts_with("http://") {
            return server(text);
        }
        if text.is_empty() || text.contains("://") {
            return Err(Error::invalid("an index is oci://HOST/NAME, an http or https address, or a folder"));
        }
        Ok(Self::Folder(without_dots(&std::path::absolute(base.join(text)).context(text)?)))
    }

    /// Whether a policy's pattern covers it. A `*` stays within the scheme, the host or the path, as anyone can have
    /// a path that looks like another's host.
    pub(crate) fn matches(&self, pattern: &str) -> bool {
        let pattern = pattern.trim_end_matches('/');
        let text = self.to_string();
        match (address_parts(pattern), address_parts(&text)) {
            (Some(patterns), Some(parts)) => patterns.iter().zip(parts).all(|(pattern, part)| wildcard(pattern, part)),
            (None, None) => {
                let with_slashes = |path: &str| path.replace(std::path::MAIN_SEPARATOR, "/");
                wildcard(with_slashes(pattern).trim_end_matches('/'), &with_slashes(&text))
            }
            _ => false,
        }
    }
}

/// The scheme, the host with its port, and the path. A folder has none.
fn address_parts(text: &str) -> Option<[&str; 3]> {
    let (scheme, rest) = text.split_once("://")?;
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    Some([scheme, host, path])
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { host, repository } => write!(formatter, "{REGISTRY_SCHEME}{host}/{repository}"),
            Self::Server(url) => formatter.write_str(url.as_str().trim_end_matches('/')),
            Self::Folder(path) => path.display().fmt(formatter),
        }
    }
}

fn registry(text: &str) -> Result<Location> {
    let (host, repository) = text.trim_end_matches('/').split_once('/').unwrap_or((text, ""));
    if host.contains('@') {
        return Err(holds_a_secret());
    }
    let is_host = !host.contains(['?', '#', '\\']) && Url::parse(&format!("https://{host}")).is_ok();
    if !is_host || !repository.split('/').all(is_repository_part) {
        return Err(Error::invalid(
            "expected oci://HOST/NAME with no tag, and a NAME of lower-case letters and digits, joined by `.`, `_`, `-` or `/`",
        ));
    }
    Ok(Location::Registry { host: host.to_lowercase(), repository: repository.into() })
}

fn is_repository_part(part: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    part.starts_with(is_plain) && part.ends_with(is_plain) && part.chars().all(|c| is_plain(c) || "._-".contains(c))
}

fn server(text: &str) -> Result<Location> {
    let mut url = Url::parse(text).map_err(|error| Error::invalid(format_args!("not an address: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(holds_a_secret());
    }
    url.set_fragment(None);
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(Location::Server(url))
}

fn holds_a_secret() -> Error {
    Error::invalid("an index's address is written into locks, so it may hold no login or query; use `docker login`")
}

/// A policy matches locations as text, and `..` would lead out of what it allows.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
