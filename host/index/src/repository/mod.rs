//! Content by its digest, and tags, wherever they are kept. Whatever is read here has the digest that was asked for.

mod challenge;
mod client;
mod docker_login;
mod layout;
mod registry;

use std::fs::File;

use brant_base::http::Http;
use brant_sdk::{Context, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::layout::Layout;
use self::registry::Registry;
use crate::location::Location;
use crate::oci::{Descriptor, Digest, MAX_MANIFEST_BYTES};

/// Is told how many bytes have come, and of how many.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

pub enum Repository {
    Layout(Layout),
    Registry(Registry),
}

impl Repository {
    /// Nothing is contacted yet.
    pub fn to_read(location: &Location, http: &Http) -> Self {
        match location {
            Location::Registry { host, repository } => Self::Registry(Registry::new(host, repository, "pull", http)),
            Location::Server(url) => Self::Layout(Layout::on_server(url, http)),
            Location::Folder(folder) => Self::Layout(Layout::in_folder(folder)),
        }
    }

    /// Other writers of a folder wait until the file is dropped. A registry has no such lock.
    pub fn to_write(location: &Location, http: &Http) -> Result<(Self, Option<File>)> {
        match location {
            Location::Registry { host, repository } => {
                Ok((Self::Registry(Registry::new(host, repository, "pull,push", http)), None))
            }
            Location::Server(_) => Err(layout::read_only()),
            Location::Folder(folder) => Ok((Self::Layout(Layout::in_folder(folder)), Some(layout::lock(folder)?))),
        }
    }

    /// What a tag points to.
    pub fn resolve(&self, tag: &str) -> Result<Option<Descriptor>> {
        match self {
            Self::Layout(layout) => layout.resolve(tag),
            Self::Registry(registry) => registry.resolve(tag),
        }
    }

    /// In a layout, all of the tags change at once.
    pub fn set_tags(&self, tags: &[(String, Descriptor)]) -> Result<()> {
        match self {
            Self::Layout(layout) => layout.set_tags(tags),
            Self::Registry(registry) => {
                for (tag, target) in tags {
                    registry.put_manifest(tag, target, &self.read(target, MAX_MANIFEST_BYTES)?)?;
                }
                Ok(())
            }
        }
    }

    pub fn read(&self, content: &Descriptor, limit: u64) -> Result<Vec<u8>> {
        self.read_with_progress(content, limit, &|_, _| {})
    }

    pub fn read_with_progress(&self, content: &Descriptor, limit: u64, progress: Progress<'_>) -> Result<Vec<u8>> {
        let Descriptor { digest, size, .. } = content;
        if *size > limit {
            return Err(too_large(limit)).context(format_args!("an entry of {size} bytes"));
        }
        let progress = |done| progress(done, *size);
        let bytes = match self {
            Self::Layout(layout) => layout.read(content, &progress),
            Self::Registry(registry) => registry.read(content, &progress),
        }?;
        let bytes = bytes
            .ok_or_else(|| Error::not_found(format_args!("the index lacks {digest}; it may be a partial copy")))?;
        if Digest::of(&bytes) != *digest {
            return Err(Error::denied(format_args!(
                "the bytes of {digest} have changed since they were published; tell whoever keeps the index"
            )));
        }
        Ok(bytes)
    }

    pub fn read_manifest<T: DeserializeOwned>(&self, manifest: &Descriptor) -> Result<T> {
        let bytes = self.read(manifest, MAX_MANIFEST_BYTES)?;
        serde_json::from_slice(&bytes).context(format_args!("the manifest {}", manifest.digest))
    }

    /// Whether the content need not be written.
    pub fn holds(&self, content: &Descriptor) -> Result<bool> {
        match self {
            // A damaged copy is written again.
            Self::Layout(_) => Ok(self.read(content, content.size).is_ok()),
            Self::Registry(registry) => registry.holds(content),
        }
    }

    pub fn write(&self, media_type: &str, bytes: &[u8]) -> Result<Descriptor> {
        let content = Descriptor::of(media_type, bytes);
        if !self.holds(&content)? {
            match self {
                Self::Layout(layout) => layout.write(&content, bytes),
                Self::Registry(registry) => registry.write(&content, bytes),
            }?;
        }
        Ok(content)
    }

    pub fn write_json(&self, media_type: &str, document: &impl Serialize) -> Result<Descriptor> {
        self.write(media_type, &serde_json::to_vec(document)?)
    }
}

fn too_large(limit: u64) -> Error {
    let shown = if limit < 1 << 20 { format!("{} KB", limit >> 10) } else { format!("{} MB", limit >> 20) };
    Error::invalid(format_args!("larger than the limit of {shown}"))
}

/// A document that has no digest to go by, read with [`client::Client::body`]'s one byte to spare.
fn within(bytes: Vec<u8>, limit: u64) -> Result<Vec<u8>> {
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}
