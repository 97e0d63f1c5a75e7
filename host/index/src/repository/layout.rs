//! An OCI image layout: in a folder, or read from a static server.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_base::http::Http;
use brant_sdk::{Context, Error, Result};
use reqwest::header::CACHE_CONTROL;
use reqwest::{Method, StatusCode, Url};

use super::client::Client;
use super::within;
use crate::oci::{Descriptor, ImageIndex};

const MARKER_FILE: &str = "oci-layout";
const MARKER: &str = r#"{"imageLayoutVersion":"1.0.0"}"#;
const TAGS_FILE: &str = "index.json";
/// Limit: the `index.json` of an index in a folder, in bytes. Past it: refused.
const MAX_TAGS_BYTES: u64 = 64 << 20;
const TAG: &str = "org.opencontainers.image.ref.name";

pub struct Layout {
    place: Place,
    /// Read once, so that one command sees one state.
    tags: RefCell<Option<ImageIndex>>,
}

enum Place {
    Folder(PathBuf),
    Server(Box<Client>),
}

impl Layout {
    pub fn in_folder(folder: &Path) -> Self {
        Self { place: Place::Folder(folder.into()), tags: RefCell::default() }
    }

    pub fn on_server(url: &Url, http: &Http) -> Self {
        Self { place: Place::Server(Box::new(Client::new(url.clone(), None, http))), tags: RefCell::default() }
    }

    pub fn resolve(&self, tag: &str) -> Result<Option<Descriptor>> {
        self.with_tags(|index| Ok(index.manifests.iter().rfind(|entry| tag_of(entry) == Some(tag)).cloned()))
    }

    pub fn set_tags(&self, tags: &[(String, Descriptor)]) -> Result<()> {
        self.with_tags(|index| {
            for (tag, target) in tags {
                index.manifests.retain(|entry| tag_of(entry) != Some(tag));
                let mut entry = Descriptor::new(&target.media_type, target.digest.clone(), target.size);
                entry.annotations.insert(TAG.into(), tag.clone());
                index.manifests.push(entry);
            }
            self.write_file(MARKER_FILE, MARKER.as_bytes())?;
            self.write_file(TAGS_FILE, &serde_json::to_vec(index)?)
        })
    }

    pub fn read(&self, content: &Descriptor, progress: &dyn Fn(u64)) -> Result<Option<Vec<u8>>> {
        self.read_file(&blob_path(content), content.size, progress)
    }

    pub fn write(&self, content: &Descriptor, bytes: &[u8]) -> Result<()> {
        self.write_file(&blob_path(content), bytes)
    }

    fn with_tags<T>(&self, action: impl FnOnce(&mut ImageIndex) -> Result<T>) -> Result<T> {
        let mut kept = self.tags.borrow_mut();
        let index = match kept.take() {
            Some(index) => index,
            None => self.read_tags().context(TAGS_FILE)?,
        };
        action(kept.insert(index))
    }

    fn read_tags(&self) -> Result<ImageIndex> {
        let Some(bytes) = self.read_file(TAGS_FILE, MAX_TAGS_BYTES, &|_| {})? else {
            return Ok(ImageIndex::new(Vec::new()));
        };
        serde_json::from_str(&brant_sdk::text::decode(&within(bytes, MAX_TAGS_BYTES)?)).context("not an OCI layout's")
    }

    /// At most one byte more than `limit`, which shows that there is too much.
    fn read_file(&self, name: &str, limit: u64, progress: &dyn Fn(u64)) -> Result<Option<Vec<u8>>> {
        match &self.place {
            Place::Folder(folder) => {
                let path = folder.join(name);
                files::optional(read_start(&path, limit + 1).context(path.display()))
            }
            Place::Server(client) => {
                // Only the tags ever change, and a stale copy of them would hide a withdrawal.
                let headers: &[_] = if name == TAGS_FILE { &[(CACHE_CONTROL, "no-cache")] } else { &[] };
                let response = client.send(Method::GET, name, headers, None)?;
                if response.status() == StatusCode::NOT_FOUND {
                    return Ok(None);
                }
                client.body(client.successful(response)?, limit, progress).map(Some)
            }
        }
    }

    /// Whole or not at all. Unlike our other files, these are for others to read, as far as the umask allows.
    fn write_file(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let Place::Folder(folder) = &self.place else { return Err(read_only()) };
        let path = folder.join(name);
        let write = || -> std::io::Result<()> {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            // Not among the blobs, where every name must be a digest.
            let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
            draft.write_all(bytes)?;
            draft.as_file().sync_all()?;
            files::move_into_place(draft, &path)
        };
        write().context(format_args!("cannot write {}", path.display()))
    }
}

pub fn lock(folder: &Path) -> Result<File> {
    files::lock(&folder.join(TAGS_FILE))
}

pub fn read_only() -> Error {
    Error::invalid("a static server can only be read; write to a folder, and upload that, `index.json` last")
}

fn tag_of(entry: &Descriptor) -> Option<&str> {
    entry.annotations.get(TAG).map(String::as_str)
}

fn blob_path(content: &Descriptor) -> String {
    format!("blobs/sha256/{}", content.digest.hex())
}

fn read_start(path: &Path, length: u64) -> Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    if !fs::metadata(path)?.is_file() {
        return Err(Error::invalid("not a plain file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
