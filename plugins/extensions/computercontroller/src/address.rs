//! What the model names when it names a page: a web address or a local file.

use std::path::{Path, PathBuf};

use brant_sdk::path::RealPath;
use brant_sdk::{Error, Preview, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::Computer;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b':');

pub enum Address {
    Web(String),
    /// The path, and the query and fragment that followed it in a `file:` address.
    File(PathBuf, String),
}

impl Address {
    pub fn parse(text: &str, computer: &Computer) -> Result<Self> {
        let text = text.trim();
        // One letter before a colon is a Windows drive.
        let is_scheme = |name: &str| name.len() > 1 && name.bytes().all(|it| it.is_ascii_alphabetic() || it == b'-');
        let Some((scheme, rest)) = text.split_once(':').filter(|(name, _)| is_scheme(name)) else {
            return Ok(Self::File(computer.locate(text)?, String::new()));
        };
        match (scheme.to_lowercase().as_str(), rest.strip_prefix("//")) {
            ("http" | "https", Some(_)) => Ok(Self::Web(text.into())),
            ("file", Some(rest)) => {
                let (path, tail) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
                Ok(Self::File(computer.locate(&decode_path(path))?, tail.into()))
            }
            _ => {
                Err(Error::invalid(format_args!("`{text}` is not a path, or an http://, https:// or file:// address")))
            }
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Web(url) => url.clone(),
            Self::File(path, tail) => file_url(path) + tail,
        }
    }

    pub fn preview(self) -> Preview {
        match self {
            Self::Web(url) => Preview { summary: url.clone(), urls: vec![url], ..Preview::default() },
            Self::File(path, _) => {
                Preview { summary: path.display().to_string(), reads: vec![path], ..Preview::default() }
            }
        }
    }
}

fn decode_path(path: &str) -> String {
    let path = path.strip_prefix("localhost").filter(|rest| rest.starts_with('/')).unwrap_or(path);
    percent_decode_str(if cfg!(windows) { path.trim_start_matches('/') } else { path }).decode_utf8_lossy().into()
}

fn file_url(path: &Path) -> String {
    // A browser would resolve `..` without regard to links, and so open another file than the gate was told.
    let path = path.real_path().unwrap_or_else(|_| path.into());
    format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), IN_PATH))
}
