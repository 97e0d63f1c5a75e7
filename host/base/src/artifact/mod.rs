//! Code that comes from elsewhere, such as a plugin: fetching it, checking its signature, and keeping its versions.

mod publishers;
mod signature;
mod version_store;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brant_sdk::{Context, Error, Result};
use reqwest::{Request, Url};
use sha2::{Digest, Sha256};

pub use self::publishers::{Publisher, Publishers};
pub use self::signature::{PublicKey, SigningKey, verify};
pub use self::version_store::{Item, Version, VersionStore};
use crate::http::{self, Http};
use crate::{Cancel, files};

/// Limit: a plugin's file, or an update's archive, in bytes. Past it: refused.
const MAX_BYTES: u64 = 512 << 20;
/// Limit: the signature of a plugin or an update, in bytes. Past it: refused.
const MAX_SIGNATURE_BYTES: u64 = 64 << 10;
const SILENCE: Duration = Duration::from_secs(60);
const SIGNATURE_SUFFIX: &str = ".minisig";

/// A file, read once: the bytes that are checked are the bytes that are kept.
pub struct Artifact {
    /// Its path or address, fit to be shown and stored.
    pub origin: String,
    pub bytes: Vec<u8>,
    /// The text of the minisign signature that lay beside it.
    pub signature: Option<String>,
    /// Whether it crossed a network without TLS.
    pub in_the_clear: bool,
}

impl Artifact {
    /// Reads a file or downloads an `http` or `https` address, each with its signature if there is one.
    pub fn fetch(place: &str, http: &Http, cancel: &Cancel) -> Result<Self> {
        let Some(url) = Url::parse(place).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return Self::read(Path::new(place));
        };
        let origin = http::shown(&url);
        let bytes = download(&url, MAX_BYTES, None, http, cancel).context(&origin)?;
        let mut beside = url.clone();
        beside.set_path(&format!("{}{SIGNATURE_SUFFIX}", url.path()));
        let signature = files::optional(download(&beside, MAX_SIGNATURE_BYTES, None, http, cancel));
        let signature = signature.context(http::shown(&beside))?.map(|bytes| brant_sdk::text::decode(&bytes).into());
        Ok(Self { origin, bytes, signature, in_the_clear: url.scheme() == "http" && !http::is_loopback(&url) })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let origin = std::path::absolute(path).context(format_args!("{path:?}"))?.display().to_string();
        let bytes = read_file(path).context(&origin)?;
        let signature = files::optional(files::read_text(&signature_path(path)))?;
        Ok(Self { origin, bytes, signature, in_the_clear: false })
    }

    /// The key that signed these very bytes, or none if there is no signature. Whether to trust that key is for the
    /// caller to decide. A signature whose key is neither in `known` nor in the signature itself is `NotFound`.
    pub fn signer(&self, known: &[PublicKey]) -> Result<Option<PublicKey>> {
        let verify = |signature| signature::verify(&self.bytes, signature, known).context(&self.origin);
        self.signature.as_deref().map(verify).transpose()
    }
}

/// SHA-256, in hex.
pub fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Where the signature of `file` lies.
pub fn signature_path(file: &Path) -> PathBuf {
    let mut path = file.as_os_str().to_owned();
    path.push(SIGNATURE_SUFFIX);
    path.into()
}

/// A regular file of a size that code may have.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let metadata = std::fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Error::invalid("not a file; name the file itself"));
    }
    check_size(metadata.len(), MAX_BYTES)?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// At most `limit` bytes, and within `time` if there is one.
pub fn download(url: &Url, limit: u64, time: Option<Duration>, http: &Http, cancel: &Cancel) -> Result<Vec<u8>> {
    let silent = || Error::transient(format_args!("the server was silent for {} s; try again", SILENCE.as_secs()));
    // The builder turns a password in the address into a header.
    let mut request: Request = http.client()?.get(url.clone()).build().map_err(|error| http::explain(&error))?;
    *request.timeout_mut() = time;
    let mut response = cancel.wait_for(SILENCE, http.send(request, None))?.ok_or_else(silent)??;
    match response.status() {
        status if status.is_success() => check_size(response.content_length().unwrap_or_default(), limit)?,
        // S3 answers 403 for a missing file unless its bucket may be listed.
        status if matches!(status.as_u16(), 403 | 404 | 410) => {
            return Err(Error::not_found(format_args!("the server answered {status}; check the address")));
        }
        status => return Err(Error::other(format_args!("the server answered {status}"))),
    }
    let mut bytes = Vec::new();
    loop {
        let chunk = cancel.wait_for(SILENCE, response.chunk())?.ok_or_else(silent)?;
        let Some(chunk) = chunk.map_err(|error| http::explain(&error))? else { return Ok(bytes) };
        check_size((bytes.len() + chunk.len()) as u64, limit)?;
        bytes.extend_from_slice(&chunk);
    }
}

fn check_size(size: u64, limit: u64) -> Result<()> {
    let shown = if limit < 1 << 20 { (limit >> 10, "KB") } else { (limit >> 20, "MB") };
    if size <= limit {
        Ok(())
    } else {
        Err(Error::invalid(format_args!("larger than the limit of {} {}", shown.0, shown.1)))
    }
}
